package io.firth.server.recovery;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Streams;
import com.google.protobuf.InvalidProtocolBufferException;
import io.firth.commit.Conditions;
import io.firth.commit.Owners;
import io.firth.proto.BucketRange;
import io.firth.proto.CommitStatus;
import io.firth.proto.CoordinatorState;
import io.firth.proto.DecidedCommit;
import io.firth.proto.LeaseMeta;
import io.firth.proto.PartitionMeta;
import io.firth.proto.Property;
import io.firth.proto.StoredSubscription;
import io.firth.proto.StoredTable;
import io.firth.proto.TableMeta;
import io.firth.proto.ViewState;
import io.firth.server.coordinator.commit.CommitPublisher;
import io.firth.server.group.StoppedGroup;
import io.firth.server.subscription.SubscriptionState;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Makes a survivor's replicas agree. Each has its group's log up to some point of its own, so the coordinator may be
 * ahead of one group and behind another. Afterwards nothing is under way, and nothing that the coordinator counts is
 * past what the groups hold.
 */
final class Reconciliation {
    /** The lost servers may have given out more ids, which clients, lakes' folders and remote segments still name. */
    private static final long SKIPPED_IDS = 1_000_000_000;

    private final Survivor survivor;
    private final CoordinatorState.Builder state;
    private final SortedMap<Long, StoredTable.Builder> tables = new TreeMap<>();

    private Reconciliation(Survivor survivor, CoordinatorState stored) {
        this.survivor = survivor;
        state = stored.toBuilder();
        state.getTablesBuilderList().forEach(table -> tables.put(table.getMeta().getId(), table));
    }

    /** Changes the groups, and returns the coordinator's state that goes with them. */
    static CoordinatorState of(Survivor survivor, CoordinatorState stored, Holdings before) throws IOException {
        return new Reconciliation(survivor, stored).run(before);
    }

    private CoordinatorState run(Holdings before) throws IOException {
        for (StoredTable.Builder table : tables.values()) {
            adoptAlterations(table, before.latest(table.getMeta()));
            skipUsedAutoIds(table);
        }
        for (DecidedCommit commit : state.getDecidedCommitsList()) {
            finish(commit);
        }
        Holdings held = new Holdings(survivor);
        for (StoredTable.Builder table : tables.values()) {
            long last = Math.max(
                    table.getLastDecided(), held.lastCommit(table.getMeta().getId()));
            table.setLastDecided(last).setLastPublished(last).putAllFloors(within(table.getFloorsMap(), held));
            settlePartitions(table, held);
        }
        settleGroups();
        settleHolds(held);
        state.getSubscriptionsBuilderList().forEach(subscription -> settleAcknowledged(subscription, held));
        outdateViews();
        // An open commit may have been decided since, so it is forgotten, which makes its outcome unknown.
        return state.clearOpenCommits()
                .clearDecidedCommits()
                .clearTurns()
                .clearLeftFences()
                .setLastId(state.getLastId() + SKIPPED_IDS)
                .build();
    }

    /**
     * A group may have rows with columns that the coordinator has not heard of. Another table may have its later name
     * here.
     */
    private static void adoptAlterations(StoredTable.Builder table, TableMeta latest) {
        TableMeta known = table.getMeta();
        if (latest.getRevision() > known.getRevision()) {
            table.setMeta(latest.toBuilder()
                    .setDatabase(known.getDatabase())
                    .setName(known.getName())
                    .setRevision(latest.getRevision() + 1));
        }
    }

    private void skipUsedAutoIds(StoredTable.Builder table) throws IOException {
        TableSpec spec = new TableSpec(table.getMeta());
        if (spec.merging().autoIncrement() >= 0) {
            for (StoppedGroup group : survivor.groups.values()) {
                table.setLastAutoId(Math.max(table.getLastAutoId(), group.highestId(spec)));
            }
        }
    }

    private void finish(DecidedCommit commit) throws IOException {
        StoredTable.Builder table = requireNonNull(tables.get(commit.getTableId()));
        for (int group : commit.getGroupsList()) {
            survivor.group(group).publish(table.getMeta(), CommitPublisher.command(commit, group), count -> {
                long first = table.getLastAutoId() + 1;
                table.setLastAutoId(first + count - 1);
                return first;
            });
        }
        state.addFinishedCommitsBuilder()
                .setCommitId(commit.getId())
                .setState(CommitStatus.State.PUBLISHED)
                .setTableId(commit.getTableId())
                .setNumber(commit.getNumber());
    }

    /** New rows take the offsets after each log's end, and must not count as expired or as read. */
    private static Map<Long, Long> within(Map<Long, Long> offsets, Holdings held) {
        Map<Long, Long> bounded = new TreeMap<>();
        offsets.forEach((bucket, offset) -> bounded.put(bucket, Math.min(offset, held.end(bucket))));
        return bounded;
    }

    private static void settlePartitions(StoredTable.Builder table, Holdings held) {
        List<PartitionMeta> partitions = List.copyOf(table.getPartitionsList());
        table.clearPartitions();
        for (PartitionMeta partition : partitions) {
            List<Bucket> buckets = Bucket.of(partition);
            boolean pending = partition.getState() == PartitionMeta.State.PENDING;
            // A pending one has rows only if its commit was decided after all. A rescale that the catalog has not heard
            // the end of is undone.
            if (pending
                    ? partition.getPreparedBy() == 0 && buckets.stream().anyMatch(bucket -> held.end(bucket.id()) > 0)
                    : partition.getState() != PartitionMeta.State.FORGOTTEN) {
                table.addPartitions(partition.toBuilder()
                        .setState(pending ? PartitionMeta.State.LIVE : partition.getState())
                        .clearSpent()
                        .clearBucketPlacements()
                        .addAllBucketPlacements(Lists.transform(buckets, held::groupOf))
                        .clearLostBuckets()
                        .addAllLostBuckets(buckets.stream()
                                .filter(bucket -> held.isLost(table.getMeta(), bucket))
                                .map(Bucket::index)
                                .toList()));
            }
        }
    }

    private void settleGroups() throws IOException {
        List<Bucket> buckets = tables.values().stream()
                .flatMap(table -> Bucket.of(table.getPartitionsList()).stream())
                .toList();
        Map<Long, Bucket> byId = Maps.uniqueIndex(buckets, Bucket::id);
        for (Map.Entry<Integer, StoppedGroup> group : survivor.groups.entrySet()) {
            group.getValue().keepOnly(group.getKey(), tables.keySet(), byId);
        }
        for (StoredTable.Builder table : tables.values()) {
            for (Bucket bucket : Bucket.of(table.getPartitionsList())) {
                survivor.group(bucket.group()).settle(table.getMeta(), bucket);
            }
        }
    }

    private void settleHolds(Holdings held) {
        List<LeaseMeta> holds = List.copyOf(state.getHoldsList());
        state.clearHolds();
        for (LeaseMeta hold : holds) {
            LeaseMeta.Builder settled = hold.toBuilder().putAllPins(within(hold.getPinsMap(), held));
            if (hold.getFrozen().getBucketsList().stream()
                    .anyMatch(bucket -> bucket.getEnd() > held.end(bucket.getBucket()))) {
                if (!hold.getName().isEmpty()) {
                    // The version that it names is lost, and would come to have other rows.
                    continue;
                }
                settled.getFrozenBuilder()
                        .getBucketsBuilderList()
                        .forEach(bucket -> bucket.setEnd(Math.min(bucket.getEnd(), held.end(bucket.getBucket()))));
            }
            state.addHolds(settled);
        }
    }

    private static void settleAcknowledged(StoredSubscription.Builder subscription, Holdings held) {
        List<BucketRange> ranges = Streams.stream(SubscriptionState.acknowledgedIn(subscription.build()))
                .flatMap(List::stream)
                .map(range -> range.toBuilder()
                        .setTo(Math.min(range.getTo(), held.end(range.getBucket())))
                        .build())
                .filter(range -> range.getFrom() < range.getTo())
                .toList();
        subscription.clearPacked().clearAcknowledged().addAllAcknowledged(ranges);
    }

    /** A view and its sources may have lost different writes. One without a layout is refreshed in full. */
    private void outdateViews() throws InvalidProtocolBufferException {
        Set<String> views = tables.values().stream()
                .filter(table -> table.getMeta().hasView())
                .map(table -> Owners.table(table.getMeta().getId()))
                .collect(toSet());
        for (Property.Builder property : state.getPropertiesBuilderList()) {
            if (views.contains(property.getOwner()) && property.getName().equals(Conditions.REFRESH)) {
                property.setValue(ViewState.parseFrom(property.getValue()).toBuilder()
                        .clearLayout()
                        .build()
                        .toByteString());
            }
        }
    }
}
