package io.firth.connect.source;

import com.google.protobuf.ByteString;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.RowWriter;
import io.firth.client.write.StagedCommit;
import io.firth.commit.Conditions;
import io.firth.connect.Assignment;
import io.firth.filter.Filters;
import io.firth.proto.CommitRequest;
import io.firth.row.JavaRow;
import io.firth.row.RowView;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.Row;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One table's part of a connector's next commit. It opens that with its first change. Not thread-safe. */
final class TableWrite {
    private final Cluster cluster;
    private TableSpec table;
    private JavaRow view;
    private CommitRequest.Builder request = CommitRequest.newBuilder();
    private @Nullable StagedCommit commit;
    private @Nullable RowWriter writer;
    private long attempt;

    TableWrite(Cluster cluster, TableSpec table) {
        this.cluster = cluster;
        this.table = table;
        view = new JavaRow(table.schema().columns());
    }

    TableSpec table() {
        return table;
    }

    /** Later rows go to an attempt of their own, which is published after the earlier ones. */
    TableWrite widen(TableSpec wider) {
        endAttempt();
        table = wider;
        view = new JavaRow(table.schema().columns());
        return this;
    }

    private StagedCommit commit() {
        commit = commit == null ? new StagedCommit(cluster, table) : commit;
        return commit;
    }

    /** Returns the row as it was written, which is valid until the next. */
    RowView put(Row row, ChangeType change) {
        writer = writer == null
                ? RowWriter.staged(cluster, table, table.allColumns(), commit().id(), ++attempt, 0)
                : writer;
        RowView values = view.of(row);
        writer.write(values, change);
        return values;
    }

    void clear() {
        endAttempt();
        request.clearAttempts().setCommitId(commit().id()).getClearingBuilder().setMatching(Filters.ALL);
    }

    /** Frees the memory of the rows so far. */
    void flush() {
        if (writer != null) {
            writer.flush();
        }
    }

    private void endAttempt() {
        if (writer != null) {
            writer.flush();
            request.addAllWrittenPartitions(writer.partitionIds())
                    .addAttemptsBuilder()
                    .setAttempt(attempt)
                    .setBatches(writer.batchesSent());
            writer = null;
        }
    }

    /** Commits the tables that have changed and the position at once, and returns when reads see them. */
    static void commitAll(Collection<TableWrite> writes, Assignment assignment, Map<String, ByteString> position) {
        List<TableWrite> changed =
                writes.stream().filter(write -> write.commit != null).toList();
        if (!changed.isEmpty()) {
            changed.forEach(TableWrite::endAttempt);
            List<CommitRequest> parts = changed.stream()
                    .map(write -> write.request.setCommitId(write.commit().id()).build())
                    .toList();
            changed.get(0).commit().commit(assignment.saving(position, Conditions.together(parts)));
        } else if (!position.isEmpty()) {
            assignment.save(position);
        }
        for (TableWrite write : changed) {
            write.commit().forget();
            write.commit = null;
            write.request = CommitRequest.newBuilder();
        }
    }
}
