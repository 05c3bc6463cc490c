package io.firth.lake.plan;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.LAKE_DIVERGED;
import static io.firth.ErrorCode.LEASE_NOT_FOUND;
import static io.firth.ErrorCode.OFFSET_EXPIRED;
import static io.firth.ErrorCode.UNSUPPORTED;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import io.firth.FirthException;
import io.firth.client.read.Cut;
import io.firth.client.read.Lease;
import io.firth.client.read.Moment;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Renewals;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.format.LakeSnapshot;
import io.firth.lake.format.LakeTable;
import io.firth.proto.BucketOffsets;
import io.firth.proto.FrozenTable;
import io.firth.proto.LeaseMeta;
import io.firth.proto.TableView;
import io.firth.spec.Lakes;
import io.firth.spec.Purges;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Freezes a scan: lease first, then the cut, then a lake snapshot before it, so that the log between them is there and
 * stays.
 */
public final class Planner {
    private static final Logger log = LoggerFactory.getLogger(Planner.class);

    private final Cluster cluster;
    private final ScanRequest request;
    private final TableSpec table;
    private final Lease lease;
    private final Supplier<Configuration> hadoop;
    private final Pruning pruning;
    private final SplitBuilder splits;

    public Planner(ScanRequest request, Lease lease, Supplier<Configuration> hadoop) {
        this.cluster = lease.cluster();
        this.request = request;
        this.table = request.table();
        this.lease = lease;
        this.hadoop = hadoop;
        pruning = new Pruning(table, request.filter());
        splits = new SplitBuilder(request, lease, pruning);
    }

    /** Plans, and narrows the lease to what the plan needs. */
    public FrozenPlan plan() {
        return plan(true);
    }

    /** Plans, and leaves the lease holding everything. */
    public FrozenPlan planHoldingAll() {
        return plan(false);
    }

    private FrozenPlan plan(boolean narrows) {
        if (!request.isOfTable() && !request.version().equals(Version.NOW)) {
            throw UNSUPPORTED.error("%s cannot be read at another time. Read the table itself.", request.subject());
        }

        // Such a lease holds the version already, and must outlast a failure.
        boolean isPinned = request.version().equals(new Version.AtLease(lease.name()));
        if (!isPinned && !(request.version() instanceof Version.AtMoment)) {
            lease.holdAll();
        }
        try (Renewals.Hold planning = lease.keepAlive(true)) {
            FrozenPlan plan = planAtVersion();
            if (narrows && !isPinned) {
                lease.put(plan.needs());
            }
            return plan;
        } catch (IOException | RuntimeException e) {
            if (!isPinned) {
                lease.release();
            }
            throw FirthException.of(e);
        }
    }

    private FrozenPlan planAtVersion() throws IOException {
        if (request.salvages()) {
            return new Salvage(cluster, pruning, splits, hadoop).plan(table.id());
        }
        if (request.version() instanceof Version.AtTime time) {
            TableView view = cluster.describe(table.id());
            if (time.millis() < view.getTable().getPurgedAt()) {
                throw Purges.forgotten(cluster.spec(view.getTable()));
            }
            return atTime(view, time.millis());
        }
        if (request.version() instanceof Version.AtCommit commit) {
            TableView view = cluster.describe(table.id());
            if (commit.number() < view.getTable().getPurgedCommit()) {
                throw Purges.forgotten(cluster.spec(view.getTable()));
            }
            return atTime(view.toBuilder().setCommit(commit.number()).build(), commit.decidedAt());
        }
        if (request.version() instanceof Version.AtCut held) {
            return atCut(cluster.describe(table.id()), held.cut(), "a view");
        }
        if (request.version() instanceof Version.AtLease named) {
            return atLease(cluster.describe(table.id()), named.name());
        }
        Cut cut = request.version() instanceof Version.AtMoment shared
                ? shared.cut()
                : Moment.cutOf(cluster, table, request.filter());
        request.checkColumnsAt(cut);
        return atMoment(cut.in(table).only(pruning.buckets(cut.view().getPartitionsList())));
    }

    private boolean usesLake(TableView view) {
        return !view.getTable().getLakeLocation().isEmpty()
                && (request.lakeOnly()
                        || !table.keyed()
                        || (request.base() == ScanRequest.Base.ANY && !pruning.isLookup()));
    }

    private LakeTable lake(TableView view) {
        return LakeFormat.openLakeOf(tableIn(view), hadoop.get());
    }

    /** With the view's lake, and the request's version of the columns. */
    private TableSpec tableIn(TableView view) {
        return cluster.spec(view.getTable()).at(table.schemaId());
    }

    /** The buckets of a log table that have rows which are no longer in the log. */
    private static List<Cut.Entry> trimmed(Cut cut) {
        return cut.buckets().stream()
                .filter(entry -> entry.start() > entry.offsets().getVisibleStart())
                .toList();
    }

    private FrozenPlan atMoment(Cut cut) throws IOException {
        TableView view = cut.view();
        if (request.lakeOnly() && !usesLake(view)) {
            throw UNSUPPORTED.error("%s has no lake. Set table.datalake.enabled to true.", table);
        }
        if (request.base() == ScanRequest.Base.KEYS
                && !table.keyed()
                && trimmed(cut).isEmpty()) {
            return splits.withoutLake(cut);
        }
        try {
            if (usesLake(view)) {
                LakeTable lake = lake(view);
                Optional<LakeSnapshot> found = LakeSnapshot.upTo(table, lake, view, cut);
                if (found.isPresent()) {
                    return splits.onLake(cut, lake, found.get());
                }
                if (view.hasSeam() && (request.lakeOnly() || !trimmed(cut).isEmpty())) {
                    throw LAKE_DIVERGED.error("The lake of %s has no snapshot that its log goes on from.", table);
                }
            }
        } catch (IOException | RuntimeException e) {
            // The key-value store has the rows too, and before its first round a lake has none.
            if (request.lakeOnly() || (view.hasSeam() && !table.keyed())) {
                throw FirthException.of(e);
            }
            log.warn("Reading {} without its lake: {}", table, e.getMessage());
        }
        return request.base() == ScanRequest.Base.KEYS ? splits.withoutLake(cut) : onServers(cut);
    }

    /** But for the partitions that are only in the lake, which the servers would first have to load. */
    private FrozenPlan onServers(Cut cut) throws IOException {
        Cut evicted = SplitBuilder.evictedPart(cut);
        if (evicted.buckets().stream().allMatch(entry -> entry.end() == 0)) {
            return splits.withoutLake(cut);
        }
        LakeTable lake = lake(cut.view());
        LakeSnapshot snapshot = LakeSnapshot.upTo(table, lake, cut.view(), evicted)
                .orElseThrow(() ->
                        LAKE_DIVERGED.error("The lake of %s has no snapshot with its retired partitions.", table));
        return splits.evictedOnLake(cut, lake, snapshot);
    }

    private FrozenPlan atTime(TableView view, long time) throws IOException {
        if (time < view.getTable().getCreatedAt()) {
            throw INVALID_ARGUMENT.error(
                    "%s did not exist at %s: it was created at %s.",
                    table,
                    Instant.ofEpochMilli(time),
                    Instant.ofEpochMilli(view.getTable().getCreatedAt()));
        }
        if (time < view.getForgotten().getEmptySince()) {
            throw expired(time);
        }
        Cut cut = Cut.asOf(cluster, view, pruning.buckets(view.getPartitionsList()), time)
                .in(table);
        if (request.version() instanceof Version.AtTime
                && cut.buckets().stream().anyMatch(entry -> entry.offsets().getNextIsAhead())) {
            throw INVALID_ARGUMENT.error(
                    "%s has writes whose timestamps are in the future, because a server's clock was ahead, so it is unknown which of them it had at %s. Read it without a time, or as of the latest _commit_timestamp of its change feed.",
                    table, Instant.ofEpochMilli(time));
        }
        List<Cut.Entry> trimmed = trimmed(cut);
        if (table.keyed() || trimmed.isEmpty()) {
            return onServers(cut);
        }
        if (view.hasSeam()) {
            LakeTable lake = lake(view);
            Optional<LakeSnapshot> found = LakeSnapshot.upTo(
                    table,
                    lake,
                    view,
                    cut,
                    !tableIn(view).hasVersion(view.getTable().getSchemaId()));
            if (found.isPresent()
                    && found.get().seam().getExpiredAt() <= time
                    && found.get().id() >= view.getForgotten().getSnapshotId()) {
                return splits.onLake(cut, lake, found.get());
            }
        } else if (trimmed.stream()
                .allMatch(entry -> entry.offsets().getTrimmedAt() <= time
                        && entry.floor() <= entry.offsets().getStart())) {
            return splits.withoutLake(cut);
        }
        throw expired(time);
    }

    private FirthException expired(long time) {
        return OFFSET_EXPIRED.error(
                "Rows that %s had at %s have expired since. Choose a later time, or take a lease to keep a version.",
                table, Instant.ofEpochMilli(time));
    }

    private FrozenPlan atLease(TableView view, String name) throws IOException {
        LeaseMeta named = cluster.lease(name);
        if (named.getTableId() != table.id() || !named.hasFrozen()) {
            throw LEASE_NOT_FOUND.error("Lease '%s' holds no version of %s.", name, table);
        }
        return atCut(view, named.getFrozen(), "lease '" + name + "'");
    }

    private FrozenPlan atCut(TableView view, FrozenTable frozen, String holder) throws IOException {
        Map<Long, BucketOffsets> offsets = Maps.uniqueIndex(frozen.getBucketsList(), BucketOffsets::getBucket);
        Cut cut = new Cut(
                table,
                view,
                pruning.buckets(view.getPartitionsList()).stream()
                        .filter(bucket -> offsets.containsKey(bucket.id()))
                        .map(bucket -> new Cut.Entry(bucket, requireNonNull(offsets.get(bucket.id())), 0))
                        .toList());
        long round = frozen.getRound();
        if (round == 0 || !usesLake(view)) {
            return splits.withoutLake(cut);
        }
        LakeTable lake =
                LakeFormat.openLakeOf(Lakes.atGeneration(tableIn(view), frozen.getLakeGeneration()), hadoop.get());
        return splits.onLake(
                cut,
                lake,
                lake.newest(seam -> seam.getRound() <= round)
                        .filter(snapshot -> snapshot.seam().getRound() == round)
                        .orElseThrow(() -> LAKE_DIVERGED.error(
                                "The lake snapshot that %s holds was removed by another tool.", holder)));
    }
}
