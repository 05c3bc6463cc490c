package io.firth.spark.write;

import static java.util.Objects.requireNonNull;

import io.firth.client.write.RowWriter;
import io.firth.client.write.StagedCommit;
import io.firth.commit.Conditions;
import io.firth.proto.CommitRequest;
import io.firth.proto.Property;
import io.firth.spark.connect.SparkOptions;
import io.firth.spec.TableSpec;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;
import org.apache.spark.sql.connector.write.DeltaBatchWrite;
import org.apache.spark.sql.connector.write.DeltaWriterFactory;
import org.apache.spark.sql.connector.write.PhysicalWriteInfo;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** One run of a write, on the driver: a batch job or one epoch of a stream. */
public final class CommitJob implements DeltaBatchWrite {

    private final WriteSpec write;
    private final WriteColumns rows;
    private final WriteColumns keys;
    private @Nullable StagedCommit commit;

    public CommitJob(WriteSpec write) {
        this.write = write;
        TableSpec table = write.table();
        WriteColumns given = WriteColumns.match(table, write.info().schema());
        rows = SparkOptions.WRITE_COLUMNS
                .find(write.options())
                .map(names -> given.only(table, table.resolve(SparkOptions.WRITE_COLUMNS.name(), names)))
                .orElse(given);
        // A DELETE has no rows, only keys.
        if (rows.ids().length > 0) {
            RowWriter.checkColumns(table, rows.ids());
        }
        keys = WriteColumns.match(write.table(), write.info().rowIdSchema().orElse(new StructType()));
    }

    /** Opens the commit. */
    @Override
    public DeltaWriterFactory createBatchWriterFactory(PhysicalWriteInfo info) {
        TableSpec table = write.table();
        commit = new StagedCommit(write.endpoint().cluster(), table);
        return new TaskWriters(write.endpoint(), table.id(), table.meta().getRevision(), commit.id(), rows, keys);
    }

    /** Any number of attempts may finish, since only those that the driver names are published. */
    @Override
    public boolean useCommitCoordinator() {
        return false;
    }

    @Override
    public void commit(WriterCommitMessage[] messages) {
        CommitRequest.Builder request = request(messages);
        SparkOptions.TXN_APP
                .find(write.options())
                .ifPresent(app -> request.addProperties(Conditions.epoch(
                        write.table().id(), "app:" + app, SparkOptions.TXN_VERSION.get(write.options()))));
        new Statement(write).commit(requireNonNull(commit), request);
    }

    /** Has no effect unless the epoch is above the writer's last. It never conflicts, whatever the stream has read. */
    public void commitEpoch(WriterCommitMessage[] messages, String writer, long epoch) {
        requireNonNull(commit)
                .commit(request(messages)
                        .setOperation("STREAM")
                        .addProperties(Conditions.epoch(write.table().id(), writer, epoch)));
    }

    public OptionalLong lastEpoch(String writer) {
        return write.endpoint().cluster().property(write.table().id(), writer).stream()
                .mapToLong(Property::getNumber)
                .findFirst();
    }

    /** The messages are in the order of Spark's partitions, which is the order that their rows are published in. */
    private CommitRequest.Builder request(WriterCommitMessage[] messages) {
        CommitRequest.Builder request =
                request(Arrays.stream(messages).map(StagedTask.class::cast).toList());
        write.overwrite()
                .ifPresent(filter ->
                        request.getClearingBuilder().setMatching(filter).setDrop(true));
        if (write.overwritesWritten()) {
            request.getClearingBuilder().addAllPartitions(request.getWrittenPartitionsList());
        }
        return request;
    }

    static CommitRequest.Builder request(List<StagedTask> tasks) {
        CommitRequest.Builder request = CommitRequest.newBuilder();
        for (StagedTask.Part part : StagedTask.Part.values()) {
            tasks.stream()
                    .filter(task -> task.batches.getOrDefault(part, 0L) > 0)
                    .forEach(task -> request.addAttemptsBuilder()
                            .setAttempt(part.stagedAs(task.attempt))
                            .setBatches(task.batches.getOrDefault(part, 0L))
                            .setMoved(part == StagedTask.Part.MOVED));
        }
        return request.addAllWrittenPartitions(tasks.stream()
                .flatMapToLong(task -> Arrays.stream(task.partitions))
                .distinct()
                .boxed()
                .toList());
    }

    @Override
    public void abort(WriterCommitMessage[] messages) {
        if (commit != null) {
            commit.abort();
        }
    }
}
