package io.firth.node.backup;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import io.firth.client.read.Cut;
import io.firth.client.read.LogMarks;
import io.firth.client.rpc.Cluster;
import io.firth.commit.Conditions;
import io.firth.commit.Owners;
import io.firth.lake.follow.SinkPositions;
import io.firth.lake.follow.StreamPlans;
import io.firth.proto.BucketOffsets;
import io.firth.proto.ConnectorState;
import io.firth.proto.CreateSubscription;
import io.firth.proto.FollowPosition;
import io.firth.proto.FrozenTable;
import io.firth.proto.Installation;
import io.firth.proto.LeaseMeta;
import io.firth.proto.Property;
import io.firth.proto.StreamStart;
import io.firth.proto.TableExtras;
import io.firth.proto.ViewState;
import io.firth.spec.TableSpec;
import java.util.Map;
import java.util.Set;

/**
 * Moves what names a place in a table's log, from the backup's ids to the restored tables'. The offsets stay the same.
 *
 * @param tables by their ids in the backup
 * @param lakeSnapshots the same: the snapshot that a log table's lake was restored as
 */
record SavedPositions(Cluster cluster, Map<Long, StagedTable> tables, Map<Long, Long> lakeSnapshots) {
    private StagedTable table(long originalId) {
        return requireNonNull(tables.get(originalId));
    }

    TableExtras extras(TableExtras saved) throws InvalidProtocolBufferException {
        StagedTable staged = table(saved.getTableId());
        TableExtras.Builder extras =
                saved.toBuilder().setTableId(staged.table().id()).clearHolds().clearDroppedPartitions();
        staged.buckets().stream()
                .filter(place -> place.saved().getOffsets().getStart() > 0)
                .forEach(place -> extras.putFloors(
                        place.bucket().id(), place.saved().getOffsets().getStart()));
        saved.getHoldsList().forEach(hold -> extras.addHolds(hold(hold)));
        for (Property.Builder property : extras.getPropertiesBuilderList()) {
            if (property.getName().equals(Conditions.REFRESH)
                    && !saved.getHoldsList().stream().allMatch(this::isReadable)) {
                // Without a layout, the next refresh is a full one.
                property.setValue(ViewState.parseFrom(property.getValue()).toBuilder()
                        .clearLayout()
                        .build()
                        .toByteString());
            }
        }
        return extras.build();
    }

    /**
     * Whether a view can read its source as its last refresh did. A backup has only a log table's latest lake snapshot,
     * and only the rows of a keyed table's open buckets.
     */
    private boolean isReadable(LeaseMeta hold) {
        StagedTable source = table(hold.getTableId());
        long round = hold.getFrozen().getRound();
        if (source.table().keyed()) {
            Set<Long> cut = hold.getFrozen().getBucketsList().stream()
                    .filter(bucket -> bucket.getEnd() > 0)
                    .map(BucketOffsets::getBucket)
                    .collect(toSet());
            return source.buckets().stream()
                    .allMatch(place -> place.bucket().partition().getGeneration() == 0
                            || cut.contains(place.saved().getOffsets().getBucket()));
        }
        return round == 0 || round == source.saved().getSeam().getRound();
    }

    private LeaseMeta hold(LeaseMeta saved) {
        StagedTable source = table(saved.getTableId());
        LeaseMeta.Builder hold = saved.toBuilder()
                .setTableId(source.table().id())
                .clearSnapshotId()
                .clearPins()
                .putAllPins(source.byNewBucket(saved.getPinsMap()));
        if (saved.hasFrozen()) {
            FrozenTable.Builder frozen = FrozenTable.newBuilder();
            for (BucketOffsets offsets : saved.getFrozen().getBucketsList()) {
                source.newId(offsets.getBucket())
                        .ifPresent(id -> frozen.addBuckets(
                                offsets.toBuilder().setBucket(id).clearMark()));
            }
            Long snapshot = lakeSnapshots.get(saved.getTableId());
            if (snapshot != null && saved.getFrozen().getRound() > 0) {
                frozen.setRound(1);
                hold.setSnapshotId(snapshot);
            }
            hold.setFrozen(frozen);
        }
        return hold.build();
    }

    CreateSubscription subscription(CreateSubscription saved) {
        StagedTable staged = table(saved.getSubscription().getTableId());
        return CreateSubscription.newBuilder()
                .setSubscription(saved.getSubscription().toBuilder()
                        .setTableId(staged.table().id()))
                .putAllOffsets(staged.positions(saved.getOffsetsMap()))
                .build();
    }

    /** A sink that was still making its first copy keeps the old table's position, for which it refuses to go on. */
    void addConnector(ConnectorState saved, Installation.Builder installation) {
        ConnectorState.Builder connector = saved.toBuilder();
        for (StagedTable staged : tables.values()) {
            String key = SinkPositions.key(new TableSpec(staged.saved().getTable()));
            ByteString stored = saved.getPositionMap().get(key);
            if (stored != null && SinkPositions.decode(stored).getLeft().getPartsCount() == 0) {
                FollowPosition position = sinkPosition(staged, SinkPositions.decode(stored));
                connector
                        .removePosition(key)
                        .putPosition(SinkPositions.key(staged.table()), SinkPositions.encode(position));
                installation.addLeases(StreamPlans.needs(
                                position.getLeft(), 0, position.getLeft().getOffsetsMap())
                        .setName(position.getLeft().getLease())
                        .setTableId(staged.table().id())
                        .setDuration(position.getScan().getLeaseDuration())
                        .setOwner(Owners.connector(saved.getMeta())));
            }
        }
        installation.addConnectors(connector);
    }

    private FollowPosition sinkPosition(StagedTable staged, FollowPosition saved) {
        TableSpec table = staged.table();
        StreamStart old = saved.getLeft();
        StreamStart.Builder left = StreamStart.newBuilder()
                .setTableUid(table.meta().getUid())
                .setLease(old.getLease())
                .setCleared(old.getCleared())
                .putAllOffsets(staged.positions(old.getOffsetsMap()))
                .putAllMarks(LogMarks.of(Cut.take(cluster, table.id())));
        for (StagedTable.Place place : staged.buckets()) {
            long original = place.saved().getOffsets().getBucket();
            left.putFormerBuckets(place.bucket().id(), old.getFormerBucketsOrDefault(original, original));
        }
        return FollowPosition.newBuilder()
                .setScan(saved.getScan().toBuilder().setTableId(table.id()))
                .setLeft(left)
                .build();
    }
}
