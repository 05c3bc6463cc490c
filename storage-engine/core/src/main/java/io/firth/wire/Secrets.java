package io.firth.wire;

import static io.firth.ErrorCode.INVALID_OPTION;

import com.google.common.base.CharMatcher;
import com.google.common.collect.BiMap;
import com.google.common.collect.HashBiMap;
import com.google.common.collect.Maps;
import io.firth.disk.TextInput;
import java.io.IOException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * Follows an option's value that only says where a secret is, so that whatever logs the option never sees the secret. The prefix is
 * long because {@code file:} begins many Hadoop values, and Spark's {@code SET} would expand {@code ${env:NAME}} itself.
 */
public final class Secrets {
    public static final String FILE = "secret:file:";
    private static final String VARIABLE = "secret:env:";
    private static final String HELD = "secret:held:";

    /** By reference. Each is as old as the process, and there is one for each secret that its program has set. */
    private static final BiMap<String, String> IN_MEMORY = Maps.synchronizedBiMap(HashBiMap.create());

    private Secrets() {}

    /** A reference that only this process can follow. A value that is a reference already stays as it is. */
    public static String hide(String value) {
        return Stream.of(FILE, VARIABLE, HELD).anyMatch(value::startsWith)
                ? value
                : IN_MEMORY.inverse().computeIfAbsent(value, absent -> HELD + UUID.randomUUID());
    }

    /** Any other value stands for itself. The line ends at the end of a file are not part of its secret. */
    public static String resolve(String option, String value) {
        if (value.startsWith(FILE)) {
            String file = value.substring(FILE.length());
            try {
                return CharMatcher.anyOf("\r\n").trimTrailingFrom(TextInput.read(Path.of(file)));
            } catch (IOException | InvalidPathException e) {
                throw INVALID_OPTION.causedBy(e, "Option '%s' names the file %s, which cannot be read.", option, file);
            }
        }
        if (value.startsWith(VARIABLE)) {
            String variable = value.substring(VARIABLE.length());
            String secret = System.getenv(variable);
            if (secret == null) {
                throw INVALID_OPTION.error(
                        "Option '%s' names the environment variable %s, which this process does not have.",
                        option, variable);
            }
            return secret;
        }
        if (value.startsWith(HELD)) {
            return Optional.ofNullable(IN_MEMORY.get(value))
                    .orElseThrow(() -> INVALID_OPTION.error(
                            "Option '%s' refers to a secret in the memory of another process. Give the secret itself, or %sPATH.",
                            option, FILE));
        }
        return value;
    }
}
