package io.firth.spark.races;

import io.firth.ErrorCode;
import io.firth.FirthException;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** The errors that a writer has to expect from a full disk, and from a clock that jumps past a commit's lifetime. */
public final class PassingRefusals {
    private static final List<ErrorCode> CODES = List.of(ErrorCode.DISK_FULL, ErrorCode.COMMIT_ABORTED);

    private PassingRefusals() {}

    /** Whether the failure is one of them, as it is or in Spark's wrappers. */
    public static boolean explain(Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
                .filter(FirthException.class::isInstance)
                .findFirst()
                .filter(cause -> CODES.contains(((FirthException) cause).code()))
                .isPresent();
    }
}
