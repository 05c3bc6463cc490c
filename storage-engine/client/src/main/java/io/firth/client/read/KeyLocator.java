package io.firth.client.read;

import static io.firth.ErrorCode.INVALID_ROW;

import com.google.common.collect.Maps;
import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.rpc.ClientOptions;
import io.firth.client.rpc.Cluster;
import io.firth.key.BucketHasher;
import io.firth.key.KeyEncoder;
import io.firth.proto.PartitionMeta;
import io.firth.row.JavaRow;
import io.firth.row.RowPacker;
import io.firth.row.RowView;
import io.firth.spec.Bucket;
import io.firth.spec.PartitionValues;
import io.firth.spec.Rescales;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import io.firth.table.Row;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Finds the bucket and the stored bytes of keys, or of their leading parts. Not thread-safe. */
public final class KeyLocator {
    /**
     * The table lists a partition until all of its groups have sealed it, and a bucket that moves is nowhere for an
     * instant.
     */
    private static final long SEALING_PAUSE_MILLIS = 50;

    /** Where a key is. */
    public record Location(Bucket bucket, ByteString key) {}

    private final Cluster cluster;
    private final TableSpec table;
    private final List<Field> fields;
    private final BucketHasher hasher;
    private final KeyEncoder encoder;
    private final PartitionValues partitionValues;
    private final RowPacker partitionPacker;
    private Map<ByteString, PartitionMeta> partitions = Map.of();
    private boolean mayRefresh = true;
    private Function<List<PartitionMeta>, Map<ByteString, PartitionMeta>> generations = Rescales::open;

    /** Keys will have these columns, which include the partition columns and the bucket key. */
    public KeyLocator(Cluster cluster, TableSpec table, int[] columns) {
        this.cluster = cluster;
        this.table = table;
        fields = table.fields(columns);
        hasher = new BucketHasher(table, columns);
        int[] prefix = prefixOf(table, columns);
        encoder = new KeyEncoder(table.fields(prefix), TableSpec.positions(prefix, columns));
        partitionValues = new PartitionValues(table, columns);
        partitionPacker = new RowPacker(table.fields(table.partitionColumns()));
    }

    /** From now on it finds keys in the generations that were in force at some ends, which are by bucket id. */
    public void locateAt(Map<Long, Long> ends) {
        generations = all ->
                Maps.uniqueIndex(Rescales.inForce(all, bucket -> ends.getOrDefault(bucket, 0L)), PartitionMeta::getKey);
        forgetPartitions();
    }

    /** The leading columns of the stored key that are among these. */
    public static int[] prefixOf(TableSpec table, int[] columns) {
        return Arrays.stream(table.storedKey())
                .takeWhile(id -> Ints.contains(columns, id))
                .toArray();
    }

    /** Whether these columns of a keyed table are enough to find a row's bucket. */
    public static boolean canLocate(TableSpec table, int[] columns) {
        return table.keyed()
                && Ints.asList(columns)
                        .containsAll(Ints.asList(TableSpec.union(table.partitionColumns(), table.bucketKey())));
    }

    /** As {@link #locate} for one batch of keys. Thread-safe. */
    public synchronized List<@Nullable Location> locateAll(List<Row> keys) {
        beginBatch();
        JavaRow view = new JavaRow(fields);
        List<@Nullable Location> locations = new ArrayList<>(keys.size());
        keys.forEach(key -> locations.add(locate(view.of(key))));
        return locations;
    }

    /**
     * Reads keys at their locations, and again at new ones if a bucket that was known here is forgotten, closed or
     * moved. Thread-safe.
     */
    public <T> T read(List<Row> keys, Function<List<@Nullable Location>, T> reader) {
        long began = System.nanoTime();
        for (long pauseMillis = 0; ; pauseMillis = SEALING_PAUSE_MILLIS) {
            try {
                return reader.apply(locateAll(keys));
            } catch (FirthException e) {
                if ((e.code() != ErrorCode.OFFSET_EXPIRED && e.code() != ErrorCode.BUCKET_MOVED)
                        || (pauseMillis > 0
                                && Duration.ofNanos(System.nanoTime() - began)
                                                .compareTo(cluster.option(ClientOptions.RETRY_TIMEOUT))
                                        > 0)) {
                    throw e;
                }
            }
            try {
                Thread.sleep(pauseMillis);
            } catch (InterruptedException e) {
                throw FirthException.interrupted(e);
            }
            forgetPartitions();
        }
    }

    /** One that the table has forgotten may have a successor by now. */
    public synchronized void forgetPartitions() {
        partitions = Map.of();
    }

    /** Lets the next unknown partition be asked for. One answer serves a whole batch of keys. */
    public void beginBatch() {
        mayRefresh = true;
    }

    /** Null if the key's partition does not exist. */
    public @Nullable Location locate(RowView key) {
        for (int i = 0; i < fields.size(); i++) {
            if (key.isNull(i)) {
                throw INVALID_ROW.error(
                        "Column '%s' is in the primary key of %s and cannot be null.",
                        fields.get(i).name(), table);
            }
        }
        ByteString partitionKey = UnsafeByteOperations.unsafeWrap(partitionPacker.pack(partitionValues.of(key)));
        if (mayRefresh && !partitions.containsKey(partitionKey)) {
            partitions = generations.apply(cluster.describe(table.id()).getPartitionsList());
            mayRefresh = false;
        }
        PartitionMeta partition = partitions.get(partitionKey);
        return partition == null
                ? null
                : new Location(
                        new Bucket(partition, hasher.bucket(key, partition)),
                        UnsafeByteOperations.unsafeWrap(encoder.encode(key).copy()));
    }
}
