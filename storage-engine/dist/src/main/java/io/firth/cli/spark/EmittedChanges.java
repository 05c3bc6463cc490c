package io.firth.cli.spark;

import io.firth.cli.output.Format;
import io.firth.spark.view.ChangeFollower;
import io.firth.spark.view.ViewStatements;
import java.io.IOException;
import java.io.Writer;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/** {@code query EMIT CHANGES}: prints a query's rows, and then each row that it loses or gains. */
public final class EmittedChanges implements ChangeFollower.Sink {
    private static final Pattern ENDING = Pattern.compile("(?i)(?<=[\\s)])EMIT\\s+CHANGES\\s*$");

    private final Format format;
    private final Writer out;
    private @Nullable Results results;

    private EmittedChanges(Format format, Writer out) {
        this.format = format;
        this.out = out;
    }

    /** Empty for any other statement. */
    public static Optional<String> queryOf(String statement) {
        Matcher ending = ENDING.matcher(statement);
        return ending.find() ? Optional.of(statement.substring(0, ending.start())) : Optional.empty();
    }

    /** Returns once it is cancelled. */
    public static void print(ViewStatements views, String query, Format format, Writer out, BooleanSupplier cancelled)
            throws IOException {
        EmittedChanges sink = new EmittedChanges(format, out);
        try {
            ChangeFollower.follow(views, query, sink, cancelled);
        } catch (Exception e) {
            // Cancelling fails the job that is running.
            if (!cancelled.getAsBoolean()) {
                throw e;
            }
        } finally {
            sink.finish();
        }
    }

    @Override
    public void take(Dataset<Row> changes) throws IOException {
        if (results == null) {
            results = new Results(changes.schema(), format, out);
        }
        results.add(changes);
    }

    private void finish() throws IOException {
        if (results != null) {
            try (Results open = results) {
                open.finish();
            }
        }
    }
}
