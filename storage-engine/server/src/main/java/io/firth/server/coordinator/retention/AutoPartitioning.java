package io.firth.server.coordinator.retention;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import io.firth.proto.BucketOffsets;
import io.firth.proto.Change;
import io.firth.proto.Clearing;
import io.firth.proto.CommitRequest;
import io.firth.proto.CommitStatus;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.EnsurePartitions;
import io.firth.proto.PartitionMeta;
import io.firth.proto.Retire;
import io.firth.proto.TableId;
import io.firth.proto.TableView;
import io.firth.server.coordinator.commit.CommitProposer;
import io.firth.server.metalog.MetadataLog;
import io.firth.spec.Bucket;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import io.firth.spec.TimePartitions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Creates time partitions ahead, and retires those that are past their time. */
public final class AutoPartitioning {
    private final MetadataLog<RetentionState> metadata;
    private final CommitProposer proposer;

    public AutoPartitioning(MetadataLog<RetentionState> metadata, CommitProposer proposer) {
        this.metadata = metadata;
        this.proposer = proposer;
    }

    public void precreate(long tableId) {
        List<ByteString> missing =
                metadata.peek(state -> TimePartitions.of(state.catalog().table(tableId)).stream()
                        .flatMap(times -> times.upcoming(metadata.clock().instant()).stream())
                        .filter(key -> !state.partitions().isLive(tableId, key))
                        .toList());
        if (!missing.isEmpty()) {
            metadata.propose(Change.newBuilder()
                    .setEnsurePartitions(
                            EnsurePartitions.newBuilder().setTableId(tableId).addAllKeys(missing)));
        }
    }

    /** Whether a listed partition is past its time. */
    boolean hasExpired(TableSpec table) {
        return TimePartitions.of(table)
                .filter(times -> metadata.peek(state -> state.partitions().used(table.id())).stream()
                        .anyMatch(partition -> partition.getState() == PartitionMeta.State.LIVE
                                && times.isExpired(partition, metadata.clock().instant())))
                .isPresent();
    }

    /**
     * Unlists the expired partitions. With a lake their rows stay there, so each waits until it is wholly tiered;
     * without one they are emptied. A partition also waits while {@code offsets} lack one of its buckets. Returns the
     * buckets whose log is no longer wanted.
     */
    Set<Long> retire(TableView view, Map<Long, BucketOffsets> offsets) {
        TableSpec table = new TableSpec(view.getTable());
        Optional<TimePartitions> times = TimePartitions.of(table);
        List<PartitionMeta> expired = view.getPartitionsList().stream()
                .filter(partition -> !(table.keyed() && partition.hasClosing()))
                .filter(partition -> times.isPresent()
                        && times.get().isExpired(partition, metadata.clock().instant()))
                .filter(partition -> Bucket.of(partition).stream().allMatch(bucket -> offsets.containsKey(bucket.id())))
                .toList();
        List<Long> due = new ArrayList<>();
        for (PartitionMeta partition : expired) {
            boolean listed = partition.getState() == PartitionMeta.State.LIVE;
            Stream<BucketOffsets> buckets =
                    Bucket.of(partition).stream().map(bucket -> requireNonNull(offsets.get(bucket.id())));
            if (table.hasLake()
                    ? listed
                            && buckets.allMatch(
                                    bucket -> view.getSeam().getEndsOrDefault(bucket.getBucket(), 0) >= bucket.getEnd())
                    : listed || buckets.anyMatch(bucket -> Partitions.hasRows(table, bucket))) {
                due.add(partition.getId());
            }
        }
        if (!due.isEmpty() && table.hasLake()) {
            metadata.propose(CoordinatorCommand.newBuilder()
                    .setRetire(Retire.newBuilder().setTableId(table.id()).addAllPartitions(due)));
        } else if (!due.isEmpty() && metadata.peek(state -> state.turns().involves(table.id()))) {
            // Other tables' retention must not wait for a statement.
            return Set.of();
        } else if (!due.isEmpty()) {
            long commitId = metadata.propose(Change.newBuilder()
                            .setBeginCommit(TableId.newBuilder().setId(table.id())))
                    .getCommit()
                    .getCommitId();
            CommitRequest.Builder commit = CommitRequest.newBuilder()
                    .setCommitId(commitId)
                    .setOperation("RETENTION")
                    .setClearing(Clearing.newBuilder()
                            .addAllPartitions(due)
                            .setDrop(true)
                            .setRetention(true));
            if (metadata.scheduler()
                            .join(proposer.commit(commit.build(), "the coordinator"))
                            .getState()
                    != CommitStatus.State.PUBLISHED) {
                return Set.of();
            }
        }
        // A keyed table's changelog keeps to table.log.ttl, so that its readers get to see the deletes.
        return table.keyed()
                ? Set.of()
                : Bucket.of(expired).stream().map(Bucket::id).collect(Collectors.toSet());
    }
}
