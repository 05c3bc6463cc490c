package io.firth.lake.parquet;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.firth.batch.RowBatch;
import io.firth.lake.format.Batches;
import io.firth.lake.format.Layouts;
import io.firth.proto.LakeFile;
import io.firth.proto.StoredField;
import io.firth.row.Cells;
import io.firth.row.Projection;
import io.firth.row.RowView;
import io.firth.table.ChangeType;
import io.firth.table.Field;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import org.apache.parquet.ParquetReadOptions;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.page.PageReadStore;
import org.apache.parquet.conf.HadoopParquetConfiguration;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.ColumnPath;
import org.apache.parquet.hadoop.metadata.FileMetaData;
import org.apache.parquet.internal.filter2.columnindex.RowRanges;
import org.apache.parquet.io.InputFile;
import org.apache.parquet.io.SeekableInputStream;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** Reads some columns of a Parquet file. One that the file lacks is null. It holds a page of each. Not thread-safe. */
public final class ParquetRows implements Batches {
    private static final int BATCH_ROWS = 8192;

    /** Hadoop's defaults would be parsed anew for each file. */
    private final ParquetReadOptions options =
            ParquetReadOptions.builder(new HadoopParquetConfiguration(false)).build();

    private final SeekableInputStream stream;
    private final ParquetFileReader file;
    private final List<Field> wanted;
    private final StoredField layout;
    private final RowView constants;
    private final Converters converters;

    /** A file is read either in rows or in batches. */
    private @Nullable RowAssembler rows;

    private @Nullable BatchAssembler batch;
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
        this.layout = layout;
        this.constants = constants;
        stream = input.newStream();
        try {
            file = ParquetFileReader.open(input, options, stream);
            match = FieldMatch.of(wanted, layout, file.getFileMetaData().getSchema());
            file.setRequestedSchema(match.asMessage());
            converters = new Converters(hasHybridCalendar(file.getFileMetaData().getKeyValueMetaData()), exactTimes);
        } catch (IOException | RuntimeException e) {
            stream.close();
            throw e;
        }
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
        checkState(batch == null);
        rows = rows != null ? rows : new RowAssembler(file.getFileMetaData(), match, converters, constants);
        try {
            if (!hasRows()) {
                return null;
            }
            rowsLeft--;
            return rows.next();
        } catch (UncheckedIOException e) {
            throw e.getCause();
        }
    }

    private boolean hasRows() throws IOException {
        while (rowsLeft == 0 && nextRowGroup < file.getRowGroups().size()) {
            open(nextRowGroup++);
        }
        return rowsLeft > 0;
    }

    private void open(int index) throws IOException {
        BlockMetaData group = file.getRowGroups().get(index);
        rowsLeft = ranges.isEmpty() ? group.getRowCount() : ranges.get(index).rowCount();
        if (rowsLeft > 0) {
            PageReadStore pages = rowsLeft == group.getRowCount()
                    ? new StreamedRowGroup(stream, options.getCodecFactory(), group, match.asMessage())
                    : file.readFilteredRowGroup(index, ranges.get(index));
            if (batch != null) {
                batch.open(pages);
            } else {
                requireNonNull(rows).open(pages);
            }
        }
    }

    @Override
    public @Nullable RowBatch next() throws IOException {
        checkState(rows == null);
        batch = batch != null ? batch : batchAssembler();
        batch.clear();
        try {
            while (batch.rows() < BATCH_ROWS && !batch.isFull() && hasRows()) {
                rowsLeft -= batch.add(Math.min(rowsLeft, BATCH_ROWS - batch.rows()));
            }
        } catch (UncheckedIOException e) {
            throw e.getCause();
        }
        return batch.rows() == 0 ? null : batch.view();
    }

    private BatchAssembler batchAssembler() {
        FileMetaData meta = file.getFileMetaData();
        Set<ColumnPath> undecoded = file.getRowGroups().stream()
                .flatMap(group -> group.getColumns().stream())
                .filter(chunk -> !FlatColumn.decodes(chunk))
                .map(ColumnChunkMetaData::getPath)
                .collect(toSet());
        Map<Integer, ColumnDescriptor> flat = new LinkedHashMap<>();
        for (int place = 0; place < wanted.size() && ranges.isEmpty(); place++) {
            Optional<String> name = match.parts()
                    .get(place)
                    .filter(converters::keepsValues)
                    .map(part -> part.stored().getName());
            if (name.isPresent() && constants.isNull(place) && !undecoded.contains(ColumnPath.get(name.get()))) {
                flat.put(place, meta.getSchema().getColumnDescription(new String[] {name.get()}));
            }
        }
        int[] others = IntStream.range(0, wanted.size())
                .filter(place -> !flat.containsKey(place))
                .toArray();
        FieldMatch rest = FieldMatch.of(
                Arrays.stream(others).mapToObj(wanted::get).toList(), Layouts.select(layout, others), meta.getSchema());
        return new BatchAssembler(
                wanted, flat, new RowAssembler(meta, rest, converters, new Projection(others).of(constants)));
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
