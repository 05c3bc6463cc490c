package io.firth.client.write;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.FirthException;
import io.firth.batch.BatchBuilder;
import io.firth.batch.ColumnCursor;
import io.firth.batch.Limits;
import io.firth.batch.PayloadWriter;
import io.firth.batch.RowBatch;
import io.firth.client.rpc.ClientOptions;
import io.firth.client.rpc.Cluster;
import io.firth.key.BucketHasher;
import io.firth.proto.PartitionMeta;
import io.firth.proto.StagedAttempt;
import io.firth.proto.WriteBatch;
import io.firth.row.ByteSink;
import io.firth.row.RowPacker;
import io.firth.row.RowView;
import io.firth.spec.Bucket;
import io.firth.spec.PartitionValues;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.Field;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Sorts rows into batches by partition and bucket, and sends the full ones, within a memory bound. Not thread-safe. */
public final class RowWriter {
    /** What an open batch costs for each column before it has any rows. */
    private static final int EMPTY_COLUMN_BYTES = 256;

    private static final class OpenPartition {
        final PartitionMeta meta;
        final @Nullable BatchBuilder[] batches;
        final @Nullable Receipt[] receipts;
        /** Where rows without a bucket key go until the batch is sent. */
        int spreadTo;

        OpenPartition(PartitionMeta meta, int firstBucket) {
            this.meta = meta;
            batches = new BatchBuilder[meta.getBucketPlacementsCount()];
            receipts = new Receipt[batches.length];
            spreadTo = Math.floorMod(firstBucket, batches.length);
        }
    }

    private final TableSpec table;
    private final List<Field> fields;
    private final RowChecks checks;
    private final Sender sender;
    private final PartitionDirectory directory;
    private final PayloadWriter encoder;
    private final @Nullable BucketHasher hasher;
    private final PartitionValues partitionValues;
    private final RowPacker partitionPacker;

    private final long halfOfMemory;
    private final int firstBucket;
    private final Map<ByteString, OpenPartition> partitions = new HashMap<>();
    /** By their values and generation: the others that a statement deletes rows from. */
    private final Map<List<Object>, OpenPartition> otherGenerations = new HashMap<>();

    private final Set<OpenPartition> withRows = new LinkedHashSet<>();
    private @Nullable OpenPartition lastPartition;
    private byte[] lastKey = new byte[0];
    /** The builders of batches that were sent, whose buffers need not grow again. */
    private final Deque<BatchBuilder> spares = new ArrayDeque<>();

    private long openBytes;
    private long rows;
    private long deletes;

    private RowWriter(Cluster cluster, TableSpec table, int[] columns, long commitId, long attempt, int firstBucket) {
        checks = new RowChecks(table, columns);
        this.table = table;
        this.firstBucket = firstBucket;
        fields = table.fields(columns);
        sender = new Sender(cluster, table, commitId, attempt);
        directory = new PartitionDirectory(cluster, table, commitId);
        encoder = table.keyed() ? PayloadWriter.forTransfer(table, columns) : PayloadWriter.forLog(table, columns);
        hasher = table.bucketKey().length == 0 ? null : new BucketHasher(table, columns);
        partitionValues = new PartitionValues(table, columns);
        partitionPacker = new RowPacker(table.fields(table.partitionColumns()));

        halfOfMemory = cluster.option(ClientOptions.WRITER_MEMORY) / 2;
    }

    /** Its rows, which have these columns, are readable as soon as they arrive. */
    public static RowWriter direct(Cluster cluster, TableSpec table, int[] columns) {
        return new RowWriter(
                cluster, table, columns, 0, 0, ThreadLocalRandom.current().nextInt());
    }

    /** Its rows wait for a commit that names the attempt. Rows without a bucket key go to {@code firstBucket} first. */
    public static RowWriter staged(
            Cluster cluster, TableSpec table, int[] columns, long commitId, long attempt, int firstBucket) {
        return new RowWriter(cluster, table, columns, commitId, attempt, firstBucket);
    }

    /**
     * Takes a row, or refuses it and stays usable. In a keyed table an insert merges the row with the stored one, an
     * after-image replaces it, and a delete needs only the key.
     */
    public void write(RowView row, ChangeType change) {
        sender.checkHealthy();
        if (change == ChangeType.DELETE) {
            checks.checkKey(row);
            if (!table.merging().checkDeletes(table)) {
                return;
            }
        } else {
            checks.checkValues(row, change);
        }
        add(partitionOf(row, change), row, change, -1, false);
    }

    /**
     * Takes one row that has all these values out of a log table. It goes to the bucket that has the row, by its
     * {@linkplain Bucket#number number}, which is -1 if that is not known.
     */
    public void delete(RowView row, int bucket) {
        sender.checkHealthy();
        OpenPartition open = partitionOf(row, ChangeType.DELETE);
        int generation = bucket < 0 ? open.meta.getGeneration() : bucket / Bucket.MAX_COUNT;
        OpenPartition partition = generation == open.meta.getGeneration()
                ? open
                : otherGenerations.computeIfAbsent(
                        List.of(open.meta.getKey(), generation),
                        absent -> directory
                                .find(open.meta.getKey(), generation)
                                .map(other -> new OpenPartition(other, 0))
                                .orElse(open));
        add(partition, row, ChangeType.DELETE, Bucket.indexOf(Math.max(0, bucket)) % partition.batches.length, false);
    }

    /** Says that its rows keep to the rules in SQL that the table has at a revision. It comes before the first row. */
    public void applyRulesOf(int revision) {
        sender.setAppliedRules(revision);
    }

    /**
     * Appends to a log table, and returns the receipt of the row's batch. A writer takes all of its rows this way, or
     * none.
     */
    public Receipt append(RowView row) {
        sender.checkHealthy();
        checks.checkValues(row, ChangeType.INSERT);
        return requireNonNull(add(partitionOf(row, ChangeType.INSERT), row, ChangeType.INSERT, -1, true));
    }

    @CanIgnoreReturnValue
    private @Nullable Receipt add(
            OpenPartition partition, RowView row, ChangeType change, int chosenBucket, boolean withReceipt) {
        int bucket = hasher != null
                ? hasher.bucket(row, partition.meta)
                : chosenBucket < 0 ? partition.spreadTo : chosenBucket;
        BatchBuilder batch = partition.batches[bucket];
        if (batch == null) {
            batch = spares.isEmpty() ? BatchBuilder.strict(fields) : spares.pop();
            partition.batches[bucket] = batch;
            partition.receipts[bucket] = withReceipt ? new Receipt() : null;
            withRows.add(partition);
            openBytes += (long) EMPTY_COLUMN_BYTES * fields.size();
        }
        long before = batch.bytes();
        batch.appendWrite(row, change);
        openBytes += batch.bytes() - before;
        rows++;
        deletes += change == ChangeType.DELETE ? 1 : 0;
        Receipt receipt = partition.receipts[bucket];
        if (receipt != null) {
            receipt.add(batch.bytes() - before);
        }
        if (batch.bytes() >= Limits.BATCH_BYTES) {
            seal(partition, bucket);
            sender.awaitAtMost(halfOfMemory);
        } else if (openBytes >= halfOfMemory) {
            sendOpenBatches();
            sender.awaitAtMost(halfOfMemory);
        }
        return receipt;
    }

    /** Takes all rows of a batch, or refuses them all. */
    public void write(RowBatch batch, ChangeType change) {
        checks.check(batch, change);
        ColumnCursor cursor = batch.cursor();
        long bytes = batch.bytesOf(0, batch.rows());
        // The coordinator may refuse a partition, so all are asked for before any row is taken.
        for (int row = 0; partitionValues.size() > 0 && row < batch.rows(); row++) {
            partitionOf(cursor.at(row), change);
        }
        if (hasher == null
                && partitionValues.size() == 0
                && bytes >= Limits.BATCH_BYTES / 16
                && bytes <= Limits.MAX_ROW_BYTES) {
            OpenPartition partition = partitionOf(cursor.at(0), change);
            seal(partition, partition.spreadTo);
            send(partition, partition.spreadTo, batch);
            rows += batch.rows();
            sender.awaitAtMost(halfOfMemory);
            return;
        }
        for (int row = 0; row < batch.rows(); row++) {
            write(cursor.at(row), change);
        }
    }

    @CanIgnoreReturnValue
    private OpenPartition partitionOf(RowView row, ChangeType change) {
        if (sender.isForwarding()) {
            // No row may overtake those that the sender has to pass on.

            flush();
            sender.stopForwarding();
            directory.forget();
            partitions.clear();
            lastPartition = null;
        }
        if (lastPartition != null && partitionValues.size() == 0) {
            return lastPartition;
        }
        ByteSink key = partitionPacker.packInScratch(partitionValues.of(row));
        if (lastPartition == null || !Arrays.equals(lastKey, 0, lastKey.length, key.array(), 0, key.size())) {
            byte[] bytes = key.copy();
            lastPartition = partitions.computeIfAbsent(UnsafeByteOperations.unsafeWrap(bytes), absent -> {
                // A refused row must not leave a partition behind.
                checks.check(row, change);
                return new OpenPartition(directory.get(absent), firstBucket);
            });
            lastKey = bytes;
        }
        return lastPartition;
    }

    private void seal(OpenPartition partition, int bucket) {
        BatchBuilder batch = partition.batches[bucket];
        if (batch != null) {
            if (batch.rows() > 0) {
                send(partition, bucket, batch.view());
            }
            openBytes -= batch.bytes() + (long) EMPTY_COLUMN_BYTES * fields.size();
            partition.batches[bucket] = null;
            // Among many partitions, each open batch would come to hold the memory of a full one.
            if (partitions.size() == 1 && partition.batches.length * 2L * Limits.BATCH_BYTES <= halfOfMemory) {
                batch.clear();
                spares.push(batch);
            }
        }
    }

    private void send(OpenPartition partition, int bucket, RowBatch batch) {
        sender.send(
                new Bucket(partition.meta, bucket),
                WriteBatch.newBuilder().setPayload(UnsafeByteOperations.unsafeWrap(encoder.encode(batch))),
                partition.receipts[bucket]);
        partition.receipts[bucket] = null;
        partition.spreadTo = (bucket + 1) % partition.batches.length;
    }

    /** Sends every batch however small, unless the sender's share of the memory is full. Does not wait. */
    public boolean trySendOpenBatches() {
        boolean room = sender.unacknowledgedBytes() <= halfOfMemory;
        if (room) {
            sendOpenBatches();
        } else {
            sender.release();
        }
        return room;
    }

    /** However small they are, and however much is unacknowledged. Does not wait. */
    public void sendOpenBatches() {
        for (OpenPartition partition : withRows) {
            for (int bucket = 0; bucket < partition.batches.length; bucket++) {
                seal(partition, bucket);
            }
        }
        withRows.clear();
        sender.release();
    }

    /** Returns once every row is durable, or throws why one is not. */
    public void flush() {
        sendOpenBatches();
        sender.awaitAtMost(0);
    }

    /** Drops what is not sent yet. Thread-safe. */
    public void abandon(FirthException reason) {
        sender.fail(reason);
    }

    /** Whether nothing is on its way to a server. */
    public boolean isIdle() {
        return !sender.hasRequestInFlight();
    }

    /** With the deletes. */
    public long rows() {
        return rows;
    }

    /** What a commit says of its batches. */
    public StagedAttempt.Builder staged() {
        return StagedAttempt.newBuilder()
                .addAllGroups(sender.groups())
                .setBatches(sender.batches())
                .setRowsWritten(rows - deletes)
                .setRowsDeleted(deletes);
    }

    public long batchesSent() {
        return sender.batches();
    }

    public long bytesSent() {
        return sender.bytes();
    }

    public List<Long> partitionIds() {
        return partitions.values().stream()
                .map(partition -> partition.meta.getId())
                .toList();
    }
}
