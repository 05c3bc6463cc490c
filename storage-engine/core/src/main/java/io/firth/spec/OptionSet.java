package io.firth.spec;

import static io.firth.ErrorCode.INVALID_OPTION;

import io.firth.Spelling;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The options that are valid in one place. */
public final class OptionSet {
    private final SortedMap<String, Option<?>> byName = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    private final List<Option<?>> options;

    public OptionSet(List<Option<?>> options) {
        this.options = List.copyOf(options);
        options.forEach(option -> byName.put(option.name(), option));
    }

    public static OptionSet of(Option<?>... options) {
        return new OptionSet(List.of(options));
    }

    public OptionSet and(OptionSet other) {
        return new OptionSet(
                Stream.concat(options.stream(), other.options.stream()).toList());
    }

    public List<Option<?>> options() {
        return options;
    }

    public boolean has(String name) {
        return byName.containsKey(name.strip())
                || options.stream()
                        .anyMatch(general -> general.columnIn(name.strip()).isPresent());
    }

    public Option<?> named(String name) {
        Option<?> option = byName.get(name.strip());
        if (option != null) {
            return option;
        }
        return options.stream()
                .<Option<?>>flatMap(general -> general.columnIn(name.strip()).map(general::forColumn).stream())
                .findFirst()
                .orElseThrow(() ->
                        INVALID_OPTION.error("Unknown option '%s'.%s", name, Spelling.hint(name, byName.keySet())));
    }

    /** Checks every name and value, and returns them with the names as declared and the values stripped. */
    public SortedMap<String, String> check(Map<String, String> given) {
        SortedMap<String, String> checked = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        new TreeMap<>(given).forEach((name, value) -> {
            Option<?> option = named(name);
            option.parse(value);
            String earlier = checked.put(option.name(), option.trim(value));
            if (earlier != null && !earlier.equals(option.trim(value))) {
                // Either value may be a secret.
                throw INVALID_OPTION.error("Option '%s' is given twice, with different values.", option.name());
            }
        });
        return checked;
    }
}
