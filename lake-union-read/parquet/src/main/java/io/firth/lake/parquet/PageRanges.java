package io.firth.lake.parquet;

import static org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName.INT32;
import static org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName.INT64;

import io.firth.row.Cells;
import io.firth.row.LittleEndian;
import io.firth.row.RowView;
import io.firth.table.DataType;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.List;
import java.util.function.BiPredicate;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.internal.column.columnindex.ColumnIndex;
import org.apache.parquet.internal.column.columnindex.OffsetIndex;
import org.apache.parquet.internal.filter2.columnindex.RowRanges;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;

/** Finds by a file's page index the rows that may have some values. */
final class PageRanges {
    private PageRanges() {}

    /** The rows of the pages whose least and greatest value pass a test, or all rows if the bounds are not known. */
    static RowRanges of(
            ParquetFileReader file, BlockMetaData rowGroup, FieldMatch column, BiPredicate<RowView, RowView> wanted)
            throws IOException {
        for (ColumnChunkMetaData chunk : rowGroup.getColumns()) {
            if (List.of(column.stored().getName()).equals(chunk.getPath().toList())
                    && isPlain(column.type(), chunk.getPrimitiveType())) {
                ColumnIndex bounds = file.readColumnIndex(chunk);
                OffsetIndex offsets = file.readOffsetIndex(chunk);
                if (bounds != null && offsets != null) {
                    List<ByteBuffer> least = bounds.getMinValues();
                    List<ByteBuffer> greatest = bounds.getMaxValues();
                    BitSet pages = new BitSet();
                    for (int page = 0; page < offsets.getPageCount(); page++) {
                        pages.set(
                                page,
                                wanted.test(
                                        value(column.type(), least.get(page)),
                                        value(column.type(), greatest.get(page))));
                    }
                    // After a gap, Parquet's reader does not load the page of a last row that stands alone.
                    int last = pages.length() - 1;
                    if (last > 0
                            && offsets.getFirstRowIndex(last)
                                    == offsets.getLastRowIndex(last, rowGroup.getRowCount())) {
                        pages.set(last - 1);
                    }
                    return RowRanges.create(
                            rowGroup.getRowCount(), pages.stream().iterator(), offsets);
                }
            }
        }
        return RowRanges.createSingle(rowGroup.getRowCount());
    }

    /** Other tools may store a decimal or a timestamp in another way than Firth does. */
    private static boolean isPlain(DataType type, PrimitiveType stored) {
        return stored.getPrimitiveTypeName() == ParquetSchemas.physical(type)
                && type.scale()
                        == (stored.getLogicalTypeAnnotation()
                                        instanceof LogicalTypeAnnotation.DecimalLogicalTypeAnnotation decimal
                                ? decimal.getScale()
                                : 0)
                && stored.getPrimitiveTypeName() != PrimitiveTypeName.FIXED_LEN_BYTE_ARRAY
                && !(stored.getLogicalTypeAnnotation()
                                instanceof LogicalTypeAnnotation.TimestampLogicalTypeAnnotation time
                        && time.getUnit() != LogicalTypeAnnotation.TimeUnit.MICROS);
    }

    private static RowView value(DataType type, ByteBuffer bound) {
        byte[] bytes = new byte[bound.remaining()];
        bound.duplicate().get(bytes);
        Cells row = new Cells(1);
        switch (ParquetSchemas.physical(type)) {
            case BOOLEAN -> row.setLong(0, bytes[0]);
            case INT32 -> row.setLong(0, LittleEndian.getInt(bytes, 0));
            case INT64 -> row.setLong(0, LittleEndian.getLong(bytes, 0));
            default -> row.setBytes(0, bytes);
        }
        return row;
    }
}
