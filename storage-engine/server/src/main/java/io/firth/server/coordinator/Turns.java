package io.firth.server.coordinator;

import static io.firth.ErrorCode.TABLE_BUSY;

import io.firth.proto.CoordinatorState;
import io.firth.proto.Turn;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The queue of statements. One begins once every earlier one that it overlaps with is over, so none waits for ever. */
final class Turns {

    private static final int MAX_TURNS = 1000;

    /** By id, in the order that they were asked for. */
    private final Map<String, Turn> queue = new LinkedHashMap<>();

    private long lastVersion;

    Turns(CoordinatorState saved) {
        saved.getTurnsList().forEach(this::put);
        lastVersion = saved.getLastTurnVersion();
    }

    void saveTo(CoordinatorState.Builder state) {
        state.addAllTurns(queue.values()).setLastTurnVersion(lastVersion);
    }

    private void put(Turn turn) {
        queue.put(turn.getId(), turn);
    }

    Collection<Turn> all() {
        return queue.values();
    }

    Optional<Turn> find(String id) {
        return Optional.ofNullable(queue.get(id));
    }

    /** It has begun, and its statement has yet to commit. */
    static boolean isRunning(Turn turn) {
        return turn.getNumber() > 0 && isOwned(turn);
    }

    /** Its owner still says what becomes of it. */
    static boolean isOwned(Turn turn) {
        return turn.getMode() != Turn.Mode.OVER && turn.getCommitId() == 0;
    }

    /** The running turn that writes a table. */
    Optional<Turn> writing(long tableId) {
        return queue.values().stream()
                .filter(turn -> isRunning(turn) && turn.getWritesList().contains(tableId))
                .findFirst();
    }

    boolean holds(long tableId) {
        return writing(tableId).filter(turn -> turn.getMode() == Turn.Mode.HOLD).isPresent();
    }

    /** Joins the queue, or sets a turn's mode. A turn always begins by holding, since a watch starts from a moment. */
    void take(Turn wanted) {
        Turn known = queue.get(wanted.getId());
        if (known == null) {
            if (queue.size() >= MAX_TURNS) {
                throw TABLE_BUSY.error("The cluster has its limit of %,d statements that wait.", MAX_TURNS);
            }
            put(Turn.newBuilder()
                    .setId(wanted.getId())
                    .addAllWrites(wanted.getWritesList())
                    .addAllReads(wanted.getReadsList())
                    .build());
            beginThoseThatCan();
        } else if (isRunning(known) && known.getMode() != wanted.getMode()) {
            put(known.toBuilder()
                    .setMode(wanted.getMode())
                    .setVersion(++lastVersion)
                    .build());
        }
    }

    private void beginThoseThatCan() {
        Set<Long> written = new HashSet<>();
        Set<Long> used = new HashSet<>();
        for (Turn turn : List.copyOf(queue.values())) {
            if (turn.getNumber() == 0
                    && Collections.disjoint(used, turn.getWritesList())
                    && Collections.disjoint(written, turn.getReadsList())) {
                lastVersion++;
                put(turn.toBuilder()
                        .setNumber(lastVersion)
                        .setVersion(lastVersion)
                        .build());
            }
            written.addAll(turn.getWritesList());
            used.addAll(turn.getWritesList());
            used.addAll(turn.getReadsList());
        }
    }

    /** Direct writers stay held until the commit is published. */
    void decided(Turn turn, long commitId) {
        put(turn.toBuilder().setCommitId(commitId).build());
    }

    void commitFinished(long commitId) {
        List.copyOf(queue.values()).stream()
                .filter(turn -> turn.getCommitId() == commitId)
                .forEach(this::close);
    }

    /** Does nothing once the turn's commit is decided. */
    void end(String id) {
        find(id).filter(Turns::isOwned).ifPresent(this::close);
    }

    private void close(Turn turn) {
        put(turn.toBuilder().setMode(Turn.Mode.OVER).setVersion(++lastVersion).build());
        if (turn.getNumber() == 0) {
            forget(turn.getId());
        }
    }

    /** Only now may the next begin, so that the writers who were held get in between. */
    void forget(String id) {
        queue.values().removeIf(turn -> turn.getId().equals(id) && turn.getMode() == Turn.Mode.OVER);
        beginThoseThatCan();
    }
}
