package io.firth.spark.errors;

import static io.firth.ErrorCode.IO_ERROR;

import com.google.common.base.Throwables;
import io.firth.FirthException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.nio.channels.ClosedByInterruptException;
import org.apache.spark.SparkThrowable;

/** Turns Firth's failures into Spark's, and back. */
public final class SparkErrors {
    private SparkErrors() {}

    /** What Spark is to see of a failure. One that has a condition already stays as it is, and so does one that Firth has no code for. */
    public static Throwable translate(Throwable thrown) {
        if (thrown instanceof SparkThrowable spark && spark.getCondition() != null) {
            return thrown;
        }
        if (Throwables.getCausalChain(thrown).stream().anyMatch(FirthException.class::isInstance)) {
            return inSpark(FirthException.of(thrown));
        }
        Throwable io = thrown instanceof UncheckedIOException unchecked ? unchecked.getCause() : thrown;
        // By the last two, Spark knows a stream that was stopped from one that failed.
        return io instanceof IOException
                        && !(io instanceof InterruptedIOException || io instanceof ClosedByInterruptException)
                ? inSpark(IO_ERROR.causedBy(thrown, "%s", io))
                : thrown;
    }

    private static Throwable inSpark(FirthException failure) {
        return switch (Condition.of(failure.code()).kind()) {
            case ANALYSIS -> new Translated.Analysis(failure);
            case ILLEGAL_ARGUMENT -> new Translated.IllegalArgument(failure);
            case UNSUPPORTED_OPERATION -> new Translated.UnsupportedOperation(failure);
            case RUNTIME -> new Translated.Execution(failure);
        };
    }

    /** For Firth's code that calls Spark, which calls Firth again: it gets the {@link FirthException} that it would catch anywhere else. */
    public static void throwIfTranslated(Throwable fromSpark) {
        if (fromSpark instanceof Translated translated) {
            throw translated.failure();
        }
    }
}
