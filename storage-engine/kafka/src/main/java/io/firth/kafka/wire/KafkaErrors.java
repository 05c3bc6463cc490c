package io.firth.kafka.wire;

import com.google.common.base.Ascii;
import com.google.common.base.Throwables;
import io.firth.ErrorCode;
import io.firth.FirthException;
import java.util.Optional;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Says in Kafka's codes why something failed. */
public final class KafkaErrors {
    private static final Logger log = LoggerFactory.getLogger(KafkaErrors.class);

    /** Kafka's strings end at 32 KiB. */
    private static final int MAX_MESSAGE_CHARS = 4000;

    private KafkaErrors() {}

    public static ApiError of(Throwable failure) {
        Optional<ApiException> own = Throwables.getCausalChain(failure).stream()
                .filter(ApiException.class::isInstance)
                .map(ApiException.class::cast)
                .findFirst();
        if (own.isPresent()) {
            return error(Errors.forException(own.get()), own.get());
        }
        FirthException cause = FirthException.of(failure);
        if (cause.code() == ErrorCode.INTERNAL) {
            log.warn("A Kafka request has failed.", failure);
        }
        return error(
                switch (cause.code()) {
                    case TABLE_NOT_FOUND, DATABASE_NOT_FOUND -> Errors.UNKNOWN_TOPIC_OR_PARTITION;
                    case TABLE_EXISTS -> Errors.TOPIC_ALREADY_EXISTS;
                    case PERMISSION_DENIED, UNAUTHENTICATED -> Errors.TOPIC_AUTHORIZATION_FAILED;
                    case INVALID_OPTION -> Errors.INVALID_CONFIG;
                    case INVALID_ROW -> Errors.INVALID_RECORD;
                    case INVALID_ARGUMENT, INVALID_SCHEMA -> Errors.INVALID_REQUEST;
                    case UNSUPPORTED, IN_USE, LIMIT_EXCEEDED -> Errors.POLICY_VIOLATION;
                    case DISK_FULL, IO_ERROR, CORRUPT_DATA, DATA_LOST -> Errors.KAFKA_STORAGE_ERROR;

                    // Clients then ask for the leaders again, and repeat the request.

                    case UNAVAILABLE,
                            BUCKET_MOVED,
                            INTERRUPTED,
                            OUTCOME_UNKNOWN,
                            OFFSET_EXPIRED,
                            COLUMNS_CHANGED,
                            WRITE_CONFLICT -> Errors.NOT_LEADER_OR_FOLLOWER;
                    default -> Errors.UNKNOWN_SERVER_ERROR;
                },
                cause);
    }

    private static ApiError error(Errors code, Throwable cause) {
        return new ApiError(code, Ascii.truncate(String.valueOf(cause.getMessage()), MAX_MESSAGE_CHARS, "..."));
    }

    /** For a request with several parts, each of which fails alone. */
    public static ApiError attempt(Runnable part) {
        try {
            part.run();
            return ApiError.NONE;
        } catch (FirthException | ApiException e) {
            return of(e);
        }
    }

    public static boolean isPassing(ApiError error) {
        return error.error().exception() instanceof RetriableException;
    }
}
