package io.firth.spark.table;

import static java.util.stream.Collectors.joining;

import io.firth.proto.IdentityRule;
import io.firth.proto.TableMeta;
import io.firth.proto.ValueRule;
import io.firth.spark.types.Scala;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.TableSpec;
import io.firth.spec.UserProperties;
import io.firth.spec.ValueRules;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.util.QuotingUtils;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.expressions.ClusterByTransform;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.internal.SQLConf;

/** Writes the statement that makes a table or a view again. Spark's own leaves out generated columns, and loses backslashes. */
public final class CreateStatement {
    private CreateStatement() {}

    /** {@code name} is quoted already. */
    public static String of(String name, ReadableTable shown) {
        TableSpec table = shown.spec();
        TableMeta meta = table.meta();
        boolean isTable = !table.isView() && !meta.hasSavedQuery();
        Map<String, String> properties = new TreeMap<>(shown.properties());
        properties
                .keySet()
                .removeAll(List.of(TableCatalog.PROP_PROVIDER, TableCatalog.PROP_COMMENT, TableCatalog.PROP_LOCATION));
        StringBuilder text = new StringBuilder(
                "CREATE " + (isTable ? "TABLE " : table.isView() ? "MATERIALIZED VIEW " : "VIEW ") + name + " ");
        text.append(lines(
                IntStream.range(0, table.visibleColumns().size()).mapToObj(column -> column(table, column, isTable))));
        if (isTable) {
            text.append("USING " + Providers.FIRTH + "\n");
        }
        List<Transform> partitioning = Arrays.stream(shown.partitioning())
                .filter(transform -> !(transform instanceof ClusterByTransform))
                .toList();
        if (!partitioning.isEmpty()) {
            text.append(
                    partitioning.stream().map(Transform::describe).collect(joining(", ", "PARTITIONED BY (", ")\n")));
        }
        if (!meta.getComment().isEmpty()) {
            text.append("COMMENT " + literal(meta.getComment()) + "\n");
        }
        if (!properties.isEmpty()) {
            text.append("TBLPROPERTIES "
                    + lines(properties.entrySet().stream()
                            .map(property -> literal(property.getKey()) + " = "
                                    + literal(shown(property.getKey(), property.getValue())))));
        }
        return isTable
                ? text.toString()
                : text + "AS " + (table.isView() ? meta.getView() : meta.getSavedQuery()).getQuery() + "\n";
    }

    /** Spark hides what looks like a secret, by its name or its value. A key or a constraint that names a column "token" is none. */
    private static String shown(String name, String value) {
        return Constraints.named(name).isPresent()
                        || !(UserProperties.isOne(name) || name.startsWith("table.datalake."))
                ? value
                : SQLConf.get()
                        .redactOptions(Scala.seq(List.of(new scala.Tuple2<>(name, value))))
                        .head()
                        ._2();
    }

    private static String lines(Stream<String> items) {
        return items.collect(joining(",\n  ", "(\n  ", ")\n"));
    }

    private static String literal(String text) {
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "$\\{") + "'";
    }

    private static String comment(Field field) {
        return field.comment().isEmpty() ? "" : " COMMENT " + literal(field.comment());
    }

    private static String column(TableSpec table, int column, boolean typed) {
        Field field = table.schema().column(column);
        return QuotingUtils.quoteIfNeeded(field.name())
                + (typed ? " " + typed(field) + rule(ValueRules.of(table, column)) : "")
                + comment(field);
    }

    private static String typed(Field field) {
        return type(field.type()) + (field.nullable() ? "" : " NOT NULL");
    }

    private static String type(DataType type) {
        return switch (type.kind()) {
            case STRUCT ->
                type.children().stream()
                        .map(field -> QuotingUtils.quoteIfNeeded(field.name()) + ": " + typed(field) + comment(field))
                        .collect(joining(", ", "STRUCT<", ">"));
            case ARRAY -> "ARRAY<" + type(type.child(0)) + ">";
            case MAP ->
                "MAP<" + type(type.child(0).child(0)) + ", "
                        + type(type.child(0).child(1)) + ">";
            default ->
                SparkTypes.declared(List.of(Field.of("value", type)))
                        .apply(0)
                        .dataType()
                        .sql();
        };
    }

    private static String rule(ValueRule rule) {
        IdentityRule identity = rule.getIdentity();
        return switch (rule.getKindCase()) {
            case DEFAULT_SQL -> " DEFAULT " + rule.getDefaultSql();
            case GENERATED_SQL -> " GENERATED ALWAYS AS (" + rule.getGeneratedSql() + ")";
            case IDENTITY ->
                " GENERATED " + (identity.getMayBeGiven() ? "BY DEFAULT" : "ALWAYS") + " AS IDENTITY (START WITH "
                        + identity.getStart() + " INCREMENT BY " + identity.getStep() + ")";
            case KIND_NOT_SET -> "";
        };
    }
}
