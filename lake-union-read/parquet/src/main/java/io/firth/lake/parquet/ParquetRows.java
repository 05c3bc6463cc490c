package io.firth.lake.parquet;

import static java.util.Objects.requireNonNull;

import io.firth.batch.BatchBuilder;
import io.firth.batch.Limits;
import io.firth.batch.RowBatch;
import io.firth.lake.format.BatchJoiner;
import io.firth.lake.format.Batches;
import io.firth.lake.format.Layouts;
import io.firth.proto.LakeFile;
import io.firth.proto.StoredField;
import io.firth.row.Cells;
import io.firth.row.RowView;
import io.firth.table.ChangeType;
import io.firth.table.Field;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import org.apache.parquet.ParquetReadOptions;
import org.apache.parquet.column.page.PageReadStore;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.internal.filter2.columnindex.RowRanges;
import org.apache.parquet.io.ColumnIOFactory;
import org.apache.parquet.io.InputFile;
import org.apache.parquet.io.MessageColumnIO;
import org.apache.parquet.io.RecordReader;
import org.apache.parquet.io.SeekableInputStream;
import org.apache.parquet.io.api.GroupConverter;
import org.apache.parquet.io.api.RecordMaterializer;
import org.apache.parquet.schema.MessageType;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** Reads some columns of a Parquet file. One that the file lacks is null. It holds a page of each. Not thread-safe. */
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
    private final FieldMatch match;
    /** For each row group, if only some rows are read. */
    private final List<RowRanges> ranges = new ArrayList<>();

    private int nextRowGroup;

    /**
     * The layout is that of the wanted columns. Those for which {@code constants} is not null have that value in every
     * row.
     */
    public ParquetRows(LakeFolder folder, LakeFile source, List<Field> wanted, StoredField layout, RowView constants)
            throws IOException {
        this(folder.input(source), wanted, layout, constants, false);
    }

    /** With {@code exactTimes}, digits after the microseconds are refused, and not cut off. */
    ParquetRows(InputFile input, List<Field> wanted, StoredField layout, RowView constants, boolean exactTimes)
            throws IOException {
        this.wanted = wanted;
        stream = input.newStream();
        Converters.Group root;
        try {
            file = ParquetFileReader.open(input, options, stream);
            MessageType stored = file.getFileMetaData().getSchema();
            match = FieldMatch.of(wanted, layout, stored);
            projection = new MessageType(
                    stored.getName(), match.stored().asGroupType().getFields());
            file.setRequestedSchema(projection);
            columns = new ColumnIOFactory(file.getFileMetaData().getCreatedBy()).getColumnIO(projection, stored);
            root = new Converters(hasHybridCalendar(file.getFileMetaData().getKeyValueMetaData()), exactTimes)
                    .struct(match, values -> {});
        } catch (IOException | RuntimeException e) {
            stream.close();
            throw e;
        }
        batch = BatchBuilder.lenient(wanted);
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

    private static boolean hasHybridCalendar(Map<String, String> notes) {
        return notes.containsKey("org.apache.spark.legacyDateTime")
                || notes.containsKey("org.apache.spark.legacyINT96")
                || notes.getOrDefault("org.apache.spark.version", "").startsWith("2.");
    }

    /** As {@link LakeTable#isReadByName}. */
    boolean isReadByName() {
        return match.hasItsName();
    }

    /** Of the whole file. */
    public long rowCount() {
        return file.getRecordCount();
    }

    /** Skips the pages whose bounds of the first column fail a test, and returns the positions that will be read. */
    RoaringBitmap confineTo(BiPredicate<RowView, RowView> wanted) throws IOException {
        RoaringBitmap positions = new RoaringBitmap();
        long first = 0;
        for (BlockMetaData block : file.getRowGroups()) {
            ranges.add(PageRanges.of(file, block, match.part(0), wanted));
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

    /** For a file that has the columns under their own names. */
    public static ParquetRows byName(LakeFolder folder, LakeFile source, List<Field> wanted) throws IOException {
        return new ParquetRows(folder, source, wanted, Layouts.named(wanted), new Cells(wanted.size()));
    }
}
