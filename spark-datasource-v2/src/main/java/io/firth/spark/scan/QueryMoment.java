package io.firth.spark.scan;

import com.google.common.collect.Lists;
import io.firth.client.read.Moment;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.ClusterIdentity;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.QueryPlanningTracker;

/**
 * The one moment at which all scans of a query read. Spark makes a query's scans while it optimizes it, under one tracker, and may ask
 * one for its size before it has made the next. So the moment is taken when it is first needed, and again if a scan comes later. Thread-safe.
 */
public final class QueryMoment {
    private static final Map<QueryPlanningTracker, QueryMoment> PLANNING = new WeakHashMap<>();
    private static final ThreadLocal<Map<Cluster, Moment>> GIVEN = ThreadLocal.withInitial(Map::of);

    private final Map<Cluster, Moment> given = GIVEN.get();
    private final List<FrozenRead> reads = new ArrayList<>();
    private final Map<Cluster, Moment> moments = new HashMap<>();
    private final Map<Cluster, Cluster> connections = new HashMap<>();
    private boolean running;

    private QueryMoment() {}

    /** The queries that this thread plans meanwhile read at this moment, if it has all of their tables. */
    public static void use(Cluster cluster, Moment moment, Runnable queries) {
        GIVEN.set(Map.of(cluster, moment));
        try {
            queries.run();
        } finally {
            GIVEN.remove();
        }
    }

    /** That of the query which this thread is optimizing, or else a new one. */
    static QueryMoment current() {
        scala.Option<QueryPlanningTracker> tracker = QueryPlanningTracker.get();
        if (tracker.isEmpty()) {
            return new QueryMoment();
        }
        synchronized (PLANNING) {
            return PLANNING.compute(
                    tracker.get(), (same, known) -> known == null || known.isRunning() ? new QueryMoment() : known);
        }
    }

    private synchronized boolean isRunning() {
        return running;
    }

    synchronized void add(FrozenRead read) {
        moments.clear();
        reads.forEach(FrozenRead::thaw);
        reads.add(read);
    }

    /** For another way to read the rows of a read that it has. */
    synchronized void addInPlaceOf(FrozenRead replaced, FrozenRead read) {
        replaced.defer();
        reads.add(read);
    }

    /** All are frozen together, since only their leases keep the moment readable. {@code runs} says that rows are read from now on. */
    synchronized void freeze(FrozenRead wanted, boolean runs) {
        List<FrozenRead> due = reads.stream()
                .filter(read -> !read.isFrozen() && (read == wanted || !read.isDeferred()))
                .toList();
        try {
            due.forEach(FrozenRead::holdAll);
            due.forEach(read -> read.plan(momentOf(read)));
        } finally {
            due.stream().filter(read -> !read.isFrozen()).forEach(FrozenRead::release);
        }
        running |= runs;
        reads.forEach(FrozenRead::keepAlive);
    }

    /** Empty for a read of the past. */
    synchronized Optional<Moment> momentOf(FrozenRead read) {
        return read.isOfNow() ? Optional.of(moments.computeIfAbsent(connectionOf(read), this::take)) : Optional.empty();
    }

    /** One for each cluster, which a query may reach through several catalogs. */
    private Cluster connectionOf(FrozenRead read) {
        return connections.computeIfAbsent(
                read.cluster(),
                own -> Stream.concat(given.keySet().stream(), connections.values().stream())
                        .filter(other -> ClusterIdentity.sameServersAndRights(own, other))
                        .findFirst()
                        .orElse(own));
    }

    private Moment take(Cluster cluster) {
        List<Moment.Wanted> wanted = reads.stream()
                .filter(read -> read.isOfNow() && connectionOf(read).equals(cluster))
                .map(read ->
                        new Moment.Wanted(read.request().table(), read.request().filter()))
                .toList();
        Moment moment = given.get(cluster);
        return moment != null
                        && moment.hasAll(
                                Lists.transform(wanted, one -> one.table().id()))
                ? moment
                : Moment.matching(cluster, wanted);
    }
}
