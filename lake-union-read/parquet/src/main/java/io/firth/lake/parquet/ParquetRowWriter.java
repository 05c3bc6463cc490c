package io.firth.lake.parquet;

import com.google.common.collect.Maps;
import com.google.protobuf.ByteString;
import io.firth.batch.RowBatch;
import io.firth.lake.format.BatchJoiner;
import io.firth.proto.LakeFile;
import io.firth.proto.StoredField;
import io.firth.row.RowView;
import io.firth.table.Field;
import java.io.Closeable;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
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

    private final Path path;
    private final List<Field> columns;
    private final MessageType schema;
    private final Map<Integer, BoundsCollector> bounds = new TreeMap<>();
    private final ParquetFileWriter file;
    private final BatchJoiner pending;
    private @Nullable RowGroupWriter group;
    private long decodedBytes;
    private long rows;
    private long bytes;

    /** The columns at the positions {@code bounded} get bounds. */
    public ParquetRowWriter(LakeFolder folder, Path path, List<Field> columns, StoredField layout, int[] bounded)
            throws IOException {

        Arrays.stream(bounded)
                .forEach(position -> bounds.put(
                        position, new BoundsCollector(columns.get(position).type())));

        this.path = path;
        this.columns = columns;
        schema = ParquetSchemas.of(columns, layout);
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
        group.write(batch, bounds);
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
                .setLength(file.getPos())
                .putAllBounds(Maps.transformValues(bounds, BoundsCollector::finish))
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
