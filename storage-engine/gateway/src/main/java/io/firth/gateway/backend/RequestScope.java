package io.firth.gateway.backend;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.UNAVAILABLE;

import io.firth.FirthException;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.time.Duration;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * The slots that one request holds, and whether its caller is still there and allowed. A request is a chain of steps, each of which borrows a
 * thread, with waits between them that hold none. Thread-safe.
 */
public final class RequestScope {
    /** It may block, for as long as the cluster takes to answer. */
    public interface Step<T> {
        /** Only reading the request's body may throw an {@link IOException}. */
        T run() throws IOException;
    }

    private final Executor threads;
    private final AtomicReference<@Nullable FirthException> ended = new AtomicReference<>();
    private final Set<CompletableFuture<?>> waits = ConcurrentHashMap.newKeySet();
    private final Queue<Slots.Slot> held = new ConcurrentLinkedQueue<>();
    private final Queue<Room.Share> shares = new ConcurrentLinkedQueue<>();
    private final Queue<Runnable> requirements = new ConcurrentLinkedQueue<>();

    public RequestScope(Executor threads) {
        this.threads = threads;
    }

    public static FirthException unreadable(Throwable reason) {
        return INVALID_ARGUMENT.error(
                "The request's body cannot be read: %s",
                reason instanceof EOFException ? "it ends too early." : reason.getMessage());
    }

    /** Never fails, and leaves what it waits for as it is. */
    public static CompletableFuture<Boolean> isDoneWithin(CompletableFuture<?> awaited, Duration time) {
        return awaited.handle((done, failure) -> true).completeOnTimeout(false, time.toMillis(), TimeUnit.MILLISECONDS);
    }

    public void leave() {
        end(UNAVAILABLE.error("The caller has left."));
    }

    /** Ends the request's wait, and lets no further step begin. The first reason counts. */
    public void end(FirthException reason) {
        if (ended.compareAndSet(null, reason)) {
            waits.forEach(waiting -> waiting.completeExceptionally(reason));
        }
    }

    /** Runs a check that may throw, now and before every later step, since what held before a wait may no longer hold after it. */
    void require(Runnable check) {
        check.run();
        requirements.add(check);
    }

    /** For a wait that is given up by completing it from outside. */
    @SuppressWarnings("CollectionUndefinedEquality") // A future equals only itself, which is what is wanted.
    public <T> CompletableFuture<T> untilLeft(CompletableFuture<T> waiting) {
        waits.add(waiting);
        Future<?> unused = waiting.whenComplete((result, failure) -> waits.remove(waiting));
        FirthException reason = ended.get();
        if (reason != null) {
            waiting.completeExceptionally(reason);
        }
        return waiting;
    }

    /** As {@link #untilLeft}, for a wait that has no end of its own. */
    public <T> CompletableFuture<T> within(Duration patience, CompletableFuture<T> waiting) {
        Future<?> unused = isDoneWithin(waiting, patience).thenAccept(done -> {
            if (!done) {
                waiting.completeExceptionally(UNAVAILABLE.error(
                        "The request has stood still for %d seconds. Its client is silent, or the node is busy.",
                        patience.toSeconds()));
            }
        });
        return untilLeft(waiting);
    }

    /** The slot is held until it is closed, or until {@link #release}. */
    public CompletableFuture<Slots.Slot> take(Slots slots) {
        return untilLeft(slots.take()).thenApply(slot -> {
            held.add(slot);
            return slot;
        });
    }

    /** The share is held until {@link #release}. */
    public Room.Share enter(Room room, Runnable evict) {
        Room.Share share = room.enter(evict);
        shares.add(share);
        return share;
    }

    /** Holds one of the slots while the step runs. */
    public <T> CompletableFuture<T> run(Slots slots, Step<T> step) {
        return take(slots).thenCompose(slot -> run(step).whenComplete((result, failure) -> release(slot)));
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

    /** For a step that needs no slot, since its threads bound it. */
    public <T> CompletableFuture<T> run(Step<T> step) {
        return CompletableFuture.completedFuture(step).thenApplyAsync(this::perform, threads);
    }

    private <T> T perform(Step<T> step) {
        FirthException reason = ended.get();
        if (reason != null) {
            throw reason;
        }
        requirements.forEach(Runnable::run);
        try {
            return step.run();
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    /** The last step, which runs even if the request has ended: closes what the others have opened, and frees the slots. */
    public CompletableFuture<?> finish(Closeable opened) {
        return CompletableFuture.completedFuture(opened)
                .thenAcceptAsync(RequestScope::close, threads)
                .whenComplete((closed, failure) -> release());
    }

    private static void close(Closeable opened) {
        try {
            opened.close();
        } catch (IOException e) {
            throw FirthException.of(e);
        }
    }

    public void release(Slots.Slot slot) {
        held.remove(slot);
        slot.close();
    }

    public boolean holdsSlots() {
        return !held.isEmpty();
    }

    /** Frees every slot and share that it holds. It may take others afterwards. */
    public void release() {
        for (Slots.Slot slot = held.poll(); slot != null; slot = held.poll()) {
            slot.close();
        }
        for (Room.Share share = shares.poll(); share != null; share = shares.poll()) {
            share.close();
        }
    }
}
