package io.firth.server.coordinator.hold;

import static io.firth.ErrorCode.LEASE_NOT_FOUND;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.TreeBasedTable;
import io.firth.commit.Owners;
import io.firth.proto.CoordinatorState;
import io.firth.proto.LeaseMeta;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.coordinator.catalog.TableListener;
import io.firth.spec.TableSpec;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * The floors on tables' logs and lakes. A lease is a hold with a name, which lapses unless it is renewed. A hold with an owner lasts
 * as long as that does.
 */
public final class Holds implements TableListener {
    private final Catalog catalog;
    private final SortedMap<String, LeaseMeta> leases = new TreeMap<>();

    /** Those without a name, by owner and table id. */
    private final TreeBasedTable<String, Long, LeaseMeta> unnamed = TreeBasedTable.create();

    public Holds(Catalog catalog, CoordinatorState saved) {
        this.catalog = catalog;
        saved.getHoldsList().forEach(this::set);
        catalog.addListener(this);
    }

    public void saveTo(CoordinatorState.Builder state) {
        state.addAllHolds(leases.values()).addAllHolds(unnamed.values());
    }

    /** By name, with those that have lapsed and are not removed yet. */
    public Collection<LeaseMeta> leases() {
        return Collections.unmodifiableCollection(leases.values());
    }

    public Optional<LeaseMeta> findLease(String name) {
        return Optional.ofNullable(leases.get(name));
    }

    public LeaseMeta lease(String name) {
        return findLease(name)
                .orElseThrow(() -> LEASE_NOT_FOUND.error("There is no lease '%s'. It may have lapsed.", name));
    }

    public Optional<LeaseMeta> findUnnamed(String owner, long tableId) {
        return Optional.ofNullable(unnamed.get(owner, tableId));
    }

    /** Those that are in force. */
    public List<LeaseMeta> on(long tableId, long now) {
        return Stream.concat(leases.values().stream(), unnamed.values().stream())
                .filter(hold -> hold.getTableId() == tableId && !hasLapsed(hold, now))
                .toList();
    }

    public static boolean hasLapsed(LeaseMeta hold, long now) {
        return hold.getOwner().isEmpty() && hold.getExpiresAt() <= now;
    }

    public boolean anyLapsed(long now) {
        return leases.values().stream().anyMatch(lease -> hasLapsed(lease, now));
    }

    /** Takes or moves a hold as it is, for a caller that knows what the log still has. */
    public void set(LeaseMeta hold) {
        if (hold.getName().isEmpty()) {
            unnamed.put(hold.getOwner(), hold.getTableId(), hold);
        } else {
            leases.put(hold.getName(), hold);
        }
    }

    public void release(LeaseMeta lease) {
        leases.remove(lease.getName());
    }

    /** All that an owner has. */
    public void forget(String owner) {
        removeIf(hold -> hold.getOwner().equals(owner));
    }

    public void removeLapsed(long now) {
        removeIf(hold -> hasLapsed(hold, now));
    }

    @Override
    public void dropped(List<TableSpec> tables) {
        Set<String> owners =
                tables.stream().map(table -> Owners.table(table.id())).collect(toSet());
        removeIf(hold -> !catalog.exists(hold.getTableId()) || owners.contains(hold.getOwner()));
    }

    private void removeIf(Predicate<LeaseMeta> ended) {
        leases.values().removeIf(ended);
        List.copyOf(unnamed.values()).stream()
                .filter(ended)
                .forEach(hold -> unnamed.remove(hold.getOwner(), hold.getTableId()));
    }
}
