package io.firth.spark.scan;

import io.firth.client.read.Lease;
import io.firth.lake.plan.ScanRequest;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.connect.Sessions;
import io.firth.spec.TableSpec;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.SortedMap;

/** One read of a table, after Spark has pushed down what it could. */
public record ScanSpec(Endpoint endpoint, ScanRequest request, SortedMap<String, String> options, ScanOutput output) {
    /** A stream plans its static tables anew many times a second, and never comes back to a plan. */
    private static final Duration MICRO_BATCH_LEASE = Duration.ofSeconds(30);

    public TableSpec table() {
        return request.table();
    }

    /** Not taken yet. */
    public Lease newLease() {
        Duration duration = ScanRequest.LEASE_DURATION.get(options);
        return Lease.named(
                endpoint.cluster(),
                table().id(),
                "scan",
                Sessions.isInMicroBatch() ? Collections.min(List.of(duration, MICRO_BATCH_LEASE)) : duration);
    }

    /** What two scans that give the same rows have in common. */
    List<Object> identity() {
        return List.of(
                table().meta().getUid(), request.base(), request.version(), request.filter(), options, output.schema());
    }
}
