package io.firth.lake.lance;

import io.firth.batch.Limits;
import io.firth.batch.RowBatch;
import io.firth.client.arrow.ArrowBatches;
import io.firth.lake.format.BatchJoiner;
import io.firth.lake.format.Batches;
import io.firth.proto.LakeFile;
import io.firth.row.RowView;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.jspecify.annotations.Nullable;
import org.lance.Dataset;
import org.lance.FragmentMetadata;
import org.lance.file.LanceFileWriter;
import org.lance.fragment.DataFile;

/** Writes rows of one bucket to new fragments, which no version has yet. Closing it unfinished deletes them. Not thread-safe. */
final class FragmentWriter implements Closeable {
    /** A fragment is the least that a task reads. */
    private static final long MAX_BYTES = 256 << 20;

    private static final long MAX_ROWS = 1 << 20;

    private final LanceFolder folder;
    private final LakeFile place;
    private final int[] storedFields;
    private final BatchJoiner pending;
    private final List<ListedFragment> finished = new ArrayList<>();
    private final List<String> names = new ArrayList<>();
    private @Nullable LanceFileWriter file;
    private long rows;
    private long bytes;

    /** Measured over stretches, so that one large row does not make every batch of the fragment a single row. */
    private long peakRowBytes;

    private long stretchBytes;
    private long stretchRows;

    FragmentWriter(LanceFolder folder, Dataset dataset, LakeFile place) {
        this.folder = folder;
        this.place = place;
        storedFields = LanceSchemas.storedFields(dataset, folder.table());
        pending = new BatchJoiner(folder.table().schema().columns(), this::append);
    }

    /** The row has all columns. */
    void write(RowView row) throws IOException {
        pending.write(row);
    }

    void write(Batches batches) throws IOException {
        for (RowBatch batch = batches.next(); batch != null; batch = batches.next()) {
            pending.write(batch);
        }
    }

    private void append(RowBatch batch) throws IOException {
        if (file == null) {
            String name = UUID.randomUUID() + ".lance";
            names.add(name);
            file = LanceFileWriter.open(
                    folder.dataFile(name),
                    LanceFolder.ALLOCATOR,
                    null,
                    Optional.of(LanceSchemas.FILE_VERSION),
                    Map.of());
        }
        try (VectorSchemaRoot root = VectorSchemaRoot.create(LanceSchemas.of(folder.table()), LanceFolder.ALLOCATOR)) {
            ArrowBatches.load(FixedSizeLists.layOut(folder.table(), batch), root, LanceFolder.ALLOCATOR);
            file.write(root);
        }
        rows += batch.rows();
        long added = batch.bytesOf(0, batch.rows());
        bytes += added;
        stretchBytes += added;
        stretchRows += batch.rows();
        if (stretchBytes >= Limits.MAX_ROW_BYTES) {
            peakRowBytes = Math.max(peakRowBytes, stretchBytes / stretchRows);
            stretchBytes = 0;
            stretchRows = 0;
        }
        if (rows >= MAX_ROWS || bytes >= MAX_BYTES) {
            endFragment();
        }
    }

    private void endFragment() throws IOException {
        if (file == null) {
            return;
        }
        closeFile();
        String name = names.get(names.size() - 1);
        DataFile data = new DataFile(
                name,
                storedFields,
                IntStream.range(0, storedFields.length).toArray(),
                LanceSchemas.FILE_MAJOR,
                LanceSchemas.FILE_MINOR,
                folder.syncDataFile(name),
                null);
        // The length is that of the rows in memory, by which a reader sizes what it asks for.
        finished.add(new ListedFragment(
                place.toBuilder()
                        .setPath(name)
                        .setRows(rows)
                        .setLength(bytes)
                        .setPeakRowBytes(peakRowBytes)
                        .build(),
                unnumbered(data, rows)));
        rows = 0;
        bytes = 0;
        peakRowBytes = 0;
        stretchBytes = 0;
        stretchRows = 0;
    }

    /** The commit gives an id to a fragment whose id is 0. */
    static FragmentMetadata unnumbered(DataFile data, long rows) {
        return new FragmentMetadata(0, List.of(data), rows, null, null);
    }

    private void closeFile() throws IOException {
        LanceFileWriter closing = file;
        file = null;
        if (closing != null) {
            LanceFolder.close(closing);
        }
    }

    /** Ends the fragment, and returns those since the last call. Writing may go on. */
    List<ListedFragment> cut() throws IOException {
        pending.flush();
        endFragment();
        List<ListedFragment> fragments = List.copyOf(finished);
        finished.clear();
        return fragments;
    }

    /** Hands over the files so far, so that closing leaves them, and returns their names. */
    List<String> finish() {
        List<String> written = List.copyOf(names);
        names.clear();
        return written;
    }

    @Override
    public void close() throws IOException {
        try {
            closeFile();
        } finally {
            for (String name : names) {
                folder.deleteDataFile(name);
            }
        }
    }
}
