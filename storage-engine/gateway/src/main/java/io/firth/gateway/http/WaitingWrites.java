package io.firth.gateway.http;

import static io.firth.ErrorCode.UNAVAILABLE;

import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.write.StagedCommit;
import io.firth.gateway.work.Turns;
import io.firth.spec.TableSpec;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** How many REST writes may wait for a statement that holds their table, and for how long. */
public record WaitingWrites(Turns places, Duration longest) {
    private static final Duration BRIEF = Duration.ofSeconds(2);

    /** A commit that may wait no longer is given up, and writes nothing. */
    public void await(StagedCommit commit, CompletableFuture<?> written, TableSpec table) {
        boolean late = !isDoneWithin(written, BRIEF) && !waits(written);
        if (late) {
            commit.giveUp();
        }
        try {
            Threads.join(written);
        } catch (FirthException e) {
            throw late && e.code() == ErrorCode.COMMIT_ABORTED
                    ? UNAVAILABLE.error("%s is held by a long statement. Nothing was written; try again.", table)
                    : e;
        }
    }

    private boolean waits(CompletableFuture<?> written) {
        try (Turns.Turn place = places.take(Duration.ZERO)) {
            return isDoneWithin(written, longest);
        } catch (FirthException full) {
            return false;
        }
    }

    private static boolean isDoneWithin(CompletableFuture<?> written, Duration time) {
        return Threads.join(written.handle((done, failure) -> true)
                .completeOnTimeout(false, time.toMillis(), TimeUnit.MILLISECONDS));
    }
}
