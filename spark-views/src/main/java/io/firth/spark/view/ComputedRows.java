package io.firth.spark.view;

import io.firth.spark.types.Scala;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.analysis.MultiInstanceRelation;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** Rows that have been computed, in the driver if they are few, and can be used any number of times. */
record ComputedRows(LogicalPlan leaf) {
    /** Empty if they are too many for the driver. */
    Optional<List<InternalRow>> local() {
        return leaf instanceof LocalRelation relation ? Optional.of(Scala.list(relation.data())) : Optional.empty();
    }

    boolean isEmpty() {
        return leaf instanceof LocalRelation relation && relation.data().isEmpty();
    }

    /** With ids that no other plan has. */
    LogicalPlan fresh() {
        return ((MultiInstanceRelation) leaf).newInstance();
    }

    /** Its leading columns as these. */
    LogicalPlan as(List<Attribute> columns) {
        return Plans.renamed(fresh(), columns);
    }
}
