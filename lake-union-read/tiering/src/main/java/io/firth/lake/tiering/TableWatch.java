package io.firth.lake.tiering;

import static java.util.Comparator.comparingLong;

import com.google.common.base.Splitter;
import com.google.common.hash.Hashing;
import com.google.common.primitives.Ints;
import io.firth.client.rpc.Cluster;
import io.firth.proto.ChangeToken;
import io.firth.proto.TableList;
import io.firth.proto.TableMeta;
import io.firth.proto.TieringStatus;
import io.firth.spec.Claims;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/**
 * What a worker knows of the tables that have lakes, and which of them may need it. It asks only for what has changed.
 * Not thread-safe.
 */
final class TableWatch {
    /** Only time makes a sweep due, and a job's claim lapse. */
    private static final Duration REVIEW = Duration.ofSeconds(2);

    /** {@code onOneServer} is whether its lake is in one server's data folder. */
    record Known(TableMeta table, TieringStatus status, boolean onOneServer) {}

    private final Cluster cluster;
    private final Map<Long, Known> tables = new ConcurrentHashMap<>();

    /** The ids of those that it is not done with. */
    private final Set<Long> awake = new TreeSet<>();

    private volatile TableList last = TableList.getDefaultInstance();
    private long reviewedAt;

    TableWatch(Cluster cluster) {
        this.cluster = cluster;
    }

    /**
     * Returns the answer, whose written tables are awake. {@code needsLook} says which others are to wake now and then.
     */
    TableList poll(long now, Predicate<Known> needsLook) {
        boolean reviews = Math.abs(now - reviewedAt) >= REVIEW.toMillis();
        boolean mayHaveLapsed = reviews
                && tables.values().stream()
                        .anyMatch(known -> !known.status().getOwner().isEmpty()
                                && !Claims.lasts(
                                        known.status().getOwnedSince(),
                                        known.status().getOwnedUntil(),
                                        now));
        TableList changes = cluster.tablesSince(mayHaveLapsed ? ChangeToken.getDefaultInstance() : last.getToken());
        if (!changes.getPartial()) {
            tables.keySet().retainAll(changes.getTieringMap().keySet());
        }
        changes.getGoneList().forEach(tables::remove);
        Set<Long> onOneServer = Set.copyOf(changes.getOnOneServerList());
        for (TableMeta table : changes.getTablesList()) {
            long id = table.getId();
            if (changes.containsTiering(id)) {
                tables.put(id, new Known(table, changes.getTieringOrThrow(id), onOneServer.contains(id)));
                awake.add(id);
            } else {
                tables.remove(id);
            }
        }
        if (!changes.getWorkersList().equals(last.getWorkersList()) || changes.getLeader() != last.getLeader()) {
            awake.addAll(tables.keySet());
        }
        if (reviews) {
            reviewedAt = now;
            tables.values().stream()
                    .filter(needsLook)
                    .forEach(known -> awake.add(known.table().getId()));
        }
        awake.removeIf(id -> !tables.containsKey(id));
        last = changes.toBuilder()
                .clearTables()
                .clearTiering()
                .clearWritten()
                .clearOnOneServer()
                .build();
        return changes;
    }

    /** Any thread may call it. */
    Optional<Known> find(long tableId) {
        return Optional.ofNullable(tables.get(tableId));
    }

    List<Known> awake() {
        return awake.stream().map(tables::get).toList();
    }

    void rest(long tableId) {
        awake.remove(tableId);
    }

    /**
     * The server whose node tiers a table. A round stays with the one that began it. Otherwise a table goes to the
     * worker that it hashes highest with, so few change hands when a server comes or goes. Any thread may call it.
     */
    int serverOf(Known known) {
        TableList servers = last;
        Integer running = Ints.tryParse(
                Splitter.on('/').splitToList(known.status().getRunning()).get(0));
        if (running != null && servers.getWorkersList().contains(running)) {
            return running;
        }
        return known.onOneServer()
                ? servers.getLeader()
                : servers.getWorkersList().stream()
                        .max(comparingLong(server -> Hashing.murmur3_128()
                                .newHasher()
                                .putLong(known.table().getId())
                                .putInt(server)
                                .hash()
                                .asLong()))
                        .orElse(servers.getLeader());
    }
}
