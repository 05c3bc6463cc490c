package io.firth.lake;

import io.firth.client.read.Lease;
import io.firth.client.rpc.Cluster;
import io.firth.filter.Filters;
import io.firth.lake.follow.Following;
import io.firth.lake.follow.StreamPlans;
import io.firth.lake.plan.Planner;
import io.firth.lake.plan.ScanRequest;
import io.firth.lake.plan.Version;
import io.firth.proto.FollowPosition;
import io.firth.table.Predicate;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;

/** Says what to read. Immutable: each method returns a refined scan. */
public final class Scan {
    private final Cluster cluster;
    private final ScanRequest request;
    private final @Nullable Duration leaseDuration;
    private final Supplier<Configuration> hadoop;

    Scan(Cluster cluster, ScanRequest request, @Nullable Duration leaseDuration, Supplier<Configuration> hadoop) {
        this.cluster = cluster;
        this.request = request;
        this.leaseDuration = leaseDuration;
        this.hadoop = hadoop;
    }

    /** Reads only these columns, in this order. */
    public Scan select(String... columns) {
        return with(request.select(request.table().resolve("select", List.of(columns))));
    }

    /** Keeps exactly the rows that match this and any earlier filter. */
    public Scan filter(Predicate predicate) {
        return with(request.where(Filters.bind(predicate, request.table().schema())));
    }

    /** Reads the last lake snapshot and leaves out the log after it. */
    public Scan lakeOnly() {
        return with(request.from(ScanRequest.Base.LAKE_ONLY));
    }

    /**
     * Reads the same rows from the servers alone: a keyed table's key-value store, or a log table's log. A log table still
     * uses its lake once retention has taken rows that the scan wants.
     */
    public Scan currentView() {
        return with(request.from(ScanRequest.Base.KEYS));
    }

    /**
     * Reads all that is left of a table whose log has lost writes or buckets: the lake's newest snapshot, even if it is ahead of
     * the log, and what was written after that. Of any other table it reads the same rows as usual.
     */
    public Scan salvage() {
        return with(request.from(ScanRequest.Base.SALVAGE));
    }

    /** Reads the table as it was at a time, with the columns that it was opened with. */
    public Scan asOf(Instant time) {
        return with(request.at(new Version.AtTime(time.toEpochMilli())));
    }

    /** Reads the table as {@link UnionTable#acquireLease} pinned it. */
    public Scan atLease(String name) {
        return with(request.at(new Version.AtLease(name)));
    }

    /**
     * How long the plan stays readable after its process dies and its last reader is closed. Ten minutes by default, or
     * seven days for a {@link Follower}.
     */
    public Scan leaseDuration(Duration duration) {
        return new Scan(cluster, request, ScanRequest.LEASE_DURATION.parse(duration.toMillis() + "ms"), hadoop);
    }

    private Scan with(ScanRequest refined) {
        return new Scan(cluster, refined, leaseDuration, hadoop);
    }

    /** Freezes the table as it is now. */
    public Plan plan() {
        Lease lease = lease("scan", ScanRequest.LEASE_DURATION.get(Map.of()));
        return new Plan(new Planner(request, lease, hadoop).plan(), hadoop);
    }

    Follower follow(Function<FollowPosition, Follower> opener) {
        Lease lease = lease("stream", StreamPlans.LEASE_DURATION);
        try {
            return opener.apply(Following.begin(request, lease, hadoop));
        } catch (RuntimeException e) {
            lease.release();
            throw e;
        }
    }

    private Lease lease(String purpose, Duration byDefault) {
        return Lease.named(
                cluster, request.table().id(), purpose, Objects.requireNonNullElse(leaseDuration, byDefault));
    }
}
