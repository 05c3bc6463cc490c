package io.firth.server.coordinator;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.IN_USE;
import static io.firth.ErrorCode.LEASE_NOT_FOUND;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.OFFSET_EXPIRED;

import com.google.common.collect.TreeBasedTable;
import com.google.common.math.LongMath;
import io.firth.proto.CoordinatorState;
import io.firth.proto.LeaseMeta;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The floors on tables' logs and lakes. A lease is a hold with a name, which lapses unless it is renewed. A hold with an owner lasts
 * as long as that does.
 */
final class Holds {
    private static final int MAX_LEASES = 200_000;
    private static final int MAX_NAME_CHARS = 256;

    /** Room for some four million pinned buckets. Small leases are only counted. */
    private static final int MAX_BYTES = 32 << 20;

    private static final int SMALL_BYTES = 256;

    private final SortedMap<String, LeaseMeta> leases = new TreeMap<>();

    /** Those without a name, by owner and table id. */
    private final TreeBasedTable<String, Long, LeaseMeta> unnamed = TreeBasedTable.create();

    Holds(CoordinatorState saved) {
        saved.getHoldsList().forEach(this::set);
    }

    void saveTo(CoordinatorState.Builder state) {
        state.addAllHolds(leases.values()).addAllHolds(unnamed.values());
    }

    Collection<LeaseMeta> leases() {
        return leases.values();
    }

    /** Takes or moves a hold as it is, for an owner that knows what the log still has. */
    void set(LeaseMeta hold) {
        if (hold.getName().isEmpty()) {
            unnamed.put(hold.getOwner(), hold.getTableId(), hold);
        } else {
            leases.put(hold.getName(), hold);
        }
    }

    Optional<LeaseMeta> find(String owner, long tableId) {
        return Optional.ofNullable(unnamed.get(owner, tableId));
    }

    /** A lease that has an owner keeps it. */
    void put(TableState table, LeaseMeta lease, long now) {
        if (lease.getName().isBlank() || lease.getName().length() > MAX_NAME_CHARS || lease.getDuration() <= 0) {
            throw INVALID_ARGUMENT.error(
                    "A lease needs a name of 1 to %d characters and a duration above 0.", MAX_NAME_CHARS);
        }
        LeaseMeta old = leases.get(lease.getName());
        if (old != null && old.getTableId() != table.id()) {
            throw INVALID_ARGUMENT.error(
                    "Lease '%s' holds another table. Release it, or choose another name.", lease.getName());
        }
        if (old == null && leases.size() >= MAX_LEASES) {
            throw LIMIT_EXCEEDED.error(
                    "The cluster has its limit of %,d leases. Shorten scan.lease.duration.", MAX_LEASES);
        }
        if (lease.getSerializedSize() > SMALL_BYTES
                && leases.values().stream()
                                        .mapToLong(LeaseMeta::getSerializedSize)
                                        .sum()
                                + lease.getSerializedSize()
                        > MAX_BYTES) {
            throw LIMIT_EXCEEDED.error(
                    "The cluster's leases would pass their limit of 32 MiB. Shorten scan.lease.duration.");
        }
        new TreeMap<>(lease.getPinsMap()).forEach((bucket, offset) -> {
            long floor = table.floors.getOrDefault(bucket, 0L);
            if (offset < floor) {
                throw OFFSET_EXPIRED.error(
                        "Bucket %d of %s no longer holds offset %d, which has expired; the earliest is %d. Give the stream a new checkpointLocation and start it in 'full' mode, which reads the lake too.",
                        bucket, table.spec, offset, floor);
            }
        });
        extend(
                old == null || old.getOwner().isEmpty()
                        ? lease
                        : lease.toBuilder().setOwner(old.getOwner()).build(),
                now);
    }

    /** Retention may have passed a lease that has lapsed, even if it is still listed. */
    void renew(String name, long now) {
        LeaseMeta lease = get(name);
        if (hasLapsed(lease, now)) {
            throw LEASE_NOT_FOUND.error("Lease '%s' has lapsed, and cannot be renewed.", name);
        }
        extend(lease, now);
    }

    void extend(LeaseMeta lease, long now) {
        set(lease.toBuilder()
                .setExpiresAt(LongMath.saturatedAdd(now, lease.getDuration()))
                .build());
    }

    void release(String name) {
        LeaseMeta lease = get(name);
        if (!lease.getOwner().isEmpty()) {
            throw IN_USE.error("Lease '%s' belongs to the %s, and ends when that is dropped.", name, lease.getOwner());
        }
        leases.remove(name);
    }

    Optional<LeaseMeta> find(String name) {
        return Optional.ofNullable(leases.get(name));
    }

    LeaseMeta get(String name) {
        return find(name).orElseThrow(() -> LEASE_NOT_FOUND.error("There is no lease '%s'. It may have lapsed.", name));
    }

    static boolean hasLapsed(LeaseMeta hold, long now) {
        return hold.getOwner().isEmpty() && hold.getExpiresAt() <= now;
    }

    List<LeaseMeta> on(long tableId, long now) {
        return Stream.concat(leases.values().stream(), unnamed.values().stream())
                .filter(hold -> hold.getTableId() == tableId && !hasLapsed(hold, now))
                .toList();
    }

    void forget(String owner) {
        removeIf(hold -> hold.getOwner().equals(owner));
    }

    void removeIf(java.util.function.Predicate<LeaseMeta> ended) {
        leases.values().removeIf(ended);
        List.copyOf(unnamed.values()).stream()
                .filter(ended)
                .forEach(hold -> unnamed.remove(hold.getOwner(), hold.getTableId()));
    }
}
