package io.firth.lake.parquet;

import com.google.common.collect.Sets;
import io.firth.batch.Codec;
import io.firth.batch.ColumnCursor;
import io.firth.batch.ColumnData;
import io.firth.batch.Extremes;
import io.firth.batch.RowBatch;
import io.firth.row.ByteSink;
import io.firth.table.Field;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.bytes.HeapByteBufferAllocator;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.ColumnWriteStore;
import org.apache.parquet.column.ParquetProperties;
import org.apache.parquet.column.page.PageWriteStore;
import org.apache.parquet.compression.CompressionCodecFactory;
import org.apache.parquet.hadoop.ColumnChunkPageWriteStore;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.parquet.io.ColumnIOFactory;
import org.apache.parquet.io.api.RecordConsumer;
import org.apache.parquet.schema.MessageType;

/** Gathers a row group in memory: common types page by page, and the others value by value. Not thread-safe. */
final class RowGroupWriter {
    private static final class Zstd implements CompressionCodecFactory.BytesInputCompressor {
        private final ByteSink compressed = new ByteSink();

        @Override
        @SuppressWarnings("deprecation") // Its successor needs an allocator, for what is on the heap already.
        public BytesInput compress(BytesInput page) throws IOException {
            byte[] bytes = page.toByteArray();
            compressed.resize(0);
            Codec.ZSTD.compress(bytes, bytes.length, compressed);
            return BytesInput.from(compressed.copy());
        }

        @Override
        public CompressionCodecName getCodecName() {
            return CompressionCodecName.ZSTD;
        }

        @Override
        public void release() {}
    }

    private final ColumnChunkPageWriteStore pages;
    /** By the column's position. */
    private final Map<Integer, ColumnPages> flat = new TreeMap<>();

    private final int[] others;
    private final List<Field> otherFields;
    private final ColumnWriteStore otherColumns;
    private final RecordConsumer records;
    private long rows;

    RowGroupWriter(List<Field> columns, MessageType schema) {
        pages = new ColumnChunkPageWriteStore(
                new Zstd(), schema, HeapByteBufferAllocator.getInstance(), ShortBounds.BYTES, true);
        PageWriteStore shortened = column -> ShortBounds.of(pages.getPageWriter(column));
        ByteSink page = new ByteSink();
        for (int i = 0; i < columns.size(); i++) {
            if (ColumnPages.suits(columns.get(i).type())) {
                ColumnDescriptor descriptor = schema.getColumnDescription(new String[] {schema.getFieldName(i)});
                flat.put(
                        i,
                        new ColumnPages(columns.get(i).type(), descriptor, shortened.getPageWriter(descriptor), page));
            }
        }
        others = IntStream.range(0, columns.size())
                .filter(i -> !flat.containsKey(i))
                .toArray();
        otherFields = Arrays.stream(others).mapToObj(columns::get).toList();
        MessageType otherSchema = new MessageType(
                schema.getName(),
                Arrays.stream(others).mapToObj(schema::getType).toList());
        // By default Parquet guesses from the rows so far when a page will be full.
        otherColumns = ParquetProperties.builder()
                .withMinRowCountForPageSizeCheck(1)
                .withMaxRowCountForPageSizeCheck(1)
                .build()
                .newColumnWriteStore(otherSchema, shortened);
        records = new ColumnIOFactory().getColumnIO(otherSchema).getRecordWriter(otherColumns);
    }

    /** Also adds the batch to the bounds of some columns, by their positions. */
    void write(RowBatch batch, Map<Integer, BoundsCollector> bounds) throws IOException {
        for (int position : Sets.union(flat.keySet(), bounds.keySet())) {
            ColumnData column = batch.columns().get(position);
            Extremes extremes = column.nullCount() == column.length() ? null : Extremes.of(column);
            if (flat.containsKey(position)) {
                flat.get(position).write(column, extremes);
            }
            if (bounds.containsKey(position)) {
                bounds.get(position).add(column, extremes);
            }
        }
        ColumnCursor cursor = new ColumnCursor(
                Arrays.stream(others).mapToObj(batch.columns()::get).toList());
        for (int row = 0; others.length > 0 && row < batch.rows(); row++) {
            Records.write(otherFields, cursor.at(row), records);
        }
        rows += batch.rows();
    }

    long bytes() {
        return otherColumns.getBufferedSize()
                + flat.values().stream().mapToLong(ColumnPages::bufferedBytes).sum();
    }

    void finish(ParquetFileWriter file) throws IOException {
        for (ColumnPages column : flat.values()) {
            column.finish();
        }
        records.flush();
        file.startBlock(rows);
        otherColumns.flush();
        pages.flushToFileWriter(file);
        file.endBlock();
    }
}
