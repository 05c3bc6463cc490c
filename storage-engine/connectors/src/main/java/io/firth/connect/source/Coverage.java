package io.firth.connect.source;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import io.firth.proto.UpstreamTable;
import io.firth.proto.UpstreamTables;
import java.math.BigInteger;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Which of a process's tables have mirrors that the log keeps right. The others are being copied, or wait for the next process to do that. Thread-safe. */
final class Coverage {
    private final Map<String, UpstreamTable> tables = new LinkedHashMap<>();
    private final Set<String> copying = new HashSet<>();
    private final Set<String> outdated = new HashSet<>();

    /** The log shows other columns than their descriptions, and the catalog has yet to say why. */
    private final Set<String> doubted = new HashSet<>();

    /** The next process follows their columns' changes, from the descriptions that they have here. */
    private final Set<String> interrupted = new HashSet<>();

    private final Map<String, Long> requests;
    private final String origin;
    private String blame = "";

    /** {@code requests} are those that have been answered once the copies are made. */
    Coverage(List<UpstreamTable> all, List<UpstreamTable> toCopy, Map<String, Long> requests, String origin) {
        all.forEach(table -> tables.put(MirrorTables.name(table), table));
        toCopy.forEach(table -> copying.add(MirrorTables.name(table)));
        this.requests = Map.copyOf(Maps.filterKeys(requests, tables::containsKey));
        this.origin = origin;
    }

    /** The table as a position has it, if it needs no copy from there on. */
    static Optional<UpstreamTable> covered(UpstreamTables stored, UpstreamTable now, Map<String, Long> requests) {
        String name = MirrorTables.name(now);
        return stored.getTablesList().stream()
                .filter(old -> old.getName().equals(now.getName())
                        && old.getSchema().equals(now.getSchema())
                        && TableChanges.areLogged(old, now)
                        && isAnswered(name, stored.getAnsweredMap(), requests))
                .findFirst();
    }

    private static boolean isAnswered(String table, Map<String, Long> answered, Map<String, Long> requests) {
        Long request = requests.get(table);
        return request == null || request.equals(answered.get(table));
    }

    synchronized Set<String> names() {
        return Set.copyOf(tables.keySet());
    }

    synchronized boolean isCopying(String table) {
        return copying.contains(table);
    }

    /** Whether this process must leave its records alone. */
    synchronized boolean isOutdated(String table) {
        return outdated.contains(table) || interrupted.contains(table) || doubted.contains(table);
    }

    synchronized boolean hasOutdated() {
        return !outdated.isEmpty() || !interrupted.isEmpty() || !doubted.isEmpty();
    }

    synchronized void outdate(String table) {
        outdated.add(table);
    }

    synchronized void doubt(String table) {
        (copying.contains(table) ? outdated : doubted).add(table);
    }

    synchronized void interrupt(String table) {
        (copying.contains(table) ? outdated : interrupted).add(table);
    }

    synchronized Set<String> doubted() {
        return Set.copyOf(doubted);
    }

    /** Whether only a copy can bring some mirror up to date. */
    synchronized boolean needsCopy() {
        return !outdated.isEmpty();
    }

    synchronized Optional<UpstreamTable> find(String table) {
        return Optional.ofNullable(tables.get(table));
    }

    /** Forgets the former columns that no record from this place on can have. */
    synchronized void pass(BigInteger place) {
        tables.replaceAll((name, table) -> ColumnLineage.isPending(table, place)
                ? table
                : table.toBuilder().clearFormerColumns().clearFormerUntil().build());
    }

    /** For a cause that someone should hear of. */
    synchronized void outdate(String table, String cause) {
        outdate(table);
        blame = cause;
    }

    synchronized String blame() {
        return blame;
    }

    /** The mirror of a table that has gone stays as it is. If the table comes back, it is new. {@code doubts} are those from before the catalog was asked. */
    synchronized void compare(List<UpstreamTable> now, Map<String, Long> requested, Set<String> doubts) {
        Set<String> gone = new HashSet<>(tables.keySet());
        for (UpstreamTable table : now) {
            String name = MirrorTables.name(table);
            UpstreamTable old = tables.get(name);
            gone.remove(name);
            if (old == null || !isAnswered(name, requests, requested)) {
                outdate(name);
            } else if (ColumnLineage.between(old, table).hasChanges()) {
                interrupt(name);
            } else if (TableChanges.areLogged(old, table) && !doubts.contains(name)) {
                tables.put(
                        name,
                        table.toBuilder()
                                .addAllFormerColumns(old.getFormerColumnsList())
                                .setFormerUntil(old.getFormerUntil())
                                .build());
            } else {
                outdate(name);
            }
        }
        doubted.removeAll(doubts);
        outdated.addAll(Sets.intersection(gone, doubts));
        tables.keySet().removeAll(gone);
        outdated.addAll(Sets.intersection(gone, copying));
    }

    /** For the position. */
    synchronized UpstreamTables stored(boolean withCopies) {
        return UpstreamTables.newBuilder()
                .setOrigin(origin)
                .putAllAnswered(requests)
                .addAllTables(Maps.filterKeys(
                                tables,
                                name -> !outdated.contains(name)
                                        && (interrupted.contains(name) || !doubted.contains(name))
                                        && (withCopies || !copying.contains(name)))
                        .values())
                .build();
    }

    synchronized void copiesAreCommitted() {
        copying.clear();
    }
}
