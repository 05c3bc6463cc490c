package io.firth.spec;

import static com.google.common.base.Preconditions.checkArgument;
import static io.firth.ErrorCode.INVALID_OPTION;
import static java.util.stream.Collectors.joining;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.primitives.Longs;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import org.jspecify.annotations.Nullable;

/**
 * One named setting. Parsing, validation and the reference page all come from this declaration.
 *
 * @param parser throws {@link IllegalArgumentException} with a phrase that says what is expected
 * @param fallback the default as a user would write it
 * @param isPath its value may be the path of a file or a folder
 */
public record Option<T>(
        String name,
        Function<String, T> parser,
        @Nullable String fallback,
        boolean alterable,
        boolean isPath,
        String doc) {
    private static final String PLACEHOLDER = "<[a-z]+>";

    public static <T> Option<T> of(String name, Function<String, T> parser) {
        return new Option<>(name, parser, null, false, false, "");
    }

    public static Option<String> text(String name) {
        return of(name, text -> {
            checkArgument(!text.isEmpty(), "some text");
            return text;
        });
    }

    public static Option<List<String>> list(String name) {
        return of(name, text -> {
            List<String> items = Splitter.on(',')
                    .trimResults(CharMatcher.whitespace().or(CharMatcher.is('`')))
                    .splitToList(text);
            checkArgument(!items.contains(""), "names separated by commas");
            return items;
        });
    }

    public static Option<Duration> duration(String name) {
        return of(name, Quantities::duration);
    }

    public static Option<Duration> duration(String name, String shortest) {
        return of(name, text -> atLeast(Quantities.duration(text), shortest));
    }

    /** For an option that the coordinator stores, and so must always be able to read again. */
    static Option<Duration> storedDuration(String name, String shortest) {
        return of(name, text -> atLeast(Quantities.storedDuration(text), shortest));
    }

    private static Duration atLeast(Duration duration, String shortest) {
        checkArgument(duration.compareTo(Quantities.duration(shortest)) >= 0, "a duration of at least %s", shortest);
        return duration;
    }

    public static Option<Long> size(String name) {
        return of(name, Quantities::bytes);
    }

    public static Option<Long> number(String name, long min, long max) {
        return of(name, text -> {
            Long value = Longs.tryParse(text);
            if (value == null || value < min || value > max) {
                throw new IllegalArgumentException(
                        "a whole number from " + min + (max == Long.MAX_VALUE ? " up" : " to " + max));
            }
            return value;
        });
    }

    public static Option<Boolean> flag(String name) {
        return of(name, text -> {
            checkArgument(text.equalsIgnoreCase("true") || text.equalsIgnoreCase("false"), "true or false");
            return Boolean.parseBoolean(text);
        });
    }

    public static <E extends Enum<E>> Option<E> choice(String name, Class<E> choices) {
        return of(
                name,
                text -> Arrays.stream(choices.getEnumConstants())
                        .filter(choice -> choice.name().equalsIgnoreCase(text.replace('-', '_')))
                        .findFirst()
                        .orElseThrow(() -> new IllegalArgumentException(Arrays.stream(choices.getEnumConstants())
                                .map(choice -> choice.name().toLowerCase(Locale.ROOT))
                                .collect(joining(", ", "one of ", "")))));
    }

    public Option<T> byDefault(String text) {
        return new Option<>(name, parser, text, alterable, isPath, doc);
    }

    /** Lets {@code ALTER TABLE} change it. */
    public Option<T> canBeAltered() {
        return new Option<>(name, parser, fallback, true, isPath, doc);
    }

    /** In a config file, a relative path then starts at the file's folder. */
    public Option<T> takingAPath() {
        return new Option<>(name, parser, fallback, alterable, true, doc);
    }

    public Option<T> doc(String text) {
        return new Option<>(name, parser, fallback, alterable, isPath, text);
    }

    /** Of an option whose name has a placeholder such as {@code <column>}: the same option with that filled in. */
    public Option<T> forColumn(String column) {
        return new Option<>(
                name.replaceFirst(PLACEHOLDER, Matcher.quoteReplacement(column)),
                parser,
                fallback,
                alterable,
                isPath,
                doc);
    }

    /** What a given name has where this option's has its placeholder. */
    public Optional<String> columnIn(String given) {
        int start = name.indexOf('<');
        String ending = name.substring(name.indexOf('>') + 1);
        int end = given.length() - ending.length();
        boolean matches = start >= 0
                && end > start
                && given.regionMatches(true, 0, name, 0, start)
                && given.regionMatches(true, end, ending, 0, ending.length());
        return matches ? Optional.of(given.substring(start, end)) : Optional.empty();
    }

    /** Without surrounding spaces, except for a delimiter, which may be nothing else. */
    String trim(String text) {
        return name.endsWith(".delimiter") ? text : text.strip();
    }

    public T parse(String text) {
        try {
            return parser.apply(trim(text));
        } catch (IllegalArgumentException e) {
            throw INVALID_OPTION.causedBy(e, "Option '%s' is '%s', but must be %s.", name, text, e.getMessage());
        }
    }

    /** The given value, or else the default. The map must find names in any letter case. */
    public Optional<T> find(Map<String, String> options) {
        return Optional.ofNullable(options.getOrDefault(name, fallback)).map(this::parse);
    }

    /** Like {@link #find}, for an option that has a default or is required. */
    public T get(Map<String, String> options) {
        return find(options).orElseThrow(() -> INVALID_OPTION.error("Option '%s' is missing. %s", name, doc));
    }
}
