package io.firth.spark.table;

import static io.firth.ErrorCode.UNSUPPORTED;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import io.firth.spark.types.Scala;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.SortFields;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.connector.expressions.ClusterByTransform;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.Transform;

/** Converts between the transforms of PARTITIONED BY, CLUSTERED BY and CLUSTER BY, and what a table has for them. */
final class Partitioning {
    private static final Set<String> PERIODS = Set.of("years", "months", "days", "hours");
    private static final String BUCKET = "bucket";
    private static final String CLUSTER = "cluster_by";

    private Partitioning() {}

    /** As a {@link TableDefinition} has them. */
    static List<String> columns(Transform[] transforms) {
        return Arrays.stream(transforms)
                .filter(transform ->
                        !transform.name().equals(BUCKET) && !transform.name().equals(CLUSTER))
                .map(Partitioning::column)
                .toList();
    }

    private static String column(Transform transform) {
        boolean isPeriod = PERIODS.contains(transform.name());
        if ((!isPeriod && !transform.name().equals("identity")) || transform.references().length != 1) {
            throw UNSUPPORTED.error(
                    "Firth cannot partition by %s. It can by a column, by years, months, days or hours of one, and by bucket(n, columns).",
                    transform.describe());
        }
        String name = names(transform.references()).get(0);
        return isPeriod ? transform.name() + "(" + name + ")" : name;
    }

    private static List<String> names(NamedReference[] references) {
        return Arrays.stream(references)
                .map(reference -> {
                    if (reference.fieldNames().length != 1) {
                        throw UNSUPPORTED.error(
                                "%s is a nested field, and a table can only be partitioned by columns.",
                                reference.describe());
                    }
                    return reference.fieldNames()[0];
                })
                .toList();
    }

    /** The value of an option that lists them. */
    static String listed(NamedReference[] references) {
        return Arrays.stream(references)
                .map(reference -> String.join(".", reference.fieldNames()))
                .collect(joining(","));
    }

    static boolean hasBuckets(Transform[] transforms) {
        return Arrays.stream(transforms).anyMatch(transform -> transform.name().equals(BUCKET));
    }

    /** The options that buckets and clustering stand for. */
    static Map<String, String> options(Transform[] transforms) {
        Map<String, String> options = new HashMap<>();
        for (Transform transform : transforms) {
            if (transform.name().equals(CLUSTER)) {
                options.put(TableOptions.LAKE_SORT.name(), listed(transform.references()));
            } else if (transform.name().equals(BUCKET)) {
                if (options.put(TableOptions.BUCKET_KEY.name(), String.join(",", names(transform.references())))
                        != null) {
                    throw UNSUPPORTED.error(
                            "A table has one set of buckets. Name all of their columns in one bucket(n, columns).");
                }
                options.put(
                        TableOptions.BUCKET_NUM.name(),
                        String.valueOf(((org.apache.spark.sql.connector.expressions.Literal<?>)
                                        transform.arguments()[0])
                                .value()));
            }
        }
        return options;
    }

    static Transform[] of(TableSpec table) {
        List<Transform> transforms = new ArrayList<>();
        List<String> columns = quoted(table, table.partitionColumns());
        for (int i = 0; i < columns.size(); i++) {
            transforms.add(
                    switch (table.transform(i).getUnit()) {
                        case YEAR -> Expressions.years(columns.get(i));
                        case MONTH -> Expressions.months(columns.get(i));
                        case DAY -> Expressions.days(columns.get(i));
                        case HOUR -> Expressions.hours(columns.get(i));
                        default -> Expressions.identity(columns.get(i));
                    });
        }
        if (table.meta().getBucketed()) {
            transforms.add(Expressions.bucket(
                    table.bucketCount(), quoted(table, table.bucketKey()).toArray(String[]::new)));
        }
        // To Spark, a table is either partitioned or clustered.
        if (transforms.isEmpty() && table.has(TableOptions.LAKE_SORT)) {
            transforms.add(new ClusterByTransform(Scala.seq(Lists.transform(
                    SortFields.of(table),
                    path -> Expressions.column(String.join(".", Lists.transform(path.names(), SparkTypes::quoted)))))));
        }
        return transforms.toArray(Transform[]::new);
    }

    private static List<String> quoted(TableSpec table, int[] columns) {
        return Lists.transform(table.names(columns), SparkTypes::quoted);
    }
}
