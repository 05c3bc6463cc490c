package io.firth.server.coordinator.hold;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.IN_USE;
import static io.firth.ErrorCode.LEASE_NOT_FOUND;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.OFFSET_EXPIRED;

import com.google.common.math.LongMath;
import io.firth.proto.LeaseMeta;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.spec.TableSpec;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.LongBinaryOperator;
import java.util.function.Predicate;

/**
 * Decides whether a lease is granted, renewed or released. Each method returns the lease for {@link Holds} to set or
 * release.
 */
public final class LeaseDecisions {
    private static final int MAX_LEASES = 200_000;
    private static final int MAX_NAME_CHARS = 256;

    /** Room for some four million pinned buckets. Small leases are only counted. */
    private static final int MAX_BYTES = 32 << 20;

    private static final int SMALL_BYTES = 256;

    private final Catalog catalog;
    private final Holds holds;
    private final LongBinaryOperator floors;
    private final Predicate<String> mayOwn;

    /**
     * @param floors by table id and bucket id: the earliest offset that the log is sure to have
     * @param mayOwn whether an owner exists, and will end its leases when it goes
     */
    public LeaseDecisions(Catalog catalog, Holds holds, LongBinaryOperator floors, Predicate<String> mayOwn) {
        this.catalog = catalog;
        this.holds = holds;
        this.floors = floors;
        this.mayOwn = mayOwn;
    }

    /** Takes a lease, or moves the one of this name. One that has an owner keeps it. */
    public LeaseMeta decidePut(LeaseMeta lease, long now) {
        if (!lease.getOwner().isEmpty() && !mayOwn.test(lease.getOwner())) {
            throw INVALID_ARGUMENT.error("There is no %s to own lease '%s'.", lease.getOwner(), lease.getName());
        }
        TableSpec table = catalog.table(lease.getTableId());
        if (lease.getName().isBlank() || lease.getName().length() > MAX_NAME_CHARS || lease.getDuration() <= 0) {
            throw INVALID_ARGUMENT.error(
                    "A lease needs a name of 1 to %d characters and a duration above 0.", MAX_NAME_CHARS);
        }
        Optional<LeaseMeta> old = holds.findLease(lease.getName());
        if (old.isPresent() && old.get().getTableId() != table.id()) {
            throw INVALID_ARGUMENT.error(
                    "Lease '%s' holds another table. Release it, or choose another name.", lease.getName());
        }
        checkRoom(lease, old.isEmpty());
        new TreeMap<>(lease.getPinsMap()).forEach((bucket, offset) -> {
            long floor = floors.applyAsLong(table.id(), bucket);
            if (offset < floor) {
                throw OFFSET_EXPIRED.error(
                        "Bucket %d of %s no longer holds offset %d, which has expired; the earliest is %d. Give the stream a new checkpointLocation and start it in 'full' mode, which reads the lake too.",
                        bucket, table, offset, floor);
            }
        });
        String owner =
                old.map(LeaseMeta::getOwner).filter(known -> !known.isEmpty()).orElse(lease.getOwner());
        return extended(
                lease.toBuilder()
                        .setOwner(owner)
                        .clearPooledIn()
                        .clearPooledPins()
                        .build(),
                now);
    }

    private void checkRoom(LeaseMeta lease, boolean isNew) {
        if (isNew && holds.leases().size() >= MAX_LEASES) {
            throw LIMIT_EXCEEDED.error(
                    "The cluster has its limit of %,d leases. Shorten scan.lease.duration.", MAX_LEASES);
        }
        if (lease.getSerializedSize() > SMALL_BYTES && holds.bytes() + lease.getSerializedSize() > MAX_BYTES) {
            throw LIMIT_EXCEEDED.error(
                    "The cluster's leases would pass their limit of 32 MiB. Shorten scan.lease.duration.");
        }
    }

    /** Retention may have passed a lease that has lapsed, even if it is still listed. */
    public LeaseMeta decideRenew(String name, long now) {
        LeaseMeta lease = holds.lease(name);
        if (Holds.hasLapsed(lease, now)) {
            throw LEASE_NOT_FOUND.error("Lease '%s' has lapsed, and cannot be renewed.", name);
        }
        return extended(lease, now);
    }

    public static LeaseMeta extended(LeaseMeta lease, long now) {
        return lease.toBuilder()
                .setExpiresAt(LongMath.saturatedAdd(now, lease.getDuration()))
                .build();
    }

    public LeaseMeta decideRelease(String name) {
        LeaseMeta lease = holds.lease(name);
        if (!lease.getOwner().isEmpty()) {
            throw IN_USE.error("Lease '%s' belongs to the %s, and ends when that is dropped.", name, lease.getOwner());
        }
        return lease;
    }
}
