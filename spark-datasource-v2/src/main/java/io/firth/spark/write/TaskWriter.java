package io.firth.spark.write;

import static io.firth.ErrorCode.COMMIT_ABORTED;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.primitives.Ints;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.RowWriter;
import io.firth.key.KeyEncoder;
import io.firth.row.ByteSink;
import io.firth.row.Projection;
import io.firth.spark.types.SparkRow;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToLongFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;
import org.apache.spark.sql.connector.write.DeltaWriter;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.jspecify.annotations.Nullable;

/** Stages the rows of one task attempt. */
final class TaskWriter implements DeltaWriter<InternalRow> {
    private final Cluster cluster;
    private final TableSpec table;
    private final long commitId;
    private final long attempt;
    private final int taskPartition;
    private final ChangeType insertion;
    private final int autoIncrement;
    private final Side rows;
    private final Side moved;
    private final Side deletes;

    /** One part of what the task stages. Its writer is made for its first row. */
    private final class Side {
        final WriteColumns columns;
        final long stagedAs;
        final SparkRow input;
        final Projection view;
        final UnaryOperator<InternalRow> fitting;

        @Nullable
        RowWriter writer;

        @Nullable
        KeyEncoder primaryKey;

        Side(WriteColumns columns, long stagedAs) {
            this.columns = columns;
            this.stagedAs = stagedAs;
            input = new SparkRow(columns.input());
            fitting = columns.fitting(table);
            view = new Projection(columns.positions()).of(input);
        }

        void write(InternalRow row, ChangeType change) {
            if (writer == null) {
                writer = RowWriter.staged(
                        cluster, table, columns.ids(), commitId, stagedAs, Long.hashCode(commitId) + taskPartition);
            }
            input.of(fitting.apply(row));
            writer.write(view, change);
        }

        /** Null if a part of the key is. */
        @Nullable
        ByteSink key(InternalRow row) {
            int[] positions = TableSpec.positions(table.primaryKey(), columns.ids());
            input.of(row);
            primaryKey = primaryKey == null ? new KeyEncoder(table.fields(table.primaryKey()), positions) : primaryKey;
            return Arrays.stream(positions).anyMatch(view::isNull) ? null : primaryKey.encode(view);
        }

        long count(ToLongFunction<RowWriter> counter) {
            return writer == null ? 0 : counter.applyAsLong(writer);
        }
    }

    TaskWriter(TaskWriters job, int taskPartition, long attempt) {
        this.taskPartition = taskPartition;
        this.attempt = attempt;
        cluster = job.endpoint().cluster();
        table = cluster.table(job.tableId(), job.revision());
        commitId = job.commitId();
        int column = Ints.indexOf(job.rows().ids(), table.merging().autoIncrement());
        autoIncrement = column < 0 ? -1 : job.rows().positions()[column];
        insertion = job.keys().ids().length > 0 ? ChangeType.UPDATE_AFTER : ChangeType.INSERT;
        rows = new Side(job.rows(), StagedTask.Part.ROWS.stagedAs(attempt));
        moved = new Side(job.rows(), StagedTask.Part.MOVED.stagedAs(attempt));
        deletes = new Side(job.keys(), StagedTask.Part.DELETES.stagedAs(attempt));
    }

    @Override
    public void insert(InternalRow row) {
        // The servers take a replacement's id for the stored one, so a row that MERGE inserts is checked here.
        if (autoIncrement >= 0 && !row.isNullAt(autoIncrement)) {
            throw table.merging().givenId(table);
        }
        rows.write(row, insertion);
    }

    @Override
    public void delete(InternalRow metadata, InternalRow key) {
        deletes.write(key, ChangeType.DELETE);
    }

    @Override
    public void update(InternalRow metadata, InternalRow key, InternalRow row) {
        ByteSink before = deletes.key(key);
        ByteSink after = rows.key(row);
        if (before == null
                || after == null
                || !Arrays.equals(before.array(), 0, before.size(), after.array(), 0, after.size())) {
            if (!table.merging().checkDeletes(table)) {
                throw UNSUPPORTED.error(
                        "An update cannot change a key of %s, because its table.delete.behavior would keep the old row too.",
                        table);
            }
            delete(metadata, key);
            moved.write(row, insertion);
        } else {
            rows.write(row, insertion);
        }
    }

    private Stream<RowWriter> writers() {
        return Stream.of(rows.writer, moved.writer, deletes.writer).filter(Objects::nonNull);
    }

    @Override
    public WriterCommitMessage commit() {
        writers().forEach(RowWriter::flush);
        return new StagedTask(
                attempt,
                Map.of(
                        StagedTask.Part.DELETES,
                        deletes.count(RowWriter::batchesSent),
                        StagedTask.Part.ROWS,
                        rows.count(RowWriter::batchesSent),
                        StagedTask.Part.MOVED,
                        moved.count(RowWriter::batchesSent)),
                writers()
                        .flatMap(writer -> writer.partitionIds().stream())
                        .mapToLong(Long::longValue)
                        .toArray());
    }

    @Override
    public void abort() {
        writers().forEach(writer -> writer.abandon(COMMIT_ABORTED.error("The task was aborted.")));
    }

    @Override
    public void close() {}

    @Override
    public CustomTaskMetric[] currentMetricsValues() {
        return new CustomTaskMetric[] {
            new WriteMetrics.RowsWritten().of(rows.count(RowWriter::rows) + moved.count(RowWriter::rows)),
            new WriteMetrics.RowsDeleted().of(deletes.count(RowWriter::rows)),
            new WriteMetrics.BytesSent()
                    .of(writers().mapToLong(RowWriter::bytesSent).sum())
        };
    }
}
