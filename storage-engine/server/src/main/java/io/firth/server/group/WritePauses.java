package io.firth.server.group;

import io.firth.proto.Pause;
import io.firth.server.scheduling.Scheduler;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;

/**
 * Lets a leader stop direct writes for an instant, while a query's moment is taken in several groups. Otherwise a writer could get
 * one write in after its group was asked, and its next before another was. Thread-safe.
 */
final class WritePauses {
    private static final Duration LONGEST = Duration.ofSeconds(3);
    private static final CompletableFuture<?> NONE = CompletableFuture.completedFuture(true);

    /** {@code over} says whether it was ended in time. */
    private record Running(List<Long> tables, long term, CompletableFuture<Boolean> over) {}

    private final Map<Long, Running> running = new ConcurrentHashMap<>();
    private final Scheduler scheduler;

    WritePauses(Scheduler scheduler) {
        this.scheduler = scheduler;
    }

    void begin(Pause pause, long term) {
        Running begun = new Running(pause.getTablesList(), term, new CompletableFuture<>());
        if (running.putIfAbsent(pause.getId(), begun) == null) {
            Future<?> unused = scheduler
                    .completeOnTimeout(begun.over(), false, LONGEST)
                    .thenRun(() -> running.remove(pause.getId()));
        }
    }

    /** Returns whether it has lasted until now, with no other leader in between. */
    boolean end(long id, long term) {
        Running pause = running.get(id);
        return pause != null && pause.over().complete(true) && pause.term() == term;
    }

    /** Completes when the pauses that are running now are over, whatever others have begun by then. */
    CompletableFuture<?> whenOver(long tableId) {
        return running.isEmpty()
                ? NONE
                : CompletableFuture.allOf(running.values().stream()
                        .filter(pause -> pause.tables().contains(tableId))
                        .map(Running::over)
                        .toArray(CompletableFuture<?>[]::new));
    }
}
