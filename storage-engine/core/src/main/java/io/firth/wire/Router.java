package io.firth.wire;

import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.MessageLite;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.grpc.MethodDescriptor;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * Sends each call to its group's leader, and repeats it while the leader is away. Every call must be idempotent.
 * Thread-safe.
 */
public final class Router implements AutoCloseable {
    public static final int COORDINATOR = 0;

    private static final long FIRST_PAUSE_MILLIS = 10;
    private static final long LONGEST_PAUSE_MILLIS = 250;

    /** However long a server asks it to wait, since a quota may be raised meanwhile. */
    private static final long LONGEST_ASKED_PAUSE_MILLIS = 5000;

    /** A frozen or cut-off leader fails no call, so after this long the others are asked who leads. */
    private static final Duration SUSPICION = Duration.ofMillis(500);

    /** Its thread ends when idle. */
    private static final Executor RETRIES = Threads.pool("retry", 1);

    /** Where the groups are led. */
    public interface Leaders {
        /** An address. It may have to be found out first. */
        CompletableFuture<String> of(int group);

        /** What is known may be out of date. */
        void doubt();

        /** Whether it is known by now that the group is led elsewhere. It may start finding out for the next time. */
        boolean hasLeft(int group, String address);

        /** A refusal to give in place of waiting on, if the group is known to be without a leader for long. */
        default Optional<FirthException> giveUpOn(int group) {
            return Optional.empty();
        }
    }

    private record Sent(int group, String address, long at, CompletableFuture<?> reply) {}

    private final Channels channels;
    private final Leaders leaders;
    private final UnaryOperator<FirthException> wording;
    private final ScheduledExecutorService timer = Threads.timer("router");
    private final Set<Sent> unanswered = ConcurrentHashMap.newKeySet();

    public Router(Channels channels, Leaders leaders) {
        this(channels, leaders, failure -> failure);
    }

    /** {@code wording} is applied to a server's refusal before the caller gets it. */
    public Router(Channels channels, Leaders leaders, UnaryOperator<FirthException> wording) {
        this.wording = wording;
        this.channels = channels;
        this.leaders = leaders;
        Threads.repeat(timer, SUSPICION, "Watching calls", this::abandonFormerLeaders);
    }

    /**
     * Calls the group's leader.
     *
     * @param deadline of each attempt, or zero for none
     * @param patience how long it goes on after the first failure
     */
    public <Q extends MessageLite, R> CompletableFuture<R> call(
            int group, MethodDescriptor<Q, R> method, Q request, Duration deadline, Duration patience) {
        return repeat(
                OptionalInt.of(group),
                () -> leaders.of(group)
                        .thenCompose(
                                address -> watch(group, address, channels.call(address, method, request, deadline))),
                patience);
    }

    /**
     * As {@link #call}, for one that the server may keep waiting. Completing the result from outside ends it at the
     * server too.
     */
    public <Q extends MessageLite, R> CompletableFuture<R> poll(
            int group, MethodDescriptor<Q, R> method, Q request, Duration deadline, Duration patience) {
        CompletableFuture<Boolean> ended = new CompletableFuture<>();
        CompletableFuture<R> result = repeat(
                OptionalInt.of(group),
                () -> leaders.of(group).thenCompose(address -> {
                    CompletableFuture<R> reply = channels.call(address, method, request, deadline);
                    Future<?> unused = ended.thenRun(() -> reply.cancel(false));
                    return watch(group, address, reply);
                }),
                patience);
        Future<?> unused = result.whenComplete((reply, failure) -> ended.complete(true));
        return result;
    }

    /** Repeats any attempt for as long as its failure is a passing one. */
    public <R> CompletableFuture<R> repeat(Supplier<CompletableFuture<R>> attempt, Duration patience) {
        return repeat(OptionalInt.empty(), attempt, patience);
    }

    private <R> CompletableFuture<R> repeat(
            OptionalInt group, Supplier<CompletableFuture<R>> attempt, Duration patience) {
        Attempts<R> attempts = new Attempts<>(group, attempt, patience);
        attempts.run();
        return attempts.result;
    }

    private <R> CompletableFuture<R> watch(int group, String address, CompletableFuture<R> reply) {
        Sent sent = new Sent(group, address, System.nanoTime(), reply);
        unanswered.add(sent);
        return reply.whenComplete((result, failure) -> unanswered.remove(sent));
    }

    private void abandonFormerLeaders() {
        for (Sent sent : unanswered) {
            if (System.nanoTime() - sent.at() > SUSPICION.toNanos() && leaders.hasLeft(sent.group(), sent.address())) {
                sent.reply()
                        .completeExceptionally(
                                UNAVAILABLE.error("%s no longer leads group %d.", sent.address(), sent.group()));
            }
        }
    }

    private final class Attempts<R> implements Runnable {
        private final CompletableFuture<R> result = new CompletableFuture<>();
        private final OptionalInt group;
        private final Supplier<CompletableFuture<R>> attempt;
        private final Duration patience;
        private long pauseMillis = FIRST_PAUSE_MILLIS;
        private boolean failing;
        private long firstFailure;

        Attempts(OptionalInt group, Supplier<CompletableFuture<R>> attempt, Duration patience) {
            this.group = group;
            this.attempt = attempt;
            this.patience = patience;
        }

        @Override
        public void run() {
            try {
                CompletableFuture<Boolean> unused = attempt.get()
                        .handle((reply, failure) ->
                                failure == null ? result.complete(reply) : retryOrFail(FirthException.of(failure)));
            } catch (RuntimeException e) {
                retryOrFail(FirthException.of(e));
            }
        }

        @CanIgnoreReturnValue
        private boolean retryOrFail(FirthException failure) {
            if (failure.code() == ErrorCode.TABLE_BUSY || failure.code() == ErrorCode.QUOTA_EXCEEDED) {
                // The server is there, and lets the call through once a living statement is done, or the quota allows
                // it.
                failing = false;
            } else if (failure.code() != ErrorCode.UNAVAILABLE) {
                return result.completeExceptionally(wording.apply(failure));
            } else {
                firstFailure = failing ? firstFailure : System.nanoTime();
                failing = true;
                leaders.doubt();
                // The group that was called may itself be waiting for another.
                Optional<FirthException> refusal = IntStream.concat(group.stream(), NoLeader.groupIn(failure).stream())
                        .mapToObj(leaders::giveUpOn)
                        .flatMap(Optional::stream)
                        .findFirst();
                if (refusal.isPresent()) {
                    return result.completeExceptionally(refusal.get());
                }
                if (Duration.ofNanos(System.nanoTime() - firstFailure).compareTo(patience) >= 0) {
                    return result.completeExceptionally(failure);
                }
                channels.reconnectNow();
            }
            if (result.isDone()) {
                return false;
            }
            long asked = Math.min(failure.retryAfter().toMillis(), LONGEST_ASKED_PAUSE_MILLIS);
            // Calls that are told the same time must not always come back in the same order.
            long pause = asked > 0 ? asked + ThreadLocalRandom.current().nextLong(pauseMillis) : pauseMillis;
            pauseMillis = Math.min(2 * pauseMillis, LONGEST_PAUSE_MILLIS);
            // Not on the timer, which would drop the attempt when it is closed, and leave its caller waiting.
            CompletableFuture.delayedExecutor(pause, TimeUnit.MILLISECONDS, RETRIES)
                    .execute(this);
            return false;
        }
    }

    @Override
    public void close() {
        timer.shutdownNow();
        channels.close();
    }
}
