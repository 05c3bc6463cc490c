package io.firth.spark.table;

import com.google.common.base.Strings;
import io.firth.client.rpc.Cluster;
import io.firth.lake.plan.Versions;
import io.firth.proto.CommitRecord;
import io.firth.spark.sys.ListedTable;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.time.Instant;
import java.util.List;

/** {@code t$history}: the table's commits, the newest first. */
final class HistoryTable {
    private static final List<Field> FIELDS = List.of(
            Field.required("version", DataType.BIGINT),
            Field.required("timestamp", DataType.TIMESTAMP),
            Field.required("operation", DataType.STRING),
            Field.of("principal", DataType.STRING),
            Field.required("rows_written", DataType.BIGINT),
            Field.of("rows_deleted", DataType.BIGINT));

    private HistoryTable() {}

    static ListedTable of(Cluster cluster, TableSpec table) {
        return new ListedTable(
                table + "$history",
                FIELDS,
                () -> Versions.history(cluster, table.id()).stream()
                        .map(HistoryTable::row)
                        .toList());
    }

    private static Row row(CommitRecord commit) {
        return Row.of(
                commit.getNumber(),
                Instant.ofEpochMilli(commit.getDecidedAt()),
                commit.getOperation(),
                Strings.emptyToNull(commit.getPrincipal()),
                commit.getRowsWritten(),
                commit.getCleared() ? null : commit.getRowsDeleted());
    }
}
