package io.firth.lake.tiering;

import static io.firth.ErrorCode.DUPLICATE_KEY;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.batch.BatchBuilder;
import io.firth.batch.ColumnCursor;
import io.firth.batch.Limits;
import io.firth.batch.PayloadWriter;
import io.firth.batch.RowBatch;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.BucketRestorer;
import io.firth.key.BucketHasher;
import io.firth.key.KeyEncoder;
import io.firth.lake.format.Batches;
import io.firth.lake.format.ExistingLake;
import io.firth.lake.read.KeyOffsets;
import io.firth.proto.BucketOffsets;
import io.firth.proto.PartitionMeta;
import io.firth.row.ByteSink;
import io.firth.row.JavaValues;
import io.firth.row.RowView;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** Begins the buckets of an adopted partition. A keyed table's get their rows, whose keys it proves to be unique. Not thread-safe. */
final class AdoptedPartition {
    static final long FIRST_OFFSET = 1;

    private static final long KEY_BYTES = 32 << 20;
    private static final long UNSENT_BYTES = 8 << 20;

    private final TableSpec table;
    private final PartitionMeta partition;
    private final List<BucketRestorer> buckets;
    private final Map<Integer, BatchBuilder> unsent = new HashMap<>();
    private long unsentBytes;

    AdoptedPartition(Cluster cluster, TableSpec table, PartitionMeta partition) {
        this.table = table;
        this.partition = partition;
        buckets = Bucket.of(partition).stream()
                .map(bucket -> new BucketRestorer(cluster, table, bucket))
                .toList();
    }

    void load(List<Batches.Source> parts) throws IOException {
        buckets.forEach(bucket -> bucket.begin(
                BucketOffsets.newBuilder().setStart(FIRST_OFFSET).build(),
                table.meta().getCreatedAt()));
        if (table.keyed()) {
            store(Batches.concat(parts));
        } else {
            for (Batches.Source part : parts) {
                // Opening it shows that it is there, and that Firth can read its columns.
                part.open().close();
            }
        }
        buckets.forEach(BucketRestorer::flush);
    }

    private void store(Batches all) throws IOException {
        KeyEncoder keys = KeyEncoder.of(table, table.allColumns());
        BucketHasher hasher = new BucketHasher(table, table.allColumns());
        try (all;
                KeyOffsets seen = new KeyOffsets(KEY_BYTES)) {
            for (RowBatch batch = all.next(); batch != null; batch = all.next()) {
                ColumnCursor cursor = batch.cursor();
                for (int row = 0; row < batch.rows(); row++) {
                    check(cursor.at(row), batch.bytesOf(row, row + 1));
                    ByteSink key = keys.encode(cursor);
                    if (seen.get(key) >= 0) {
                        throw DUPLICATE_KEY.error(
                                "DUPLICATE_KEY: the table at %s has the key %s more than once, so it cannot be adopted with that key. Nothing was changed.",
                                table.meta().getLakeLocation(), keyOf(cursor));
                    }
                    seen.put(key, 0);
                    add(hasher.bucket(cursor, partition), cursor);
                }
            }
        }
        send();
    }

    private void check(RowView row, long bytes) {
        for (int column : table.allColumns()) {
            if (row.isNull(column) && !table.schema().column(column).nullable()) {
                throw ExistingLake.refusal(
                        table.meta().getLakeLocation(),
                        "the row with %s has no value in '%s'"
                                .formatted(
                                        keyOf(row),
                                        table.schema().column(column).name()));
            }
        }
        if (bytes > Limits.MAX_ROW_BYTES) {
            throw ExistingLake.refusal(
                    table.meta().getLakeLocation(),
                    "the row with %s is larger than a keyed table's limit of 8 MiB".formatted(keyOf(row)));
        }
    }

    private String keyOf(RowView row) {
        return Arrays.stream(table.primaryKey())
                .mapToObj(id -> {
                    Object value = JavaValues.get(table.schema().column(id).type(), row, id);
                    return table.schema().column(id).name() + " = "
                            + Ascii.truncate(
                                    value instanceof byte[] bytes
                                            ? HexFormat.of().formatHex(bytes)
                                            : String.valueOf(value),
                                    100,
                                    "...");
                })
                .collect(joining(", ", "(", ")"));
    }

    private void add(int bucket, RowView row) {
        BatchBuilder rows = unsent.computeIfAbsent(
                bucket, absent -> BatchBuilder.lenient(table.schema().columns()));
        unsentBytes -= rows.bytes();
        rows.append(row);
        unsentBytes += rows.bytes();
        if (rows.bytes() >= Limits.BATCH_BYTES || unsentBytes >= UNSENT_BYTES) {
            send();
        }
    }

    private void send() {
        PayloadWriter encoder = PayloadWriter.forTransfer(table, table.allColumns());
        unsent.forEach((bucket, rows) ->
                buckets.get(bucket).store(UnsafeByteOperations.unsafeWrap(encoder.encode(rows.view()))));
        unsent.clear();
        unsentBytes = 0;
    }
}
