package io.firth.lake.parquet;

import com.google.protobuf.ByteString;
import io.firth.batch.RowBatch;
import io.firth.lake.format.Batches;
import io.firth.proto.LakeFile;
import io.firth.row.RowView;
import io.firth.table.Field;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.function.IntFunction;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.schema.MessageType;
import org.jspecify.annotations.Nullable;

/** Writes rows of one partition to files of a good size. Unless it is finished, closing it deletes them. Not thread-safe. */
public final class DataFileWriter implements Closeable {
    private static final long FILE_BYTES = 128 << 20;

    private final LakeFolder folder;
    private final List<Field> columns;
    private final MessageType schema;
    private final ByteString partitionKey;
    private final IntFunction<Path> paths;
    private final List<Path> unfinished = new ArrayList<>();
    private final List<LakeFile> files = new ArrayList<>();
    private @Nullable ParquetRowWriter current;

    /** The names, which start with {@code prefix}, sort in the order of writing. */
    DataFileWriter(LakeFolder folder, MessageType schema, ByteString partitionKey, String prefix) {
        this(
                folder,
                folder.table().schema().columns(),
                schema,
                partitionKey,
                number -> new Path(
                        folder.data(),
                        String.format(Locale.ROOT, "%s%06d-%s.parquet", prefix, number, UUID.randomUUID())));
    }

    /** {@code paths} names each file, by its number from 0. */
    public DataFileWriter(
            LakeFolder folder,
            List<Field> columns,
            MessageType schema,
            ByteString partitionKey,
            IntFunction<Path> paths) {
        this.columns = columns;
        this.folder = folder;
        this.schema = schema;
        this.partitionKey = partitionKey;
        this.paths = paths;
    }

    void write(RowView row) throws IOException {
        current().write(row);
    }

    public void write(Batches rows) throws IOException {
        for (RowBatch batch = rows.next(); batch != null; batch = rows.next()) {
            write(batch);
        }
    }

    /** All of its rows go into one file. */
    public void write(RowBatch batch) throws IOException {
        if (batch.rows() > 0) {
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
            current = new ParquetRowWriter(folder, path, columns, schema);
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
        roll();
        unfinished.clear();
        return files;
    }

    @Override
    public void close() throws IOException {
        if (current != null) {
            current.close();
        }
        for (Path path : unfinished) {
            folder.files().delete(path, false);
        }
    }
}
