package io.firth.spark.join;

import static io.firth.ErrorCode.INVALID_OPTION;
import static java.util.Objects.requireNonNull;

import io.firth.client.read.Cut;
import io.firth.lake.plan.FrozenPlan;
import io.firth.lake.plan.Planner;
import io.firth.lake.plan.ScanRequest;
import io.firth.lake.plan.Version;
import io.firth.lake.read.ReadContext;
import io.firth.proto.Selection;
import io.firth.spark.connect.Sessions;
import io.firth.spark.connect.SparkOptions;
import io.firth.spark.scan.FrozenRead;
import io.firth.spark.scan.ScanSpec;
import io.firth.spark.scan.TableScan;
import java.util.HashMap;
import java.util.Map;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.jspecify.annotations.Nullable;

/** Freezes the table of a lookup join, at its query's moment. */
final class LookupRead {
    /** Adaptive execution plans a join again after each stage. */
    private static final Map<FrozenRead, LookupRead> KNOWN =
            new com.google.common.collect.MapMaker().weakKeys().weakValues().makeMap();

    private final FrozenRead scanned;
    private final FrozenRead read;
    private final boolean inserts;
    private @Nullable FrozenPlan plan;

    static LookupRead of(TableScan scan) {
        return KNOWN.computeIfAbsent(scan.read(), absent -> new LookupRead(scan));
    }

    private LookupRead(TableScan scan) {
        ScanSpec spec = scan.spec();
        inserts = SparkOptions.INSERT_MISSING.get(spec.options());
        if (inserts && !spec.request().version().equals(Version.NOW)) {
            throw INVALID_OPTION.error(
                    "lookup.insert-if-not-exists cannot insert into a past version of %s.", spec.table());
        }
        scanned = scan.read();
        read = scanned.instead((request, lease) -> {
            Planner planner = new Planner(request.from(ScanRequest.Base.KEYS), lease, spec.endpoint()::hadoop);
            plan = inserts ? planner.planHoldingAll() : planner.plan();
            return true;
        });
    }

    KeyedRows.Source freeze(int[] keyColumns) {
        read.freezeForGood();
        FrozenPlan frozen = requireNonNull(plan);
        ScanSpec scan = read.spec();
        LookedUpKeys keys = Sessions.runningQuery()
                        .filter(query -> query.analyzed().exists(V2WriteCommand.class::isInstance))
                        .isPresent()
                ? new LookedUpKeys()
                : null;
        if (keys != null) {
            SparkSession.active().sparkContext().register(keys);
        }
        scanned.readKeys(() -> keys == null ? Selection.getDefaultInstance() : keys.selection(keyColumns));
        return new KeyedRows.Source(
                scan.endpoint(),
                scan.table().id(),
                scan.table().meta().getRevision(),
                keyColumns,
                scan.output(),
                scan.request().filter(),
                new HashMap<>(frozen.cut().offsets(Cut.Entry::end)),
                frozen.lease().name(),
                frozen.lease().duration(),
                ReadContext.OVERLAY_MEMORY.get(scan.options()),
                inserts,
                keys);
    }
}
