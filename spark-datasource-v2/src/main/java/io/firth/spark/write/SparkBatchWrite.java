package io.firth.spark.write;

import static java.util.Objects.requireNonNull;

import io.firth.client.write.RowChecks;
import io.firth.client.write.StagedCommit;
import io.firth.commit.Conditions;
import io.firth.proto.Clearing;
import io.firth.proto.CommitRequest;
import io.firth.proto.Property;
import io.firth.spark.connect.SparkOptions;
import io.firth.spark.scan.FrozenRead;
import io.firth.spark.types.Catalyst;
import io.firth.spec.TableSpec;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.spark.sql.connector.write.DeltaBatchWrite;
import org.apache.spark.sql.connector.write.DeltaWriterFactory;
import org.apache.spark.sql.connector.write.PhysicalWriteInfo;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Spark's calls on the driver for a batch job, or for each epoch of a stream. Every run gets a commit of its own. */
public final class SparkBatchWrite implements DeltaBatchWrite {

    private final WriteSpec write;
    private final WriteColumns rows;
    private final WriteColumns keys;
    private @Nullable StagedCommit commit;

    public SparkBatchWrite(WriteSpec write) {
        this.write = write;
        TableSpec table = write.table();
        WriteColumns given = WriteColumns.match(table, write.info().schema());
        rows = SparkOptions.WRITE_COLUMNS
                .find(write.options())
                .map(names -> given.only(table, table.resolve(SparkOptions.WRITE_COLUMNS.name(), names)))
                .orElse(given);
        keys = write.info()
                .rowIdSchema()
                .map(ids -> WriteColumns.ofRowIds(table, ids))
                .orElseGet(() -> WriteColumns.match(table, new StructType()));
        // A DELETE has no rows, only keys.
        if (rows.ids().length > 0) {
            RowChecks.checkColumns(
                    table, rules(origin()).map(RowRules::columns).orElse(rows).ids());
        }
    }

    private RowRules.Origin origin() {
        return SparkOptions.WRITE_COLUMNS.find(write.options()).isPresent()
                ? RowRules.Origin.PARTIAL
                : RowRules.Origin.NEW;
    }

    /** Anew for each run, so that a default such as the time moves on. */
    private Optional<RowRules> rules(RowRules.Origin origin) {
        return RowRules.of(write.table(), rows, origin, SparkOptions.REPLACE_WHERE.find(write.options()));
    }

    /** Opens the commit. */
    @Override
    public DeltaWriterFactory createBatchWriterFactory(PhysicalWriteInfo info) {
        TableSpec table = write.table();
        commit = new StagedCommit(write.endpoint().cluster());
        return new TaskWriters(
                write.endpoint(),
                table.id(),
                table.meta().getRevision(),
                commit.begin(table),
                rows,
                keys,
                rules(origin()).orElse(null),
                keys.ids().length == 0 ? null : rules(RowRules.Origin.UPDATED).orElse(null));
    }

    /** Any number of attempts may finish, since only those that the driver names are published. */
    @Override
    public boolean useCommitCoordinator() {
        return false;
    }

    @Override
    public void commit(WriterCommitMessage[] messages) {
        CommitRequest.Builder terms = CommitRequest.newBuilder();
        SparkOptions.TXN_APP
                .find(write.options())
                .ifPresent(app -> terms.addProperties(Conditions.epoch(
                        write.table().id(), "app:" + app, SparkOptions.TXN_VERSION.get(write.options()))));
        RunningWrite running = new RunningWrite(write);
        // Before the new rows are accepted, so that they are published after the deletes.
        List<FrozenRead> overwritten = !write.overwritesRows()
                ? List.of()
                : RowDeletes.stage(
                        write,
                        requireNonNull(commit),
                        SparkOptions.REPLACE_WHERE
                                .find(write.options())
                                .map(Catalyst::parse)
                                .orElseGet(running::condition));
        new Statement(write, running, overwritten).commit(staged(messages), terms);
    }

    /**
     * Has no effect unless the epoch is above the writer's last. It never conflicts, whatever the stream has read. {@code notBefore} is
     * as in {@link Conditions#forgettableEpoch}.
     */
    public void commitEpoch(WriterCommitMessage[] messages, String writer, long epoch, long notBefore) {
        staged(messages)
                .commit(CommitRequest.newBuilder()
                        .setOperation("STREAM")
                        .addProperties(Conditions.forgettableEpoch(write.table(), writer, epoch, notBefore)));
    }

    /** No commit that is decided from now on has a lower number. */
    public long nextCommit() {
        return write.endpoint().cluster().describe(write.table().id()).getCommit() + 1;
    }

    public OptionalLong lastEpoch(String writer) {
        return write.endpoint().cluster().property(write.table().id(), writer).stream()
                .mapToLong(Property::getNumber)
                .findFirst();
    }

    /** The messages are in the order of Spark's partitions, which is the order that their rows are published in. */
    private StagedCommit staged(WriterCommitMessage[] messages) {
        StagedCommit staged = requireNonNull(commit);
        List<StagedTask> tasks =
                Arrays.stream(messages).map(StagedTask.class::cast).toList();
        StagedTask.acceptAll(tasks, staged, write.table());
        if (write.overwrite().isPresent() || write.overwritesWritten()) {
            Clearing.Builder clearing = Clearing.newBuilder();
            write.overwrite().ifPresent(filter -> clearing.setMatching(filter).setDrop(true));
            if (write.overwritesWritten()) {
                clearing.addAllPartitions(tasks.stream()
                        .flatMap(task -> task.partitions().stream())
                        .distinct()
                        .toList());
            }
            staged.clear(write.table(), clearing);
        }
        return staged;
    }

    @Override
    public void abort(WriterCommitMessage[] messages) {
        if (commit != null) {
            commit.close();
        }
    }
}
