package io.firth.spark.write;

import static io.firth.ErrorCode.INVALID_OPTION;

import io.firth.filter.Filters;
import io.firth.proto.Filter;
import io.firth.spark.connect.CallingApi;
import io.firth.spark.connect.SparkOptions.OverwriteMode;
import io.firth.spark.types.SparkPredicates;
import io.firth.spec.TableSpec;
import java.util.Arrays;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.connector.expressions.filter.Predicate;

/**
 * What a write takes away first.
 *
 * @param matching the partitions with certain values
 * @param written whether the partitions that get rows are emptied
 * @param byCondition whether it is more than a {@code PARTITION} clause can say. Without {@code matching}, the rows are deleted one by one
 */
record Overwrite(Optional<Filter> matching, boolean written, boolean byCondition) {
    static final Overwrite NOTHING = new Overwrite(Optional.empty(), false, false);
    static final Overwrite EVERYTHING = new Overwrite(Optional.of(Filters.ALL), false, false);
    static final Overwrite ROWS = new Overwrite(Optional.empty(), false, true);
    private static final Set<String> OF_PARTITION_CLAUSE = Set.of("ALWAYS_TRUE", "<=>", "IS_NULL");

    /** A keyed table's changelog shows the rows of an emptied partition, and a log table's would not. */
    static Overwrite where(TableSpec table, Predicate[] predicates) {
        boolean byCondition = !Arrays.stream(predicates).map(Predicate::name).allMatch(OF_PARTITION_CLAUSE::contains);
        return new SparkPredicates(table.schema())
                .translateAll(predicates, table.constantColumns())
                .filter(filter -> table.keyed() || !byCondition)
                .map(filter -> new Overwrite(Optional.of(filter), false, byCondition))
                .orElse(ROWS);
    }

    /** As in Spark's own tables, one without partitions is replaced even by no rows. */
    static Overwrite dynamic(TableSpec table) {
        return table.partitionColumns().length == 0 ? EVERYTHING : new Overwrite(Optional.empty(), true, false);
    }

    /** This overwrite, which Spark planned without knowing of the mode, in that mode. */
    Overwrite in(OverwriteMode mode, TableSpec table) {
        if (mode == OverwriteMode.DYNAMIC && byCondition) {
            throw INVALID_OPTION.error(
                    "An overwrite of %s cannot have both a condition and partitionOverwriteMode=dynamic. Leave one out.",
                    table);
        }
        if (mode == OverwriteMode.DYNAMIC && matching.isPresent()) {
            return dynamic(table);
        }
        if (mode == OverwriteMode.STATIC && written) {
            // Spark has dropped any PARTITION clause by now, and only insertInto is sure to have had none.
            if (!CallingApi.INSERT_INTO.isRunning()) {
                throw INVALID_OPTION.error(
                        "This overwrite of %s is dynamic, by overwritePartitions or by spark.sql.sources.partitionOverwriteMode, and the option partitionOverwriteMode cannot make it static. Change the call or the setting instead.",
                        table);
            }
            return EVERYTHING;
        }
        return this;
    }
}
