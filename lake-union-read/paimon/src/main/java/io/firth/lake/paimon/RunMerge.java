package io.firth.lake.paimon;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Iterables;
import com.google.common.io.Closer;
import io.firth.ErrorCode;
import io.firth.key.KeyEncoder;
import io.firth.lake.parquet.ParquetRows;
import io.firth.row.ByteSink;
import io.firth.row.RowView;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.UUID;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.deletionvectors.BitmapDeletionVector;
import org.apache.paimon.deletionvectors.BucketedDvMaintainer;
import org.apache.paimon.deletionvectors.DeletionVector;
import org.apache.paimon.fileindex.FileIndexFormat;
import org.apache.paimon.index.IndexFileMeta;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.manifest.FileSource;
import org.apache.paimon.mergetree.SortedRun;
import org.apache.paimon.mergetree.compact.IntervalPartition;
import org.apache.paimon.types.RowKind;
import org.jspecify.annotations.Nullable;

/**
 * A compaction of a keyed bucket in which every replaced row is masked already, so that no key is live twice. It holds a row of each run,
 * and that row's pages. Not thread-safe.
 */
final class RunMerge {
    /** A smaller file is joined to its neighbours. */
    private static final long LARGE_BYTES = 32 << 20;

    private final TableSpec table;
    private final PartitionFiles files;
    private final int[] key;
    private final BucketedDvMaintainer masks;
    private final long sequence;
    private final List<DataFileMeta> before = new ArrayList<>();
    private final List<DataFileMeta> after = new ArrayList<>();

    RunMerge(TableSpec table, PartitionFiles files, int[] key, BucketedDvMaintainer masks, long sequence) {
        this.table = table;
        this.files = files;
        this.key = key;
        this.masks = masks;
        this.sequence = sequence;
    }

    Comparator<InternalRow> keyOrder() {
        KeyEncoder keys = new KeyEncoder(table.fields(key), TableSpec.positions(key, key));
        PaimonView view = new PaimonView(table.fields(key));
        return Comparator.comparing(row -> keys.encode(view.of(row)).copy(), Arrays::compareUnsigned);
    }

    /** Removes the files whose rows are all masked, and returns the others. */
    List<DataFileMeta> dropEmptied(List<DataFileMeta> stored) {
        List<DataFileMeta> live = new ArrayList<>();
        for (DataFileMeta file : stored) {
            if (maskOf(file).getCardinality() == file.rowCount()) {
                remove(file);
            } else {
                live.add(file);
            }
        }
        return live;
    }

    private DeletionVector maskOf(DataFileMeta file) {
        return masks.deletionVectorOf(file.fileName()).orElseGet(BitmapDeletionVector::new);
    }

    private void remove(DataFileMeta file) {
        before.add(file);
        masks.removeDeletionVectorOf(file.fileName());
    }

    /** Makes these files one run of a level, which has no other. */
    void moveTo(int level, List<DataFileMeta> inputs) throws IOException {
        boolean joinsSmall = inputs.stream().anyMatch(file -> file.level() > 0);
        try (RunWriter writer = new RunWriter(table, files, key, sequence, FileSource.COMPACT)) {
            for (List<SortedRun> overlapping : new IntervalPartition(inputs, keyOrder()).partition()) {
                List<DataFileMeta> section = overlapping.stream()
                        .flatMap(run -> run.files().stream())
                        .toList();
                DataFileMeta first = section.get(0);
                if (section.size() > 1 || hasWaste(first) || (joinsSmall && first.fileSize() < LARGE_BYTES)) {
                    merge(overlapping, writer);
                    section.forEach(this::remove);
                    continue;
                }
                // The files of a level must not overlap.
                writer.roll();
                if (first.level() != level) {
                    before.add(first);
                    after.add(first.upgrade(level));
                }
            }
            writer.finish().forEach(file -> after.add(file.upgrade(level)));
        }
    }

    /** Writes the files that have masked rows anew, or all. */
    void rewrite(List<DataFileMeta> stored, boolean all) throws IOException {
        for (DataFileMeta file : stored) {
            if (all || !maskOf(file).isEmpty()) {
                try (RunWriter writer = new RunWriter(table, files, key, sequence, FileSource.COMPACT)) {
                    merge(List.of(SortedRun.fromSingle(file)), writer);
                    remove(file);
                    writer.finish().forEach(written -> after.add(written.upgrade(file.level())));
                }
            }
        }
    }

    /** Readers of the upper levels expect no deletes. */
    private boolean hasWaste(DataFileMeta file) {
        return file.deleteRowCount().orElse(1L) > 0 || maskOf(file).getCardinality() > file.rowCount() / 2;
    }

    private void merge(List<SortedRun> runs, RunWriter writer) throws IOException {
        Queue<Cursor> cursors = new PriorityQueue<>((a, b) -> Arrays.compareUnsigned(
                a.encodedKey.array(), 0, a.encodedKey.size(), b.encodedKey.array(), 0, b.encodedKey.size()));
        try (Closer open = Closer.create()) {
            for (SortedRun run : runs) {
                open.register(new Cursor(run)).advanceInto(cursors);
            }
            for (Cursor cursor = cursors.poll(); cursor != null; cursor = cursors.poll()) {
                if (Thread.currentThread().isInterrupted()) {
                    throw ErrorCode.INTERRUPTED.error("The tiering round was stopped.");
                }
                writer.write(requireNonNull(cursor.row), ChangeType.INSERT);
                cursor.advanceInto(cursors);
            }
        }
    }

    /** The live rows of a run. */
    private final class Cursor implements Closeable {

        private final KeyEncoder keys = new KeyEncoder(table.fields(key), key);
        private final Iterator<DataFileMeta> remaining;
        private @Nullable ParquetRows file;
        private DeletionVector mask = new BitmapDeletionVector();
        private long position;
        private @Nullable RowView row;
        private ByteSink encodedKey = new ByteSink();

        Cursor(SortedRun run) {
            remaining = run.files().iterator();
        }

        void advanceInto(Queue<Cursor> cursors) throws IOException {
            while (file != null || openNext()) {
                row = requireNonNull(file).nextRow();
                if (row == null) {
                    close();
                } else if (!mask.isDeleted(position++)
                        && RowKind.fromByteValue(
                                        (byte) row.getLong(table.schema().size()))
                                .isAdd()) {
                    encodedKey = keys.encode(row);
                    cursors.add(this);
                    return;
                }
            }
        }

        private boolean openNext() throws IOException {
            if (!remaining.hasNext()) {
                return false;
            }
            DataFileMeta next = remaining.next();
            file = files.read(next, table.allColumns(), true);
            mask = maskOf(next);
            position = 0;
            return true;
        }

        @Override
        public void close() throws IOException {
            try (ParquetRows closing = file) {
                file = null;
            }
        }
    }

    /**
     * Paimon lets a compaction that began before this round commit after it, and that one would put the bucket's old deletion vectors back.
     * So each stored file that stays gets a new identity, by a file index that indexes nothing. Such a compaction then misses its inputs.
     */
    CompactIncrement finish(List<DataFileMeta> stored) throws IOException {
        List<IndexFileMeta> vectors = masks.writeDeletionVectorsIndex().stream().toList();
        if (!vectors.isEmpty()) {
            ByteArrayOutputStream index = new ByteArrayOutputStream();
            try (FileIndexFormat.Writer writer = FileIndexFormat.createWriter(index)) {
                writer.writeColumnIndexes(Map.of("firth-" + UUID.randomUUID(), Map.of()));
            }
            Set<String> changed = before.stream().map(DataFileMeta::fileName).collect(toSet());
            for (DataFileMeta file : Iterables.filter(stored, one -> !changed.contains(one.fileName()))) {
                before.add(file);
                after.add(file.copy(index.toByteArray()));
            }
        }
        return new CompactIncrement(before, after, List.of(), vectors, List.of());
    }
}
