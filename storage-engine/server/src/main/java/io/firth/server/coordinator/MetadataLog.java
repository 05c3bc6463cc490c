package io.firth.server.coordinator;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.commit.RefusalMessages;
import io.firth.proto.ChangeResult;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.CoordinatorOutcome;
import io.firth.server.raft.RaftGroupHandle;
import io.firth.wire.Threads;
import java.time.Clock;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.IntSupplier;

/** Reads and changes the coordinator's state through its Raft group. Thread-safe. */
record MetadataLog(RaftGroupHandle raft, CoordinatorMachine machine, Clock clock, IntSupplier semantics) {
    @CanIgnoreReturnValue
    ChangeResult propose(CoordinatorCommand.Builder command) {
        CoordinatorOutcome outcome = Threads.join(raft.propose(
                command.setSemantics(semantics.getAsInt())
                        .setTime(clock.millis())
                        .build(),
                CoordinatorOutcome.parser()));
        RefusalMessages.throwIfAny(outcome.getRefusal());
        return outcome.getResult();
    }

    /** Linearizable. */
    <T> T read(Function<Metadata, T> reader) {
        raft.catchUp();
        return machine.read(reader);
    }

    /** Says whether the condition held within the time, with no thread waiting for it. It must not throw. */
    CompletableFuture<Boolean> when(java.util.function.Predicate<Metadata> condition, Duration time, Executor next) {
        return machine.when(condition)
                .completeOnTimeout(false, time.toMillis(), TimeUnit.MILLISECONDS)
                .thenApplyAsync(met -> met, next);
    }

    /** May be behind the leader. */
    <T> T peek(Function<Metadata, T> reader) {
        return machine.read(reader);
    }
}
