package io.firth.server.coordinator.turn;

import static io.firth.ErrorCode.TABLE_BUSY;
import static io.firth.ErrorCode.WRITE_CONFLICT;

import com.google.common.collect.TreeBasedTable;
import io.firth.proto.CoordinatorState;
import io.firth.proto.Fence;
import io.firth.proto.InstallTable;
import io.firth.proto.LeftFence;
import io.firth.proto.PartitionMeta;
import io.firth.proto.Turn;
import io.firth.server.coordinator.catalog.TableGuard;
import io.firth.spec.TableSpec;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** The queue of statements. One begins once every earlier one that it overlaps with is over, so none waits for ever. */
public final class TurnQueue implements TableGuard {

    private static final int MAX_TURNS = 1000;

    /** By id, in the order that they were asked for. */
    private final Map<String, Turn> queue = new LinkedHashMap<>();

    /** By group and table id. The latest is enough, since it replaces any earlier fence. */
    private final TreeBasedTable<Integer, Long, LeftFence> leftFences = TreeBasedTable.create();

    private long lastVersion;

    public TurnQueue(CoordinatorState saved) {
        saved.getTurnsList().forEach(this::put);
        saved.getLeftFencesList().forEach(this::put);
        lastVersion = saved.getLastTurnVersion();
    }

    public void saveTo(CoordinatorState.Builder state) {
        state.addAllTurns(queue.values()).addAllLeftFences(leftFences.values()).setLastTurnVersion(lastVersion);
    }

    private void put(Turn turn) {
        queue.put(turn.getId(), turn);
    }

    private void put(LeftFence left) {
        leftFences.put(left.getGroup(), left.getFence().getTableId(), left);
    }

    List<LeftFence> leftFences() {
        return List.copyOf(leftFences.values());
    }

    /** What a turn means for one of the tables that it writes. */
    static Fence fence(Turn turn, long tableId) {
        return Fence.newBuilder()
                .setTableId(tableId)
                .setTurn(turn.getNumber())
                .setVersion(turn.getVersion())
                .setMode(turn.getMode())
                .build();
    }

    List<Turn> all() {
        return List.copyOf(queue.values());
    }

    public Optional<Turn> find(String id) {
        return Optional.ofNullable(queue.get(id));
    }

    /** It has begun, and its statement has yet to commit. */
    public static boolean isRunning(Turn turn) {
        return turn.getNumber() > 0 && isOwned(turn);
    }

    /** Its owner still says what becomes of it. */
    static boolean isOwned(Turn turn) {
        return turn.getMode() != Turn.Mode.OVER && turn.getCommitId() == 0;
    }

    /** The running turn that writes a table. */
    private Optional<Turn> writing(long tableId) {
        return queue.values().stream()
                .filter(turn -> isRunning(turn) && turn.getWritesList().contains(tableId))
                .findFirst();
    }

    public boolean holds(long tableId) {
        return writing(tableId).filter(turn -> turn.getMode() == Turn.Mode.HOLD).isPresent();
    }

    /** The running turn that lets writes to a table go on, and notes their keys. */
    public Optional<Turn> watching(long tableId) {
        return writing(tableId).filter(turn -> turn.getMode() == Turn.Mode.WATCH);
    }

    /** Empty if the turn has changed since it had that version. */
    public Optional<Turn> running(long version) {
        return queue.values().stream()
                .filter(turn -> isRunning(turn) && turn.getVersion() == version)
                .findFirst();
    }

    /** Whether any turn, waiting or not, writes or reads the table. */
    public boolean involves(long tableId) {
        return queue.values().stream()
                .anyMatch(turn -> turn.getWritesList().contains(tableId)
                        || turn.getReadsList().contains(tableId));
    }

    @Override
    public void checkInstall(TableSpec staged, Optional<TableSpec> replaced, InstallTable request) {
        if (request.getReplace()
                && !request.getTurn().isEmpty()
                && find(request.getTurn()).filter(TurnQueue::isRunning).isEmpty()) {
            throw WRITE_CONFLICT.error(
                    "WRITE_CONFLICT: %s was not replaced, because the statement lost its turn and other writers may have changed the table. Run it again.",
                    staged);
        }
    }

    /**
     * Returns the turn as it joins the queue, or with its new mode, and nothing if it stays as it is. A turn always
     * begins by holding, since a watch starts from a moment.
     */
    public Optional<Turn> decideTake(Turn wanted) {
        Turn known = queue.get(wanted.getId());
        if (known != null) {
            return isRunning(known) && known.getMode() != wanted.getMode()
                    ? Optional.of(known.toBuilder()
                            .setMode(wanted.getMode())
                            .setVersion(lastVersion + 1)
                            .build())
                    : Optional.empty();
        }
        if (queue.size() >= MAX_TURNS) {
            throw TABLE_BUSY.error("The cluster has its limit of %,d statements that wait.", MAX_TURNS);
        }
        return Optional.of(Turn.newBuilder()
                .setId(wanted.getId())
                .addAllWrites(wanted.getWritesList())
                .addAllReads(wanted.getReadsList())
                .build());
    }

    public void apply(Turn taken) {
        put(taken);
        lastVersion = Math.max(lastVersion, taken.getVersion());
        beginThoseThatCan();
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

    /**
     * A group that a turn has missed holds no direct writer, so none may get a new partition there before the turn is
     * over.
     */
    public void checkFenced(TableSpec table, List<PartitionMeta> wanted) {
        for (Turn turn : queue.values()) {
            if (turn.getMode() != Turn.Mode.OVER
                    && turn.getWritesList().contains(table.id())
                    && wanted.stream()
                            .flatMap(partition -> partition.getBucketPlacementsList().stream())
                            .anyMatch(turn.getMissedGroupsList()::contains)) {
                throw TABLE_BUSY.error("%s is held for a statement.", table);
            }
        }
    }

    /** {@code told} is the turn as the groups were told of it, with those that could not be. */
    public void missed(Turn told) {
        find(told.getId()).filter(turn -> turn.getNumber() == told.getNumber()).ifPresent(turn -> {
            if (told.getMode() != Turn.Mode.OVER) {
                Set<Integer> missed = new TreeSet<>(turn.getMissedGroupsList());
                missed.addAll(told.getMissedGroupsList());
                put(turn.toBuilder()
                        .clearMissedGroups()
                        .addAllMissedGroups(missed)
                        .build());
            } else if (turn.getMode() == Turn.Mode.OVER) {
                for (int group : told.getMissedGroupsList()) {
                    turn.getWritesList()
                            .forEach(table -> put(LeftFence.newBuilder()
                                    .setGroup(group)
                                    .setFence(fence(turn, table))
                                    .build()));
                }
                forget(turn.getId());
            }
        });
    }

    /** For groups that are new, and have heard of no turn that has begun. */
    public void missAll(Set<Integer> groups) {
        all().stream()
                .filter(turn -> turn.getNumber() > 0 && turn.getMode() != Turn.Mode.OVER)
                .forEach(turn ->
                        missed(turn.toBuilder().addAllMissedGroups(groups).build()));
    }

    /** Does nothing if a later turn has left another. */
    public void lifted(LeftFence left) {
        leftFences.row(left.getGroup()).remove(left.getFence().getTableId(), left);
    }

    /** Direct writers stay held until the commit is published. */
    public void commitDecided(Turn turn, long commitId) {
        put(turn.toBuilder().setCommitId(commitId).build());
    }

    public void commitFinished(long commitId) {
        List.copyOf(queue.values()).stream()
                .filter(turn -> turn.getCommitId() == commitId)
                .forEach(this::close);
    }

    /** Does nothing once the turn's commit is decided. */
    public void end(String id) {
        find(id).filter(TurnQueue::isOwned).ifPresent(this::close);
    }

    private void close(Turn turn) {
        put(turn.toBuilder().setMode(Turn.Mode.OVER).setVersion(++lastVersion).build());
        if (turn.getNumber() == 0) {
            forget(turn.getId());
        }
    }

    /** Only now may the next begin, so that the writers who were held get in between. */
    public void forget(String id) {
        queue.values().removeIf(turn -> turn.getId().equals(id) && turn.getMode() == Turn.Mode.OVER);
        beginThoseThatCan();
    }
}
