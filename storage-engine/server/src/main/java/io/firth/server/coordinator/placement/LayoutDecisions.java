package io.firth.server.coordinator.placement;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.WRITE_CONFLICT;

import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.protobuf.ByteString;
import io.firth.FirthException;
import io.firth.proto.BucketChange;
import io.firth.proto.Closing;
import io.firth.proto.LayoutChange;
import io.firth.proto.PartitionMeta;
import io.firth.proto.PrepareLayout;
import io.firth.proto.Succession;
import io.firth.server.cluster.Topologies;
import io.firth.server.metalog.IdSequence;
import io.firth.spec.Bucket;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Decides the rescales of tables, and the moves of their buckets. Each is prepared for an open commit, and takes effect
 * with it.
 */
public record LayoutDecisions(TablePartitions partitions, IdSequence ids, StoredTopology topology) {
    /** A bucket's number must fit into nine digits of a file's name. */
    private static final int MAX_GENERATIONS = 100_000;

    /** So that the commit's request and its steps stay small. */
    private static final int MAX_BUCKETS = 250_000;

    /**
     * {@code pairs} has each partition to rescale and then its successor. {@code superseded} has the commits of
     * unfinished earlier rescales.
     */
    public record Prepared(long tableId, List<PartitionMeta> pairs, List<Integer> groups, List<Long> superseded) {}

    /** {@code table} is there if its bucket.num changes. */
    public record Switched(List<PartitionMeta> partitions, List<BucketChange> buckets, Optional<TableSpec> table) {
        public static final Switched NOTHING = new Switched(List.of(), List.of(), Optional.empty());
    }

    public Prepared decidePrepare(TableSpec table, PrepareLayout request) {
        if (!Topologies.formedGroups(topology.get()).containsAll(request.getGroupsList())) {
            throw INVALID_ARGUMENT.error("A bucket of %s is to move to a group that takes none.", table);
        }
        if (request.getBuckets() == 0) {
            return new Prepared(table.id(), List.of(), request.getGroupsList(), List.of());
        }
        int buckets = TableOptions.BUCKET_NUM
                .parse(Integer.toString(request.getBuckets()))
                .intValue();
        List<PartitionMeta> pending = partitions.index(table.id()).pending();
        Map<ByteString, PartitionMeta> prepared = Maps.uniqueIndex(
                Iterables.filter(pending, one -> one.getPreparedBy() == request.getCommitId()), PartitionMeta::getKey);
        List<PartitionMeta> pairs = new ArrayList<>();
        long id = ids.next();
        long total = 0;
        for (PartitionMeta old : partitions.used(table.id())) {
            if (old.getState() == PartitionMeta.State.LIVE && old.getBucketPlacementsCount() != buckets) {
                Bucket.of(old).forEach(bucket -> bucket.checkNotLost(table));
                total += buckets + old.getBucketPlacementsCount();
                if (total > MAX_BUCKETS || old.getGeneration() >= MAX_GENERATIONS) {
                    throw LIMIT_EXCEEDED.error(
                            "A rescale of %s may close and open %,d buckets, and a partition may be rescaled %,d times. Set bucket.num with ALTER TABLE, for the new partitions alone.",
                            table, MAX_BUCKETS, MAX_GENERATIONS);
                }
                PartitionMeta next = prepared.get(old.getKey());
                if (next == null) {
                    next = partitions.place(table, old.getKey(), id, buckets).toBuilder()
                            .setGeneration(old.getGeneration() + 1)
                            .setPreparedBy(request.getCommitId())
                            .build();
                    id = TablePartitions.lastIdOf(next) + 1;
                }
                Collections.addAll(pairs, old, next);
            }
        }
        partitions.checkMayKnow(table, pairs.size() / 2 - prepared.size());
        return new Prepared(
                table.id(),
                pairs,
                List.of(),
                pending.stream()
                        .map(PartitionMeta::getPreparedBy)
                        .filter(commit -> commit != 0 && commit != request.getCommitId())
                        .distinct()
                        .toList());
    }

    public void apply(Prepared prepared) {
        partitions.apply(new TablePartitions.Changed(prepared.tableId(), prepared.pairs()));
        partitions.index(prepared.tableId()).hosts.addAll(prepared.groups());
    }

    /** {@code number} is the one that the commit gets. */
    public Switched decideSwitch(TableSpec table, long commitId, LayoutChange layout, long number, long now) {
        if (layout.getSchemaId() != table.meta().getSchemaId()) {
            throw WRITE_CONFLICT.error(
                    "WRITE_CONFLICT: The columns of %s changed while its buckets were copied. It keeps the buckets that it had.",
                    table);
        }
        Map<Long, PartitionMeta> changed = new TreeMap<>();
        List<BucketChange> buckets = new ArrayList<>();
        for (Succession succession : layout.getSuccessionsList()) {
            PartitionMeta next = partitions
                    .find(table.id(), succession.getPartition())
                    .filter(one -> one.getPreparedBy() == commitId)
                    .orElseThrow(() -> outdated(table));
            PartitionMeta old = partitions
                    .open(table.id(), next.getKey())
                    .filter(one -> one.getGeneration() + 1 == next.getGeneration()
                            && !one.hasSpent()
                            && one.getBucketPlacementsCount() == succession.getEndsCount()
                            && next.getBucketPlacementsCount() == succession.getKeysCount())
                    .orElseThrow(() -> outdated(table));

            // So a key's offsets go on rising, and a bucket that is opened never ends at 0.

            long last = Collections.max(succession.getEndsList());

            // A log table's closed bucket may yet get a delete for each of its rows.

            long firstOffset = last + (table.keyed() ? 0 : last - old.getFirstOffset()) + 1;
            changed.put(
                    old.getId(),
                    old.toBuilder()
                            .setState(PartitionMeta.State.CLOSED)
                            .setClosing(Closing.newBuilder()
                                    .setCommit(number)
                                    .setAt(now)
                                    .addAllEnds(succession.getEndsList()))
                            .build());
            changed.put(
                    next.getId(),
                    next.toBuilder()
                            .setState(old.getState())
                            .clearPreparedBy()
                            .setOpenedBy(number)
                            .addAllEarlierRecords(recordsUpTo(old, succession.getEndsList()))
                            .setFirstOffset(firstOffset)
                            .build());
            Bucket.of(old)
                    .forEach(bucket ->
                            buckets.add(change(bucket, BucketChange.Kind.CLOSE).build()));
            Bucket.of(next)
                    .forEach(bucket -> buckets.add(change(bucket, BucketChange.Kind.OPEN)
                            .setFirstOffset(firstOffset)
                            .setKeys(succession.getKeys(bucket.index()))
                            .build()));
        }
        new TreeMap<>(layout.getMovesMap()).forEach((id, group) -> {
            Bucket bucket = partitions
                    .bucket(table.id(), id)
                    .filter(one -> isMovable(one) && one.group() != group)
                    .orElseThrow(() -> outdated(table));
            changed.put(
                    bucket.partition().getId(),
                    changed.getOrDefault(bucket.partition().getId(), bucket.partition()).toBuilder()
                            .setBucketPlacements(bucket.index(), group)
                            .build());
            buckets.add(change(bucket, BucketChange.Kind.LEAVE).build());
            buckets.add(change(bucket, BucketChange.Kind.ARRIVE).setGroup(group).build());
        });
        return new Switched(
                List.copyOf(changed.values()),
                buckets,
                Optional.of(layout.getBuckets())
                        .filter(count -> count > 0)
                        .map(count -> new TableSpec(table.meta().toBuilder()
                                .setRevision(table.meta().getRevision() + 1)
                                .putOptions(TableOptions.BUCKET_NUM.name(), count.toString())
                                .build())));
    }

    private static List<Long> recordsUpTo(PartitionMeta closing, List<Long> ends) {
        List<Long> records = new ArrayList<>(closing.getEarlierRecordsList());
        records.addAll(Collections.nCopies(Math.max(0, ends.size() - records.size()), 0L));
        for (int index = 0; index < ends.size(); index++) {
            records.set(index, records.get(index) + ends.get(index) - closing.getFirstOffset());
        }
        return records;
    }

    /** A spent partition's groups are about to seal it. */
    public static boolean isMovable(Bucket bucket) {
        return !bucket.isLost()
                && !bucket.partition().hasSpent()
                && bucket.partition().getState() != PartitionMeta.State.PENDING;
    }

    private static BucketChange.Builder change(Bucket bucket, BucketChange.Kind kind) {
        return BucketChange.newBuilder()
                .setBucket(bucket.id())
                .setGroup(bucket.group())
                .setKind(kind);
    }

    private static FirthException outdated(TableSpec table) {
        return WRITE_CONFLICT.error(
                "WRITE_CONFLICT: The partitions of %s changed while its buckets were copied. It keeps the buckets that it had.",
                table);
    }
}
