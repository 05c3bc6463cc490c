package io.firth.wire;

import static io.firth.ErrorCode.BUCKET_MOVED;
import static io.firth.ErrorCode.CORRUPT_DATA;
import static io.firth.ErrorCode.DATABASE_EXISTS;
import static io.firth.ErrorCode.DATABASE_NOT_FOUND;
import static io.firth.ErrorCode.DISK_FULL;
import static io.firth.ErrorCode.INTERNAL;
import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.INVALID_SCHEMA;
import static io.firth.ErrorCode.IO_ERROR;
import static io.firth.ErrorCode.LEASE_NOT_FOUND;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.OFFSET_EXPIRED;
import static io.firth.ErrorCode.PARTITION_EXISTS;
import static io.firth.ErrorCode.PERMISSION_DENIED;
import static io.firth.ErrorCode.TABLE_EXISTS;
import static io.firth.ErrorCode.TABLE_NOT_FOUND;
import static io.firth.ErrorCode.UNAUTHENTICATED;
import static io.firth.ErrorCode.UNAVAILABLE;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.base.Ascii;
import com.google.common.base.Enums;
import com.google.common.base.Strings;
import com.google.common.base.Throwables;
import com.google.common.primitives.Longs;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.util.Objects;

/** Carries a {@link FirthException} across gRPC. */
public final class Statuses {
    private static final Metadata.Key<String> CODE = Metadata.Key.of("firth-error", Metadata.ASCII_STRING_MARSHALLER);

    /** gRPC's own, which its clients obey if they have a retry policy. */
    private static final Metadata.Key<String> RETRY_AFTER =
            Metadata.Key.of("grpc-retry-pushback-ms", Metadata.ASCII_STRING_MARSHALLER);

    // The message travels in a header, which has a size limit and may take nine bytes a character.
    private static final int MAX_MESSAGE_CHARS = 800;

    private Statuses() {}

    /** For a caller of the first protocol, which knows only one way to be told to try again. */
    public static void tellToRetryPlainly(Metadata trailers) {
        ErrorCode code = code(Strings.nullToEmpty(trailers.get(CODE)));
        if (code == ErrorCode.TABLE_BUSY || code == ErrorCode.QUOTA_EXCEEDED) {
            trailers.discardAll(CODE);
            trailers.put(CODE, UNAVAILABLE.name());
        }
    }

    public static StatusRuntimeException encode(FirthException failure) {
        Status status = switch (failure.code()) {
            case UNAVAILABLE, BUCKET_MOVED, TABLE_BUSY -> Status.UNAVAILABLE;
            case WRITE_CONFLICT -> Status.ABORTED;
            case DATABASE_NOT_FOUND, TABLE_NOT_FOUND, LEASE_NOT_FOUND, SUBSCRIPTION_NOT_FOUND, CONNECTOR_NOT_FOUND ->
                Status.NOT_FOUND;
            case DATABASE_EXISTS, TABLE_EXISTS, PARTITION_EXISTS, SUBSCRIPTION_EXISTS, CONNECTOR_EXISTS ->
                Status.ALREADY_EXISTS;
            case INVALID_ARGUMENT, INVALID_OPTION, INVALID_SCHEMA, INVALID_ROW -> Status.INVALID_ARGUMENT;
            case LIMIT_EXCEEDED, DISK_FULL, QUOTA_EXCEEDED -> Status.RESOURCE_EXHAUSTED;
            case UNAUTHENTICATED -> Status.UNAUTHENTICATED;
            case PERMISSION_DENIED -> Status.PERMISSION_DENIED;
            case OFFSET_EXPIRED -> Status.OUT_OF_RANGE;
            case CORRUPT_DATA -> Status.DATA_LOSS;
            case INTERNAL, IO_ERROR -> Status.INTERNAL;
            default -> Status.FAILED_PRECONDITION;
        };
        Metadata trailers = new Metadata();
        trailers.put(CODE, failure.code().name());
        if (!failure.retryAfter().isZero()) {
            trailers.put(RETRY_AFTER, Long.toString(failure.retryAfter().toMillis()));
        }
        return status.withDescription(Ascii.truncate(String.valueOf(failure.getMessage()), MAX_MESSAGE_CHARS, "..."))
                .asRuntimeException(trailers);
    }

    public static FirthException decode(Throwable failure, String address) {
        Status status = Status.fromThrowable(failure);
        Metadata trailers = Objects.requireNonNullElseGet(Status.trailersFromThrowable(failure), Metadata::new);
        String name = trailers.get(CODE);
        if (name != null) {
            Long millis = Longs.tryParse(Strings.nullToEmpty(trailers.get(RETRY_AFTER)));
            return new FirthException(
                    code(name), status.getDescription(), null, Duration.ofMillis(millis == null ? 0 : millis));
        }
        String reason = status.getCause() == null
                ? status.getDescription()
                : Throwables.getRootCause(status.getCause()).getMessage();
        // The hex is "HTTP/", as Netty shows an answer that is not HTTP/2.
        if (status.getCode() == Status.Code.UNIMPLEMENTED
                || String.valueOf(reason).endsWith("485454502f")) {
            return UNSUPPORTED.error(
                    "%s is not the client port of a Firth server (%s). Use the server's --listen port, not one after it.",
                    address, status.getCode() == Status.Code.UNIMPLEMENTED ? reason : "it speaks HTTP/1");
        }
        return switch (status.getCode()) {
            case RESOURCE_EXHAUSTED ->
                LIMIT_EXCEEDED.error("The request is too large for the server at %s: %s", address, reason);

            default -> UNAVAILABLE.error("No Firth server answers at %s (%s).", address, reason);
        };
    }

    /** A code from a newer server reads as {@code INTERNAL}. */
    public static ErrorCode code(String name) {
        return Enums.getIfPresent(ErrorCode.class, name).or(ErrorCode.INTERNAL);
    }
}
