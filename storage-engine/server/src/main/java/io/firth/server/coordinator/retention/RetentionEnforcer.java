package io.firth.server.coordinator.retention;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Sets;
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
import io.firth.server.group.GroupAnswers;
import io.firth.server.group.GroupClient;
import io.firth.server.metalog.MetadataLog;
import io.firth.spec.Bucket;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.spec.TimePartitions;
import io.firth.wire.Protocol;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Raises each table's floors as its log expires, and has the groups trim to them, for the coordinator's leader.
 * Thread-safe.
 */
public final class RetentionEnforcer {
    private static final Logger log = LoggerFactory.getLogger(RetentionEnforcer.class);

    private final MetadataLog<RetentionState> metadata;
    private final GroupClient groups;
    private final AutoPartitioning partitioning;
    private final PartitionForgetter forgetter;
    private final RowExpirer rows;

    /** Only {@link #expireAll} uses it. */
    private final RestingTables resting;

    public RetentionEnforcer(MetadataLog<RetentionState> metadata, GroupClient groups, AutoPartitioning partitioning) {
        this.partitioning = partitioning;
        this.metadata = metadata;
        this.groups = groups;
        forgetter = new PartitionForgetter(metadata, groups);
        rows = new RowExpirer(groups);
        resting = new RestingTables(metadata);
    }

    /**
     * A table that fails does not stop the others. It reads no remote segment, and so expires those only as a whole.
     * One thread calls it.
     */
    public void expireAll() {
        int waiting = 0;
        resting.hearOfChanges();
        for (TableSpec table : metadata.peek(state -> state.catalog().namedTables())) {
            try {
                if (!resting.isResting(table.id()) || partitioning.hasExpired(table)) {
                    expire(table.id(), Seams.GRACE_MILLIS, true);
                } else if (TimePartitions.of(table).isPresent() || table.has(TableOptions.ROW_TTL)) {
                    partitioning.precreate(table.id());
                    expireRows(metadata.peek(state -> state.views().apply(table.id())), false);
                }
            } catch (FirthException e) {
                if (e.code() == ErrorCode.INTERRUPTED || !metadata.raft().isLeader()) {
                    throw e;
                }
                if (e.code() == ErrorCode.UNAVAILABLE) {
                    waiting++;
                } else if (e.code() != ErrorCode.TABLE_NOT_FOUND) {
                    log.warn("Retention of {} failed: {}", table, e.getMessage());
                }
            }
        }
        if (waiting > 0) {
            log.warn("Retention left out some buckets of {} tables, since their groups did not answer.", waiting);
        }
    }

    /** To the record, and up to the latest seam. */
    public void expireNow(long tableId) {
        expire(tableId, 0, false);
    }

    /**
     * The floors stop at the newest seam that is at least {@code graceMillis} old. A group that does not answer leaves
     * only its own buckets as they are, and its failure is thrown at the end.
     */
    private void expire(long tableId, long graceMillis, boolean wholeRemoteSegments) {
        TableView view = metadata.read(state -> state.views().apply(tableId));
        GroupAnswers seam = SeamChecks.checkWhereReachable(groups, view.getSeam());
        if (metadata.peek(state -> state.tiering().hasDiverged(tableId))) {
            // The log before the seam may be the only copy that is left.
            partitioning.precreate(tableId);
            return;
        }
        GroupAnswers asked = askOffsets(view, seam.failures().keySet(), wholeRemoteSegments);
        Map<Integer, List<BucketOffsets>> offsets = Maps.transformValues(
                asked.given(), answer -> answer.getOffsets().getBucketsList());
        Map<Long, BucketOffsets> byBucket =
                Maps.uniqueIndex(Iterables.concat(offsets.values()), BucketOffsets::getBucket);
        Set<Long> retired = partitioning.retire(view, byBucket);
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
        GroupAnswers trimmed =
                trim(offsets, metadata.peek(state -> state.floors().of(tableId)));
        if (metadata.protocol() > Protocol.FIRST) {
            forgetter.advance(view, byBucket);
            TableSpec table = new TableSpec(view.getTable());
            // The lake will be the only copy, and any leader of a group must be able to load from it.
            if (table.keyed() && !metadata.peek(state -> state.lakes().isOnOneServer(table))) {
                KeyEvictor.evictRetired(groups, view, byBucket);
            }
        }
        // Last, because a table at its limit of partitions refuses this, and must still be trimmed.
        partitioning.precreate(tableId);
        expireRows(view, graceMillis == 0);
        List.of(seam, asked, trimmed).forEach(GroupAnswers::all);
        if (wholeRemoteSegments && trimmed.given().isEmpty()) {
            resting.rest(new TableSpec(view.getTable()), view, byBucket, raise.build());
        }
    }

    private void expireRows(TableView view, boolean all) {
        if (view.getTable().containsOptions(TableOptions.ROW_TTL.name())) {
            TableSpec table = new TableSpec(view.getTable());
            if (all) {
                rows.expireAll(table, view, metadata.clock().millis());
            } else {
                rows.advance(table, view, metadata.clock().millis());
            }
        }
    }

    private GroupAnswers askOffsets(TableView view, Set<Integer> leftOut, boolean wholeRemoteSegments) {
        OffsetsRequest.Builder question = OffsetsRequest.newBuilder()
                .setRoute(Route.newBuilder().setTableId(view.getTable().getId()))
                .setCommit(view.getCommit())
                .setWholeRemoteSegments(wholeRemoteSegments);
        new TableSpec(view.getTable())
                .logRetention()
                .map(ttl -> metadata.clock().millis() - ttl.toMillis() + 1)
                // Only a restored table has records from before it was made, and they get a whole period.
                .filter(time -> time > view.getTable().getCreatedAt())
                .ifPresent(question::setSeekTime);
        ListMultimap<Integer, Bucket> buckets = Multimaps.index(Bucket.of(view.getPartitionsList()), Bucket::group);
        return groups.tryEach(
                Sets.difference(buckets.keySet(), leftOut),
                group -> GroupOrder.newBuilder()
                        .setOffsets(question.clone().addAllBuckets(Lists.transform(buckets.get(group), Bucket::id))));
    }

    private GroupAnswers trim(Map<Integer, List<BucketOffsets>> offsets, Map<Long, Long> floors) {
        Map<Integer, Trim.Builder> trims = new TreeMap<>();
        offsets.forEach((group, buckets) -> {
            for (BucketOffsets bucket : buckets) {
                long floor = floors.getOrDefault(bucket.getBucket(), 0L);
                if (bucket.getStart() < floor) {
                    trims.computeIfAbsent(group, first -> Trim.newBuilder())
                            .addFloorsBuilder()
                            .setBucket(bucket.getBucket())
                            .setOffset(floor);
                }
            }
        });
        return groups.tryEach(
                trims.keySet(), group -> GroupOrder.newBuilder().setTrim(requireNonNull(trims.get(group))));
    }
}
