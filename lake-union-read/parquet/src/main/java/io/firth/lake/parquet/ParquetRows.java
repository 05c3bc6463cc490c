package io.firth.lake.parquet;

import static java.util.Objects.requireNonNull;

import io.firth.batch.BatchBuilder;
import io.firth.batch.Limits;
import io.firth.batch.RowBatch;
import io.firth.lake.format.BatchJoiner;
import io.firth.lake.format.Batches;
import io.firth.row.Cells;
import io.firth.row.RowView;
import io.firth.table.ChangeType;
import io.firth.table.Field;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiPredicate;
import java.util.function.UnaryOperator;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.ParquetReadOptions;
import org.apache.parquet.column.page.PageReadStore;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.internal.filter2.columnindex.RowRanges;
import org.apache.parquet.io.ColumnIOFactory;
import org.apache.parquet.io.MessageColumnIO;
import org.apache.parquet.io.RecordReader;
import org.apache.parquet.io.SeekableInputStream;
import org.apache.parquet.io.api.GroupConverter;
import org.apache.parquet.io.api.RecordMaterializer;
import org.apache.parquet.schema.MessageType;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** Reads some columns of a Parquet file, by name. One that the file lacks is null. It holds a page of each. Not thread-safe. */
public final class ParquetRows implements Batches {
    private static final int BATCH_ROWS = 8192;

    private final ParquetReadOptions options = ParquetReadOptions.builder().build();
    private final SeekableInputStream stream;
    private final ParquetFileReader file;
    private final MessageType projection;
    private final MessageColumnIO columns;
    private final RecordMaterializer<RowView> materializer;
    private final List<Field> wanted;
    private BatchBuilder batch;
    private @Nullable RecordReader<RowView> rowGroup;
    private long rowsLeft;
    private final List<Field> named;
    /** For each row group, if only some rows are read. */
    private final List<RowRanges> ranges = new ArrayList<>();

    private int nextRowGroup;

    /** Columns for which {@code constants} is not null have that value in every row. */
    public ParquetRows(
            LakeFolder folder,
            String path,
            List<Field> wanted,
            RowView constants,
            UnaryOperator<String> storedNames,
            BiPredicate<String, String> sameName)
            throws IOException {
        this.wanted = wanted;
        named = wanted.stream()
                .map(column -> Field.of(storedNames.apply(column.name()), column.type()))
                .toList();
        HadoopInputFile input = HadoopInputFile.fromPath(new Path(path), folder.hadoop());
        stream = input.newStream();
        file = ParquetFileReader.open(input, options, stream);
        MessageType stored = file.getFileMetaData().getSchema();
        projection = new MessageType(
                stored.getName(),
                stored.getFields().stream()
                        .filter(field ->
                                named.stream().anyMatch(column -> sameName.test(column.name(), field.getName())))
                        .toList());
        file.setRequestedSchema(projection);
        columns = new ColumnIOFactory(file.getFileMetaData().getCreatedBy()).getColumnIO(projection, stored);
        batch = BatchBuilder.lenient(wanted);
        Converters.Group root = new Converters((name, field) -> sameName.test(storedNames.apply(name), field))
                .struct(wanted, projection, values -> {});
        Cells row = new Cells(wanted.size());
        materializer = new RecordMaterializer<>() {
            @Override
            public RowView getCurrentRecord() {
                for (int i = 0; i < row.size(); i++) {
                    row.refer(i, constants.isNull(i) ? root.values : constants);
                }
                return row;
            }

            @Override
            public GroupConverter getRootConverter() {
                return root;
            }
        };
    }

    /** Skips the pages whose bounds of the first column fail a test, and returns the positions that will be read. */
    RoaringBitmap confineTo(BiPredicate<RowView, RowView> wanted) throws IOException {
        RoaringBitmap positions = new RoaringBitmap();
        long first = 0;
        for (BlockMetaData block : file.getRowGroups()) {
            ranges.add(PageRanges.of(file, block, named.get(0), wanted));
            for (RowRanges.Range range : ranges.get(ranges.size() - 1).getRanges()) {
                positions.add(first + range.from, first + range.to + 1);
            }
            first += block.getRowCount();
        }
        return positions;
    }

    /** Null at the end. The row is valid until the next is asked for. */
    public @Nullable RowView nextRow() throws IOException {
        try {
            while (rowsLeft == 0) {
                if (nextRowGroup == file.getRowGroups().size()) {
                    return null;
                }
                open(nextRowGroup++);
            }
            rowsLeft--;
            requireNonNull(rowGroup).read();
            return materializer.getCurrentRecord();
        } catch (UncheckedIOException e) {
            throw e.getCause();
        }
    }

    private void open(int index) throws IOException {
        BlockMetaData group = file.getRowGroups().get(index);
        rowGroup = null;
        rowsLeft = ranges.isEmpty() ? group.getRowCount() : ranges.get(index).rowCount();
        if (rowsLeft > 0) {
            PageReadStore pages = rowsLeft == group.getRowCount()
                    ? new StreamedRowGroup(stream, options.getCodecFactory(), group, projection)
                    : file.readFilteredRowGroup(index, ranges.get(index));
            rowGroup = columns.getRecordReader(pages, materializer);
        }
    }

    @Override
    public @Nullable RowBatch next() throws IOException {
        batch = BatchJoiner.emptied(batch, wanted);
        while (batch.rows() < BATCH_ROWS && batch.bytes() < Limits.BATCH_BYTES) {
            RowView row = nextRow();
            if (row == null) {
                break;
            }
            batch.append(row);
        }
        return batch.rows() == 0 ? null : batch.view();
    }

    @Override
    public void forEachRow(Visitor visitor) throws IOException {
        for (RowView row = nextRow(); row != null; row = nextRow()) {
            visitor.visit(row, ChangeType.INSERT);
        }
    }

    @Override
    public void close() throws IOException {
        file.close();
    }

    public static long countRows(LakeFolder folder, String path) throws IOException {
        try (ParquetFileReader file =
                ParquetFileReader.open(HadoopInputFile.fromPath(new Path(path), folder.hadoop()))) {
            return file.getRecordCount();
        }
    }
}
