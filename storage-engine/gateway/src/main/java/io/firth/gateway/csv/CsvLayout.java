package io.firth.gateway.csv;

import static io.firth.ErrorCode.INVALID_ROW;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import com.google.common.io.CharSource;
import io.firth.FirthException;
import io.firth.gateway.csv.CsvLines.Line;
import java.io.IOException;
import java.io.Reader;
import java.nio.CharBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** A file's separator and its header, which may have titles above it. */
record CsvLayout(char separator, Line header) {
    private static final String SEPARATORS = ";\t|,";
    private static final int SAMPLE_LINES = 100;
    private static final int SAMPLE_CHARS = 1 << 20;
    private static final Pattern DECLARED = Pattern.compile("(?i)\"?sep=(.)\"?[\r\n]");
    /** As in {@code id, name}. */
    boolean isPadded() {
        return header.reach() > 1
                && header.cells().stream()
                        .limit(header.reach())
                        .skip(1)
                        .allMatch(cell -> cell != null && cell.startsWith(" "));
    }
    /** Names match whatever their letter case, and whether a space, a hyphen or an underscore parts their words. */
    static String plain(String name) {
        return name.toLowerCase(Locale.ROOT).replaceAll("[\\s_-]+", "_");
    }
    /** The header is the line that names most of the columns. */
    static CsvLayout naming(CharSource text, CsvOptions options, List<String> columns) throws IOException {
        Set<String> known = columns.stream().map(CsvLayout::plain).collect(toSet());
        CsvLayout best = null;
        long most = 0;
        for (Map.Entry<Character, List<Line>> sample : samples(text, options).entrySet()) {
            for (Line line : sample.getValue()) {
                long named = IntStream.range(0, line.reach())
                        .mapToObj(place -> plain(line.name(place).replace("\"", "")))
                        .distinct()
                        .filter(known::contains)
                        .count();
                if (named > most
                        || (named == most
                                && best != null
                                && best.separator() != sample.getKey()
                                && line.number() == best.header().number()
                                && sample.getKey() == ','
                                && line.reach() == 1)) {
                    best = new CsvLayout(sample.getKey(), line);
                    most = named;
                }
            }
        }
        if (best == null) {
            throw INVALID_ROW.error(
                    "The CSV has no header. Its first line must name the columns, from among %s.",
                    Ascii.truncate(columns.toString(), 300, "..."));
        }
        return best;
    }
    /**
     * For a file whose columns are not known. The separator is the one that gives most lines the same number of fields.
     */
    static CsvLayout guess(CharSource text, CsvOptions options) throws IOException {
        List<Shape> shapes = samples(text, options).entrySet().stream()
                .map(sample -> Shape.of(sample.getKey(), sample.getValue()))
                .sorted(Comparator.<Shape, Boolean>comparing(shape -> shape.width() > 1)
                        .thenComparingInt(Shape::alike)
                        .thenComparingInt(Shape::width)
                        .thenComparing(shape -> shape.separator() == ',')
                        .reversed())
                .toList();
        Shape best = shapes.get(0);
        if (shapes.size() > 1
                && best.width() > 1
                && shapes.get(1).width() == best.width()
                && shapes.get(1).alike() == best.alike()) {
            throw INVALID_ROW.error(
                    "The fields could be separated by '%s' or by '%s'. Say which with %s.",
                    best.separator(), shapes.get(1).separator(), options.nameOf(CsvOptions.SEPARATOR));
        }
        return new CsvLayout(best.separator(), best.header());
    }
    /** {@code alike} of the lines have {@code width} fields. */
    private record Shape(char separator, List<Line> lines, int width, int alike) {
        static Shape of(char separator, List<Line> lines) {
            Multiset<Integer> widths = ImmutableMultiset.copyOf(
                    Lists.transform(lines, line -> line.cells().size()));
            int width = widths.elementSet().stream()
                    .max(Comparator.<Integer>comparingInt(widths::count).thenComparingInt(size -> size))
                    .orElse(0);
            return new Shape(separator, lines, width, widths.count(width));
        }

        /** The first line that is no title. */
        Line header() {
            int[] reaches = lines.stream()
                    .filter(line -> line.cells().size() == width)
                    .mapToInt(Line::reach)
                    .sorted()
                    .toArray();
            int place = Iterables.indexOf(
                    lines, line -> line != null && (line.reach() >= reaches[reaches.length / 2] || line.filled() > 2));
            if (place < 0) {
                throw INVALID_ROW.error("The CSV is empty, or its first line has a quote that does not end its field.");
            }
            while (place > 0 && !isTitleOf(lines.get(place - 1), lines.get(place))) {
                place--;
            }
            Line header = lines.get(place);
            IntStream.range(0, header.reach())
                    .mapToObj(header::name)
                    .filter(name -> !name.matches("(19|20)\\d\\d") && (Numbers.isOne(name) || Times.isOne(name)))
                    .findFirst()
                    .ifPresent(value -> {
                        throw INVALID_ROW.error(
                                "Line %d should name the columns, but has the value %s. Add a header, with a name for every column.",
                                header.number(), value);
                    });
            return header;
        }

        /**
         * A line that is nearly as wide as the next may well be the header, and that one a row with a stray separator.
         */
        private static boolean isTitleOf(Line above, Line next) {
            boolean mayBeText = next.cells().size() == 2 && new CsvLayout(',', next).isPadded();
            return above.number() < next.number() - 1
                    || (above.filled() == 1 ? !mayBeText : next.filled() > above.filled() + 1);
        }
    }
    /** The first lines, as each possible separator cuts them. */
    private static Map<Character, List<Line>> samples(CharSource text, CsvOptions options) throws IOException {
        CharBuffer start = CharBuffer.allocate(SAMPLE_CHARS);
        try (Reader reader = text.openStream()) {
            while (start.hasRemaining() && reader.read(start) >= 0) {
                // Until it is full.
            }
        }
        Matcher declared = DECLARED.matcher(start.flip());
        boolean declares = declared.lookingAt();
        Map<Character, List<Line>> samples = new LinkedHashMap<>();
        for (char separator : options.find(CsvOptions.SEPARATOR)
                .map(String::valueOf)
                .orElse(declares && !declared.group(1).equals("\"") ? declared.group(1) : SEPARATORS)
                .toCharArray()) {
            List<Line> lines = new ArrayList<>();
            samples.put(separator, lines);
            try (CsvLines sample = new CsvLines(CharSource.wrap(start.toString()), separator, false)) {
                for (Line line = sample.next(); line != null && lines.size() < SAMPLE_LINES; line = sample.next()) {
                    if (!declares || line.number() > 1) {
                        lines.add(line);
                    }
                }
            } catch (FirthException unfit) {
                // The lines before count. If this is the separator, the rows will fail with the reason.
            }
        }
        return samples;
    }
}
