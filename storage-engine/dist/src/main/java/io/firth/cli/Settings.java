package io.firth.cli;

import static io.firth.ErrorCode.INVALID_OPTION;

import io.firth.FirthException;
import io.firth.client.rpc.ClientOptions;
import io.firth.node.Node;
import io.firth.spec.Option;
import io.firth.spec.OptionSet;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Options from a file, with those of the environment over them. */
final class Settings {
    /** Not just {@code FIRTH_}, under which Kubernetes and the launcher have variables of their own. */
    private static final String PREFIX = "FIRTH_CONF_";

    static final OptionSet KNOWN = Node.OPTIONS.and(ClientOptions.ALL);

    private Settings() {}

    /** A server skips the environment's options of clients, and a client those of servers. */
    static SortedMap<String, String> read(@Nullable Path file, OptionSet valid, Map<String, String> environment)
            throws IOException {
        SortedMap<String, String> options = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        if (file != null) {
            options.putAll(ConfigFile.read(file, valid));
        }
        new TreeMap<>(environment).forEach((variable, value) -> {
            // Templates leave a variable empty that they have no value for.
            if (variable.regionMatches(true, 0, PREFIX, 0, PREFIX.length()) && !value.isBlank()) {
                try {
                    Option<?> option = optionOf(variable.substring(PREFIX.length())
                            .toLowerCase(Locale.ROOT)
                            .replace('_', '.'));
                    if (valid.has(option.name())) {
                        option.parse(value);
                        options.put(option.name(), value.strip());
                    }
                } catch (FirthException e) {
                    throw INVALID_OPTION.error("%s: %s", variable, e.getMessage());
                }
            }
        });
        return options;
    }

    private static Option<?> optionOf(String dotted) {
        return KNOWN.named(KNOWN.options().stream()
                .map(Option::name)
                .filter(name -> name.replace('-', '.').equals(dotted))
                .findFirst()
                .orElse(dotted));
    }
}
