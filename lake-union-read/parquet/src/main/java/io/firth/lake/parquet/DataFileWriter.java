package io.firth.lake.parquet;

import com.google.protobuf.ByteString;
import io.firth.batch.ColumnCursor;
import io.firth.batch.RowBatch;
import io.firth.lake.format.Batches;
import io.firth.lake.format.Bounds;
import io.firth.proto.LakeFile;
import io.firth.proto.StoredField;
import io.firth.row.RowView;
import io.firth.spec.SortFields;
import io.firth.table.Field;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import org.apache.hadoop.fs.Path;
import org.jspecify.annotations.Nullable;

/** Writes rows of one partition to files of a good size, in the table's sort order if it has one. Unless it is finished, closing it deletes them. Not thread-safe. */
public final class DataFileWriter implements Closeable {
    private static final long FILE_BYTES = 128 << 20;

    private final LakeFolder folder;
    private final List<Field> columns;
    private final StoredField layout;
    private final ByteString partitionKey;
    private final IntFunction<Path> paths;
    private final List<Path> unfinished = new ArrayList<>();
    private final List<LakeFile> files = new ArrayList<>();
    private final @Nullable RowSorter sorter;
    private @Nullable ParquetRowWriter current;

    /** {@code columns} begin with the table's. {@code paths} names each file, by its number from 0. */
    public DataFileWriter(
            LakeFolder folder,
            List<Field> columns,
            StoredField layout,
            ByteString partitionKey,
            IntFunction<Path> paths) {
        this.columns = columns;
        this.folder = folder;
        this.layout = layout;
        this.partitionKey = partitionKey;
        this.paths = paths;
        List<SortFields.Path> order = SortFields.of(folder.table());
        sorter = order.isEmpty() ? null : new RowSorter(columns, order);
    }

    void write(RowView row) throws IOException {
        if (sorter == null) {
            current().write(row);
        } else {
            sorter.add(row);
        }
    }

    public void write(Batches rows) throws IOException {
        for (RowBatch batch = rows.next(); batch != null; batch = rows.next()) {
            write(batch);
        }
    }

    /** Unless they are sorted, all of its rows go into one file. */
    public void write(RowBatch batch) throws IOException {
        if (sorter != null) {
            ColumnCursor cursor = batch.cursor();
            for (int row = 0; row < batch.rows(); row++) {
                sorter.add(cursor.at(row));
            }
        } else if (batch.rows() > 0) {
            current().write(batch);
        }
    }

    /** Whether the next row will be the first of a file. */
    public boolean isBetweenFiles() {
        return current == null || current.bytes() >= FILE_BYTES;
    }

    private ParquetRowWriter current() throws IOException {
        if (isBetweenFiles()) {
            roll();
        }
        if (current == null) {
            Path path = paths.apply(files.size());
            unfinished.add(path);
            current = new ParquetRowWriter(folder, path, columns, layout, Bounds.columnsOf(folder.table()));
        }
        return current;
    }

    /** The next row starts a new file. */
    public void roll() throws IOException {
        if (current != null) {
            files.add(current.finish(partitionKey));
        }
        current = null;
    }

    public List<LakeFile> finish() throws IOException {
        if (sorter != null) {
            sorter.forEach((row, change) -> current().write(row));
        }
        roll();
        unfinished.clear();
        return files;
    }

    @Override
    public void close() throws IOException {
        if (sorter != null) {
            sorter.close();
        }
        if (current != null) {
            current.close();
        }
        for (Path path : unfinished) {
            folder.files().delete(path, false);
        }
    }
}
