package io.firth.lake.parquet;

import static java.util.Objects.requireNonNull;

import io.firth.batch.ColumnBuilder;
import io.firth.row.LittleEndian;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Set;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.column.page.DataPage;
import org.apache.parquet.column.page.DataPageV1;
import org.apache.parquet.column.page.DataPageV2;
import org.apache.parquet.column.page.DictionaryPage;
import org.apache.parquet.column.page.PageReader;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.io.ParquetDecodingException;
import org.apache.parquet.schema.Type;
import org.jspecify.annotations.Nullable;

/** Decodes one row group's chunk of a column that is not nested, many values at a time. Not thread-safe. */
@SuppressWarnings("deprecation") // Most files have the first version's names of the encodings.
final class FlatColumn {
    private static final Set<Encoding> ENCODINGS = Set.of(
            Encoding.PLAIN, Encoding.PLAIN_DICTIONARY, Encoding.RLE_DICTIONARY, Encoding.RLE, Encoding.BIT_PACKED);

    /** Room for one step's values, which all columns of a file share. */
    static final class Scratch {
        static final int ROWS = 2048;
        private final int[] levels = new int[ROWS];
        private final int[] indexes = new int[ROWS];
        private final Values values = new Values(ROWS, true, true);
    }

    /** Numbers, or stretches of an array. */
    private record Values(long[] numbers, int[] starts, int[] lengths) {
        Values(int count, boolean numbers, boolean stretches) {
            this(new long[numbers ? count : 0], new int[stretches ? count : 0], new int[stretches ? count : 0]);
        }
    }

    private final PageReader pages;
    private final Scratch scratch;
    private final boolean optional;

    /** Of a stored number, or 0 for strings and binaries. */
    private final int width;

    private final Values dictionary;
    private final byte[] dictionaryBytes;
    private int longestEntry;
    private byte[] page = new byte[0];
    private int at;
    private int end;
    private int left;
    private @Nullable HybridRuns levels;
    private @Nullable HybridRuns indexes;

    FlatColumn(ColumnDescriptor column, PageReader pages, Scratch scratch) throws IOException {
        this.pages = pages;
        this.scratch = scratch;
        optional = column.getMaxDefinitionLevel() > 0;
        width = switch (column.getPrimitiveType().getPrimitiveTypeName()) {
            case INT32, FLOAT -> 4;
            case INT64, DOUBLE -> 8;
            default -> 0;
        };
        DictionaryPage entries = pages.readDictionaryPage();
        int count = entries == null ? 0 : entries.getDictionarySize();
        if (entries != null) {
            pointTo(entries.getBytes());
        }
        check(count >= 0 && count <= end - at);
        dictionary = new Values(count, width > 0, width == 0);
        dictionaryBytes = page;
        readPlain(dictionary, count);
        for (int length : dictionary.lengths()) {
            longestEntry = Math.max(longestEntry, length);
        }
    }

    /**
     * BIT_PACKED is how writers name the levels that a column does not have. An optional column has others, or else
     * {@link #open} fails.
     */
    static boolean decodes(ColumnChunkMetaData chunk) {
        boolean optional = !chunk.getPrimitiveType().isRepetition(Type.Repetition.REQUIRED);
        return ENCODINGS.containsAll(chunk.getEncodings())
                && (!optional || chunk.getEncodings().contains(Encoding.RLE));
    }

    /** How many rows the next step may take, if their values are to have about so many bytes at most. At least one. */
    int rowsWithin(long bytes) throws IOException {
        while (left == 0) {
            open(requireNonNull(pages.readPage()));
        }
        long rows = width > 0
                ? bytes / width
                : indexes != null ? bytes / (longestEntry + 4L) : end - at <= bytes ? left : plainWithin(bytes);
        return (int) Math.max(1, Math.min(rows, left));
    }

    /** Nulls take no room, so this many rows have no more. */
    private int plainWithin(long bytes) {
        int rows = 0;
        for (long next = at; rows < Scratch.ROWS; rows++) {
            if (next > end - 4) {
                return left;
            }
            next += 4 + Integer.toUnsignedLong(LittleEndian.getInt(page, (int) next));
            if (next - at > bytes) {
                break;
            }
        }
        return rows;
    }

    private void open(DataPage next) throws IOException {
        Encoding encoding;
        if (next instanceof DataPageV2 second) {
            pointTo(second.getDefinitionLevels());
            levels = optional ? new HybridRuns(page, at, end, 1) : null;
            pointTo(second.getData());
            encoding = second.getDataEncoding();
        } else {
            DataPageV1 first = (DataPageV1) next;
            pointTo(first.getBytes());
            if (optional) {
                check(first.getDlEncoding() == Encoding.RLE && end - at >= 4);
                int start = at + 4;
                at = start + LittleEndian.getInt(page, at);
                check(at <= end);
                levels = new HybridRuns(page, start, at, 1);
            }
            encoding = first.getValueEncoding();
        }
        left = next.getValueCount();
        check(left >= 0 && (encoding == Encoding.PLAIN || encoding.usesDictionary()));
        indexes = encoding.usesDictionary() && at < end ? new HybridRuns(page, at + 1, end, page[at] & 0xFF) : null;
    }

    private void pointTo(BytesInput content) throws IOException {
        ByteBuffer buffer = content.toByteBuffer();
        page = buffer.hasArray() ? buffer.array() : content.toByteArray();
        at = buffer.hasArray() ? buffer.arrayOffset() + buffer.position() : 0;
        end = at + buffer.remaining();
    }

    /** Takes a step, of no more rows than {@link #rowsWithin} has allowed. Returns about how many bytes they take. */
    long read(int rows, ColumnBuilder target) {
        left -= rows;
        if (levels == null || levels.skipIfAll(1, rows)) {
            return readValues(rows, target);
        }
        levels.read(scratch.levels, rows);
        long bytes = 0;
        for (int from = 0; from < rows; ) {
            int to = from;
            while (to < rows && scratch.levels[to] != 0) {
                to++;
            }
            bytes += to == from ? target.appendNull() : readValues(to - from, target);
            from = Math.max(to, from + 1);
        }
        return bytes;
    }

    private long readValues(int count, ColumnBuilder target) {
        Values values = scratch.values;
        if (indexes == null) {
            readPlain(values, count);
        } else {
            lookUp(indexes, values, count);
        }
        return width > 0
                ? target.appendNumbers(values.numbers(), count)
                : target.appendStretches(
                        indexes == null ? page : dictionaryBytes, values.starts(), values.lengths(), count);
    }

    private void lookUp(HybridRuns runs, Values values, int count) {
        int[] places = scratch.indexes;
        runs.read(places, count);
        if (width > 0) {
            for (int i = 0; i < count; i++) {
                values.numbers()[i] = dictionary.numbers()[places[i]];
            }
        } else {
            for (int i = 0; i < count; i++) {
                values.starts()[i] = dictionary.starts()[places[i]];
                values.lengths()[i] = dictionary.lengths()[places[i]];
            }
        }
    }

    private void readPlain(Values values, int count) {
        byte[] bytes = page;
        int next = at;
        check((long) width * count <= end - next);
        if (width == 8) {
            for (int i = 0; i < count; i++, next += 8) {
                values.numbers()[i] = LittleEndian.getLong(bytes, next);
            }
        } else if (width == 4) {
            for (int i = 0; i < count; i++, next += 4) {
                values.numbers()[i] = LittleEndian.getInt(bytes, next);
            }
        } else {
            for (int i = 0; i < count; i++) {
                int length = LittleEndian.getInt(bytes, next);
                next += 4;
                check(length >= 0 && length <= end - next);
                values.starts()[i] = next;
                values.lengths()[i] = length;
                next += length;
            }
        }
        at = next;
    }

    private static void check(boolean sound) {
        if (!sound) {
            throw new ParquetDecodingException("A page is damaged.");
        }
    }
}
