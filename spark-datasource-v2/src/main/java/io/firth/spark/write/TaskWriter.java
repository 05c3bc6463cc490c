package io.firth.spark.write;

import static io.firth.ErrorCode.COMMIT_ABORTED;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.primitives.Ints;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.RowWriter;
import io.firth.key.KeyEncoder;
import io.firth.row.ByteSink;
import io.firth.row.Projection;
import io.firth.spark.types.SparkRow;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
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
    private final int revision;
    private final Intake inserting;
    private final Intake updating;
    private final Intake removing;
    private final Side rows;
    private final Side moved;
    private final Side deletes;
    private long updated;

    /** Turns one kind of Spark's rows into the table's. */
    private final class Intake {
        final WriteColumns columns;
        final SparkRow input;
        final Projection view;
        final UnaryOperator<InternalRow> fitting;
        final UnaryOperator<InternalRow> completing;

        @Nullable
        KeyEncoder primaryKey;

        Intake(WriteColumns given, @Nullable RowRules rules, boolean fits) {
            columns = rules == null ? given : rules.columns();
            input = new SparkRow(columns.input());
            view = new Projection(columns.positions()).of(input);
            fitting = fits ? columns.fitting(table) : UnaryOperator.identity();
            completing = rules == null ? UnaryOperator.identity() : rules.open(cluster, table, taskPartition);
        }

        /** Has the view show the row. */
        @CanIgnoreReturnValue
        Intake take(InternalRow row) {
            input.of(fitting.apply(completing.apply(row)));
            return this;
        }

        /** Of the row that it shows. Null if a part of the key is. */
        @Nullable
        ByteSink key() {
            int[] positions = TableSpec.positions(table.primaryKey(), columns.ids());
            primaryKey = primaryKey == null ? new KeyEncoder(table.fields(table.primaryKey()), positions) : primaryKey;
            return Arrays.stream(positions).anyMatch(view::isNull) ? null : primaryKey.encode(view);
        }
    }

    /** One part of what the task stages. Its writer is made for its first row. */
    private final class Side {
        final StagedTask.Part part;

        @Nullable
        RowWriter writer;

        Side(StagedTask.Part part) {
            this.part = part;
        }

        RowWriter writer(Intake intake) {
            if (writer == null) {
                writer = RowWriter.staged(
                        cluster,
                        table,
                        intake.columns.ids(),
                        commitId,
                        part.stagedAs(attempt),
                        Long.hashCode(commitId) + taskPartition);
                writer.applyRulesOf(revision);
            }
            return writer;
        }

        void write(Intake intake, ChangeType change) {
            writer(intake).write(intake.view, change);
        }

        long count(ToLongFunction<RowWriter> counter) {
            return writer == null ? 0 : counter.applyAsLong(writer);
        }
    }

    TaskWriter(TaskWriters job, int taskPartition, long attempt) {
        this.taskPartition = taskPartition;
        this.attempt = attempt;
        cluster = job.endpoint().cluster();
        revision = job.revision();
        table = cluster.table(job.tableId(), revision);
        commitId = job.commitId();
        int column = Ints.indexOf(job.rows().ids(), table.merging().autoIncrement());
        autoIncrement = column < 0 ? -1 : job.rows().positions()[column];
        insertion = table.keyed() && job.keys().ids().length > 0 ? ChangeType.UPDATE_AFTER : ChangeType.INSERT;
        inserting = new Intake(job.rows(), job.inserting(), true);
        updating = new Intake(job.rows(), job.updating(), job.keys().ids().length > 0);
        // A log table's row is found again by the very values that it has.
        removing = new Intake(job.keys(), null, table.keyed());
        rows = new Side(StagedTask.Part.ROWS);
        moved = new Side(StagedTask.Part.MOVED);
        deletes = new Side(StagedTask.Part.DELETES);
    }

    @Override
    public void insert(InternalRow row) {
        // The servers take a replacement's id for the stored one, so a row that MERGE inserts is checked here.
        if (autoIncrement >= 0 && !row.isNullAt(autoIncrement)) {
            throw table.merging().givenId(table);
        }
        rows.write(inserting.take(row), insertion);
    }

    @Override
    public void delete(InternalRow metadata, InternalRow id) {
        remove(table.keyed() ? id : id.getStruct(0, removing.columns.ids().length + 1));
    }

    /** Takes a key, or all columns of a log table's row and then its bucket. */
    void remove(InternalRow row) {
        removing.take(row);
        int bucket = removing.columns.input().size();
        if (table.keyed()) {
            deletes.write(removing, ChangeType.DELETE);
        } else if (table.merging().checkDeletes(table)) {
            deletes.writer(removing).delete(removing.view, row.isNullAt(bucket) ? -1 : row.getInt(bucket));
        }
    }

    @Override
    public void update(InternalRow metadata, InternalRow id, InternalRow row) {
        updating.take(row);
        updated++;
        if (table.keyed() && keepsKey(id)) {
            rows.write(updating, insertion);
            return;
        }
        if (!table.merging().checkDeletes(table)) {
            throw UNSUPPORTED.error(
                    "An update cannot %s of %s, because its table.delete.behavior would keep the old row too.",
                    table.keyed() ? "change a key" : "change a row", table);
        }
        delete(metadata, id);
        (table.keyed() ? moved : rows).write(updating, insertion);
    }

    private boolean keepsKey(InternalRow id) {
        ByteSink before = removing.take(id).key();
        ByteSink after = updating.key();
        return before != null
                && after != null
                && Arrays.equals(before.array(), 0, before.size(), after.array(), 0, after.size());
    }

    private Stream<RowWriter> writers() {
        return Stream.of(rows.writer, moved.writer, deletes.writer).filter(Objects::nonNull);
    }

    @Override
    public WriterCommitMessage commit() {
        writers().forEach(RowWriter::flush);
        Map<StagedTask.Part, byte[]> staged = new EnumMap<>(StagedTask.Part.class);
        long uncounted = updated;
        for (Side side : List.of(rows, moved, deletes)) {
            if (side.writer != null && side.writer.batchesSent() > 0) {
                staged.put(
                        side.part,
                        side.writer
                                .staged()
                                .setAttempt(side.part.stagedAs(attempt))
                                .setMoved(side == moved)
                                .setRowsUpdated(uncounted)
                                .build()
                                .toByteArray());
                uncounted = 0;
            }
        }
        return new StagedTask(
                staged,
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
