package io.firth.lake.read;

import com.google.common.base.Suppliers;
import com.google.common.primitives.Ints;
import io.firth.FirthException;
import io.firth.batch.ColumnCursor;
import io.firth.batch.RowBatch;
import io.firth.client.read.Lease;
import io.firth.client.read.LoggedBatch;
import io.firth.client.read.RangeReader;
import io.firth.client.read.ReadCounters;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Renewals;
import io.firth.filter.Filters;
import io.firth.filter.RowFilter;
import io.firth.lake.format.Batches;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.format.LakeTable;
import io.firth.lake.format.Layouts;
import io.firth.proto.BucketRange;
import io.firth.proto.LakeFile;
import io.firth.proto.SplitMeta;
import io.firth.proto.StoredField;
import io.firth.spec.Purges;
import io.firth.spec.TableSpec;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A split opened for reading. An engine reads its lake files in its own way and masks them with {@link #overlay}; all
 * other rows come from here. The split's lease is renewed until this is closed. Not thread-safe.
 */
public final class SplitParts implements Closeable {
    /** Rows that are not in lake files, all of one bucket. */
    public record Part(int bucket, Batches.Source rows) {}

    private static final Logger log = LoggerFactory.getLogger(SplitParts.class);

    private final ReadContext context;
    private final SplitMeta split;
    private final Supplier<LakeTable> lake;
    private final Renewals.Hold lease;
    private @Nullable Overlay overlay;
    private DeletedRows.@Nullable Found deleted;

    public SplitParts(
            Cluster cluster,
            SplitMeta split,
            Supplier<Configuration> hadoop,
            long overlayBytes,
            ReadCounters counters) {
        TableSpec table = SplitParts.tableOf(cluster, split);
        Purges.checkPlannedAfter(table, split.getRevision());
        this.context = new ReadContext(cluster, table, overlayBytes, counters);
        this.split = split;
        lake = Suppliers.memoize(() -> LakeFormat.openLakeOf(table, hadoop.get()));
        lease = new Lease(cluster, table.id(), split.getLease(), Duration.ofMillis(split.getLeaseDuration()))
                .keepAlive(false);
    }

    public TableSpec table() {
        return context.table();
    }

    /** The keys whose rows in the lake files are out of date. Empty for a log table. */
    public Overlay overlay() throws IOException {
        if (overlay == null) {
            Overlay filling = new Overlay(context, Overlay.Direction.FORWARD);
            try {
                for (BucketRange tail : table().keyed() ? split.getTailsList() : List.<BucketRange>of()) {
                    filling.add(tail, key -> true);
                }
            } catch (IOException | RuntimeException e) {
                filling.close();
                throw e;
            }
            overlay = filling;
        }
        return overlay;
    }

    /** What a log table's deletes take of the split's rows. */
    public DeletedRows.Found deleted() throws IOException {
        if (deleted == null) {
            deleted = DeletedRows.in(
                    context, split.toBuilder().clearFiles().addAllFiles(files()).build(), lake);
        }
        return deleted;
    }

    /** Those that the lake has deleted, and those that a log table's tail does. */
    public RoaringBitmap deletedPositions(LakeFile file) throws IOException {
        return RoaringBitmap.or(
                LakeTable.hasDeletes(file) ? lake.get().deletedPositions(file) : new RoaringBitmap(),
                deleted().positions().getOrDefault(file.getPath(), new RoaringBitmap()));
    }

    /** The split's files, each with its layout. */
    public List<LakeFile> files() {
        return split.getFilesList().stream()
                .map(file -> Layouts.complete(file, split, table()))
                .toList();
    }

    /** As {@link LakeTable#isReadByName}. Firth's own files are, until the table's columns change. */
    public boolean isReadByName(LakeFile file, int[] columns) throws IOException {
        if (Layouts.select(file.getLayout(), columns).getChildrenList().stream().anyMatch(StoredField::getLost)) {
            return false;
        }
        return (file.hasBucket() && table().meta().getFormerColumnsCount() == 0)
                || file.getLayout().getChildrenList().stream().noneMatch(StoredField::getById)
                || lake.get().isReadByName(file, columns);
    }

    /**
     * For a keyed split whose file at this position failed before it gave a row: the live rows of that file and the split's later ones,
     * from the key-value store. It throws the failure if they cannot be had.
     */
    public Batches insteadOfFilesFrom(int position, int[] columns, Exception failure) {
        if (!split.hasStandby() || Thread.currentThread().isInterrupted()) {
            throw FirthException.of(failure);
        }
        List<LakeFile> replaced = split.getFilesList().subList(position, split.getFilesCount());
        try {
            Batches rows = StandbyRows.open(context, lake.get(), split, replaced, overlay(), columns);
            log.warn(
                    "Reading a part of {} from its key-value store, since {} cannot be read: {}",
                    table(),
                    replaced.get(0).getPath(),
                    failure.getMessage());
            return rows;
        } catch (IOException | RuntimeException alsoFailed) {
            failure.addSuppressed(alsoFailed);
            throw FirthException.of(failure);
        }
    }

    /** The split's filter only prunes here: rows that do not match may be among these. */
    public List<Part> outsideLake(int[] columns) {
        List<Part> parts = new ArrayList<>();
        if (split.hasKeys()) {
            parts.add(new Part(
                    split.getKeys().getIndex(),
                    () -> new KeyRangeReader(context, split.getKeys(), columns, split.getFilter())));
        }
        for (BucketRange tail : split.getEmitsTails() ? split.getTailsList() : List.<BucketRange>of()) {
            parts.add(new Part(
                    tail.getIndex(),
                    () -> table().keyed()
                            ? overlay().rows(tail, columns, split.getFilter())
                            : appended(tail, columns)));
        }
        return parts;
    }

    private Batches appended(BucketRange tail, int[] columns) throws IOException {
        DeletedRows.Found taken = deleted();
        RangeReader reader = context.log(tail, columns, split.getFilter());
        return () -> {
            LoggedBatch batch = reader.next();
            RowBatch rows = batch == null ? null : taken.left(tail.getBucket(), batch);
            context.counters().logRows += rows == null ? 0 : rows.rows();
            return rows;
        };
    }

    /** All of the split's rows that match its filter, and no others, with the split's columns. */
    public Batches exactRows() {
        int[] selected = Ints.toArray(split.getColumnsList());
        int[] columns = TableSpec.union(selected, Filters.columns(split.getFilter()));
        List<Batches.Source> sources = new ArrayList<>();
        sources.add(() -> {
            FileSequence<RowBatch> rows =
                    new FileSequence<>(this, columns, file -> parts(liveRows(file, columns)), SplitParts::parts);
            return new Batches() {
                @Override
                public @Nullable RowBatch next() throws IOException {
                    return rows.next();
                }

                @Override
                public void close() throws IOException {
                    rows.close();
                }
            };
        });
        outsideLake(columns).forEach(part -> sources.add(part.rows()));
        RowFilter filter = new RowFilter(split.getFilter(), table().schema(), columns);
        return Batches.concat(sources).map(batch -> {
            ColumnCursor cursor = batch.cursor();
            return split.getFilter().equals(Filters.ALL)
                    ? batch
                    : batch.filter(row -> filter.matches(cursor.at(row)), selected.length);
        });
    }

    private static FileSequence.Part<RowBatch> parts(Batches rows) {
        return new FileSequence.Part<>(rows::next, rows);
    }

    /** The rows of one of its lake files that are neither deleted nor changed in the tail, read by the format itself. */
    public Batches liveRows(LakeFile file, int[] columns) throws IOException {
        Overlay changed = overlay();
        int[] read = changed.isEmpty() ? columns : TableSpec.union(columns, table().storedKey());
        RoaringBitmap gone = deletedPositions(file);
        return lake.get()
                .read(Layouts.complete(file, split, table()), read)
                .without(gone)
                .map(batch -> {
                    RowBatch live = changed.mask(batch, read, columns.length);
                    context.counters().lakeRows += live.rows();
                    return live;
                });
    }

    @Override
    public void close() throws IOException {
        lease.close();
        if (overlay != null) {
            overlay.close();
        }
    }

    /** With the columns in the split's version. */
    public static TableSpec tableOf(Cluster cluster, SplitMeta split) {
        return cluster.table(split.getTableId(), split.getRevision()).at(split.getSchemaId());
    }
}
