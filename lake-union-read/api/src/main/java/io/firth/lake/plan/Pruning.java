package io.firth.lake.plan;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.filter.Filters;
import io.firth.filter.RowFilter;
import io.firth.key.BucketHasher;
import io.firth.key.KeyEncoder;
import io.firth.lake.format.Bounds;
import io.firth.lake.format.LakeTable;
import io.firth.proto.Filter;
import io.firth.proto.KeyRange;
import io.firth.proto.LakeFile;
import io.firth.proto.PartitionMeta;
import io.firth.row.RowView;
import io.firth.row.Shape;
import io.firth.spec.Bucket;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** The partitions, buckets, files and keys that a filter leaves. */
public final class Pruning {
    private static final int MAX_KEYS = 10_000;
    private static final int MAX_KEY_BYTES = 1 << 20;

    private final TableSpec table;
    private final Filter filter;
    /** The values of the stored key's leading columns, or of a log table's bucket key, if the filter names them. */
    private final Optional<List<RowView>> keys;

    private final int[] keyColumns;
    /** By hash function and bucket count, then by bucket. */
    private final Map<List<Integer>, ListMultimap<Integer, RowView>> placed = new HashMap<>();

    public Pruning(TableSpec table, Filter filter) {
        this.table = table;
        this.filter = filter;
        int[] longest = table.keyed() ? table.storedKey() : table.bucketKey();
        int length = longest.length;
        while (length > table.bucketKey().length
                && values(Arrays.copyOf(longest, length)).isEmpty()) {
            length--;
        }
        keyColumns = Arrays.copyOf(longest, length);
        keys = length == 0 ? Optional.empty() : values(keyColumns);
    }

    private Optional<List<RowView>> values(int[] columns) {
        return Filters.combinations(filter, table.schema(), columns, MAX_KEYS);
    }

    public List<Bucket> buckets(List<PartitionMeta> partitions) {
        return Bucket.of(Partitions.matching(table, partitions, filter)).stream()
                .filter(bucket -> keys.isEmpty() || !keysIn(bucket).isEmpty())
                .toList();
    }

    /** A snapshot's files in some partitions, less those whose bounds rule out every row. */
    List<LakeFile> files(LakeTable lake, long snapshotId, Set<ByteString> partitions, int[] alsoBounded)
            throws IOException {
        int[] bounded = Arrays.stream(Filters.columns(filter))
                .filter(id -> !Ints.contains(table.constantColumns(), id)
                        && Shape.of(table.schema().column(id).type()).isScalar())
                .toArray();
        RowFilter test = new RowFilter(filter, table.schema(), bounded);
        return lake.files(snapshotId, partitions, TableSpec.union(bounded, alsoBounded)).stream()
                .filter(file -> Bounds.mayMatch(test, table.schema(), file))
                .toList();
    }

    /** Whether the rows can be fetched by their keys instead of scanned for. */
    public boolean isLookup() {
        return table.keyed() && keys.isPresent() && filter.getSerializedSize() <= MAX_KEY_BYTES;
    }

    /** Confines a bucket's key range to the keys of a lookup. */
    KeyRange narrow(KeyRange range, Bucket bucket) {
        if (!isLookup()) {
            return range;
        }
        KeyEncoder encoder = new KeyEncoder(
                table.fields(keyColumns), IntStream.range(0, keyColumns.length).toArray());
        List<ByteString> prefixes = keysIn(bucket).stream()
                .map(key -> UnsafeByteOperations.unsafeWrap(encoder.encode(key).copy()))
                .sorted(ByteString.unsignedLexicographicalComparator())
                .toList();
        return range.toBuilder()
                .clearPrefixes()
                .addAllPrefixes(prefixes)
                .setEstimatedRows(
                        keyColumns.length == table.storedKey().length ? prefixes.size() : range.getEstimatedRows())
                .build();
    }

    private List<RowView> keysIn(Bucket bucket) {
        PartitionMeta partition = bucket.partition();
        return placed.computeIfAbsent(
                        List.of(partition.getHashFunction(), partition.getBucketPlacementsCount()), layout -> {
                            BucketHasher hasher = new BucketHasher(table, keyColumns);
                            return Multimaps.index(keys.orElseThrow(), key -> hasher.bucket(key, partition));
                        })
                .get(bucket.index());
    }
}
