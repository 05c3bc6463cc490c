package io.firth.spark.join;

import io.firth.spark.types.Scala;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Expression;

/** The conditions of joins and filters. */
public final class JoinConditions {
    private JoinConditions() {}

    /** The parts that must all hold. */
    public static List<Expression> conjuncts(Expression condition) {
        return condition instanceof And and
                ? Scala.concat(conjuncts(and.left()), conjuncts(and.right()))
                : List.of(condition);
    }
}
