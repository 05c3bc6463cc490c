package io.firth.spark.join;

import com.google.common.collect.Iterables;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Sets;
import com.google.common.io.Closer;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.batch.ColumnCursor;
import io.firth.batch.RowBatch;
import io.firth.client.KeyLookup;
import io.firth.client.mapping.RowMapper;
import io.firth.client.read.Cut;
import io.firth.client.read.KeyLocator;
import io.firth.client.read.Lease;
import io.firth.client.read.ReadCounters;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Renewals;
import io.firth.commit.KeyHasher;
import io.firth.key.KeyEncoder;
import io.firth.lake.read.KeyRangeReader;
import io.firth.lake.read.ReadContext;
import io.firth.proto.Filter;
import io.firth.proto.KeyRange;
import io.firth.row.JavaValues;
import io.firth.row.RowView;
import io.firth.row.Shape;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.scan.ScanOutput;
import io.firth.spark.types.SparkRow;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.io.IOException;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Set;
import java.util.function.BiPredicate;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.jspecify.annotations.Nullable;

/** Fetches the rows of batches of keys for one task. Not thread-safe. */
final class KeyedRows implements AutoCloseable {
    private static final int PARALLEL_BUCKETS = 16;

    /**
     * A table frozen for a join, as tasks carry it.
     *
     * @param ends by bucket id; a bucket that is not here has no rows that the join may see
     * @param lookedUp null unless the query writes
     */
    record Source(
            Endpoint endpoint,
            long tableId,
            int revision,
            int[] keyColumns,
            ScanOutput output,
            Filter filter,
            HashMap<Long, Long> ends,
            String lease,
            Duration leaseDuration,
            long overlayBytes,
            boolean inserts,
            @Nullable LookedUpKeys lookedUp)
            implements Serializable {}

    private final Source source;
    private final ReadContext context;
    private final TableSpec table;
    private final List<Field> keyFields;
    private final KeyLocator locator;
    private final int[] readColumns;
    private final KeyEncoder prefixOfRow;
    private final KeyHasher hasher;
    private final Renewals.Hold lease;
    private final @Nullable KeyLookup inserter;

    KeyedRows(Source source) {
        this.source = source;
        Cluster cluster = source.endpoint().cluster();
        table = cluster.table(source.tableId(), source.revision());
        context = new ReadContext(cluster, table, source.overlayBytes(), new ReadCounters());
        keyFields = table.fields(source.keyColumns());
        locator = new KeyLocator(cluster, table, source.keyColumns());
        locator.locateAt(source.ends());
        hasher = new KeyHasher(table, source.keyColumns(), source.keyColumns());
        int[] prefix = KeyLocator.prefixOf(table, source.keyColumns());
        readColumns = TableSpec.union(source.output().columns(), prefix);
        prefixOfRow = new KeyEncoder(table.fields(prefix), TableSpec.positions(prefix, readColumns));
        lease = new Lease(cluster, table.id(), source.lease(), source.leaseDuration()).keepAlive(false);
        inserter = source.inserts() ? new KeyLookup(cluster, table) : null;
    }

    /**
     * Finds where keys are, after inserting the missing ones if the join does that. Null for a key that no row can
     * have.
     */
    List<KeyLocator.@Nullable Location> locate(List<InternalRow> keys, SparkRow view) {
        if (inserter != null) {
            int[] order = TableSpec.positions(table.primaryKey(), source.keyColumns());
            inserter.getOrInsertAll(keys.stream()
                    .filter(key -> isPossible(view.of(key)))
                    .map(key -> RowMapper.pick(JavaValues.toRow(keyFields, view.of(key)), order))
                    .distinct()
                    .toList());
            long known = bucketsInUse();
            source.ends().putAll(Cut.take(context.cluster(), table.id()).offsets(Cut.Entry::end));
            if (bucketsInUse() > known) {
                locator.locateAt(source.ends());
            }
        }
        locator.beginBatch();
        List<KeyLocator.@Nullable Location> locations = new ArrayList<>(keys.size());
        keys.forEach(key -> locations.add(isPossible(view.of(key)) ? locate(view) : null));
        return locations;
    }

    private long bucketsInUse() {
        return source.ends().values().stream().filter(end -> end > 0).count();
    }

    private KeyLocator.@Nullable Location locate(RowView key) {
        LookedUpKeys lookedUp = source.lookedUp();
        if (lookedUp != null && !lookedUp.isFull()) {
            lookedUp.add(hasher.hash(key));
        }
        return locator.locate(key);
    }

    private boolean isPossible(RowView key) {
        for (int i = 0; i < keyFields.size(); i++) {
            DataType type = keyFields.get(i).type();
            if (key.isNull(i) || (Shape.of(type) == Shape.NUMBER && !Shape.holds(type, key.getLong(i)))) {
                return false;
            }
        }
        return true;
    }

    /**
     * Shows each row of the keys, as the scan would give it, until the visitor returns false. Returns whether it never
     * did.
     */
    boolean fetch(Set<KeyLocator.Location> keys, BiPredicate<KeyLocator.Location, InternalRow> visitor)
            throws IOException {
        ListMultimap<Bucket, KeyLocator.Location> byBucket = Multimaps.index(keys, KeyLocator.Location::bucket);
        for (List<Bucket> buckets : Iterables.partition(
                Sets.filter(byBucket.keySet(), bucket -> source.ends().containsKey(bucket.id())), PARALLEL_BUCKETS)) {
            try (Closer open = Closer.create()) {
                // A reader asks for its first page as it is made.
                List<KeyRangeReader> readers = buckets.stream()
                        .map(bucket -> open.register(reader(bucket, byBucket.get(bucket))))
                        .toList();
                for (int i = 0; i < readers.size(); i++) {
                    if (!drain(buckets.get(i), readers.get(i), visitor)) {
                        return false;
                    }
                }
            }
        }
        return true;
    }

    private KeyRangeReader reader(Bucket bucket, List<KeyLocator.Location> keys) {
        KeyRange.Builder range = KeyRange.newBuilder()
                .setBucket(bucket.id())
                .setGroup(bucket.group())
                .setOffset(source.ends().getOrDefault(bucket.id(), 0L))
                .addAllPrefixes(keys.stream()
                        .map(KeyLocator.Location::key)
                        .sorted(ByteString.unsignedLexicographicalComparator())
                        .toList());
        return new KeyRangeReader(context, range.build(), readColumns, source.filter());
    }

    private boolean drain(Bucket bucket, KeyRangeReader reader, BiPredicate<KeyLocator.Location, InternalRow> visitor)
            throws IOException {
        for (RowBatch rows = reader.next(); rows != null; rows = reader.next()) {
            ColumnarBatch batch = source.output().batch(rows, bucket.index());
            ColumnCursor cursor = rows.cursor();
            for (int row = 0; row < rows.rows(); row++) {
                if (!visitor.test(
                        new KeyLocator.Location(
                                bucket,
                                UnsafeByteOperations.unsafeWrap(
                                        prefixOfRow.encode(cursor.at(row)).copy())),
                        batch.getRow(row))) {
                    return false;
                }
            }
        }
        return true;
    }

    @Override
    public void close() {
        lease.close();
    }
}
