package io.firth.spark.table;

import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.collect.Maps;
import io.firth.proto.TableMeta;
import io.firth.spark.connect.Sessions;
import io.firth.spec.Option;
import io.firth.spec.TableOptions;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import io.firth.table.Schema;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.net.URI;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.catalyst.catalog.CatalogUtils;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.expressions.Transform;

/** Reads what CREATE TABLE says. */
public final class Definitions {
    /** Spark passes these among the options. */
    private static final Set<String> NOT_OPTIONS = Set.of(
            TableCatalog.PROP_OWNER,
            TableCatalog.PROP_PROVIDER,
            TableCatalog.PROP_COMMENT,
            TableCatalog.PROP_LOCATION,
            TableCatalog.PROP_EXTERNAL);

    /** The properties that stand for a clause which Firth lacks, and what to say of it. */
    private static final Map<String, String> MISSING_CLAUSES = Map.ofEntries(
            Map.entry(
                    TableCatalog.PROP_COLLATION, "has no DEFAULT COLLATION. Give each string column its own COLLATE."),
            Map.entry("hive.serde", "has no ROW FORMAT. Choose its lake's format with USING."),
            Map.entry("hive.stored-as", "has no STORED AS. Choose its lake's format with USING."));

    private Definitions() {}

    static void checkClauses(Set<String> properties) {
        properties.stream()
                .filter(MISSING_CLAUSES::containsKey)
                .sorted()
                .findFirst()
                .ifPresent(name -> {
                    throw UNSUPPORTED.error("A Firth table %s", MISSING_CLAUSES.get(name));
                });
    }

    public static TableMeta of(
            TablePath path, Column[] columns, Transform[] partitioning, Map<String, String> properties) {
        checkClauses(properties.keySet());
        // Spark lists each entry of an OPTIONS clause twice, once with a prefix. Those of a ROW FORMAT have only that.
        properties.keySet().stream()
                .filter(name -> name.startsWith(TableCatalog.OPTION_PREFIX)
                        && !properties.containsKey(name.substring(TableCatalog.OPTION_PREFIX.length())))
                .findFirst()
                .ifPresent(name -> {
                    throw UNSUPPORTED.error("A Firth table has no ROW FORMAT, so it cannot take '%s'.", name);
                });
        Map<String, String> options = new HashMap<>(Maps.filterKeys(
                properties,
                name -> !NOT_OPTIONS.contains(name)
                        && Constraints.named(name).isEmpty()
                        && !name.startsWith(TableCatalog.OPTION_PREFIX)));
        Partitioning.options(partitioning)
                .forEach((name, value) -> imply(options, TableOptions.ALL.named(name), value));
        if (properties.containsKey(TableCatalog.PROP_LOCATION)) {
            String location = properties.get(TableCatalog.PROP_LOCATION);
            imply(
                    options,
                    TableOptions.LAKE_LOCATION,
                    Optional.ofNullable(options.get(TableOptions.LAKE_LOCATION.name()))
                            .filter(given -> qualified(given).equals(qualified(location)))
                            .orElse(location));
            imply(options, TableOptions.LAKE_ENABLED, "true");
        } else if (properties.containsKey(TableCatalog.PROP_EXTERNAL)) {
            throw UNSUPPORTED.error("An EXTERNAL table needs a LOCATION, where its lake outlasts it.");
        }
        List<Field> fields = Arrays.stream(columns).map(Columns::field).toList();
        TableMeta.Builder table = TableRules.toMeta(
                path,
                new TableDefinition(
                        new Schema(fields),
                        Partitioning.columns(partitioning),
                        Providers.withLake(options, properties),
                        properties.getOrDefault(TableCatalog.PROP_COMMENT, "")))
                .toBuilder();
        for (int i = 0; i < columns.length; i++) {
            Columns.rule(columns[i], fields).ifPresent(table.getColumnsBuilder(i)::setRule);
        }
        return table.setBucketed(Partitioning.hasBuckets(partitioning))
                .addAllChecks(Constraints.among(fields, properties))
                .build();
    }

    /** Of a table whose columns are those of a query. */
    public static List<String> partitionColumns(Transform[] partitioning) {
        if (!Partitioning.options(partitioning).isEmpty()) {
            throw UNSUPPORTED.error("A materialized view chooses its own buckets. Set bucket.num for their number.");
        }
        return Partitioning.columns(partitioning);
    }

    /** Sets the option that a clause stands for. */
    private static void imply(Map<String, String> options, Option<?> option, String value) {
        options.forEach((name, given) -> {
            if (name.strip().equalsIgnoreCase(option.name())
                    && !option.parse(given).equals(option.parse(value))) {
                throw INVALID_OPTION.error(
                        "Option '%s' is '%s', but a clause of the statement makes it '%s'. Leave one out.",
                        name, given, value);
            }
        });
        options.keySet().removeIf(name -> name.strip().equalsIgnoreCase(option.name()));
        options.put(option.name(), value);
    }

    /** Whether the user has put the table's lake at this location. */
    static boolean isAt(TableSpec table, String location) {
        return table.find(TableOptions.LAKE_LOCATION)
                .filter(own -> qualified(own).equals(qualified(location)))
                .isPresent();
    }

    private static URI qualified(String location) {
        return CatalogUtils.makeQualifiedPath(new org.apache.hadoop.fs.Path(location).toUri(), Sessions.hadoop());
    }
}
