package io.firth.lake.follow;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.ROWS_DELETED;
import static io.firth.ErrorCode.UNSUPPORTED;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import io.firth.batch.RowBatch;
import io.firth.client.read.Cut;
import io.firth.client.read.ForgottenLog;
import io.firth.client.read.Lease;
import io.firth.client.read.LogMarks;
import io.firth.client.read.RangeReader;
import io.firth.client.read.ReadCounters;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Renewals;
import io.firth.lake.plan.FrozenPlan;
import io.firth.lake.plan.Planner;
import io.firth.lake.plan.Pruning;
import io.firth.lake.plan.ScanRequest;
import io.firth.lake.read.SplitParts;
import io.firth.proto.BucketRange;
import io.firth.proto.FollowPosition;
import io.firth.proto.LeaseMeta;
import io.firth.proto.LogMark;
import io.firth.proto.SplitMeta;
import io.firth.proto.StreamStart;
import io.firth.proto.TableView;
import io.firth.spec.Bucket;
import io.firth.spec.Rescales;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;

/**
 * An unbounded read: the parts of a frozen plan, then the log from that plan's cut to each later one. Not thread-safe.
 */
public final class Following implements Closeable {
    /** About the most that is read again after a crash in the plan. */
    private static final long PART_ROWS = 1 << 20;

    private final Cluster cluster;
    private final SplitMeta scan;
    private StreamStart origin;
    private final TableSpec table;
    private final Pruning pruning;
    private final ChangeFilter filter;
    private final PlanParts parts;
    private final CutRanges log;
    private final LogWatch watch;
    private final Lease lease;
    private final Renewals.Hold renewing;
    private TableView view;
    private Map<Integer, LogMark> marks;

    /** Plans a scan, and leaves the lease holding everything until the position is resumed. */
    public static FollowPosition begin(ScanRequest request, Lease lease, Supplier<Configuration> hadoop) {
        if (!request.isOfTable()) {
            throw UNSUPPORTED.error("%s cannot be followed. Follow the table itself.", request.subject());
        }
        FrozenPlan plan = new Planner(request, lease, hadoop).planHoldingAll();
        StreamStart start = StreamPlans.startWith(plan, PART_ROWS);
        return FollowPosition.newBuilder()
                .setScan(SplitMeta.newBuilder()
                        .setTableId(request.table().id())
                        .setSchemaId(request.table().schemaId())
                        .addAllColumns(Ints.asList(request.columns()))
                        .setFilter(request.filter())
                        .setLeaseDuration(lease.duration().toMillis()))
                .setLeft(start)
                .addAllRanges(StreamPlans.ranges(
                        plan.cut(), start.getOffsetsMap(), plan.cut().offsets(Cut.Entry::end)))
                .build();
    }

    /** Moves the position's lease to it, and fails if the log after it has expired. */
    public Following(Cluster cluster, FollowPosition from, Function<SplitMeta, SplitParts> opener) {
        this.cluster = cluster;
        scan = from.getScan();
        origin = from.getLeft().toBuilder()
                .clearParts()
                .clearOffsets()
                .clearMarks()
                .build();
        marks = from.getLeft().getMarksMap();
        view = cluster.describe(scan.getTableId());
        table = cluster.spec(view.getTable()).at(scan.getSchemaId());
        if (!table.meta().getUid().equals(origin.getTableUid())) {
            throw INVALID_ARGUMENT.error(
                    "The position is of another cluster's table, not of %s. Follow the table anew.", table);
        }
        pruning = new Pruning(table, scan.getFilter());
        filter = new ChangeFilter(table, scan);
        parts = new PlanParts(from.getLeft().getPartsList(), opener);
        log = new CutRanges(from.getLeft().getOffsetsMap(), this::read);
        log.add(from.getRangesList());
        watch = new LogWatch(cluster);
        lease = new Lease(cluster, table.id(), origin.getLease(), Duration.ofMillis(scan.getLeaseDuration()));
        // Before any of the plan is read, or the lease is moved to offsets that mean other rows now.
        Cut unused = checkedCut();
        keepFrom(from);
        renewing = lease.keepAlive(true);
    }

    /** Of the rows that {@link #next} returns. */
    public List<Field> columns() {
        return table.fields(Ints.toArray(scan.getColumnsList()));
    }

    public Lease lease() {
        return lease;
    }

    private RangeReader read(BucketRange range) {
        return new RangeReader(cluster, table, range, filter.columns(), scan.getFilter(), new ReadCounters());
    }

    /** Takes one step. Null if that gave no rows, which it waits for only at a cut. */
    public @Nullable RowBatch next(Duration timeout) throws IOException {
        if (!parts.left().isEmpty()) {
            return parts.next();
        }
        long started = System.nanoTime();
        while (log.left().isEmpty()) {
            if (!watch.await(timeout.minusNanos(System.nanoTime() - started))) {
                return null;
            }
            takeCut();
        }
        RowBatch records = log.next();
        return records == null ? null : filter.apply(records);
    }

    private Cut checkedCut() {
        Cut cut = Cut.take(cluster, view, pruning.buckets(view.getPartitionsList()), OptionalLong.empty());
        if (LogMarks.isLost(cluster, cut, log.offsets(), marks)) {
            throw INVALID_ARGUMENT.error(
                    "The position is ahead of the log of %s, which has lost writes, as when a data folder is restored from a backup. Follow the table anew.",
                    table);
        }
        log.moveTo(ForgottenLog.passed(table, view, log.offsets()));
        return cut;
    }

    private void takeCut() {
        view = cluster.describe(table.id());
        Cut cut = checkedCut();
        marks = LogMarks.of(cut);
        if (StreamPlans.cleared(cut) > origin.getCleared()) {
            throw ROWS_DELETED.error(
                    "Rows of %s were overwritten, truncated or dropped with their partition, which a log table has no records for. Follow the table anew.",
                    table);
        }
        passRuledOut(cut);
        log.moveTo(Rescales.pastGaps(view, log.offsets()));
        List<BucketRange> ranges = StreamPlans.ranges(cut, log.offsets(), cut.offsets(Cut.Entry::end));
        log.add(ranges);
        if (ranges.isEmpty()) {
            watch.watchPast(cut);
        } else {
            watch.reset();
        }
    }

    /** Once they are forgotten, their records and overwrites can no longer be told from those that the filter wants. */
    private void passRuledOut(Cut cut) {
        log.offsets().putAll(ForgottenLog.ruledOut(view, Lists.transform(cut.buckets(), Cut.Entry::bucket)));
        long cleared = view.getPartitionsList().stream()
                .mapToLong(partition -> partition.getSpent().getClearedCommit())
                .reduce(origin.getCleared(), Math::max);
        origin = origin.toBuilder().setCleared(cleared).build();
    }

    public boolean isAtCut() {
        return parts.left().isEmpty() && log.left().isEmpty();
    }

    /** A part cannot be resumed in its middle: the order of a key range's rows depends on the writes that it meets. */
    public boolean isResumable() {
        return !parts.isInsidePart();
    }

    /** Inside a part, this is the part's start. */
    public FollowPosition position() {
        return FollowPosition.newBuilder()
                .setScan(scan)
                .setLeft(origin.toBuilder()
                        .addAllParts(parts.left())
                        .putAllOffsets(log.offsets())
                        .putAllMarks(marks))
                .addAllRanges(log.left())
                .build();
    }

    /** Lets retention have what is before a position. */
    public void keepFrom(FollowPosition position) {
        StreamStart left = position.getLeft();
        if (!left.getLease().equals(lease.name())) {
            throw INVALID_ARGUMENT.error("The position is of another read than this one of %s.", table);
        }
        LeaseMeta.Builder held = StreamPlans.needs(left, 0, left.getOffsetsMap());
        // A bucket without a pin is held whole, and those that the filter rules out are never read.
        Set<Long> read = pruning.buckets(view.getPartitionsList()).stream()
                .map(Bucket::id)
                .collect(toSet());
        Bucket.of(view.getPartitionsList()).stream()
                .filter(bucket -> !read.contains(bucket.id()) && !isPassed(bucket, left))
                .forEach(bucket -> held.putPins(bucket.id(), Long.MAX_VALUE));
        lease.put(held);
    }

    private static boolean isPassed(Bucket bucket, StreamStart position) {
        return bucket.partition().hasSpent()
                && bucket.partition().getSpent().getEnds(bucket.index())
                        == position.getOffsetsOrDefault(bucket.id(), 0);
    }

    /** The lease stays. */
    @Override
    public void close() throws IOException {
        renewing.close();
        watch.reset();
        parts.close();
    }
}
