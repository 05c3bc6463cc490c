package io.firth.gateway.csv;

import com.google.common.primitives.Longs;
import io.firth.row.Shape;
import io.firth.table.DataType;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What all the values of one column could be. Not thread-safe. */
final class ColumnSurvey {

    private static final Pattern CODE = Pattern.compile("0\\d|\\+\\d{7}|\\d+[eE]\\d+$");
    final Clues marks = new Clues();
    final Clues orders = new Clues();

    /** Of the numbers that both spellings read. */
    final Clues alone = new Clues();

    /** Null for a column that is yet to get its type. */
    private final @Nullable DataType known;

    private final int usualMark;

    /** For each spelling. */
    private final List<NumberSurvey> digits = List.of(new NumberSurvey(), new NumberSurvey());

    private boolean hasValues;
    private boolean flags;
    private boolean numbers;
    private boolean times;
    private boolean clocks;
    private boolean offsets;

    ColumnSurvey(@Nullable DataType known, int usualMark) {
        this.known = known;
        this.usualMark = usualMark;
        flags = known == null;
        numbers = known == null || Shape.isNumeric(known);
        times = known == null || CsvValues.isTime(known);
    }
    /** Whether any further value can tell something. */
    boolean isOpen() {
        return flags || numbers || times;
    }

    void add(long line, String cell) {
        String text = cell.strip();
        if (!isOpen() || CsvValues.isMissing(text)) {
            return;
        }
        hasValues = true;
        flags &= text.equalsIgnoreCase("true") || text.equalsIgnoreCase("false");

        // A column of a known type fails later, at the value that is wrong.
        numbers = numbers && (addNumber(line, text) || known != null);
        times = times && (addTime(line, text) || known != null);
    }

    private boolean addNumber(long line, String text) {
        if (Numbers.notFinite(text) != null) {
            digits.forEach(NumberSurvey::addNotFinite);
            return true;
        }
        String point = Numbers.plain(text, Numbers.POINT);
        String comma = Numbers.plain(text, Numbers.COMMA);
        if (known == null) {
            addDigits(point, digits.get(Numbers.POINT));
            addDigits(comma, digits.get(Numbers.COMMA));
        }
        if (point != null && comma != null && !(known != null && CsvValues.isInteger(known))) {
            alone.add(line, text, point, comma);
        }
        return (known != null || !CODE.matcher(text).lookingAt())
                && ((point != null
                                && comma != null
                                && isUsual(
                                        text,
                                        usualMark == Numbers.POINT ? point : comma,
                                        usualMark == Numbers.POINT ? comma : point))
                        || marks.add(line, text, point, comma));
    }
    /**
     * Whether a value that both spellings read needs no asking. 1.234 is the most ordinary number there is, unless
     * semicolons hint at a decimal comma.
     */
    private boolean isUsual(String text, String usual, String other) {
        return (usualMark == Numbers.POINT && text.indexOf(',') < 0)
                || (known != null && CsvValues.isInteger(known) && Numbers.isWhole(usual) && !Numbers.isWhole(other));
    }

    private static void addDigits(@Nullable String plain, NumberSurvey survey) {
        if (plain != null && plain.length() <= NumberSurvey.DOUBLE_DIGITS && Longs.tryParse(plain) != null) {
            survey.addShortWhole(plain.length());
        } else if (plain != null) {
            survey.add(plain);
        }
    }

    private boolean addTime(long line, String text) {
        Times.Time dayFirst = Times.read(text, Times.DAY_FIRST);
        Times.Time monthFirst =
                text.length() > 4 && text.charAt(4) == '-' && text.charAt(2) != '-' && text.charAt(1) != '-'
                        ? dayFirst
                        : Times.read(text, Times.MONTH_FIRST);
        Times.Time time = dayFirst != null ? dayFirst : monthFirst;
        if (time != null) {
            clocks |= time.hasClock();
            offsets |= time.offset() != null;
        }
        return orders.add(line, text, dayFirst, monthFirst);
    }

    boolean hasNumbers() {
        return hasValues && numbers && (known != null || !marks.isMixed());
    }

    boolean hasTimes() {
        return hasValues && times;
    }
    /**
     * A column is text unless all of its values are something else. Digits with a leading zero are a code, and stay
     * text.
     */
    DataType type(int mark, boolean hasZone) {
        if (hasNumbers()) {
            NumberSurvey all = digits.get(mark);
            if (all.areWhole() ? all.fitLongs() : all.fitDoubles()) {
                return all.areWhole() ? DataType.BIGINT : DataType.DOUBLE;
            }
            return all.decimal().orElse(DataType.STRING);
        }
        if (hasTimes()) {
            return !clocks ? DataType.DATE : offsets || hasZone ? DataType.TIMESTAMP : DataType.TIMESTAMP_NTZ;
        }
        return hasValues && flags ? DataType.BOOLEAN : DataType.STRING;
    }
}
