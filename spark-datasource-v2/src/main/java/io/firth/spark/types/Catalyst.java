package io.firth.spark.types;

import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Builds and resolves the expressions of Spark's planner, in the active session. */
public final class Catalyst {
    private Catalyst() {}

    private static SparkSession session() {
        return (SparkSession) org.apache.spark.sql.SparkSession.active();
    }

    /** One call of Spark's parser. */
    public interface Parsing<T> {
        T parse() throws ParseException;
    }

    /** Spark's own error says the most, and Java would not let it pass unwrapped. */
    @SuppressWarnings("unchecked")
    public static <T, E extends Exception> T parsed(Parsing<T> parsing) throws E {
        try {
            return parsing.parse();
        } catch (ParseException e) {
            throw (E) e;
        }
    }

    public static Expression parse(String sql) {
        return parsed(() -> session().sessionState().sqlParser().parseExpression(sql));
    }

    public static LogicalPlan parsePlan(String sql) {
        return parsed(() -> session().sessionState().sqlParser().parsePlan(sql));
    }

    public static Expression column(String name) {
        return new UnresolvedAttribute(Scala.seq(List.of(name)));
    }

    public static Expression cast(Expression value, DataType type) {
        return new Cast(value, type, scala.Option.empty());
    }

    public static Alias alias(Expression value, String name) {
        return alias(value, name, NamedExpression.newExprId());
    }

    public static Alias alias(Expression value, String name, ExprId id) {
        return new Alias(value, name, id, Scala.seq(List.of()), scala.Option.empty(), Scala.seq(List.of()));
    }

    /** From the top down. What is put in is not looked into. */
    public static Expression replace(Expression expression, Function<Expression, Optional<Expression>> rule) {
        return rule.apply(expression).orElseGet(() -> expression.mapChildren(child -> replace(child, rule)));
    }

    /** The same over any plan that has columns of these names. */
    public static Expression byName(Expression resolved) {
        return replace(
                resolved,
                part -> part instanceof AttributeReference column
                        ? Optional.of(column(column.name()))
                        : Optional.empty());
    }

    public static Dataset<Row> dataset(LogicalPlan plan) {
        return org.apache.spark.sql.classic.Dataset.ofRows(session(), plan);
    }

    public static LogicalPlan relation(Table table) {
        return DataSourceV2Relation.create(table, scala.Option.empty(), scala.Option.empty());
    }

    /** With a column's name and metadata. */
    public static Alias alias(Expression value, StructField column) {
        return new Alias(
                value,
                column.name(),
                NamedExpression.newExprId(),
                Scala.seq(List.of()),
                scala.Option.apply(column.metadata()),
                Scala.seq(List.of()));
    }

    /** Rows of which the optimizer knows nothing but their columns. */
    public static LogicalPlan unknownRows(StructType schema) {
        return session()
                .internalCreateDataFrame(
                        JavaSparkContext.fromSparkContext(session().sparkContext())
                                .<InternalRow>emptyRDD()
                                .rdd(),
                        schema,
                        false)
                .queryExecution()
                .analyzed();
    }

    public static LogicalPlan project(List<? extends NamedExpression> columns, LogicalPlan child) {
        return new Project(Scala.<NamedExpression>seq(columns), child);
    }
}
