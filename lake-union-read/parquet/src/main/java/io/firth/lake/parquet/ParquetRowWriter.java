package io.firth.lake.parquet;

import com.google.protobuf.ByteString;
import io.firth.batch.RowBatch;
import io.firth.lake.format.BatchJoiner;
import io.firth.proto.LakeFile;
import io.firth.row.RowView;
import io.firth.table.Field;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.parquet.hadoop.util.HadoopOutputFile;
import org.apache.parquet.schema.MessageType;
import org.jspecify.annotations.Nullable;

/** Writes rows to one Parquet file. Not thread-safe. */
public final class ParquetRowWriter implements Closeable {
    private static final long ROW_GROUP_BYTES = 32 << 20;

    /** However well they compress, since other readers take thousands of a group's rows at once. */
    private static final long ROW_GROUP_DECODED_BYTES = 64 << 20;

    private final LakeFolder folder;
    private final Path path;
    private final List<Field> columns;
    private final MessageType schema;
    private final ParquetFileWriter file;
    private final BatchJoiner pending;
    private @Nullable RowGroupWriter group;
    private long decodedBytes;
    private long rows;
    private long bytes;

    /** The schema is one that {@link ParquetSchemas} made of the columns. */
    public ParquetRowWriter(LakeFolder folder, Path path, List<Field> columns, MessageType schema) throws IOException {
        this.folder = folder;
        this.path = path;
        this.columns = columns;
        this.schema = schema;
        pending = new BatchJoiner(columns, this::writePages);
        file = new ParquetFileWriter(
                HadoopOutputFile.fromPath(path, folder.hadoop()),
                schema,
                ParquetFileWriter.Mode.CREATE,
                ROW_GROUP_BYTES,
                0,
                ShortBounds.BYTES,
                ShortBounds.BYTES,
                true);
        file.start();
    }

    public void write(RowView row) throws IOException {
        pending.write(row);
    }

    void write(RowBatch batch) throws IOException {
        pending.write(batch);
    }

    private void writePages(RowBatch batch) throws IOException {
        group = group == null ? new RowGroupWriter(columns, schema) : group;
        group.write(batch);
        rows += batch.rows();
        bytes = file.getPos() + group.bytes();
        decodedBytes += batch.bytesOf(0, batch.rows());
        if (group.bytes() >= ROW_GROUP_BYTES || decodedBytes >= ROW_GROUP_DECODED_BYTES) {
            endGroup();
        }
    }

    private void endGroup() throws IOException {
        if (group != null) {
            group.finish(file);
            group = null;
            decodedBytes = 0;
        }
    }

    /** About how large the file would be now. */
    long bytes() {
        return bytes;
    }

    /** Closes the file. */
    public LakeFile finish(ByteString partitionKey) throws IOException {
        pending.flush();
        endGroup();
        file.end(Map.of());
        return LakeFile.newBuilder()
                .setPath(path.toString())
                .setLength(folder.files().getFileStatus(path).getLen())
                .setRows(rows)
                .setPartitionKey(partitionKey)
                .build();
    }

    /** A file that is not finished is left without its footer. */
    @Override
    public void close() throws IOException {
        file.close();
    }
}
