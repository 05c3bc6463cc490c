package io.firth.server.metalog;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.commit.RefusalMessages;
import io.firth.proto.Change;
import io.firth.proto.ChangeResult;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.CoordinatorOutcome;
import io.firth.server.raft.ReplicatedLog;
import io.firth.server.scheduling.Scheduler;
import java.time.Clock;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.IntSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Proposes commands to the coordinator's Raft group, and reads its state. A reader runs under the state's lock, and
 * returns nothing that a later command could change. Thread-safe.
 *
 * @param <S> the part of the state that its holder may read
 */
public final class MetadataLog<S> {
    /** The protocol that all servers speak, and how a command is worded in one. */
    public record Versions(
            IntSupplier protocol,
            BiFunction<Integer, CoordinatorCommand.Builder, CoordinatorCommand.Builder> wording) {}

    private final ReplicatedLog raft;
    private final StateLock lock;
    private final Supplier<S> state;
    private final Clock clock;
    private final Scheduler scheduler;
    private final Versions versions;

    /** {@code state} is only called under the lock. */
    public MetadataLog(
            ReplicatedLog raft,
            StateLock lock,
            Supplier<S> state,
            Clock clock,
            Scheduler scheduler,
            Versions versions) {
        this.raft = raft;
        this.lock = lock;
        this.state = state;
        this.clock = clock;
        this.scheduler = scheduler;
        this.versions = versions;
    }

    /** The same log, for a feature that reads only a part of the state. */
    public <T> MetadataLog<T> select(Function<S, T> part) {
        return new MetadataLog<>(raft, lock, () -> part.apply(state.get()), clock, scheduler, versions);
    }

    public ReplicatedLog raft() {
        return raft;
    }

    public Clock clock() {
        return clock;
    }

    public Scheduler scheduler() {
        return scheduler;
    }

    public int protocol() {
        return versions.protocol().getAsInt();
    }

    /** Waits until it is applied, and throws its refusal. */
    @CanIgnoreReturnValue
    public ChangeResult propose(CoordinatorCommand.Builder command) {
        return scheduler.join(proposeLater(command));
    }

    /** The result completes on the apply thread. */
    public CompletableFuture<ChangeResult> proposeLater(CoordinatorCommand.Builder command) {
        return raft.propose(
                        versions.wording()
                                .apply(protocol(), command)
                                .setTime(clock.millis())
                                .build(),
                        CoordinatorOutcome.parser())
                .thenApply(outcome -> {
                    RefusalMessages.throwIfAny(outcome.getRefusal());
                    return outcome.getResult();
                });
    }

    @CanIgnoreReturnValue
    public ChangeResult propose(Change.Builder change) {
        return propose(CoordinatorCommand.newBuilder().setChange(change));
    }

    /** Linearizable. */
    public <T> T read(Function<S, T> reader) {
        raft.catchUp();
        return peek(reader);
    }

    /** May be behind the leader. */
    public <T> T peek(Function<S, T> reader) {
        return lock.read(() -> reader.apply(state.get()));
    }

    /** Says whether the condition held within the time, with no thread waiting for it. It must not throw. */
    public CompletableFuture<Boolean> when(Predicate<S> condition, Duration time, Executor next) {
        return scheduler
                .completeOnTimeout(lock.when(() -> condition.test(state.get())), false, time)
                .thenApplyAsync(met -> met, next);
    }
}
