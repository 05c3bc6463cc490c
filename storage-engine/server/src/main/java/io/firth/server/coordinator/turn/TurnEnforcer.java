package io.firth.server.coordinator.turn;

import com.google.common.collect.Maps;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.proto.Change;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.Fence;
import io.firth.proto.GroupAnswer;
import io.firth.proto.GroupOrder;
import io.firth.proto.Turn;
import io.firth.server.group.GroupClient;
import io.firth.server.metalog.MetadataLog;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.function.Function;
import java.util.function.LongPredicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Carries turns out, for the coordinator's leader: it tells the groups of each, and ends those whose owners have gone. Thread-safe. */
public final class TurnEnforcer implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(TurnEnforcer.class);

    /** A turn whose owner is not heard from for this long is ended. Each leader counts anew, and not by the time of day. */
    private static final Duration LIFETIME = Duration.ofSeconds(8);

    /** Well within a turn's lifetime, since asking again renews it. */
    private static final Duration WAIT = Duration.ofSeconds(2);

    private final MetadataLog<State> metadata;
    private final GroupClient groups;
    private final ExecutorService threads;
    private final Duration longest;

    /** By turn id, in nanoseconds: when its owner was last heard from, and when it was first seen running. */
    private final Map<String, Long> heardAt = new ConcurrentHashMap<>();

    private final Map<String, Long> beganAt = new ConcurrentHashMap<>();

    private final Set<String> ending = ConcurrentHashMap.newKeySet();

    /** A turn that is in force in every group. {@code spoiled} says that a write which it watched cannot be ordered after it. */
    public record Taken(Turn turn, boolean spoiled) {}

    /** What it reads. {@code isAllPublished} says by table id that no decided commit is still being published. */
    public record State(TurnQueue turns, LongPredicate isAllPublished) {}

    public TurnEnforcer(MetadataLog<State> metadata, GroupClient groups, Duration longest) {
        this.longest = longest;
        this.metadata = metadata;
        this.groups = groups;
        threads = metadata.scheduler().pool("turn", 8);
    }

    /** Empty if it has to wait on. Once a turn holds, every write that came before it is published. */
    public CompletableFuture<Optional<Taken>> take(Turn wanted) {
        renew(wanted.getId());
        metadata.propose(CoordinatorCommand.newBuilder().setTakeTurn(wanted));
        Function<State, Optional<Turn>> ready = state -> state.turns()
                .find(wanted.getId())
                .filter(turn ->
                        TurnQueue.isRunning(turn) && (turn.getMode() == Turn.Mode.WATCH || isQuiet(state, turn)));
        return metadata.when(state -> ready.apply(state).isPresent(), WAIT, threads)
                .thenApply(met -> metadata.peek(ready).map(turn -> new Taken(turn, fence(turn))));
    }

    private static boolean isQuiet(State state, Turn turn) {
        return turn.getWritesList().stream().allMatch(state.isAllPublished()::test);
    }

    /** In every group, since a direct writer may make a partition in any. */
    @CanIgnoreReturnValue
    private boolean fence(Turn turn) {
        boolean spoiled = false;
        for (long tableId : turn.getWritesList()) {
            Fence.Builder fence = Fence.newBuilder()
                    .setTableId(tableId)
                    .setTurn(turn.getNumber())
                    .setVersion(turn.getVersion())
                    .setMode(turn.getMode());
            spoiled |= groups.askAll(GroupOrder.newBuilder().setFence(fence)).values().stream()
                    .anyMatch(GroupAnswer::getSpoiled);
        }
        return spoiled;
    }

    public void renew(String id) {
        heardAt.computeIfPresent(id, (same, earlier) -> metadata.scheduler().nanoTime());
    }

    /** For as long as the coordinator's own check takes. */
    public void keep(String id) {
        renew(id);
        beganAt.remove(id);
    }

    /** Does nothing once its commit is decided. */
    public void end(String id) {
        if (metadata.peek(
                state -> state.turns().find(id).filter(TurnQueue::isOwned).isPresent())) {
            metadata.propose(Change.newBuilder().setEndTurn(id));
        }
        liftFences();
    }

    /** Ends the turns that have lapsed, and takes up what another leader or a failure left. */
    public void resume() {
        Map<String, Turn> owned = metadata.raft().isLeader()
                ? metadata.peek(state -> Maps.uniqueIndex(
                        state.turns().all().stream().filter(TurnQueue::isOwned).toList(), Turn::getId))
                : Map.of();
        heardAt.keySet().retainAll(owned.keySet());
        beganAt.keySet().retainAll(owned.keySet());
        owned.forEach((id, turn) -> {
            if (isOlder(heardAt, id, LIFETIME) || (TurnQueue.isRunning(turn) && isOlder(beganAt, id, longest))) {
                end(id);
            }
        });
        liftFences();
    }

    private boolean isOlder(Map<String, Long> times, String id, Duration age) {
        long now = metadata.scheduler().nanoTime();
        return Duration.ofNanos(now - times.computeIfAbsent(id, first -> now)).compareTo(age) > 0;
    }

    /** Of the turns that are over. It does not wait. */
    public void liftFences() {
        for (Turn turn : metadata.peek(state -> state.turns().all())) {
            if (turn.getMode() == Turn.Mode.OVER && metadata.raft().isLeader() && ending.add(turn.getId())) {
                threads.execute(() -> lift(turn));
            }
        }
    }

    private void lift(Turn turn) {
        try {
            fence(turn);
            metadata.propose(CoordinatorCommand.newBuilder().setForgetTurn(turn.getId()));
        } catch (RuntimeException e) {
            if (!threads.isShutdown()) {
                log.warn("Ending a statement's turn failed, and will be tried again: {}", e.getMessage());
            }
        } finally {
            ending.remove(turn.getId());
        }
    }

    @Override
    public void close() {
        Threads.stop(threads);
    }
}
