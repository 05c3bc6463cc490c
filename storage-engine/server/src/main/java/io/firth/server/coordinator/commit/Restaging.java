package io.firth.server.coordinator.commit;

import static io.firth.ErrorCode.COMMIT_ABORTED;
import static io.firth.ErrorCode.WRITE_CONFLICT;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Multiset;
import com.google.common.hash.Hashing;
import io.firth.FirthException;
import io.firth.key.BatchDivider;
import io.firth.proto.ClosedRun;
import io.firth.proto.CommitRequest;
import io.firth.proto.GroupOrder;
import io.firth.proto.PartitionMeta;
import io.firth.proto.PieceRequest;
import io.firth.proto.Route;
import io.firth.proto.StagedAttempt;
import io.firth.proto.StoredBatch;
import io.firth.proto.WriteRequest;
import io.firth.server.group.GroupClient;
import io.firth.server.metalog.MetadataLog;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/**
 * Stages the batches again that one table's part of a commit has in closed buckets, in their partitions' open
 * generations. So a writer need not hear of a rescale. The new attempts and batches follow from the old ones alone, so
 * any leader can do it over. Not thread-safe.
 */
final class Restaging {
    private final MetadataLog<CommitState> metadata;
    private final GroupClient groups;
    private final TableSpec table;
    private final CommitRequest part;
    private final Set<Integer> stagedIn = new TreeSet<>();

    Restaging(MetadataLog<CommitState> metadata, GroupClient groups, TableSpec table, CommitRequest part) {
        this.metadata = metadata;
        this.groups = groups;
        this.table = table;
        this.part = part;
    }

    /**
     * Returns the part with each new attempt before the one that it comes from, which may have gone on in the new
     * buckets.
     */
    CommitRequest run(StagedBatches.Counted counted) {
        List<ClosedRun> runs = counted.closed();
        if (runs.stream().anyMatch(run -> run.getRun().getDeletesSchemaId() > 0)) {
            throw WRITE_CONFLICT.error(
                    "WRITE_CONFLICT: This statement changed nothing, because %s was rescaled meanwhile. Run it again.",
                    table);
        }
        ListMultimap<Long, ClosedRun> byAttempt =
                Multimaps.index(runs, run -> run.getRun().getAttempt());
        CommitRequest.Builder restaged = part.toBuilder().clearAttempts();
        for (StagedAttempt attempt : part.getAttemptsList()) {
            byAttempt
                    .get(attempt.getAttempt())
                    .forEach(run -> restaged.addAttemptsBuilder()
                            .setAttempt(restage(run))
                            .setMoved(attempt.getMoved()));
            restaged.addAttempts(
                    attempt.getUncounted()
                            ? attempt.toBuilder().setRowsWritten(counted.rows()).build()
                            : attempt);
        }
        return restaged.build();
    }

    /** Those that have got batches. */
    Set<Integer> groups() {
        return stagedIn;
    }

    /** Returns the new attempt's number. */
    private long restage(ClosedRun closed) {
        Bucket old = metadata.peek(state -> state.partitions().bucket(table.id(), closed.getBucket()))
                .orElseThrow(this::gone);
        PartitionMeta open = metadata.peek(state ->
                        state.partitions().open(table.id(), old.partition().getKey()))
                .orElseThrow(this::gone);

        // No writer's attempt is negative.

        long attempt = Long.MIN_VALUE
                | Hashing.murmur3_128()
                        .newHasher()
                        .putLong(closed.getRun().getAttempt())
                        .putLong(old.id())
                        .putLong(open.getId())
                        .hash()
                        .asLong();
        Multiset<Long> sequences = HashMultiset.create();
        PieceRequest.Builder wanted = PieceRequest.newBuilder()
                .setTableId(table.id())
                .setBucket(old.id())
                .setRun(closed.getRun())
                .setTo(closed.getRun().getSegment().getEndOffset());
        while (wanted.getFrom() < wanted.getTo()) {
            List<StoredBatch> batches = groups.askOne(
                            old.group(), GroupOrder.newBuilder().setReadPiece(wanted))
                    .getPiece()
                    .getBatchesList();
            if (batches.isEmpty()) {
                throw gone();
            }
            for (StoredBatch batch : batches) {
                stage(BatchDivider.divide(table, batch.getPayload(), open, old.index()), attempt, sequences);
                wanted.setFrom(batch.getBaseOffset() + batch.getRows());
            }
        }
        return attempt;
    }

    private void stage(List<BatchDivider.Share> shares, long attempt, Multiset<Long> sequences) {
        ListMultimap<Integer, BatchDivider.Share> byGroup =
                Multimaps.index(shares, share -> share.bucket().group());
        stagedIn.addAll(byGroup.keySet());
        groups.ask(byGroup.keySet(), group -> {
            WriteRequest.Builder request = WriteRequest.newBuilder()
                    .setRoute(Route.newBuilder()
                            .setTableId(table.id())
                            .setRevision(table.meta().getRevision()))
                    .setCommitId(part.getCommitId());
            byGroup.get(group)
                    .forEach(share -> request.addBatchesBuilder()
                            .setBucket(share.bucket().id())
                            .setWriter(attempt)
                            .setSequence(sequences.add(share.bucket().id(), 1))
                            .setPayload(share.payload()));
            return GroupOrder.newBuilder().setTable(table.meta()).setStage(request);
        });
    }

    private FirthException gone() {
        return COMMIT_ABORTED.error(
                "Commit %d to %s is aborted: it has lost staged batches, or their partition.",
                part.getCommitId(), table);
    }
}
