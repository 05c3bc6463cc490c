package io.firth.server.coordinator.retention;

import com.google.common.collect.Iterables;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.proto.BucketOffsets;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.GroupOrder;
import io.firth.proto.OffsetsRequest;
import io.firth.proto.RaiseFloors;
import io.firth.proto.Route;
import io.firth.proto.TableView;
import io.firth.proto.Trim;
import io.firth.server.coordinator.tiering.SeamChecks;
import io.firth.server.coordinator.tiering.Seams;
import io.firth.server.group.GroupClient;
import io.firth.server.metalog.MetadataLog;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Raises each table's floors as its log expires, and has the groups trim to them, for the coordinator's leader. Thread-safe. */
public final class RetentionEnforcer {
    private static final Logger log = LoggerFactory.getLogger(RetentionEnforcer.class);

    private final MetadataLog<RetentionState> metadata;
    private final GroupClient groups;
    private final AutoPartitioning partitioning;

    public RetentionEnforcer(MetadataLog<RetentionState> metadata, GroupClient groups, AutoPartitioning partitioning) {
        this.partitioning = partitioning;
        this.metadata = metadata;
        this.groups = groups;
    }

    /** A table that fails does not stop the others. */
    public void expireAll() {
        for (TableSpec table : metadata.peek(state -> state.catalog().namedTables())) {
            try {
                expire(table.id(), Seams.GRACE_MILLIS);
            } catch (FirthException e) {
                if (e.code() == ErrorCode.INTERRUPTED || !metadata.raft().isLeader()) {
                    throw e;
                }
                if (e.code() != ErrorCode.TABLE_NOT_FOUND) {
                    log.warn("Retention of {} failed: {}", table, e.getMessage());
                }
            }
        }
    }

    /** The floors stop at the newest seam that is at least {@code graceMillis} old. */
    public void expire(long tableId, long graceMillis) {

        TableView view = metadata.read(state -> state.views().apply(tableId));
        SeamChecks.checkOwn(groups, view.getSeam());
        if (metadata.peek(state -> state.tiering().hasDiverged(tableId))) {
            // The log before the seam may be the only copy that is left.
            partitioning.precreate(tableId);
            return;
        }
        long keepFrom = new TableSpec(view.getTable())
                .logRetention()
                .map(ttl -> metadata.clock().millis() - ttl.toMillis() + 1)
                // Only a restored table has records from before it was made, and they get a whole period.
                .filter(time -> time > view.getTable().getCreatedAt())
                .orElse(0L);
        Map<Integer, List<BucketOffsets>> offsets = offsets(view, keepFrom);
        Set<Long> retired = partitioning.retire(
                view, Maps.uniqueIndex(Iterables.concat(offsets.values()), BucketOffsets::getBucket));
        RaiseFloors.Builder raise = RaiseFloors.newBuilder().setTableId(tableId).setGrace(graceMillis);
        for (BucketOffsets bucket : Iterables.concat(offsets.values())) {
            long wanted = retired.contains(bucket.getBucket())
                    ? bucket.getEnd()
                    : Math.min(bucket.getSought(), bucket.getEnd());
            if (wanted > view.getFloorsOrDefault(bucket.getBucket(), 0)) {
                raise.putWanted(bucket.getBucket(), wanted);
            }
        }
        if (raise.getWantedCount() > 0) {
            metadata.propose(CoordinatorCommand.newBuilder().setRaiseFloors(raise));
        }
        // The floor is durable first, so no lease can be granted on what is about to go.
        Map<Long, Long> floors = metadata.peek(state -> state.floors().of(tableId));
        offsets.forEach((group, buckets) -> {
            Trim.Builder trim = Trim.newBuilder();
            for (BucketOffsets bucket : buckets) {
                long floor = floors.getOrDefault(bucket.getBucket(), 0L);
                if (bucket.getStart() < floor) {
                    trim.addFloorsBuilder().setBucket(bucket.getBucket()).setOffset(floor);
                }
            }
            if (trim.getFloorsCount() > 0) {
                groups.ask(List.of(group), same -> GroupOrder.newBuilder().setTrim(trim));
            }
        });
        // Last, because a table at its limit of partitions refuses this, and must still be trimmed.
        partitioning.precreate(tableId);
    }

    /** By group. */
    private Map<Integer, List<BucketOffsets>> offsets(TableView view, long seekTime) {
        ListMultimap<Integer, Bucket> buckets = Multimaps.index(Bucket.of(view.getPartitionsList()), Bucket::group);
        return Maps.transformValues(
                groups.ask(
                        buckets.keySet(),
                        group -> GroupOrder.newBuilder()
                                .setOffsets(OffsetsRequest.newBuilder()
                                        .setRoute(Route.newBuilder()
                                                .setTableId(view.getTable().getId()))
                                        .setCommit(view.getCommit())
                                        .setSeekTime(seekTime)
                                        .addAllBuckets(Lists.transform(buckets.get(group), Bucket::id)))),
                answer -> answer.getOffsets().getBucketsList());
    }
}
