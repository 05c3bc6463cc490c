package io.firth.key;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.batch.ColumnCursor;
import io.firth.batch.Payload;
import io.firth.batch.PayloadWriter;
import io.firth.batch.RowBatch;
import io.firth.proto.PartitionMeta;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Gives the rows of a written batch to the buckets of another generation of their partition. */
public final class BatchDivider {
    /** {@code rows} are their places in the batch. */
    public record Share(Bucket bucket, ByteString payload, int[] rows) {}

    private BatchDivider() {}

    /**
     * By index. It goes by nothing but its arguments. Without a bucket key the batch stays whole, and {@code spread}
     * chooses its bucket.
     */
    public static List<Share> divide(TableSpec table, ByteString bytes, PartitionMeta partition, long spread) {
        Payload payload = Payload.of(bytes);
        if (table.bucketKey().length == 0) {
            return List.of(new Share(
                    new Bucket(partition, Math.floorMod(spread, partition.getBucketPlacementsCount())),
                    bytes,
                    IntStream.range(0, payload.rows()).toArray()));
        }
        TableSpec written = table.at(payload.schemaId());
        int[] columns = payload.columnIds();
        RowBatch batch = payload.decode(written.schema(), columns);
        BucketHasher hasher = new BucketHasher(written, columns);
        ColumnCursor cursor = batch.cursor();
        SortedMap<Integer, IntStream.Builder> byBucket = new TreeMap<>();
        for (int row = 0; row < batch.rows(); row++) {
            byBucket.computeIfAbsent(hasher.bucket(cursor.at(row), partition), first -> IntStream.builder())
                    .add(row);
        }
        PayloadWriter encoder =
                table.keyed() ? PayloadWriter.forTransfer(written, columns) : PayloadWriter.forLog(written, columns);
        List<Share> shares = new ArrayList<>();
        byBucket.forEach((index, places) -> {
            int[] rows = places.build().toArray();
            shares.add(new Share(
                    new Bucket(partition, index),
                    UnsafeByteOperations.unsafeWrap(encoder.encode(batch.gather(rows))),
                    rows));
        });
        return shares;
    }
}
