package io.firth.client.write;

import com.google.protobuf.ByteString;
import io.firth.client.rpc.Cluster;
import io.firth.proto.BucketOffsets;
import io.firth.proto.LogBatch;
import io.firth.proto.Nothing;
import io.firth.proto.Restored;
import io.firth.proto.WriteBatch;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;

/** Fills an empty bucket from a backup, with the offsets and timestamps that its records had. Not thread-safe. */
public final class BucketRestorer {
    private static final int PART_BYTES = 2 << 20;
    private static final int UNACKNOWLEDGED_BYTES = 8 << 20;

    private final Sender sender;
    private final Bucket bucket;

    public BucketRestorer(Cluster cluster, TableSpec table, Bucket bucket) {
        this(new Sender(cluster, table, 0, 0), bucket);
    }

    /** Several may share a sender, and so its bound on what is unacknowledged. */
    BucketRestorer(Sender sender, Bucket bucket) {
        this.sender = sender;
        this.bucket = bucket;
    }

    /** Comes first. The timestamp is no lower than that of any record before the start. */
    public void begin(BucketOffsets original, long timestamp) {
        send(Restored.newBuilder().setBegin(original).setTimestamp(timestamp), ByteString.EMPTY);
    }

    /** Of a keyed table, before its log: rows, or records that change them. */
    public void store(ByteString payload) {
        send(Restored.newBuilder().setRows(Nothing.getDefaultInstance()), payload);
    }

    public void log(LogBatch batch) {
        send(
                Restored.newBuilder().setOffset(batch.getBaseOffset()).setTimestamp(batch.getTimestamp()),
                batch.getPayload());
    }

    /** A logged batch can be larger than a request, and cannot be divided between an update's two records. */
    private void send(Restored.Builder meaning, ByteString payload) {
        ByteString rest = payload;
        for (; rest.size() > PART_BYTES; rest = rest.substring(PART_BYTES)) {
            sendPart(Restored.newBuilder().setPart(Nothing.getDefaultInstance()), rest.substring(0, PART_BYTES));
        }
        sendPart(meaning, rest);
    }

    private void sendPart(Restored.Builder meaning, ByteString part) {
        sender.send(bucket, WriteBatch.newBuilder().setRestored(meaning).setPayload(part), null);
        sender.awaitAtMost(UNACKNOWLEDGED_BYTES);
    }

    /** Returns once all of it is durable. */
    public void flush() {
        sender.awaitAtMost(0);
    }
}
