package io.firth.gateway.csv;

import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.io.CharSource;
import de.siegmar.fastcsv.reader.AbstractBaseCsvCallbackHandler;
import de.siegmar.fastcsv.reader.CsvParseException;
import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.FieldMismatchStrategy;
import io.firth.batch.Limits;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The records of a text, less those that have no value. Not thread-safe. */
final class CsvLines implements Closeable {
    /** It follows the text. If it is not the last record, a quote was left open, which the parser would not say. */
    private static final String END = "\uFFFF";

    private static final int MAX_CELLS = 20_000;
    /** An empty cell without quotes is null. */
    record Line(long number, List<@Nullable String> cells) {
        boolean isBlank(int place) {
            String cell = place < cells.size() ? cells.get(place) : null;
            return cell == null || cell.isBlank();
        }

        int filled() {
            return (int) IntStream.range(0, cells.size())
                    .filter(place -> !isBlank(place))
                    .count();
        }
        /** The place after its last value. */
        int reach() {
            int reach = cells.size();
            while (reach > 0 && isBlank(reach - 1)) {
                reach--;
            }
            return reach;
        }

        String name(int place) {
            return isBlank(place)
                    ? ""
                    : requireNonNull(cells.get(place)).replace("\uFEFF", "").strip();
        }
    }

    private final CsvReader<Line> reader;
    private final Iterator<Line> lines;
    private final boolean padded;
    private long number;
    /** In a {@code padded} text, the spaces around a value are not part of it. */
    CsvLines(CharSource text, char separator, boolean padded) throws IOException {
        this.padded = padded;
        reader = CsvReader.builder()
                .fieldSeparator(separator)
                .trimWhitespacesAroundQuotes(padded)
                .extraFieldStrategy(FieldMismatchStrategy.IGNORE)
                .missingFieldStrategy(FieldMismatchStrategy.IGNORE)
                .build(
                        new Cells(),
                        CharSource.concat(text, CharSource.wrap("\n" + END)).openStream());
        lines = reader.iterator();
    }

    private final class Cells extends AbstractBaseCsvCallbackHandler<Line> {
        private List<@Nullable String> cells = new ArrayList<>();
        private long chars;

        @Override
        protected void handleBegin(long line) {
            number = line;
            cells = new ArrayList<>();
            chars = 0;
        }

        @Override
        protected void handleField(int place, char[] text, int offset, int length, boolean quoted) {
            chars += length;
            if (place == MAX_CELLS || chars > 2L * Limits.MAX_ROW_BYTES) {
                throw LIMIT_EXCEEDED.error("Line %d passes the limit of 8 MiB, or of %,d fields.", number, MAX_CELLS);
            }
            String cell =
                    padded && !quoted ? new String(text, offset, length).strip() : new String(text, offset, length);
            cells.add(cell.isEmpty() && !quoted ? null : cell);
        }

        @Override
        protected Line buildRecord() {
            return new Line(number, cells);
        }
    }
    /** Null at the end. */
    @Nullable
    Line next() throws IOException {
        try {
            while (lines.hasNext()) {
                Line line = lines.next();
                String last = Iterables.getLast(line.cells(), null);
                if (last != null && last.endsWith(END) && !lines.hasNext()) {
                    if (last.equals(END)) {
                        return null;
                    }
                    throw INVALID_ROW.error("Line %d opens a quote that is never closed.", line.number());
                }

                // In a file of one column, "" is a row.

                if (line.reach() > 0
                        || (last != null && last.isEmpty() && line.cells().size() == 1)) {
                    return line;
                }
            }
            return null;
        } catch (UncheckedIOException e) {
            throw e.getCause();
        } catch (CsvParseException e) {
            if (e.getCause() instanceof RuntimeException own && !(own instanceof CsvParseException)) {
                throw own;
            }
            throw INVALID_ROW.causedBy(
                    e, "Line %d has a quote that does not end its field. Within quotes, write a quote twice.", number);
        }
    }

    @Override
    public void close() throws IOException {
        reader.close();
    }
}
