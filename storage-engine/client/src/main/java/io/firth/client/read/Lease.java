package io.firth.client.read;

import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Renewals;
import io.firth.proto.Change;
import io.firth.proto.LeaseMeta;
import java.time.Duration;
import java.util.UUID;
import java.util.function.BooleanSupplier;

/** A claim on a table's log and lake snapshots that retention respects until it lapses. */
public record Lease(Cluster cluster, long tableId, String name, Duration duration) {
    /** With a new name that starts with its purpose. */
    public static Lease named(Cluster cluster, long tableId, String purpose, Duration duration) {
        return new Lease(cluster, tableId, purpose + "-" + UUID.randomUUID(), duration);
    }

    /** Holds everything that is there now, for the time it takes to find out what is needed. */
    public void holdAll() {
        put(LeaseMeta.newBuilder().setHoldsOtherBuckets(true).setSnapshotId(0));
    }

    /** As {@link #holdAll}, until the hold is closed. */
    public Renewals.Hold holdAllForNow() {
        holdAll();
        Renewals.Hold renewing = keepAlive(true);
        return () -> {
            renewing.close();
            release();
        };
    }

    /** Takes the lease, or replaces what it holds. Fails if a pinned offset has expired. */
    public void put(LeaseMeta.Builder held) {
        cluster.change(Change.newBuilder()
                .setPutLease(held.setName(name).setTableId(tableId).setDuration(duration.toMillis())));
    }

    /** Renews it until the hold is closed. {@code fresh} says that it was put just now. */
    public Renewals.Hold keepAlive(boolean fresh) {
        return cluster.renewals().hold(renewal(), duration, fresh);
    }

    public void keepAliveWhile(BooleanSupplier inUse) {
        cluster.renewals().holdWhile(renewal(), duration, false, inUse);
    }

    private Change renewal() {
        return Change.newBuilder().setRenewLease(name).build();
    }

    /** If the server is away, the lease lapses there instead. */
    public void release() {
        cluster.changeIfReachable(Change.newBuilder().setReleaseLease(name).build());
    }
}
