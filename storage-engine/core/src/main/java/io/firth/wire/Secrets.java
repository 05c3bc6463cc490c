package io.firth.wire;

import static io.firth.ErrorCode.INVALID_OPTION;

import com.google.common.base.CharMatcher;
import io.firth.disk.TextInput;
import java.io.IOException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;

/**
 * Follows an option's value that only says where a secret is, so that whatever logs the option never sees the secret. The prefix is
 * long because {@code file:} begins many Hadoop values, and Spark's {@code SET} would expand {@code ${env:NAME}} itself.
 */
public final class Secrets {
    private static final String FILE = "secret:file:";
    private static final String VARIABLE = "secret:env:";

    private Secrets() {}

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
        return value;
    }
}
