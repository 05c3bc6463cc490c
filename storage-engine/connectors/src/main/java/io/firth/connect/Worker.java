package io.firth.connect;

import com.google.common.base.Throwables;
import com.google.common.io.ByteStreams;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.connect.job.Assignment;
import io.firth.connect.job.Database;
import io.firth.connect.job.Job;
import io.firth.connect.sink.SinkJob;
import io.firth.connect.source.SourceJob;
import io.firth.disk.Disk;
import io.firth.proto.ConnectorMeta;
import io.firth.proto.WorkerOrder;
import io.firth.proto.WorkerOutcome;
import io.firth.spec.DatabaseUrl;
import io.firth.wire.Threads;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.TimeZone;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.logging.Level;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The entry point. It reads a {@link WorkerOrder}, carries it out, and writes a {@link WorkerOutcome}. */
public final class Worker {
    private static final Logger log = LoggerFactory.getLogger(Worker.class);

    /** Only a person can mend these. */
    private static final Set<ErrorCode> PERMANENT = EnumSet.of(
            ErrorCode.INVALID_ARGUMENT,
            ErrorCode.INVALID_OPTION,
            ErrorCode.INVALID_SCHEMA,
            ErrorCode.INVALID_ROW,
            ErrorCode.UNSUPPORTED,
            ErrorCode.LIMIT_EXCEEDED,
            ErrorCode.TABLE_EXISTS,
            ErrorCode.OFFSET_EXPIRED,
            ErrorCode.ROWS_DELETED,
            ErrorCode.UNKNOWN_VERSION);

    /** A shorter password may be a word of any message, such as the user's name, and the gap would give it away. */
    private static final int UNMISTAKABLE_CHARS = 12;

    private Worker() {}

    public static void main(String[] arguments) throws IOException {
        PrintStream answer = System.out;
        System.setOut(System.err);
        // The reader of MySQL's log reports through the JDK's.
        java.util.logging.Logger.getLogger("").setLevel(Level.WARNING);
        // Drivers pass dates and times through the default zone, where some do not exist.
        TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
        Locale.setDefault(Locale.US);
        WorkerOrder order = WorkerOrder.parseDelimitedFrom(System.in);
        Threads.named("orphan").newThread(Worker::endWithTheServer).start();
        perform(order).writeDelimitedTo(answer);
        answer.flush();
        Runtime.getRuntime().halt(0);
    }

    private static void endWithTheServer() {
        try {
            ByteStreams.exhaust(System.in);
        } catch (IOException e) {
            log.debug("The server's pipe broke.", e);
        }
        try {
            Disk.deleteTree(Path.of(System.getProperty("firth.scratch")));
        } catch (IOException e) {
            log.debug("What was spilled stays.", e);
        } finally {
            Runtime.getRuntime().halt(1);
        }
    }

    private static WorkerOutcome perform(WorkerOrder order) {
        try {
            ConnectorMeta meta = order.getConnector().getMeta();
            Database database = new Database(meta, DatabaseUrl.parse(meta.getUrl()), order.getPassword());
            Assignment assignment = new Assignment(order);
            SourceJob source = new SourceJob(assignment, database);
            Job job = meta.getSink() ? new SinkJob(assignment, database, order.getHadoopOptionsMap()) : source;
            WorkerOutcome.Builder outcome = WorkerOutcome.newBuilder();
            switch (order.getAction()) {
                case CHECK -> job.check();
                case CLEAN_UP -> job.cleanUp();
                case TEND -> source.tend();
                case VERIFY -> outcome.setVerification(source.verify(false));
                case REPAIR -> outcome.setVerification(source.verify(true));
                default -> job.run();
            }
            return outcome.build();
        } catch (Exception | LinkageError e) {
            log.debug("The connector failed.", e);
            return outcome(e, order.getPassword());
        }
    }

    private static WorkerOutcome outcome(Throwable failure, String password) {
        FirthException known = FirthException.of(failure);
        if (known.code() == ErrorCode.IN_USE) {
            return WorkerOutcome.getDefaultInstance();
        }
        String error = known.code() == ErrorCode.INTERNAL || known.code() == ErrorCode.IO_ERROR
                ? describe(failure)
                : known.getMessage();
        return WorkerOutcome.newBuilder()
                .setError(hidden(password, String.valueOf(error)))
                .setPermanent(PERMANENT.contains(known.code()))
                .build();
    }

    /** Drivers may quote their settings, or a URL with its login. */
    static String hidden(String password, String message) {
        String hidden = message.replaceAll("(://[^\\s:/@]*:)[^\\s@]*@", "$1***@");
        String where = password.length() < UNMISTAKABLE_CHARS ? "(?<=(?i:password)\\s?=\\s?)" : "";
        return password.isEmpty() ? hidden : hidden.replaceAll(where + Pattern.quote(password), "***");
    }

    /** The innermost causes, since the outer ones only say that something failed. */
    private static String describe(Throwable failure) {
        List<String> messages = Throwables.getCausalChain(failure).stream()
                .filter(cause -> !(cause instanceof ExecutionException || cause instanceof CompletionException)
                        && (cause.getCause() == null
                                || !cause.getCause().toString().equals(cause.getMessage())))
                .map(cause -> Objects.requireNonNullElse(cause.getMessage(), cause.toString())
                        .replaceAll("\\s+", " "))
                .distinct()
                .toList();
        return String.join(" ", messages.subList(Math.max(0, messages.size() - 2), messages.size()));
    }
}
