package io.firth.server.coordinator.hold;

import static io.firth.ErrorCode.LEASE_NOT_FOUND;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Collections2;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import com.google.common.collect.SetMultimap;
import com.google.common.collect.TreeBasedTable;
import com.google.common.collect.TreeMultimap;
import io.firth.commit.Owners;
import io.firth.proto.CoordinatorState;
import io.firth.proto.LeaseMeta;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.coordinator.catalog.TableListener;
import io.firth.spec.TableSpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The floors on tables' logs and lakes. A lease is a hold with a name, which lapses unless it is renewed. A hold with
 * an owner lasts as long as that does.
 */
public final class Holds implements TableListener {
    /** What the name of a query's lease begins with. */
    private static final String OF_QUERY = "scan-";

    private static final Pattern OF_GATEWAY_READ = Pattern.compile("(flight|rest)-[-0-9a-f]{36}");

    private static final int MAX_OWN_PINS = 16;
    private static final long POOL_MILLIS = Duration.ofMinutes(1).toMillis();

    private final Catalog catalog;
    private final SortedMap<String, LeaseMeta> leases = new TreeMap<>();

    /** Those without a name, by owner and table id. */
    private final TreeBasedTable<String, Long, LeaseMeta> unnamed = TreeBasedTable.create();

    /** By table id: the names of its leases, and the owners of its other holds. */
    private final SetMultimap<Long, String> names = TreeMultimap.create();

    private final SetMultimap<Long, String> owners = TreeMultimap.create();

    /**
     * By table id and minute: the lowest pins of the queries that were planned then, and how many leases rely on them.
     */
    private final TreeBasedTable<Long, Long, LeaseMeta> pools = TreeBasedTable.create();

    private final Multiset<List<Long>> poolUsers = HashMultiset.create();

    private long bytes;

    public Holds(Catalog catalog, CoordinatorState saved) {
        this.catalog = catalog;
        saved.getHoldsList().forEach(this::set);
        catalog.addListener(this);
    }

    public void saveTo(CoordinatorState.Builder state) {
        state.addAllHolds(pools.values()).addAllHolds(leases.values()).addAllHolds(unnamed.values());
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

    /** Those that are in force. A pool's pins come with one of its leases. */
    public List<LeaseMeta> on(long tableId, long now) {
        List<LeaseMeta> holds = new ArrayList<>();
        Set<Long> shown = new HashSet<>();
        for (LeaseMeta lease : Collections2.transform(names.get(tableId), this::lease)) {
            if (!hasLapsed(lease, now)) {
                holds.add(
                        lease.getPooledIn() != 0 && shown.add(lease.getPooledIn())
                                ? lease.toBuilder()
                                        .putAllPins(requireNonNull(pools.get(tableId, lease.getPooledIn()))
                                                .getPinsMap())
                                        .build()
                                : lease);
            }
        }
        owners.get(tableId).forEach(owner -> holds.add(requireNonNull(unnamed.get(owner, tableId))));
        return holds;
    }

    /** Of the leases and their pools, as they are stored. */
    long bytes() {
        return bytes;
    }

    public static boolean hasLapsed(LeaseMeta hold, long now) {
        return hold.getOwner().isEmpty() && hold.getExpiresAt() <= now;
    }

    public boolean anyLapsed(long now) {
        return leases.values().stream().anyMatch(lease -> hasLapsed(lease, now));
    }

    /** Takes or moves a hold as it is, for a caller that knows what the log still has. */
    public void set(LeaseMeta hold) {
        if (!hold.getName().isEmpty()) {
            // First, or the pool would go with the lease that this one renews.
            poolUsers.add(poolOf(hold), hold.getPooledIn() == 0 ? 0 : 1);
            release(hold);
            leases.put(hold.getName(), hold);
            names.put(hold.getTableId(), hold.getName());
            bytes += hold.getSerializedSize();
        } else if (hold.getOwner().isEmpty() && hold.getPooledIn() != 0) {
            bytes += hold.getSerializedSize() - sizeOf(pools.put(hold.getTableId(), hold.getPooledIn(), hold));
        } else {
            unnamed.put(hold.getOwner(), hold.getTableId(), hold);
            owners.put(hold.getTableId(), hold.getOwner());
        }
    }

    /** As {@link #set}, but a query with many pins shares them with its table's other queries of this minute. */
    public void setPooling(LeaseMeta lease, long now) {
        if (lease.getPinsCount() <= MAX_OWN_PINS || lease.getHoldsOtherBuckets() || !isOfQuery(lease)) {
            set(lease);
            return;
        }
        long minute = 1 + now / POOL_MILLIS;
        LeaseMeta pool = Objects.requireNonNullElse(
                pools.get(lease.getTableId(), minute),
                LeaseMeta.newBuilder()
                        .setTableId(lease.getTableId())
                        .setPooledIn(minute)
                        .build());
        Map<Long, Long> lower = Maps.filterEntries(
                lease.getPinsMap(), pin -> pin.getValue() < pool.getPinsOrDefault(pin.getKey(), Long.MAX_VALUE));
        set(lower.isEmpty() ? pool : pool.toBuilder().putAllPins(lower).build());
        set(lease.toBuilder()
                .clearPins()
                .setPooledIn(minute)
                .setPooledPins(lease.getPinsCount())
                .build());
    }

    /** A query's, a Flight plan's or a paged scan's. Its reader can start again. */
    public static boolean isOfRead(LeaseMeta hold) {
        return isOfQuery(hold) || OF_GATEWAY_READ.matcher(hold.getName()).matches();
    }

    public static boolean isOfQuery(LeaseMeta hold) {
        return hold.getName().startsWith(OF_QUERY)
                && !hold.hasFrozen()
                && hold.getOwner().isEmpty();
    }

    private static List<Long> poolOf(LeaseMeta lease) {
        return List.of(lease.getTableId(), lease.getPooledIn());
    }

    private static int sizeOf(@Nullable LeaseMeta hold) {
        return hold == null ? 0 : hold.getSerializedSize();
    }

    /** By its name. */
    public void release(LeaseMeta lease) {
        LeaseMeta known = leases.remove(lease.getName());
        if (known != null) {
            names.remove(known.getTableId(), known.getName());
            bytes -= known.getSerializedSize();
            if (poolUsers.remove(poolOf(known), 1) == 1) {
                bytes -= sizeOf(pools.remove(known.getTableId(), known.getPooledIn()));
            }
        }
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
        leases.values().stream().filter(ended).toList().forEach(this::release);
        for (LeaseMeta hold : unnamed.values().stream().filter(ended).toList()) {
            unnamed.remove(hold.getOwner(), hold.getTableId());
            owners.remove(hold.getTableId(), hold.getOwner());
        }
    }
}
