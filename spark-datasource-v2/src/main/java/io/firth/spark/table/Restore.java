package io.firth.spark.table;

import static io.firth.ErrorCode.COLUMNS_CHANGED;
import static io.firth.ErrorCode.UNSUPPORTED;
import static java.util.stream.Collectors.joining;
import static org.apache.spark.sql.functions.expr;

import io.firth.client.read.Lease;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Renewals;
import io.firth.client.write.TableCommands;
import io.firth.lake.plan.FrozenPlan;
import io.firth.lake.plan.Planner;
import io.firth.lake.plan.ScanRequest;
import io.firth.proto.AlterTable;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.function.Packing;
import io.firth.spark.types.Catalyst;
import io.firth.spark.types.SparkTypes;
import io.firth.spark.write.ChangeStaging;
import io.firth.spark.write.RowDeletes;
import io.firth.spark.write.WriteTarget;
import io.firth.spec.TableSpec;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.types.StructType;

/**
 * Gives a table the columns and the rows of an earlier version. It writes only the rows that differ, while other
 * writers wait.
 */
public record Restore(Endpoint endpoint, ScanRequest version) {
    private static final String DIGEST = "digest";
    private static final String COPY = "copy";

    public void run() {
        Cluster cluster = endpoint.cluster();
        TableSpec before = cluster.spec(cluster.describe(version.table().id()).getTable());
        if (before.merging().autoIncrement() >= 0) {
            throw UNSUPPORTED.error(
                    "%s cannot be restored, because its rows cannot be given their auto-increment ids again. Copy the version with CREATE TABLE ... AS SELECT.",
                    before);
        }
        RowDeletes.checkApplied(before, "RESTORE");
        // A version that has expired is found out before anything changes.
        Lease lease = Lease.named(cluster, before.id(), "scan", ScanRequest.LEASE_DURATION.get(Map.of()));
        FrozenPlan unused = new Planner(version, lease, endpoint::hadoop).plan();
        try (Renewals.Hold held = lease.keepAlive(true)) {
            if (before.hasVersion(version.table().schemaId())) {
                restoreRows(before);
            } else {
                restoreColumnsAndRows(before);
            }
        } finally {
            lease.release();
        }
    }

    private void restoreColumnsAndRows(TableSpec before) {
        Constraints.checkVersion(endpoint, before, version);
        TableSpec table = TableCommands.alter(
                endpoint.cluster(),
                AlterTable.newBuilder()
                        .setTableId(before.id())
                        .setRestoreSchemaId(version.table().schemaId())
                        .setExpectedSchemaId(before.schemaId()));
        try {
            restoreRows(table);
        } catch (Exception e) {
            throw COLUMNS_CHANGED.causedBy(
                    e,
                    "The columns of %s were restored, but not its rows. Run RESTORE again, or restore the version before the last ALTER TABLE of DESCRIBE HISTORY. The cause: %s",
                    table,
                    e.getMessage());
        }
    }

    private void restoreRows(TableSpec table) {
        ChangeStaging.commitAlone(endpoint, table, "RESTORE", commit -> changes(table));
    }

    /** As {@link ChangeStaging} takes them. Equal rows of a log table are paired off by a number. */
    private Dataset<Row> changes(TableSpec table) {
        Tables tables = new Tables(endpoint, true);
        List<String> ids = table.keyed()
                ? Arrays.stream(table.primaryKey())
                        .mapToObj(column -> "c" + column)
                        .toList()
                : List.of(DIGEST, COPY);
        List<String> selected = new ArrayList<>();
        for (int column : table.allColumns()) {
            selected.add("if(wanted.%s IS NULL, now.c%d, wanted.c%<d)".formatted(DIGEST, column));
        }
        if (!table.keyed()) {
            selected.add("now.bucket");
        }
        selected.add("wanted." + DIGEST + " IS NULL");
        return numbered(table, new WritableTable(endpoint, ScanRequest.everything(table), WriteTarget.FORMAT))
                .alias("now")
                .join(
                        numbered(table, tables.at(version)).alias("wanted"),
                        expr(ids.stream()
                                .map(id -> "now.%s = wanted.%<s".formatted(id))
                                .collect(joining(" AND "))),
                        "full")
                .where("NOT (now.%s <=> wanted.%<s)".formatted(DIGEST))
                .selectExpr(selected.toArray(String[]::new));
    }

    /**
     * With the table's columns as c0, c1 and so on. The rows have them in the same order, perhaps in narrower types.
     */
    private static Dataset<Row> numbered(TableSpec table, Table rows) {
        LogicalPlan relation = Catalyst.relation(rows);
        StructType types = SparkTypes.struct(table.schema().columns()).asNullable();
        List<Expression> values = IntStream.range(0, types.size())
                .mapToObj(i ->
                        Catalyst.cast(relation.output().apply(i), types.apply(i).dataType()))
                .toList();
        List<Alias> columns = new ArrayList<>(IntStream.range(0, values.size())
                .mapToObj(i -> Catalyst.alias(values.get(i), "c" + i))
                .toList());
        columns.add(Catalyst.alias(Packing.digest(values), DIGEST));
        if (!table.keyed() && rows instanceof WritableTable) {
            columns.add(Catalyst.alias(RowDeletes.bucketNumber(), "bucket"));
        }
        Dataset<Row> digested = Catalyst.dataset(Catalyst.project(columns, relation));
        return table.keyed()
                ? digested
                : digested.withColumn(COPY, expr("row_number() OVER (PARTITION BY %s ORDER BY %<s)".formatted(DIGEST)));
    }
}
