package io.firth.lake.plan;

import io.firth.FirthException;
import io.firth.batch.RowBatch;
import io.firth.client.read.Cut;
import io.firth.client.read.Lease;
import io.firth.client.read.LoggedBatch;
import io.firth.client.read.RangeReader;
import io.firth.client.read.ReadCounters;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Renewals;
import io.firth.filter.Filters;
import io.firth.lake.format.Batches;
import io.firth.lake.read.ReadContext;
import io.firth.lake.read.SplitParts;
import io.firth.proto.BucketRange;
import io.firth.proto.SplitMeta;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;

/** Counts a table's rows from its metadata. */
public final class RowCounts {
    private RowCounts() {}

    /** The request's filter must only choose partitions. */
    public static long count(ScanRequest request, Lease lease, Supplier<Configuration> hadoop) {
        boolean byKeys = request.table().keyed() && !request.lakeOnly();
        FrozenPlan plan = new Planner(byKeys ? request.from(ScanRequest.Base.KEYS) : request, lease, hadoop).plan();
        try (Renewals.Hold counting = lease.keepAlive(true)) {
            return byKeys
                    ? plan.cut().inForce().buckets().stream()
                            .mapToLong(entry -> keysAtCut(lease.cluster(), request.table(), entry))
                            .sum()
                    : rowsOf(plan, hadoop);
        } catch (IOException e) {
            throw FirthException.of(e);
        } finally {
            lease.release();
        }
    }

    private static long rowsOf(FrozenPlan plan, Supplier<Configuration> hadoop) throws IOException {
        Cluster cluster = plan.lease().cluster();
        long rows = 0;
        // Otherwise a delete's row may have expired, and only the values tell.
        boolean isCertain = plan.snapshot().isPresent()
                || plan.cut().buckets().stream()
                        .allMatch(entry -> entry.start() <= entry.offsets().getVisibleStart());
        for (SplitMeta split : plan.splits()) {
            if (Splits.isCounted(split)) {
                rows += Splits.rows(split);
                continue;
            }
            SplitMeta log = split.toBuilder()
                    .clearFiles()
                    .clearColumns()
                    .setFilter(Filters.ALL)
                    .build();
            rows += Splits.rows(split.toBuilder().clearTails().build());
            if (isCertain) {
                for (BucketRange tail : split.getEmitsTails() ? split.getTailsList() : List.<BucketRange>of()) {
                    rows += netRows(cluster, plan.cut().table(), tail);
                }
            } else {
                try (SplitParts parts = new SplitParts(
                                cluster, log, hadoop, ReadContext.OVERLAY_MEMORY.get(Map.of()), new ReadCounters());
                        Batches left = parts.exactRows()) {
                    for (RowBatch batch = left.next(); batch != null; batch = left.next()) {
                        rows += batch.rows();
                    }
                }
            }
        }
        return rows;
    }

    /** How many more rows a part of the log adds than it takes. */
    private static long netRows(Cluster cluster, TableSpec table, BucketRange range) {
        long rows = 0;
        RangeReader records = new RangeReader(cluster, table, range, new int[0], Filters.ALL, new ReadCounters());
        for (LoggedBatch batch = records.next(); batch != null; batch = records.next()) {
            for (int row = 0; row < batch.rows().rows(); row++) {
                rows += batch.rows().change(row).isAfterImage() ? 1 : -1;
            }
        }
        return rows;
    }

    /** A bucket knows how many keys it has now, and the change types since the cut say how many it had. */
    private static long keysAtCut(Cluster cluster, TableSpec table, Cut.Entry entry) {
        return entry.end() == 0
                ? 0
                : entry.offsets().getLiveKeys()
                        - netRows(
                                cluster,
                                table,
                                entry.bucket()
                                        .range(entry.end(), entry.offsets().getLiveEnd()));
    }
}
