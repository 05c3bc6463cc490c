package io.firth.gateway.csv;

import static io.firth.ErrorCode.INVALID_ROW;

import com.google.common.collect.Lists;
import com.google.common.io.CharSource;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.disk.TextInput;
import io.firth.gateway.csv.CsvLines.Line;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import io.firth.table.Row;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.nio.charset.CharacterCodingException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A text in CSV with a header. It is read twice: first to learn how it spells numbers and dates, and then for its rows.
 */
public final class CsvFile {
    /** It gives the same bytes each time. */
    public interface Bytes {
        InputStream open() throws IOException;
    }

    private interface Visitor {
        void visit(Line line);
    }

    private final CharSource text;

    private final CsvLayout layout;
    private final Optional<String> nullText;
    /** The places of the fields that have a name. */
    private final int[] places;

    private final List<Field> columns;
    private final CsvValues values;
    /** With the table, the header must name some of its columns. Without one, the values say what the columns are. */
    public CsvFile(Bytes bytes, CsvOptions options, Optional<TableSpec> table) throws IOException {

        nullText = options.find(CsvOptions.NULL);
        text = new CharSource() {
            @Override
            public Reader openStream() throws IOException {
                return TextInput.open(bytes.open());
            }
        };
        try {
            layout = table.isPresent()
                    ? CsvLayout.naming(
                            text, options, Lists.transform(table.get().visibleColumns(), Field::name))
                    : CsvLayout.guess(text, options);
        } catch (CharacterCodingException e) {
            throw TextInput.wrongEncoding("The CSV");
        }
        places = IntStream.range(0, layout.header().reach())
                .filter(place -> !layout.header().isBlank(place))
                .toArray();
        List<String> names = Arrays.stream(places)
                .mapToObj(place -> layout.header().name(place))
                .map(name -> layout.isPadded() ? name.replaceFirst("^\"(.*)\"$", "$1") : name)
                .toList();
        Optional<List<Field>> known = table.map(spec -> spec.fields(spec.resolve(
                "The header in line " + layout.header().number(),
                Lists.transform(names, name -> columnFor(name, spec)))));
        int usualMark = layout.separator() == ';' ? Numbers.COMMA : Numbers.POINT;
        List<ColumnSurvey> surveys = IntStream.range(0, places.length)
                .mapToObj(i -> new ColumnSurvey(
                        known.map(fields -> fields.get(i).type()).orElse(null), usualMark))
                .toList();
        if (surveys.stream().anyMatch(ColumnSurvey::isOpen)) {
            forEachLine(line -> {
                for (int i = 0; i < places.length; i++) {
                    String cell = cell(line, i);
                    if (cell != null) {
                        surveys.get(i).add(line.number(), cell);
                    }
                }
            });
        }
        values = decide(surveys, usualMark, options);
        if (layout.separator() == ','
                && values.mark() == Numbers.COMMA
                && options.find(CsvOptions.DECIMAL).isEmpty()) {

            // Between commas, one column's "1,5" is too little to go by for another's 1.234.

            surveys.stream()
                    .filter(survey -> survey.hasNumbers() && survey.marks.tellsNothing())
                    .forEach(survey -> askForMark(survey.alone, usualMark, options));
        }
        columns = known.orElseGet(() -> IntStream.range(0, names.size())
                .mapToObj(i -> Field.of(
                        names.get(i),
                        surveys.get(i).type(values.mark(), values.zone().isPresent())))
                .toList());
    }

    private static String columnFor(String name, TableSpec table) {
        List<String> alike = table.schema().names().stream()
                .filter(column -> CsvLayout.plain(column).equals(CsvLayout.plain(name)))
                .toList();
        return alike.size() == 1 ? alike.get(0) : name;
    }

    private static CsvValues decide(List<ColumnSurvey> surveys, int usualMark, CsvOptions options) {
        Clues marks = new Clues();
        Clues orders = new Clues();
        surveys.stream().filter(ColumnSurvey::hasNumbers).forEach(survey -> marks.addAll(survey.marks));
        surveys.stream().filter(ColumnSurvey::hasTimes).forEach(survey -> orders.addAll(survey.orders));
        return new CsvValues(
                options.find(CsvOptions.DECIMAL).orElseGet(() -> askForMark(marks, usualMark, options)),
                options.find(CsvOptions.DATE_ORDER)
                        .orElseGet(() -> orders.decide(
                                Times.DAY_FIRST,
                                "the day first or the month first",
                                "Set " + options.nameOf(CsvOptions.DATE_ORDER) + " to dmy or mdy.")),
                options,
                options.find(CsvOptions.TIME_ZONE));
    }

    @CanIgnoreReturnValue
    private static int askForMark(Clues marks, int usualMark, CsvOptions options) {
        return marks.decide(
                usualMark,
                "a decimal point or a decimal comma",
                "Set " + options.nameOf(CsvOptions.DECIMAL) + " to point or comma.");
    }

    /** The lines above it are left out. */
    public long headerLine() {
        return layout.header().number();
    }

    /** In the header's order. */
    public List<Field> columns() {
        return columns;
    }
    /** What the taker refuses is reported with its line too. */
    public void forEach(Consumer<Row> taker) throws IOException {
        forEachLine(line -> {
            try {
                @Nullable Object[] row = new Object[places.length];
                for (int i = 0; i < row.length; i++) {
                    String cell = cell(line, i);
                    row[i] = cell == null ? null : values.read(columns.get(i), cell);
                }
                taker.accept(Row.of(row));
            } catch (FirthException e) {
                throw e.code() == ErrorCode.INVALID_ROW || e.code() == ErrorCode.LIMIT_EXCEEDED
                        ? e.code().causedBy(e, "Line %d: %s", line.number(), e.getMessage())
                        : e;
            }
        });
    }

    private @Nullable String cell(Line line, int column) {
        String cell = line.cells().get(places[column]);
        return cell != null && nullText.isPresent() && cell.equals(nullText.get()) ? null : cell;
    }
    /** The header may come again, as where files were joined. */
    private void forEachLine(Visitor visitor) throws IOException {
        try (CsvLines lines = new CsvLines(text, layout.separator(), layout.isPadded())) {
            long row = 0;
            for (Line line = lines.next(); line != null; line = lines.next()) {
                if (line.number() > layout.header().number()
                        && !isHeader(line)
                        && (line.reach() > 0 || layout.header().cells().size() == 1)) {
                    checkWidth(line, row++);
                    visitor.visit(line);
                }
            }
        } catch (CharacterCodingException e) {
            throw TextInput.wrongEncoding("The CSV");
        }
    }

    private boolean isHeader(Line line) {
        return places.length > 1
                && Arrays.stream(places)
                        .allMatch(
                                place -> line.name(place).equals(layout.header().name(place)));
    }

    /** pandas numbers the rows from 0, in a first column without a name. */
    private void checkWidth(Line line, long row) {
        Line header = layout.header();
        if (line.cells().size() < header.reach()
                || line.reach() > header.cells().size()) {
            throw INVALID_ROW.error(
                    "Line %d has %d fields, and the header in line %d has %d. A value with '%s' in it needs quotes.",
                    line.number(), line.cells().size(), header.number(), header.reach(), layout.separator());
        }
        if (places.length < line.reach()) {
            IntStream.range(0, line.reach())
                    .filter(place -> header.isBlank(place)
                            && !line.isBlank(place)
                            && !(place == 0 && line.name(0).equals(Long.toString(row))))
                    .findFirst()
                    .ifPresent(place -> {
                        throw INVALID_ROW.error(
                                "Line %d has a value in field %d, which has no name in the header. Name that column, or leave it out.",
                                line.number(), place + 1);
                    });
        }
    }
}
