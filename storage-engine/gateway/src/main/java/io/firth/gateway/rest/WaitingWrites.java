package io.firth.gateway.rest;

import static io.firth.ErrorCode.UNAVAILABLE;
import static io.firth.gateway.backend.RequestScope.isDoneWithin;

import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.write.StagedCommit;
import io.firth.gateway.backend.RequestScope;
import io.firth.spec.TableSpec;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;

/** Bounds how many writes wait for a statement that holds their table, and for how long. Thread-safe. */
final class WaitingWrites {
    /** A commit that takes no longer is not waiting, only busy. */
    private static final Duration BRIEF = Duration.ofSeconds(2);

    private final Semaphore places;
    private final Duration longest;

    WaitingWrites(int count, Duration longest) {
        places = new Semaphore(count);
        this.longest = longest;
    }

    /** The outcome of a commit. One that may wait no longer, or whose caller has left, is given up, and writes nothing. */
    CompletableFuture<Void> outcome(
            StagedCommit commit, CompletableFuture<Void> written, TableSpec table, RequestScope request) {
        return isDoneWithin(written, BRIEF)
                .thenCompose(done -> done ? CompletableFuture.completedFuture(true) : waitInPlace(written, request))
                .thenCompose(done -> done ? written : giveUp(commit, written, table));
    }

    private CompletableFuture<Boolean> waitInPlace(CompletableFuture<Void> written, RequestScope request) {
        if (!places.tryAcquire()) {
            return CompletableFuture.completedFuture(false);
        }
        return request.untilLeft(isDoneWithin(written, longest)).handle((done, left) -> {
            places.release();
            return left == null && done;
        });
    }

    /** The commit may have been decided meanwhile, so only its outcome says what happened. */
    private static CompletableFuture<Void> giveUp(
            StagedCommit commit, CompletableFuture<Void> written, TableSpec table) {
        commit.giveUp();
        return written.exceptionally(failure -> {
            FirthException reason = FirthException.of(failure);
            throw reason.code() == ErrorCode.COMMIT_ABORTED
                    ? UNAVAILABLE.error("%s is held by a long statement. Nothing was written; try again.", table)
                    : reason;
        });
    }
}
