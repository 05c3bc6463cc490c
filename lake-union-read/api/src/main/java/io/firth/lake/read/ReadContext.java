package io.firth.lake.read;

import com.google.common.primitives.Ints;
import io.firth.client.read.RangeReader;
import io.firth.client.read.ReadCounters;
import io.firth.client.rpc.Cluster;
import io.firth.proto.BucketRange;
import io.firth.proto.FetchRequest;
import io.firth.proto.Filter;
import io.firth.spec.Option;
import io.firth.spec.TableSpec;

/**
 * What every reader of one split needs.
 *
 * @param overlayBytes the heap that an overlay may take before it spills
 */
public record ReadContext(Cluster cluster, TableSpec table, long overlayBytes, ReadCounters counters) {
    public static final Option<Long> OVERLAY_MEMORY = Option.size("scan.overlay.memory")
            .byDefault("128mb")
            .doc(
                    "The heap that one [split](../concepts/glossary.md#split) of a keyed table may use for the keys that have changed, such as those since the lake's snapshot. Further keys spill to `java.io.tmpdir`.");

    public RangeReader log(BucketRange range, int[] columns, Filter filter) {
        return log(range, fetching(columns, filter));
    }

    static FetchRequest.Builder fetching(int[] columns, Filter filter) {
        return FetchRequest.newBuilder().addAllColumns(Ints.asList(columns)).setFilter(filter);
    }

    RangeReader log(BucketRange range, FetchRequest.Builder wanted) {
        return new RangeReader(
                cluster,
                table,
                range,
                wanted.setPlannedRevision(
                        Math.max(table.meta().getRevision(), table.meta().getPurgedRevision())),
                counters);
    }
}
