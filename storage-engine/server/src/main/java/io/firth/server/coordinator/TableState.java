package io.firth.server.coordinator;

import com.google.common.collect.Iterables;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import io.firth.proto.CommitRecord;
import io.firth.proto.Decision;
import io.firth.proto.PartitionMeta;
import io.firth.proto.SeamReport;
import io.firth.proto.StoredTable;
import io.firth.proto.TableView;
import io.firth.proto.TieringStatus;
import io.firth.proto.ViewState;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** What the coordinator knows of one table. */
final class TableState {
    static final int MAX_PARTITIONS = 100_000;

    private static final int RECENT_COMMITS = 16;

    /** By id. */
    final NavigableMap<Long, PartitionMeta> partitions = new TreeMap<>();
    /** The latest last. */
    final Deque<CommitRecord> recentCommits = new ArrayDeque<>();

    /** By bucket id. */
    final SortedMap<Long, Long> floors = new TreeMap<>();
    /** The latest seam last, after a few older ones for the grace period. */
    final List<SeamReport> seams = new ArrayList<>();

    TableSpec spec;
    /** When a staged table is given up, or 0 once it has its name. */
    long abandonedAt;

    long lastDecided;
    long lastPublished;
    long lastAutoId;

    /** Rises whenever a statement that read it is published. */
    long statementReads;

    /** The last commit that was ordered before writes that were made while it ran. */
    long lastGoneFirst;

    TieringStatus tiering;

    /** Whether a view is paused, and the error of the attempt after the refresh that it names. */
    ViewState marks;

    private final Map<ByteString, Long> partitionIds = new HashMap<>();

    TableState(StoredTable stored) {
        spec = new TableSpec(stored.getMeta());
        stored.getPartitionsList().forEach(this::put);
        abandonedAt = stored.getAbandonedAt();
        lastDecided = stored.getLastDecided();
        lastPublished = stored.getLastPublished();
        lastAutoId = stored.getLastAutoId();
        tiering = stored.getTiering();
        marks = stored.getView();
        statementReads = stored.getStatementReads();
        lastGoneFirst = stored.getLastGoneFirst();
        recentCommits.addAll(stored.getRecentCommitsList());
        floors.putAll(stored.getFloorsMap());
        seams.addAll(stored.getSeamsList());
    }

    StoredTable save() {
        return StoredTable.newBuilder()
                .setMeta(spec.meta())
                .addAllPartitions(partitions.values())
                .setAbandonedAt(abandonedAt)
                .setLastDecided(lastDecided)
                .setLastPublished(lastPublished)
                .setLastAutoId(lastAutoId)
                .setTiering(tiering)
                .setView(marks)
                .setStatementReads(statementReads)
                .setLastGoneFirst(lastGoneFirst)
                .addAllRecentCommits(recentCommits)
                .putAllFloors(floors)
                .addAllSeams(seams)
                .build();
    }

    long id() {
        return spec.id();
    }

    boolean isStaged() {
        return abandonedAt != 0;
    }

    @Nullable
    PartitionMeta partition(ByteString key) {
        Long id = partitionIds.get(key);
        return id == null ? null : partitions.get(id);
    }

    @CanIgnoreReturnValue
    PartitionMeta put(PartitionMeta partition) {
        partitions.put(partition.getId(), partition);
        partitionIds.put(partition.getKey(), partition.getId());
        return partition;
    }

    @CanIgnoreReturnValue
    PartitionMeta setState(PartitionMeta partition, PartitionMeta.State state) {
        return put(partition.toBuilder().setState(state).build());
    }

    void retire(List<Long> partitionIds) {
        partitionIds.stream()
                .map(partitions::get)
                .filter(partition -> partition != null && partition.getState() == PartitionMeta.State.LIVE)
                .forEach(partition -> setState(partition, PartitionMeta.State.RETIRED));
    }

    /** Returns the commit's number. */
    long record(Decision decision, long now) {
        lastDecided++;
        // The first release's commits have none, whether a replica has replayed them or not.
        if (!decision.getPrincipal().isEmpty()) {
            recentCommits.add(CommitRecord.newBuilder()
                    .setNumber(lastDecided)
                    .setDecidedAt(now)
                    .setOperation(decision.getRequest().getOperation())
                    .setPrincipal(decision.getPrincipal())
                    .build());
        }
        if (recentCommits.size() > RECENT_COMMITS) {
            recentCommits.remove();
        }
        lastGoneFirst = decision.getGoesFirst() ? lastDecided : lastGoneFirst;

        return lastDecided;
    }

    /** Returns the first of some consecutive auto-increment ids. */
    long allocateAutoIds(long count) {
        lastAutoId += count;
        return lastAutoId - count + 1;
    }

    void removePendingPartitions() {
        partitions
                .values()
                .removeIf(partition -> partition.getState() == PartitionMeta.State.PENDING
                        && partitionIds.remove(partition.getKey()) != null);
    }

    /** Those that a decided commit or a direct writer has used. */
    List<PartitionMeta> usedPartitions() {
        return partitions.values().stream()
                .filter(p -> p.getState() != PartitionMeta.State.PENDING)
                .toList();
    }

    /** A partition's id comes right before the ids of its buckets. */
    Optional<Bucket> bucket(long bucketId) {
        return Optional.ofNullable(partitions.lowerEntry(bucketId))
                .map(Map.Entry::getValue)
                .filter(partition -> bucketId - partition.getFirstBucketId() < partition.getBucketPlacementsCount())
                .map(partition -> new Bucket(partition, (int) (bucketId - partition.getFirstBucketId())));
    }

    TableView view(boolean withPartitions) {
        TableView.Builder view = TableView.newBuilder()
                .setTable(spec.meta())
                .setCommit(lastPublished)
                .setStatementReads(statementReads);
        if (withPartitions) {
            view.addAllPartitions(usedPartitions()).putAllFloors(floors);
            if (!seams.isEmpty()) {
                view.setSeam(Iterables.getLast(seams));
            }
        }
        return view.build();
    }
}
