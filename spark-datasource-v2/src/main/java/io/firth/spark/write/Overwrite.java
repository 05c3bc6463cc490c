package io.firth.spark.write;

import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.UNSUPPORTED;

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
 * The partitions that a write empties first.
 *
 * @param matching those with certain values
 * @param written whether those that get rows are emptied
 * @param byCondition whether {@code matching} is more than a {@code PARTITION} clause can say
 */
record Overwrite(Optional<Filter> matching, boolean written, boolean byCondition) {
    static final Overwrite NOTHING = new Overwrite(Optional.empty(), false, false);

    private static final Overwrite EVERYTHING = new Overwrite(Optional.of(Filters.ALL), false, false);
    private static final Set<String> OF_PARTITION_CLAUSE = Set.of("ALWAYS_TRUE", "<=>", "IS_NULL");

    static Overwrite where(TableSpec table, Predicate[] predicates) {
        Filter filter = new SparkPredicates(table.schema())
                .translateAll(predicates, table.partitionColumns())
                .orElseThrow(() -> UNSUPPORTED.error(
                        "Only whole partitions of %s can be overwritten, but %s is not a plain condition on its partition columns %s.",
                        table, Arrays.toString(predicates), table.names(table.partitionColumns())));
        return new Overwrite(
                Optional.of(filter),
                false,
                !Arrays.stream(predicates).map(Predicate::name).allMatch(OF_PARTITION_CLAUSE::contains));
    }

    /** As in Spark's own tables, one without partitions is replaced even by no rows. */
    static Overwrite dynamic(TableSpec table) {
        return table.partitionColumns().length == 0 ? EVERYTHING : new Overwrite(Optional.empty(), true, false);
    }

    /** This overwrite, which Spark planned without knowing of the mode, in that mode. */
    Overwrite in(OverwriteMode mode, TableSpec table) {
        if (mode == OverwriteMode.DYNAMIC && matching.isPresent()) {
            if (byCondition) {
                throw INVALID_OPTION.error(
                        "An overwrite of %s cannot have both a condition and partitionOverwriteMode = dynamic. Leave one out.",
                        table);
            }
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
