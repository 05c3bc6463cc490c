package io.firth.lake.lance;

import static java.util.Objects.requireNonNull;

import io.firth.ErrorCode;
import io.firth.batch.ColumnData;
import io.firth.batch.Limits;
import io.firth.batch.RowBatch;
import io.firth.client.arrow.ArrowBatches;
import io.firth.lake.format.Batches;
import io.firth.proto.LakeFile;
import io.firth.table.Field;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;
import org.lance.Dataset;
import org.lance.file.LanceFileReader;
import org.lance.ipc.LanceScanner;
import org.lance.ipc.ScanOptions;
import org.lance.util.Range;
import org.roaringbitmap.RoaringBitmap;

/** Every row of a fragment's data file, deleted or not. It needs no version of the dataset. Not thread-safe. */
final class FragmentReader implements Batches {
    private static final int MAX_BATCH_ROWS = 8192;
    private static final long BATCH_BYTES = 4L * Limits.BATCH_BYTES;

    /** Lance reads ahead through all that it is asked for, outside the heap. */
    private static final long WINDOW_BYTES = 32 << 20;

    private final List<Field> wanted;
    private final List<Field> stored;
    private final LanceFileReader file;
    private final int batchRows;
    private final int windowRows;
    private final int rows;

    private @Nullable ArrowReader window;
    private int windowEnd;
    private int position;

    FragmentReader(LanceFolder folder, LakeFile fragment, int[] columns) throws IOException {
        wanted = folder.table().fields(columns);
        rows = Math.toIntExact(fragment.getRows());
        long rowBytes = fragment.getLength() / Math.max(1, rows) + 1;
        batchRows = (int) Math.min(MAX_BATCH_ROWS, BATCH_BYTES / Math.max(rowBytes, fragment.getPeakRowBytes()) + 1);
        windowRows = (int) (WINDOW_BYTES / rowBytes + 1);
        file = LanceFileReader.open(folder.dataFile(fragment.getPath()), LanceFolder.ALLOCATOR);
        try {
            // Columns are only ever added, at the end.
            int count = file.schema().getFields().size();
            stored = folder.table()
                    .fields(Arrays.stream(columns)
                            .filter(id -> id < count)
                            .distinct()
                            .toArray());
        } catch (RuntimeException e) {
            LanceFolder.close(file);
            throw e;
        }
    }

    @Override
    public @Nullable RowBatch next() throws IOException {
        if (position == rows) {
            return null;
        }
        RowBatch read = stored.isEmpty() ? new RowBatch(Math.min(rows - position, batchRows), List.of()) : load();
        position += read.rows();
        return new RowBatch(
                read.rows(),
                wanted.stream()
                        .map(field -> stored.contains(field)
                                ? read.columns().get(stored.indexOf(field))
                                : ColumnData.nulls(field.type(), read.rows()))
                        .toList());
    }

    private RowBatch load() throws IOException {
        if (position == windowEnd) {
            closeWindow();
            windowEnd = Math.min(rows, position + windowRows);
            window = file.readAll(
                    stored.stream().map(Field::name).toList(), List.of(new Range(position, windowEnd)), batchRows);
        }
        ArrowReader reader = requireNonNull(window);
        if (!reader.loadNextBatch()) {
            throw ErrorCode.CORRUPT_DATA.error(
                    "A Lance data file ends %d rows early. Restore the lake's folder.", rows - position);
        }
        return ArrowBatches.read(reader.getVectorSchemaRoot(), stored);
    }

    private void closeWindow() throws IOException {
        try (ArrowReader closing = window) {
            window = null;
        }
    }

    @Override
    public void close() throws IOException {
        try {
            closeWindow();
        } finally {
            LanceFolder.close(file);
        }
    }

    /** All columns of the rows that are not at these positions. */
    static Batches without(RoaringBitmap gone, LanceFolder folder, LakeFile fragment) throws IOException {
        AtomicInteger next = new AtomicInteger();
        return new FragmentReader(folder, fragment, folder.table().allColumns()).map(batch -> {
            int first = next.getAndAdd(batch.rows());
            return gone.isEmpty() ? batch : batch.filter(row -> !gone.contains(first + row));
        });
    }

    /** Lance does not hand out its deletion files, but a scan tells the positions of the rows that are left. */
    static RoaringBitmap deletedPositions(Dataset version, int fragmentId, LakeFile fragment) throws IOException {
        if (fragment.getDeletedRows() == 0) {
            return new RoaringBitmap();
        }
        RoaringBitmap deleted = RoaringBitmap.bitmapOfRange(0, fragment.getRows());
        LanceScanner scanner = LanceScanner.create(
                version,
                new ScanOptions.Builder()
                        .fragmentIds(List.of(fragmentId))
                        .columns(List.of())
                        .withRowAddress(true)
                        .build(),
                LanceFolder.ALLOCATOR);
        RoaringBitmap live = new RoaringBitmap();
        try (ArrowReader batches = scanner.scanBatches()) {
            while (batches.loadNextBatch()) {
                UInt8Vector addresses =
                        (UInt8Vector) batches.getVectorSchemaRoot().getVector("_rowaddr");
                for (int row = 0; row < addresses.getValueCount(); row++) {
                    // The upper half is the fragment's id.
                    live.add((int) addresses.get(row));
                }
            }
        } finally {
            LanceFolder.close(scanner);
        }
        deleted.andNot(live);
        return deleted;
    }
}
