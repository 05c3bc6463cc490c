package io.firth.lake.parquet;

import static java.util.Comparator.comparingLong;

import com.google.protobuf.ByteString;
import io.firth.lake.format.Batches;
import io.firth.lake.format.Bounds;
import io.firth.lake.format.LakeTable;
import io.firth.lake.format.SmallFiles;
import io.firth.proto.ColumnBounds;
import io.firth.proto.FileMask;
import io.firth.proto.LakeFile;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.roaringbitmap.RoaringBitmap;

/**
 * Applies a keyed bucket's changes to files in no particular order: the changed keys leave them, by position or by rewriting, and the new
 * rows are added. Not thread-safe.
 */
public final class KeyedMerge implements Closeable {
    /**
     * What becomes of the stored files.
     *
     * @param masked the bucket's own that stay, with all their deleted positions
     * @param shared those of several buckets, with the positions that this one deletes
     */
    public record Outcome(List<LakeFile> removed, Map<LakeFile, RoaringBitmap> masked, List<FileMask> shared) {}

    private final LakeFolder folder;
    private final LakeTable lake;
    private final boolean byPosition;
    private final DataFileWriter writer;
    private final SortedRows rows;
    private final Outcome outcome = new Outcome(new ArrayList<>(), new LinkedHashMap<>(), new ArrayList<>());

    public KeyedMerge(LakeFolder folder, LakeTable lake, boolean byPosition, DataFileWriter writer) {
        this.folder = folder;
        this.lake = lake;
        this.byPosition = byPosition;
        this.writer = writer;
        rows = new SortedRows(folder.table());
    }

    /** The column whose bounds spare it the files that have no changed key. */
    public static int[] boundedColumns(TableSpec table) {
        return Arrays.copyOf(table.storedKey(), table.keyed() ? 1 : 0);
    }

    /** Whether so many of a file's rows are deleted that the others are better written again. */
    public static boolean isWasteful(LakeFile file, RoaringBitmap deleted) {
        return deleted.getLongCardinality() > file.getRows() / 2;
    }

    public static RoaringBitmap positionsOf(FileMask mask) throws IOException {
        RoaringBitmap positions = new RoaringBitmap();
        positions.deserialize(ByteBuffer.wrap(mask.getPositions().toByteArray()));
        return positions;
    }

    public static FileMask mask(LakeFile file, RoaringBitmap positions) {
        ByteBuffer bytes = ByteBuffer.allocate(positions.serializedSizeInBytes());
        positions.serialize(bytes);
        return FileMask.newBuilder()
                .setTarget(file)
                .setPositions(ByteString.copyFrom(bytes.array()))
                .build();
    }

    /** The files are the bucket's own, and those that another tool made of several buckets' rows. */
    public Outcome apply(Batches changelog, List<LakeFile> files) throws IOException {
        changelog.forEachRow(rows::put);
        List<LakeFile> small = SmallFiles.toMerge(
                files.stream()
                        .filter(LakeFile::hasBucket)
                        .sorted(comparingLong(LakeFile::getLength).reversed())
                        .toList(),
                LakeFile::getLength);
        for (LakeFile file : files) {
            takeOut(file, small.contains(file));
        }
        rows.forEachLive((row, change) -> writer.write(row));
        return outcome;
    }

    private void takeOut(LakeFile file, boolean small) throws IOException {
        RoaringBitmap touched = touched(file);
        if (touched.isEmpty() && !small) {
            return;
        }
        RoaringBitmap deleted = LakeTable.hasDeletes(file) ? lake.deletedPositions(file) : new RoaringBitmap();
        RoaringBitmap outdated = RoaringBitmap.andNot(touched, deleted);
        RoaringBitmap gone = RoaringBitmap.or(deleted, outdated);
        if (small) {
            rewrite(file, gone, rows::put);
        } else if (outdated.isEmpty()) {
            return;
        } else if (!file.hasBucket()) {
            outcome.shared().add(mask(file, outdated));
        } else if (byPosition && !isWasteful(file, gone)) {
            outcome.masked().put(file, gone);
        } else {
            // It is in order already.
            rewrite(file, gone, (row, change) -> writer.write(row));
            writer.roll();
        }
    }

    /** The positions of the changed keys. */
    private RoaringBitmap touched(LakeFile file) throws IOException {
        int[] key = folder.table().storedKey();
        DataType type = folder.table().schema().column(key[0]).type();
        ColumnBounds bounds = file.getBoundsOrDefault(key[0], ColumnBounds.getDefaultInstance());
        if (rows.replaced().isEmpty()
                || (Bounds.isKnown(bounds)
                        && !rows.replaced()
                                .mayBeBetween(Bounds.row(type, bounds.getMin()), Bounds.row(type, bounds.getMax())))) {
            return new RoaringBitmap();
        }
        try (ParquetRows keys = folder.read(file, key)) {
            return rows.replaced().positionsIn(keys);
        }
    }

    private void rewrite(LakeFile file, RoaringBitmap gone, Batches.Visitor target) throws IOException {
        forEachLive(folder, file, gone, target);
        outcome.removed().add(file);
    }

    static void forEachLive(LakeFolder folder, LakeFile file, RoaringBitmap gone, Batches.Visitor target)
            throws IOException {
        AtomicInteger next = new AtomicInteger();
        try (Batches stored = folder.read(file, folder.table().allColumns())) {
            stored.forEachRow((row, change) -> {
                if (!gone.contains(next.getAndIncrement())) {
                    target.visit(row, ChangeType.INSERT);
                }
            });
        }
    }

    @Override
    public void close() throws IOException {
        rows.close();
    }
}
