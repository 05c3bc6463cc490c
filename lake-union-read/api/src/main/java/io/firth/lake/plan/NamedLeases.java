package io.firth.lake.plan;

import com.google.common.collect.Lists;
import io.firth.client.read.Cut;
import io.firth.client.read.Lease;
import io.firth.client.rpc.Cluster;
import io.firth.lake.format.LakeSnapshot;
import io.firth.proto.FrozenTable;
import io.firth.proto.LeaseMeta;
import io.firth.proto.SplitMeta;
import io.firth.spec.Lakes;
import io.firth.spec.TableSpec;
import java.time.Duration;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;

/** Pins a table as it is now, under a name that it can be read by. */
public final class NamedLeases {
    private NamedLeases() {}

    /** A lease of this name on the same table moves to the present. */
    public static void acquire(
            Cluster cluster, TableSpec table, String name, Duration duration, Supplier<Configuration> hadoop) {
        Lease planning = Lease.named(cluster, table.id(), "scan", ScanRequest.LEASE_DURATION.get(Map.of()));
        FrozenPlan plan = new Planner(ScanRequest.everything(table), planning, hadoop).planHoldingAll();
        try {
            new Lease(cluster, table.id(), name, duration).put(holding(plan));
        } finally {
            planning.release();
        }
    }

    /** What keeps a plan of a whole table readable at its cut. */
    public static LeaseMeta.Builder holding(FrozenPlan plan) {
        LeaseMeta.Builder held = plan.needs()
                .setFrozen(FrozenTable.newBuilder()
                        .setSchemaId(plan.cut().view().getTable().getSchemaId())
                        .addAllBuckets(Lists.transform(
                                plan.cut().buckets(),
                                entry -> entry.offsets().toBuilder()
                                        .setStart(entry.start())
                                        .build()))
                        .setLakeGeneration(plan.snapshot()
                                .map(snapshot -> Lakes.generationOf(snapshot.id()))
                                .orElse(0))
                        .setRound(plan.snapshot()
                                .filter(snapshot -> fitsEveryBucket(snapshot, plan))
                                .map(snapshot -> snapshot.seam().getRound())
                                .orElse(0L)));
        plan.snapshot().ifPresent(snapshot -> held.setSnapshotId(snapshot.id()));
        for (Cut.Entry entry : plan.cut().buckets()) {
            // Lookups and counts go back from the live rows, even where a scan would use the lake.
            if (plan.cut().table().keyed() && !held.containsPins(entry.id())) {
                held.putPins(entry.id(), entry.end());
            }
        }
        return held;
    }

    /** It need not, in a plan that takes only evicted partitions from the lake. */
    private static boolean fitsEveryBucket(LakeSnapshot snapshot, FrozenPlan plan) {
        return plan.splits().stream().noneMatch(SplitMeta::hasKeys)
                && plan.cut().buckets().stream().allMatch(entry -> snapshot.end(entry.id()) <= entry.end());
    }
}
