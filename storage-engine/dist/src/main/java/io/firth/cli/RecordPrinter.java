package io.firth.cli;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.cli.text.Printable;
import io.firth.client.Delivery;
import io.firth.gateway.read.Page;
import io.firth.json.ValueWriter;
import io.firth.spec.Schemaless;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import picocli.CommandLine.Option;

/** The arguments that say which records a command prints and how, and the printing itself. */
final class RecordPrinter implements Page {
    @Option(names = "--limit", paramLabel = "N", description = "Stops after this many records.")
    private long left = Long.MAX_VALUE;

    @Option(names = "--follow", description = "Waits for new records until Ctrl-C.")
    private boolean follow;

    @Option(names = "--values", description = "Prints only each row, or each value of a schemaless stream as text.")
    private boolean values;

    private final Writer out = StandardOutput.writer();

    boolean follows() {
        return follow;
    }

    /** How many to ask for next, or 0 at the limit. */
    int wanted() {
        if (left < 0) {
            throw INVALID_ARGUMENT.error("--limit cannot be negative.");
        }
        return (int) Math.min(left, DEFAULT_RECORDS);
    }

    @Override
    @CanIgnoreReturnValue
    public boolean add(Delivery record) {
        try {
            out.append(Printable.of(values ? value(record) : ValueWriter.toText(record)))
                    .append('\n');
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        left--;
        return true;
    }

    private static String value(Delivery record) {
        if (!Schemaless.is(record.table())) {
            return ValueWriter.toText(record.table(), record.row());
        }
        Object value = record.row().get(Schemaless.VALUE);
        return value instanceof byte[] bytes
                ? new String(bytes, UTF_8)
                : String.valueOf(value).replaceAll("[\r\n\t]", " ");
    }

    void flush() throws IOException {
        out.flush();
    }
}
