package io.firth.gateway.rest;

import com.google.common.base.Ascii;
import com.google.common.collect.Lists;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.key.BucketHasher;
import io.firth.lake.follow.Backlog;
import io.firth.proto.TieringStatus;
import io.firth.spec.Partitions;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * How a table stands.
 *
 * @param records all that its log has ever had, of which an update is two
 * @param recordsPerSecond over the last ten seconds
 */
record TableStatistics(
        String database,
        String name,
        boolean keyed,
        long records,
        double recordsPerSecond,
        @Nullable Tiering tiering,
        List<Place> buckets) {
    private static final Duration WINDOW = Duration.ofSeconds(10);

    record Tiering(
            String format,
            long lagRecords,
            long lagMs,
            long freshnessMs,
            @Nullable Instant lastRoundAt,
            @Nullable String error) {}

    /**
     * The lake has a bucket's records before {@code seam}, and the log those from {@code logStart} to before {@code
     * logEnd}.
     */
    record Place(
            long id,
            String partition,
            int index,
            @Nullable String hashRange,
            long logStart,
            @Nullable Long seam,
            long logEnd) {}

    static TableStatistics of(Cluster cluster, long tableId, boolean withBuckets, Clock clock) {
        long now = clock.millis();
        Cut cut = Cut.take(cluster, tableId, OptionalLong.of(now - WINDOW.toMillis()));
        TableSpec table = cut.table();
        long recent = cut.buckets().stream()
                .mapToLong(entry -> entry.recordsFrom(
                        Math.max(entry.start(), entry.offsets().getSought())))
                .sum();
        return new TableStatistics(
                table.meta().getDatabase(),
                table.meta().getName(),
                table.keyed(),
                cut.buckets().stream().mapToLong(entry -> entry.recordsFrom(0)).sum(),
                (double) recent / WINDOW.toSeconds(),
                table.hasLake() ? tiering(table, cut.view().getTiering(), Backlog.of(cluster, tableId), now) : null,
                withBuckets
                        ? Lists.transform(
                                cut.where(entry -> !entry.bucket().isClosed()).buckets(), entry -> place(cut, entry))
                        : List.of());
    }

    private static Tiering tiering(TableSpec table, TieringStatus status, Backlog backlog, long now) {
        return new Tiering(
                Ascii.toLowerCase(table.get(TableOptions.LAKE_FORMAT).name()),
                backlog.records(),
                Math.max(0, now - backlog.since().orElse(now)),
                table.get(TableOptions.LAKE_FRESHNESS).toMillis(),
                status.hasResult() ? Instant.ofEpochMilli(status.getSucceededAt()) : null,
                status.getErrorCode().isEmpty() ? null : status.getError());
    }

    private static Place place(Cut cut, Cut.Entry entry) {
        return new Place(
                entry.id(),
                Partitions.name(cut.table(), entry.bucket().partition().getKey()),
                entry.bucket().index(),
                cut.table().bucketKey().length == 0 ? null : BucketHasher.describe(entry.bucket()),
                entry.start(),
                cut.view().hasSeam() ? cut.view().getSeam().getEndsOrDefault(entry.id(), 0) : null,
                entry.end());
    }
}
