package io.firth.cli.text;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.base.Throwables;
import com.google.common.collect.Lists;
import io.firth.FirthException;
import java.io.IOException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ParameterException;

/** Turns a failure into the one message that a user sees. */
public final class Failures {
    private static final int LONGEST = 4000;
    private static final Pattern STACK_OR_PLAN = Pattern.compile("\\n\\s+at \\S+\\(|;\\n(?!\\n|==)");

    private Failures() {}

    public static String describe(Throwable failure) {
        String message = messageOf(failure);
        Matcher noise = STACK_OR_PLAN.matcher(message);
        String gist = noise.find() ? message.substring(0, noise.start()) : message;
        return Ascii.truncate(gist.strip(), LONGEST, "...")
                .lines()
                .map(Printable::of)
                .collect(joining("\n"));
    }

    private static String messageOf(Throwable failure) {
        List<Throwable> causes = Throwables.getCausalChain(failure);
        for (Throwable cause : causes) {
            if (cause instanceof FirthException || cause instanceof ParameterException) {
                return String.valueOf(cause.getMessage());
            }
            if (cause instanceof OutOfMemoryError) {
                return "Out of memory (%s). Give it more, as in FIRTH_JAVA_OPTS=-Xmx8g.".formatted(cause.getMessage());
            }
        }
        // Spark starts the errors that are meant for users with [THEIR_CLASS], and wraps them in those of the job.
        return Lists.reverse(causes).stream()
                .map(Throwable::getMessage)
                .filter(message -> message != null && message.stripLeading().startsWith("["))
                .findFirst()
                .orElseGet(() -> {
                    Throwable root = Throwables.getRootCause(failure);
                    return root instanceof IOException || root instanceof Error || root.getMessage() == null
                            ? root.toString()
                            : root.getMessage();
                });
    }
}
