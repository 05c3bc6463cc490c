package io.firth.cli.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.firth.wire.Threads;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.Writer;
import java.time.Duration;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Supplier;

/** Shows on a terminal how long some work has run and how far it is, until it prints or ends. */
public final class Progress implements AutoCloseable {
    private static final Duration QUIET = Duration.ofSeconds(2);
    private static final String ERASE_LINE = "\r\u001b[K";

    private final ScheduledExecutorService timer = Threads.timer("progress");
    private final PrintStream terminal;
    private final Supplier<String> state;
    private final long began = System.nanoTime();
    private boolean shown;
    private volatile boolean closed;

    /** The launcher says whether standard error is a terminal. */
    public Progress(Supplier<String> state) {
        terminal = Boolean.getBoolean("firth.progress")
                ? System.err
                : new PrintStream(OutputStream.nullOutputStream(), false, UTF_8);
        this.state = state;
        Threads.repeat(timer, Duration.ofMillis(250), "Showing progress", this::show);
    }

    private synchronized void show() {
        Duration elapsed = Duration.ofNanos(System.nanoTime() - began);
        if (!closed && elapsed.compareTo(QUIET) > 0) {
            shown = true;
            terminal.print(ERASE_LINE + state.get() + ", " + elapsed.toSeconds() + " s");
            terminal.flush();
        }
    }

    /** Its first write ends the progress, since both may go to one terminal. */
    public Writer before(Writer out) {
        return new Writer() {
            @Override
            public void write(char[] text, int from, int length) throws IOException {
                if (!closed) {
                    Progress.this.close();
                }
                out.write(text, from, length);
            }

            @Override
            public void flush() throws IOException {
                out.flush();
            }

            @Override
            public void close() throws IOException {
                out.close();
            }
        };
    }

    @Override
    public synchronized void close() {
        if (shown && !closed) {
            terminal.print(ERASE_LINE);
            terminal.flush();
        }
        closed = true;
        timer.shutdown();
    }
}
