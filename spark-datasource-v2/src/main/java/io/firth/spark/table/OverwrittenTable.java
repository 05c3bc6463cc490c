package io.firth.spark.table;

import static io.firth.ErrorCode.INVALID_SCHEMA;

import com.google.common.primitives.Ints;
import io.firth.FirthException;
import io.firth.lake.plan.ScanRequest;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.types.SparkTypes;
import io.firth.spark.write.WriteTarget;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.StagedTable;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;

/**
 * A table whose rows {@code saveAsTable} overwrites. Spark asks for a new table and overwrites that, so it is handed the one
 * that exists. It writes by position, so the columns are shown in the data's order.
 */
final class OverwrittenTable extends WritableTable implements StagedTable {
    private OverwrittenTable(Endpoint endpoint, ScanRequest columns) {
        super(endpoint, columns, WriteTarget.SAVED_OVER);
    }

    /** Refuses what the table could only take by changing its definition. */
    static StagedTable of(
            Endpoint endpoint,
            TableSpec table,
            Column[] columns,
            Transform[] partitioning,
            Map<String, String> properties) {
        int[] ids = Arrays.stream(columns).mapToInt(column -> id(table, column)).toArray();
        for (int id : table.allColumns()) {
            Field column = table.schema().column(id);
            if (!Ints.contains(ids, id)
                    && !table.meta().getColumns(id).hasRule()
                    && (!column.nullable() || Ints.contains(table.partitionColumns(), id))) {
                throw differs(table, "the data lacks its column '%s'".formatted(column.name()));
            }
        }
        List<String> own = table.definition().partitionColumns();
        List<String> partitionBy = Partitioning.columns(partitioning);
        if (!partitionBy.isEmpty() && !partitionBy.toString().equalsIgnoreCase(own.toString())) {
            throw differs(table, "it is partitioned by %s, not by %s".formatted(own, partitionBy));
        }
        Partitioning.options(partitioning).forEach((name, value) -> {
            if (!value.equalsIgnoreCase(table.meta().getOptionsOrDefault(name, ""))) {
                throw differs(table, "its %s is not %s".formatted(name, value));
            }
        });
        if (properties.containsKey(TableCatalog.PROP_LOCATION)
                && !Definitions.isAt(table, properties.get(TableCatalog.PROP_LOCATION))) {
            throw differs(table, "its lake is not at that path");
        }
        Definitions.checkClauses(properties.keySet());
        Providers.chosenLake(properties).ifPresent(lake -> {
            if (!table.hasLake() || table.get(TableOptions.LAKE_FORMAT) != lake) {
                throw differs(table, "it has no %s lake".formatted(lake.name().toLowerCase(Locale.ROOT)));
            }
        });
        return new OverwrittenTable(endpoint, ScanRequest.everything(table).select(ids));
    }

    private static int id(TableSpec table, Column given) {
        int id = table.schema().find(given.name());
        if (id < 0) {
            throw differs(table, "it has no column '%s'".formatted(given.name()));
        }
        Field column = table.schema().column(id);
        if (!SparkTypes.castsFaithfully(
                given.dataType(), SparkTypes.struct(List.of(column)).apply(0).dataType())) {
            throw differs(
                    table,
                    "its column '%s' is %s, while the data has %s"
                            .formatted(
                                    column.name(),
                                    column.type(),
                                    given.dataType().sql()));
        }
        return id;
    }

    private static FirthException differs(TableSpec table, String difference) {
        return INVALID_SCHEMA.error(
                "saveAsTable overwrites the rows of %s and keeps its definition, but %s. Make the two agree, or set the option mergeSchema or overwriteSchema.",
                table, difference);
    }

    /** The overwrite was a commit of its own. */
    @Override
    public void commitStagedChanges() {}

    @Override
    public void abortStagedChanges() {}

    /** In Spark 4.3 two of this class's interfaces have a default for it. */
    @Override
    public CustomTaskMetric[] reportDriverMetrics() {
        return new CustomTaskMetric[0];
    }
}
