package io.firth.gateway.csv;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.base.Ascii;
import io.firth.spec.Option;
import java.time.DateTimeException;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;

/**
 * What a user says about a file, where the file itself does not tell. {@code spelling} gives an option's name as that
 * user types it.
 */
public record CsvOptions(Map<String, String> given, UnaryOperator<String> spelling) {
    public static final Option<Character> SEPARATOR = Option.of("separator", text -> {
        boolean isTab = text.equalsIgnoreCase("tab") || text.equals("\\t");
        checkArgument(isTab || text.matches("[^\"\r\n]"), "one character, or tab");
        return isTab ? '\t' : text.charAt(0);
    });
    public static final Option<Integer> DECIMAL = choice("decimal", "point", "comma");
    public static final Option<Integer> DATE_ORDER = choice("date_order", "dmy", "mdy");
    public static final Option<ZoneId> TIME_ZONE = Option.of("time_zone", text -> {
        try {
            return ZoneId.of(text);
        } catch (DateTimeException e) {
            throw new IllegalArgumentException("a zone such as UTC or Europe/Oslo", e);
        }
    });
    public static final Option<String> NULL = Option.text("null");
    public static final List<Option<?>> ALL = List.of(SEPARATOR, DECIMAL, DATE_ORDER, TIME_ZONE, NULL);
    /** Its value is the word's place. */
    private static Option<Integer> choice(String name, String... words) {
        return Option.of(name, text -> {
            int place = List.of(words).indexOf(Ascii.toLowerCase(text));
            checkArgument(place >= 0, String.join(" or ", words));
            return place;
        });
    }

    <T> Optional<T> find(Option<T> option) {
        return option.find(given);
    }

    String nameOf(Option<?> option) {
        return spelling.apply(option.name());
    }
}
