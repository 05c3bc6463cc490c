package io.firth.server.coordinator.retention;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import io.firth.proto.BucketOffsets;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.Forgetting;
import io.firth.proto.GroupOrder;
import io.firth.proto.IdRange;
import io.firth.proto.PartitionMeta;
import io.firth.proto.Seals;
import io.firth.proto.SeamReport;
import io.firth.proto.Spent;
import io.firth.proto.TableView;
import io.firth.server.group.GroupAnswers;
import io.firth.server.group.GroupClient;
import io.firth.server.metalog.MetadataLog;
import io.firth.spec.Bucket;
import io.firth.spec.Partitions;
import io.firth.spec.Rescales;
import io.firth.spec.TableSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;

/**
 * Takes spent partitions out of a table, for the coordinator's leader. A direct writer can fill a partition that it
 * knows without telling the coordinator, so a partition is forgotten only once every group has sealed its buckets as
 * empty. Each step is stored before the groups hear of it, so any leader can go on from there. Thread-safe.
 */
final class PartitionForgetter {

    /** Keeps a command small. The others are left for the next pass. */
    private static final int MAX_BUCKETS_PER_STEP = 20_000;

    private final MetadataLog<RetentionState> metadata;
    private final GroupClient groups;

    PartitionForgetter(MetadataLog<RetentionState> metadata, GroupClient groups) {
        this.metadata = metadata;
        this.groups = groups;
    }

    /** Takes the steps that are due. {@code offsets} are by bucket id, and lack the groups that did not answer. */
    void advance(TableView view, Map<Long, BucketOffsets> offsets) {

        long tableId = view.getTable().getId();
        List<PartitionMeta> marked = mark(view, offsets);
        long now = metadata.clock().millis();
        propose(
                tableId,
                Forgetting.Step.SEAL,
                metadata.peek(state -> state.spent().readyToSeal(tableId, marked, now)));
        seal(
                tableId,
                some(metadata.peek(state -> state.partitions().spent(tableId)).stream()
                        .filter(partition -> partition.getSpent().getSealing())
                        .toList()));
        remove(tableId, some(metadata.peek(state -> state.spent().readyToRemove(tableId, now))));
    }

    /** Marks those that are spent, and no others. Returns those whose marks were there and are still true. */
    private List<PartitionMeta> mark(TableView view, Map<Long, BucketOffsets> offsets) {
        TableSpec table = new TableSpec(view.getTable());
        List<PartitionMeta> fresh = new ArrayList<>();
        List<PartitionMeta> used = new ArrayList<>();
        List<PartitionMeta> marked = new ArrayList<>();
        for (PartitionMeta partition : view.getPartitionsList()) {
            if (!SpentPartitions.isUnlisted(partition)
                    || partition.getSpent().getSealing()
                    || !Bucket.of(partition).stream()
                            .allMatch(bucket -> !bucket.isLost() && offsets.containsKey(bucket.id()))) {
                continue;
            }
            List<BucketOffsets> buckets =
                    Lists.transform(Bucket.of(partition), bucket -> requireNonNull(offsets.get(bucket.id())));
            if (partition.hasSpent()) {
                boolean same =
                        partition.getSpent().getEndsList().equals(Lists.transform(buckets, BucketOffsets::getEnd));
                (same ? marked : used).add(partition);
            } else if (partition.hasClosing()
                    ? isOutlived(table, view, partition, buckets)
                    : buckets.stream().allMatch(bucket -> isSpent(table, view.getSeam(), bucket))) {
                fresh.add(partition.toBuilder()
                        .setSpent(describe(buckets, view.getSeam()))
                        .build());
            }
        }
        propose(table.id(), Forgetting.Step.KEEP, used);
        propose(table.id(), Forgetting.Step.MARK, fresh);
        return marked;
    }

    private static boolean isSpent(TableSpec table, SeamReport seam, BucketOffsets bucket) {
        // A log table's lake keeps the rows until a round has seen them hidden.
        long goneFromLake = table.keyed()
                ? seam.getEndsOrDefault(bucket.getBucket(), 0)
                : seam.getVisibleStartsOrDefault(bucket.getBucket(), 0);
        return bucket.getStart() == bucket.getEnd()
                && bucket.getLiveEnd() == bucket.getEnd()
                && !Partitions.hasRows(table, bucket)
                && (!table.hasLake() || goneFromLake == bucket.getEnd());
    }

    /**
     * A closed generation is spent once no time that can still be read is before its end, and the lake has no rows
     * under its name.
     */
    private boolean isOutlived(TableSpec table, TableView view, PartitionMeta closed, List<BucketOffsets> buckets) {
        if (!table.keyed() && table.hasLake()) {
            return buckets.stream().allMatch(bucket -> isSpent(table, view.getSeam(), bucket));
        }
        long age = metadata.clock().millis() - closed.getClosing().getAt();
        return table.logRetention().filter(ttl -> age >= ttl.toMillis()).isPresent()
                && buckets.stream().allMatch(bucket -> bucket.getStart() == bucket.getLiveEnd())
                && !(table.hasLake()
                        && Rescales.inForce(
                                        view.getPartitionsList(),
                                        bucket -> view.getSeam().getEndsOrDefault(bucket, 0))
                                .contains(closed));
    }

    private static Spent describe(List<BucketOffsets> buckets, SeamReport seam) {
        Spent.Builder spent = Spent.newBuilder().setSnapshotId(seam.getSnapshotId());
        buckets.forEach(bucket -> spent.addEnds(bucket.getEnd())
                .setWrittenAt(Math.max(spent.getWrittenAt(), bucket.getWrittenAt()))
                .setClearedCommit(Math.max(spent.getClearedCommit(), bucket.getClearedCommit())));
        return spent.build();
    }

    /**
     * A group's answer under one number is final, so no leader can forget a partition whose seals another has lifted.
     */
    private void seal(long tableId, List<PartitionMeta> partitions) {
        GroupAnswers answers = sendSeals(tableId, partitions, false);
        Set<Long> unsealed = answers.given().values().stream()
                .flatMap(answer -> answer.getUnsealedList().stream())
                .collect(Collectors.toSet());
        Map<Boolean, List<PartitionMeta>> byUse = partitions.stream()
                .collect(Collectors.partitioningBy(partition ->
                        Bucket.of(partition).stream().map(Bucket::id).anyMatch(unsealed::contains)));
        propose(tableId, Forgetting.Step.FORGET, answered(requireNonNull(byUse.get(false)), answers));
        List<PartitionMeta> used = requireNonNull(byUse.get(true));
        propose(tableId, Forgetting.Step.KEEP, answered(used, sendSeals(tableId, used, true)));
    }

    private GroupAnswers sendSeals(long tableId, List<PartitionMeta> partitions, boolean lifted) {
        return send(
                tableId,
                partitions,
                (order, bucket) -> order.addSealsBuilder()
                        .setBucket(bucket.id())
                        .setNumber(bucket.partition().getSpent().getNumber())
                        .setEnd(bucket.partition().getSpent().getEnds(bucket.index()))
                        .setLifted(lifted));
    }

    private void remove(long tableId, List<PartitionMeta> partitions) {
        Map<PartitionMeta, IdRange> ids = metadata.peek(
                state -> Maps.toMap(partitions, partition -> state.partitions().idsAround(tableId, partition)));
        GroupAnswers answers = send(
                tableId, partitions, (order, bucket) -> order.addRemoved(requireNonNull(ids.get(bucket.partition()))));
        propose(tableId, Forgetting.Step.REMOVE, answered(partitions, answers));
    }

    private GroupAnswers send(long tableId, List<PartitionMeta> partitions, BiConsumer<Seals.Builder, Bucket> adder) {
        Map<Integer, Seals.Builder> orders = new TreeMap<>();
        for (Bucket bucket : Bucket.of(partitions)) {
            adder.accept(
                    orders.computeIfAbsent(
                            bucket.group(), first -> Seals.newBuilder().setTableId(tableId)),
                    bucket);
        }
        return groups.tryEach(
                orders.keySet(), group -> GroupOrder.newBuilder().setSeals(requireNonNull(orders.get(group))));
    }

    private static List<PartitionMeta> answered(List<PartitionMeta> partitions, GroupAnswers answers) {
        return partitions.stream()
                .filter(partition -> answers.given().keySet().containsAll(partition.getBucketPlacementsList()))
                .toList();
    }

    private static List<PartitionMeta> some(List<PartitionMeta> partitions) {
        int most = partitions.isEmpty()
                ? 0
                : Math.max(1, MAX_BUCKETS_PER_STEP / partitions.get(0).getBucketPlacementsCount());
        return partitions.subList(0, Math.min(most, partitions.size()));
    }

    private void propose(long tableId, Forgetting.Step step, List<PartitionMeta> partitions) {
        if (!partitions.isEmpty()) {
            metadata.propose(CoordinatorCommand.newBuilder()
                    .setForgetting(Forgetting.newBuilder()
                            .setTableId(tableId)
                            .setStep(step)
                            .addAllPartitions(some(partitions))));
        }
    }
}
