package io.firth.lake.read;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.hash.Hashing;
import com.google.common.primitives.Ints;
import io.firth.batch.ColumnCursor;
import io.firth.batch.RowBatch;
import io.firth.client.read.LoggedBatch;
import io.firth.client.read.RangeReader;
import io.firth.filter.Filters;
import io.firth.filter.RowFilter;
import io.firth.lake.format.Batches;
import io.firth.lake.format.Bounds;
import io.firth.lake.format.LakeTable;
import io.firth.proto.BucketRange;
import io.firth.proto.Filter;
import io.firth.proto.LakeFile;
import io.firth.proto.SplitMeta;
import io.firth.row.ByteSink;
import io.firth.row.LittleEndian;
import io.firth.row.RowPacker;
import io.firth.row.RowView;
import io.firth.spec.ColumnVersions;
import io.firth.spec.Conversion;
import io.firth.spec.SortFields;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.roaringbitmap.RoaringBitmap;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * Finds the rows that a log table's deletes take. A row is known by its values, so each delete takes one equal row from
 * before it: in its bucket's log, or else in that bucket's lake files, or else in the files that all buckets share.
 * Spills past a memory cap. Not thread-safe.
 */
public final class DeletedRows {
    private static final int MAX_BOUNDED_COLUMNS = 32;
    private static final int MAX_PLAIN_BYTES = 48;
    private static final int ANY_BUCKET = -1;

    /** What is counted for each bucket and value. */
    private enum Count {
        /** The deletes that have no row yet. */
        FREE,
        /** Those that the walk through the log has yet to pass. */
        AHEAD,
        /** Those among them that have a row. */
        PROMISED
    }

    /**
     * Where the deleted rows are.
     *
     * @param offsets by bucket id: the rows in the log that are taken, and the deletes themselves
     * @param positions by path: the rows in the files that are taken
     */
    public record Found(Map<Long, Roaring64NavigableMap> offsets, Map<String, RoaringBitmap> positions) {
        public static final Found NONE = new Found(Map.of(), Map.of());

        /** The rows that are left of some records of a bucket. */
        public RowBatch left(long bucket, LoggedBatch batch) {
            Roaring64NavigableMap taken = offsets.get(bucket);
            RowBatch records = batch.rows();
            if (taken == null) {
                return records;
            }
            RowBatch left = records.filter(
                    row -> records.change(row).isAfterImage() && !taken.contains(batch.baseOffset() + row));
            return new RowBatch(left.rows(), left.columns());
        }
    }

    private final ReadContext context;
    private final int[] columns;
    private final KeyOffsets counts;
    private final RowPacker packer;
    private final DeletedValues values;
    private final ByteSink key = new ByteSink();
    private final Found found = new Found(new HashMap<>(), new HashMap<>());
    private long free;

    private DeletedRows(ReadContext context, int[] columns, KeyOffsets counts) {
        this.context = context;
        this.columns = columns;
        this.counts = counts;
        packer = RowPacker.forComparing(context.table().fields(columns));
        values = new DeletedValues(context.table(), columns);
    }

    /** Those whose bounds spare it the files that have no deleted row. */
    public static int[] boundedColumns(TableSpec table) {
        return Arrays.stream(TableSpec.union(SortFields.columns(table), Bounds.columnsOf(table)))
                .filter(id -> !Ints.contains(table.constantColumns(), id)
                        && !table.schema().column(id).type().collated())
                .limit(MAX_BOUNDED_COLUMNS)
                .toArray();
    }

    /** Among a split's tails and files, which have their layouts. Rows that its filter rules out may be missed. */
    public static Found in(ReadContext context, SplitMeta split, Supplier<LakeTable> lake) throws IOException {
        if (split.getDeletesCount() == 0) {
            return Found.NONE;
        }
        try (KeyOffsets counts = new KeyOffsets(context.overlayBytes())) {
            return new DeletedRows(context, compared(context.table(), split), counts).find(split, lake);
        }
    }

    /** All, but for those that a later version has lost and the reader does not need. It cannot tell rows apart by those. */
    private static int[] compared(TableSpec table, SplitMeta split) {
        Conversion latest = table.conversionFrom(ColumnVersions.latestSchemaId(table));
        int[] read = TableSpec.union(Ints.toArray(split.getColumnsList()), Filters.columns(split.getFilter()));
        return Arrays.stream(table.allColumns())
                .filter(id -> !latest.loses(id) || Ints.contains(read, id))
                .toArray();
    }

    private Found find(SplitMeta split, Supplier<LakeTable> lake) throws IOException {
        boolean hasShared = !split.getFilesList().stream().allMatch(LakeFile::hasBucket);
        for (BucketRange deletes : split.getDeletesList()) {
            // A part of a divided log has no use for the deletes before it.
            long from = split.getTailsList().stream()
                    .filter(tail -> tail.getBucket() == deletes.getBucket())
                    .mapToLong(BucketRange::getFrom)
                    .findAny()
                    .orElse(0);
            load(deletes.toBuilder().setFrom(Math.max(deletes.getFrom(), from)).build(), split.getFilter(), hasShared);
        }
        Filter candidates = values.filter();
        for (BucketRange deletes : free == 0 ? List.<BucketRange>of() : split.getDeletesList()) {
            for (BucketRange tail :
                    Iterables.filter(split.getTailsList(), one -> one.getBucket() == deletes.getBucket())) {
                walk(
                        tail.toBuilder()
                                .setTo(Math.min(tail.getTo(), deletes.getTo()))
                                .build(),
                        candidates);
            }
        }
        RowFilter test = new RowFilter(candidates, context.table().schema(), columns);
        for (LakeFile file : split.getFilesList().stream()
                .sorted(comparing(one -> !one.hasBucket()))
                .toList()) {
            if (free > 0 && Bounds.mayMatch(test, context.table().schema(), file)) {
                search(lake.get(), file);
            }
        }
        return found;
    }

    private void load(BucketRange range, Filter wanted, boolean hasShared) throws IOException {
        Roaring64NavigableMap offsets = new Roaring64NavigableMap();
        found.offsets().put(range.getBucket(), offsets);
        RowFilter filter = new RowFilter(wanted, context.table().schema(), columns);
        RangeReader reader =
                context.log(range, ReadContext.fetching(columns, wanted).setOnlyChanges(true));
        for (LoggedBatch batch = reader.next(); batch != null; batch = reader.next()) {
            ColumnCursor cursor = batch.rows().cursor();
            for (int row = 0; row < batch.rows().rows(); row++) {
                if (batch.rows().change(row) == ChangeType.DELETE && filter.matches(cursor.at(row))) {
                    offsets.addLong(batch.baseOffset() + row);
                    values.add(cursor);
                    pointTo(cursor);
                    add(Count.FREE, range.getIndex(), 1);
                    add(Count.AHEAD, range.getIndex(), 1);
                    add(Count.FREE, ANY_BUCKET, hasShared ? 1 : 0);
                    free++;
                }
            }
        }
    }

    private void walk(BucketRange range, Filter candidates) throws IOException {
        Roaring64NavigableMap offsets = requireNonNull(found.offsets().get(range.getBucket()));
        int bucket = range.getIndex();
        RangeReader reader = context.log(range, columns, candidates);
        for (LoggedBatch batch = reader.next(); batch != null; batch = reader.next()) {
            ColumnCursor cursor = batch.rows().cursor();
            for (int row = 0; row < batch.rows().rows(); row++) {
                pointTo(cursor.at(row));
                long ahead = get(Count.AHEAD, bucket);
                if (ahead > 0 && batch.rows().change(row) == ChangeType.DELETE) {
                    add(Count.AHEAD, bucket, -1);
                    add(Count.PROMISED, bucket, -Math.min(1, get(Count.PROMISED, bucket)));
                } else if (ahead > 0 && ahead > get(Count.PROMISED, bucket)) {
                    add(Count.PROMISED, bucket, 1);
                    take(bucket);
                    offsets.addLong(batch.baseOffset() + row);
                }
            }
        }
    }

    private void search(LakeTable lake, LakeFile file) throws IOException {
        RoaringBitmap gone = LakeTable.hasDeletes(file) ? lake.deletedPositions(file) : new RoaringBitmap();
        int bucket = file.hasBucket() ? file.getBucket() : ANY_BUCKET;
        int position = 0;
        try (Batches rows = lake.read(file, columns)) {
            for (RowBatch batch = rows.next(); batch != null && free > 0; batch = rows.next()) {
                ColumnCursor cursor = batch.cursor();
                for (int row = 0; row < batch.rows(); row++, position++) {
                    pointTo(cursor.at(row));
                    if (get(Count.FREE, bucket) > 0 && !gone.contains(position)) {
                        take(bucket);
                        found.positions()
                                .computeIfAbsent(file.getPath(), path -> new RoaringBitmap())
                                .add(position);
                    }
                }
            }
        }
    }

    private void take(int bucket) throws IOException {
        add(Count.FREE, bucket, -1);
        if (bucket != ANY_BUCKET) {
            add(Count.FREE, ANY_BUCKET, -Math.min(1, get(Count.FREE, ANY_BUCKET)));
        }
        free--;
    }

    /** The key is which count, the bucket, and the row or a digest of a long one. */
    private void pointTo(RowView row) {
        ByteSink packed = packer.packInScratch(row);
        key.resize(0);
        key.putZeros(5);
        key.putByte(packed.size() <= MAX_PLAIN_BYTES ? 0 : 1);
        if (packed.size() <= MAX_PLAIN_BYTES) {
            key.put(packed.array(), 0, packed.size());
        } else {
            key.put(Hashing.sha256().hashBytes(packed.array(), 0, packed.size()).asBytes());
        }
    }

    private long get(Count count, int bucket) {
        key.array()[0] = (byte) count.name().charAt(0);
        LittleEndian.setInt(key.array(), 1, bucket);
        return Math.max(0, counts.get(key));
    }

    private void add(Count count, int bucket, long amount) throws IOException {
        if (amount != 0) {
            counts.put(key, get(count, bucket) + amount);
        }
    }
}
