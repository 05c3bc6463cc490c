package io.firth.lake.parquet;

import io.firth.batch.ColumnData;
import io.firth.batch.Dictionary;
import io.firth.batch.Extremes;
import io.firth.lake.format.Bounds;
import io.firth.row.ByteSink;
import io.firth.row.LittleEndian;
import io.firth.row.Shape;
import io.firth.row.Slice;
import io.firth.table.DataType;
import java.io.IOException;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.bytes.BytesUtils;
import org.apache.parquet.bytes.HeapByteBufferAllocator;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.column.page.DictionaryPage;
import org.apache.parquet.column.page.PageWriter;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.column.values.rle.RunLengthBitPackingHybridEncoder;
import org.apache.parquet.io.api.Binary;
import org.jspecify.annotations.Nullable;

/** Hands one flat column of a row group to Parquet a page at a time, since its plain encoding is nearly Arrow's. Not thread-safe. */
@SuppressWarnings("deprecation") // Version 1 pages, which every reader takes, name their dictionaries so.
final class ColumnPages {
    /** A larger dictionary leaves a reader's processor cache, and is then slower to read than plain pages. */
    private static final int MAX_DICTIONARY_ENTRIES = 1 << 15;

    private static final int MAX_DICTIONARY_BYTES = 1 << 20;

    private final ColumnDescriptor descriptor;
    private final PageWriter pages;
    private final Dictionary dictionary;
    private final ByteSink page;
    /** How many of the dictionary's entries the pages so far may use. */
    private int usedEntries;

    private boolean repeats = true;

    /** The columns share {@code page}, in which they are encoded. */
    ColumnPages(DataType type, ColumnDescriptor descriptor, PageWriter pages, ByteSink page) {
        this.page = page;
        this.descriptor = descriptor;
        this.pages = pages;
        dictionary = new Dictionary(type);
    }

    static boolean suits(DataType type) {
        return switch (type.kind()) {
            case TINYINT, SMALLINT, INT, DATE, BIGINT, TIMESTAMP, TIMESTAMP_NTZ, FLOAT, DOUBLE, STRING, BINARY -> true;
            default -> false;
        };
    }

    /** {@code extremes} is null if all values are. */
    void write(ColumnData column, @Nullable Extremes extremes) throws IOException {
        page.resize(0);
        if (descriptor.getMaxDefinitionLevel() > 0) {
            putLevels(column);
        }
        int[] numbers = new int[repeats ? column.length() : 0];
        repeats = repeats
                && !hasNegativeZero(column)
                && dictionary.add(column, numbers, MAX_DICTIONARY_ENTRIES)
                && dictionary.bytes() <= MAX_DICTIONARY_BYTES;
        if (repeats) {
            usedEntries = dictionary.size();
            putNumbers(column, numbers);
        } else {
            putPlain(column);
        }
        pages.writePage(
                BytesInput.from(page.array(), 0, page.size()),
                column.length(),
                column.length(),
                statistics(column, extremes),
                Encoding.BIT_PACKED,
                Encoding.RLE,
                repeats ? Encoding.PLAIN_DICTIONARY : Encoding.PLAIN);
    }

    /** Parquet's readers skip a row group whose dictionary lacks the wanted value, and there -0.0 is not 0.0. */
    private static boolean hasNegativeZero(ColumnData column) {
        if (!Bounds.isFloating(column.type())) {
            return false;
        }
        long negativeZero = Long.MIN_VALUE >> (64 - 8 * Shape.width(column.type()));
        for (int row = 0; row < column.length(); row++) {
            if (column.getLong(row) == negativeZero) {
                return true;
            }
        }
        return false;
    }

    /** One run of ones, or one run of packed bits, which are Arrow's validity bits. */
    private void putLevels(ColumnData column) {
        page.putInt(0);
        if (column.nullCount() == 0) {
            page.putVarint(2L * column.length());
            page.putByte(1);
        } else {
            page.putVarint(2L * column.validityBytes() + 1);
            page.put(column.validity(), 0, column.validityBytes());
        }
        LittleEndian.setInt(page.array(), 0, page.size() - 4);
    }

    private void putNumbers(ColumnData column, int[] numbers) throws IOException {
        int bits = BytesUtils.getWidthFromMaxInt(usedEntries - 1);
        page.putByte(bits);
        try (RunLengthBitPackingHybridEncoder encoder =
                new RunLengthBitPackingHybridEncoder(bits, 1024, 1 << 20, HeapByteBufferAllocator.getInstance())) {
            for (int row = 0; row < column.length(); row++) {
                if (!column.isNull(row)) {
                    encoder.writeInt(numbers[row]);
                }
            }
            page.put(encoder.toBytes().toByteArray());
        }
    }

    private void putPlain(ColumnData column) {
        int width = ColumnData.hasOffsets(column.type()) ? 0 : Shape.width(column.type());
        if (width >= Integer.BYTES && column.nullCount() == 0) {
            page.put(column.values(), 0, column.valueBytes());
            return;
        }
        for (int row = 0; row < column.length(); row++) {
            if (column.isNull(row)) {
                continue;
            }
            if (width > 0) {
                page.putNumber(column.getLong(row), Math.max(width, Integer.BYTES));
            } else {
                int length = column.offset(row + 1) - column.offset(row);
                page.putInt(length);
                page.put(column.values(), column.offset(row), length);
            }
        }
    }

    private Statistics<?> statistics(ColumnData column, @Nullable Extremes rows) {
        Statistics<?> statistics = Statistics.createStats(descriptor.getPrimitiveType());
        statistics.incrementNumNulls(column.nullCount());
        if (rows != null) {
            include(column, rows.least(), statistics);
            include(column, rows.greatest(), statistics);
        }
        return statistics;
    }

    /** Parquet's readers know that a bound of zero may stand for either zero. */
    private static void include(ColumnData column, int row, Statistics<?> statistics) {
        switch (column.type().kind()) {
            case TINYINT, SMALLINT, INT, DATE -> statistics.updateStats((int) column.getLong(row));
            case FLOAT -> statistics.updateStats(Float.intBitsToFloat((int) column.getLong(row)));
            case DOUBLE -> statistics.updateStats(Double.longBitsToDouble(column.getLong(row)));
            case STRING, BINARY ->
                statistics.updateStats(Binary.fromConstantByteArray(
                        column.getBytes(row, new Slice()).copy()));
            default -> statistics.updateStats(column.getLong(row));
        }
    }

    long bufferedBytes() {
        return pages.getMemSize() + dictionary.bytes();
    }

    void finish() throws IOException {
        if (usedEntries > 0) {
            page.resize(0);
            putPlain(dictionary.entries(usedEntries));
            pages.writeDictionaryPage(
                    new DictionaryPage(BytesInput.from(page.copy()), usedEntries, Encoding.PLAIN_DICTIONARY));
        }
    }
}
