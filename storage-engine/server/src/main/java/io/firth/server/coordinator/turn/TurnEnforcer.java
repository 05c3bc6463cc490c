package io.firth.server.coordinator.turn;

import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.proto.Change;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.GroupAnswer;
import io.firth.proto.GroupOrder;
import io.firth.proto.LeftFence;
import io.firth.proto.Turn;
import io.firth.server.group.GroupAnswers;
import io.firth.server.group.GroupClient;
import io.firth.server.metalog.MetadataLog;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.function.LongPredicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Carries turns out, for the coordinator's leader: it tells the groups of each, and ends those whose owners have gone.
 * Thread-safe.
 */
public final class TurnEnforcer implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(TurnEnforcer.class);

    /**
     * A turn whose owner is not heard from for this long is ended. Each leader counts anew, and not by the time of day.
     */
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

    /** The groups whose left fences are being lifted. */
    private final Set<Integer> catchingUp = ConcurrentHashMap.newKeySet();

    /**
     * A turn that the groups were told of.
     *
     * @param spoiled whether a write which it watched cannot be ordered after it
     * @param unfenced the groups that did not answer, in which it is not in force
     */
    public record Taken(Turn turn, boolean spoiled, Set<Integer> unfenced) {}

    /**
     * What it reads, by table id.
     *
     * @param isAllPublished that no decided commit is still being published
     * @param mayHost the groups in which a direct writer may come to write
     */
    public record State(TurnQueue turns, LongPredicate isAllPublished, LongFunction<List<Integer>> mayHost) {}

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
                .thenApply(met -> metadata.peek(ready).map(this::enforce));
    }

    private static boolean isQuiet(State state, Turn turn) {
        return turn.getWritesList().stream().allMatch(state.isAllPublished()::test);
    }

    private Taken enforce(Turn turn) {
        Taken told = fence(turn);
        if (turn.getMissedGroupsList().containsAll(told.unfenced())) {
            return told;
        }
        // Stored before the turn is used, so that no later leader takes those groups to have been fenced all along.
        reportMissed(told);
        return new Taken(turn.toBuilder().addAllMissedGroups(told.unfenced()).build(), told.spoiled(), told.unfenced());
    }

    private Taken fence(Turn turn) {
        boolean spoiled = false;
        Set<Integer> unfenced = new TreeSet<>();
        for (long tableId : turn.getWritesList()) {
            GroupAnswers answers = groups.tryEach(
                    metadata.peek(state -> state.mayHost().apply(tableId)),
                    group -> GroupOrder.newBuilder().setFence(TurnQueue.fence(turn, tableId)));
            spoiled |= answers.given().values().stream().anyMatch(GroupAnswer::getSpoiled);
            unfenced.addAll(answers.failures().keySet());
        }
        return new Taken(turn, spoiled, unfenced);
    }

    private void reportMissed(Taken told) {
        metadata.propose(CoordinatorCommand.newBuilder()
                .setMissedTurn(told.turn().toBuilder().clearMissedGroups().addAllMissedGroups(told.unfenced())));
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
        liftLeftFences();
    }

    private boolean isOlder(Map<String, Long> times, String id, Duration age) {
        long now = metadata.scheduler().nanoTime();
        return Duration.ofNanos(now - times.computeIfAbsent(id, first -> now)).compareTo(age) > 0;
    }

    /** Of the turns that are over. It does not wait. */
    public void liftFences() {
        for (Turn turn : metadata.peek(state -> state.turns().all())) {
            if (turn.getMode() == Turn.Mode.OVER && metadata.raft().isLeader() && ending.add(turn.getId())) {
                inBackground(() -> lift(turn), () -> ending.remove(turn.getId()));
            }
        }
    }

    private void lift(Turn turn) {
        Taken told = fence(turn);
        if (told.unfenced().isEmpty()) {
            metadata.propose(CoordinatorCommand.newBuilder().setForgetTurn(turn.getId()));
        } else {
            reportMissed(told);
        }
    }

    /** Tells each group that has a leader again of the turns that ended without it. */
    private void liftLeftFences() {
        List<LeftFence> all = metadata.peek(state -> state.turns().leftFences());
        if (all.isEmpty() || !metadata.raft().isLeader()) {
            return;
        }
        Set<Integer> leaderless = groups.leaderless();
        Multimaps.index(all, LeftFence::getGroup).asMap().forEach((group, left) -> {
            if (!leaderless.contains(group) && catchingUp.add(group)) {
                inBackground(() -> left.forEach(this::lift), () -> catchingUp.remove(group));
            }
        });
    }

    private void lift(LeftFence left) {
        groups.askOne(left.getGroup(), GroupOrder.newBuilder().setFence(left.getFence()));
        metadata.propose(CoordinatorCommand.newBuilder().setLiftedFence(left));
    }

    private void inBackground(Runnable lifting, Runnable afterwards) {
        threads.execute(() -> {
            try {
                lifting.run();
            } catch (RuntimeException e) {
                if (!threads.isShutdown() && FirthException.of(e).code() != ErrorCode.UNAVAILABLE) {
                    log.warn("Ending a statement's turn failed, and will be tried again: {}", e.getMessage());
                }
            } finally {
                afterwards.run();
            }
        });
    }

    @Override
    public void close() {
        Threads.stop(threads);
    }
}
