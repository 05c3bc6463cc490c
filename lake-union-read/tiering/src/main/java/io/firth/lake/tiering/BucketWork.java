package io.firth.lake.tiering;

import static io.firth.ErrorCode.INTERRUPTED;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import io.firth.client.read.LoggedBatch;
import io.firth.client.read.RangeReader;
import io.firth.client.read.ReadCounters;
import io.firth.client.rpc.Cluster;
import io.firth.filter.Filters;
import io.firth.lake.format.Batches;
import io.firth.lake.format.LakeTable;
import io.firth.lake.read.DeletedRows;
import io.firth.lake.read.KeyRangeReader;
import io.firth.lake.read.ReadContext;
import io.firth.proto.KeyRange;
import io.firth.proto.LakeFile;
import io.firth.proto.SplitMeta;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.roaringbitmap.RoaringBitmap;

/**
 * One bucket's share of a round: the log in [from, to), or in a keyed table's first round, and its first after a
 * rescale, its whole state at {@code to}. It needs only a connection and the lake, so any process can do it.
 *
 * @param deletes of a log table: its partition's tails that have deletes, with those. It has none if the bucket has none
 * @param onLake whether the lake's rows of its partition stay, which they do not if that was overwritten or rescaled
 */
public record BucketWork(Bucket bucket, long from, long to, boolean wholeState, SplitMeta deletes, boolean onLake)
        implements Serializable {
    /** Less than a scan gets, since a node tiers within its own heap. */
    private static final long OVERLAY_BYTES = 32 << 20;

    /** Files for the round's commit. */
    public record Written(byte[] files, long rows) {}

    public BucketWork(Bucket bucket, long from, long to, boolean wholeState) {
        this(bucket, from, to, wholeState, SplitMeta.getDefaultInstance(), true);
    }

    public Written run(Cluster cluster, TableSpec table, LakeTable lake) throws IOException {
        ReadContext context = new ReadContext(cluster, table, OVERLAY_BYTES, new ReadCounters());
        List<LakeFile> stored = onLake && deletes.getDeletesCount() > 0
                ? lake.latestFiles(bucket.partition().getKey(), DeletedRows.boundedColumns(table))
                : List.of();
        SplitMeta searched = searched(stored);
        DeletedRows.Found taken = DeletedRows.in(context, searched, () -> lake);
        Map<LakeFile, RoaringBitmap> deleted = Maps.toMap(
                Iterables.filter(
                        searched.getFilesList(),
                        file -> taken.positions().containsKey(file.getPath()) && (!file.hasBucket() || isOwn(file))),
                file -> requireNonNull(taken.positions().get(file.getPath())));
        AtomicLong rows = new AtomicLong(deleted.values().stream()
                .mapToLong(RoaringBitmap::getLongCardinality)
                .sum());
        try (Batches changes = wholeState ? state(context) : changes(context, taken)) {
            Batches counted = changes.map(batch -> {
                if (Thread.currentThread().isInterrupted()) {
                    throw INTERRUPTED.error("The tiering round was stopped.");
                }
                rows.addAndGet(IntStream.range(0, batch.rows())
                        .filter(row -> batch.change(row) != ChangeType.UPDATE_BEFORE)
                        .count());
                return batch;
            });
            byte[] files =
                    wholeState && !onLake ? lake.writeAnew(bucket, counted) : lake.write(bucket, counted, deleted);
            return new Written(files, rows.get());
        }
    }

    private boolean isOwn(LakeFile file) {
        return file.hasBucket() && file.getBucket() == bucket.number();
    }

    /**
     * Files of several buckets get what every bucket's deletes leave over, so the first bucket with deletes works out
     * them all.
     */
    private SplitMeta searched(List<LakeFile> stored) {
        if (!stored.stream().allMatch(LakeFile::hasBucket)
                && deletes.getTails(0).getBucket() == bucket.id()) {
            return deletes.toBuilder().addAllFiles(stored).build();
        }
        return SplitMeta.newBuilder()
                .addAllTails(Iterables.filter(deletes.getTailsList(), tail -> tail.getBucket() == bucket.id()))
                .addAllDeletes(Iterables.filter(deletes.getDeletesList(), range -> range.getBucket() == bucket.id()))
                .addAllFiles(Iterables.filter(stored, this::isOwn))
                .build();
    }

    private Batches state(ReadContext context) {
        return new KeyRangeReader(
                context,
                KeyRange.newBuilder()
                        .setBucket(bucket.id())
                        .setGroup(bucket.group())
                        .setOffset(to)
                        .build(),
                context.table().allColumns(),
                Filters.ALL);
    }

    private Batches changes(ReadContext context, DeletedRows.Found taken) {
        RangeReader reader = context.log(bucket.range(from, to), context.table().allColumns(), Filters.ALL);
        return () -> {
            LoggedBatch batch = reader.next();
            return batch == null ? null : taken.left(bucket.id(), batch);
        };
    }
}
