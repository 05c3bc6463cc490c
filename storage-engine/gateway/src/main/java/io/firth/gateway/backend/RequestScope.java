package io.firth.gateway.backend;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.UNAVAILABLE;

import io.firth.FirthException;
import java.io.EOFException;
import java.io.IOException;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;

/**
 * The slots that one request holds, and whether its caller is still there. A request is a chain of steps, each of which borrows a
 * thread, with waits between them that hold none. Thread-safe.
 */
public final class RequestScope {
    /** It may block, for as long as the cluster takes to answer. */
    public interface Step<T> {
        /** Only reading the request's body may throw an {@link IOException}. */
        T run() throws IOException;
    }

    private final Executor threads;
    private final CompletableFuture<Boolean> left = new CompletableFuture<>();
    private final Queue<Slots.Slot> held = new ConcurrentLinkedQueue<>();

    public RequestScope(Executor threads) {
        this.threads = threads;
    }

    public static FirthException unreadable(Throwable reason) {
        return INVALID_ARGUMENT.error(
                "The request's body cannot be read: %s",
                reason instanceof EOFException ? "it ends too early." : reason.getMessage());
    }

    private static FirthException gone() {
        return UNAVAILABLE.error("The caller has left.");
    }

    /** Ends the request's wait, and lets no further step begin. */
    public void leave() {
        left.complete(true);
    }

    /** For a wait that is given up by completing it from outside. */
    public <T> CompletableFuture<T> untilLeft(CompletableFuture<T> waiting) {
        Future<?> unused = left.thenRun(() -> waiting.completeExceptionally(gone()));
        return waiting;
    }

    /** The slot is held until it is closed, or until {@link #release}. */
    public CompletableFuture<Slots.Slot> take(Slots slots) {
        return untilLeft(slots.take()).thenApply(slot -> {
            held.add(slot);
            return slot;
        });
    }

    /** Holds one of the slots while the step runs. */
    public <T> CompletableFuture<T> run(Slots slots, Step<T> step) {
        return take(slots)
                .thenCompose(slot -> run(step).whenComplete((result, failure) -> {
                    held.remove(slot);
                    slot.close();
                }));
    }

    /** For a step whose result takes much memory: the slot is held until {@link #release}. */
    public <T> CompletableFuture<T> runAndHold(Slots slots, Step<T> step) {
        return take(slots).thenCompose(slot -> run(step));
    }

    /** For a step that starts a wait, and needs no slot since its threads bound it. The result is that of the wait. */
    @SuppressWarnings("FutureReturnValueIgnored") // The inner future becomes the result.
    public <T> CompletableFuture<T> start(Step<CompletableFuture<T>> step) {
        return run(step).thenCompose(waiting -> waiting);
    }

    /** For a step that starts a wait. The slot is held only while the step runs. */
    @SuppressWarnings("FutureReturnValueIgnored") // The inner future becomes the result.
    public <T> CompletableFuture<T> start(Slots slots, Step<CompletableFuture<T>> step) {
        return run(slots, step).thenCompose(waiting -> waiting);
    }

    private <T> CompletableFuture<T> run(Step<T> step) {
        return CompletableFuture.completedFuture(step).thenApplyAsync(this::perform, threads);
    }

    private <T> T perform(Step<T> step) {
        if (left.isDone()) {
            throw gone();
        }
        try {
            return step.run();
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    public boolean holdsSlots() {
        return !held.isEmpty();
    }

    /** Frees every slot that it holds. It may take others afterwards. */
    public void release() {
        for (Slots.Slot slot = held.poll(); slot != null; slot = held.poll()) {
            slot.close();
        }
    }
}
