package io.firth;

import com.google.common.base.Ascii;
import com.google.common.base.Throwables;
import java.io.IOException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Any failure of Firth. The message names the subject and, where there is one, the way out. */
public final class FirthException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final ErrorCode code;
    private final Duration retryAfter;

    @Internal
    public FirthException(ErrorCode code, @Nullable String message, @Nullable Throwable cause) {
        this(code, message, cause, Duration.ZERO);
    }

    @Internal
    public FirthException(ErrorCode code, @Nullable String message, @Nullable Throwable cause, Duration retryAfter) {
        super(message, cause);
        this.code = code;
        this.retryAfter = retryAfter;
    }

    /** How long the call would be refused again. Zero if that is not known. */
    @Internal
    public Duration retryAfter() {
        return retryAfter;
    }

    /** What programs should go by, since messages may change. */
    public ErrorCode code() {
        return code;
    }

    /** Unwraps what a future or a library wrapped, and gives any other failure a code. */
    @Internal
    public static FirthException of(Throwable failure) {
        for (Throwable cause : Throwables.getCausalChain(failure)) {
            if (cause instanceof FirthException known) {
                return known;
            }
        }
        Throwable root = Throwables.getRootCause(failure);
        return root instanceof IOException
                ? new FirthException(ErrorCode.IO_ERROR, inWords(root), failure)
                : new FirthException(ErrorCode.INTERNAL, root.toString(), failure);
    }

    /** Such as "Access denied: /data". The class often has the reason, and the message only the file. */
    private static String inWords(Throwable failure) {
        String kind = failure.getClass()
                .getSimpleName()
                .replaceFirst("(IO)?Exception$", "")
                .replaceAll("(?<=[a-z])(?=[A-Z])", " ");
        String reason = kind.isEmpty()
                ? "Reading or writing failed"
                : kind.startsWith("EOF") ? "Unexpected end" : kind.charAt(0) + Ascii.toLowerCase(kind.substring(1));
        return failure.getMessage() == null ? reason + "." : reason + ": " + failure.getMessage();
    }

    /** Restores the thread's interrupt flag, and keeps the cause by which Spark knows a stopped query. */
    @Internal
    public static FirthException interrupted(InterruptedException cause) {
        Thread.currentThread().interrupt();
        return new FirthException(ErrorCode.INTERRUPTED, "Interrupted while waiting for Firth.", cause);
    }
}
