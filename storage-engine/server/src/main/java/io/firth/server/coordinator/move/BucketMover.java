package io.firth.server.coordinator.move;

import static io.firth.ErrorCode.COMMIT_ABORTED;
import static io.firth.ErrorCode.WRITE_CONFLICT;

import io.firth.FirthException;
import io.firth.proto.Change;
import io.firth.proto.CommitRequest;
import io.firth.proto.CommitStatus;
import io.firth.proto.GroupOrder;
import io.firth.proto.LayoutChange;
import io.firth.proto.LeaseMeta;
import io.firth.proto.PrepareLayout;
import io.firth.proto.TableId;
import io.firth.proto.Turn;
import io.firth.server.coordinator.commit.CommitProposer;
import io.firth.server.coordinator.commit.CommitState;
import io.firth.server.coordinator.turn.TurnEnforcer;
import io.firth.server.group.GroupClient;
import io.firth.server.metalog.MetadataLog;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Moves buckets of a table to other groups in one commit, for the coordinator's leader. They are copied while they are
 * in use, and the rest of them while a turn holds the table. All that was prepared goes if the commit is aborted, so a
 * crash rolls the move back. Thread-safe.
 */
public final class BucketMover {
    private static final Logger log = LoggerFactory.getLogger(BucketMover.class);
    private static final int MAX_PASSES = 5;

    /** A pass that copies less leaves little for the writers to wait for. */
    private static final long SHORT_PASS_BYTES = 4 << 20;

    private static final Duration LEASE = Duration.ofMinutes(10);
    private static final Duration RENEWAL = Duration.ofMinutes(1);

    private final MetadataLog<CommitState> metadata;
    private final GroupClient groups;
    private final TurnEnforcer turns;
    private final CommitProposer proposer;

    public BucketMover(
            MetadataLog<CommitState> metadata, GroupClient groups, TurnEnforcer turns, CommitProposer proposer) {
        this.metadata = metadata;
        this.groups = groups;
        this.turns = turns;
        this.proposer = proposer;
    }

    /** {@code targets} are groups, by bucket id. {@code checkWanted} throws to give the move up. */
    public void move(long tableId, Map<Long, Integer> targets, Runnable checkWanted) {
        Move move = new Move(tableId, checkWanted);
        try {
            move.run(new TreeMap<>(targets));
        } finally {
            move.end();
        }
    }

    private final class Move {
        private final long tableId;
        private final long commitId;
        private final Runnable checkWanted;

        /** Of its turn and of its lease. */
        private final String name;

        private final Set<Integer> involved = new TreeSet<>();
        private long renewedAt;

        Move(long tableId, Runnable checkWanted) {
            this.tableId = tableId;
            this.checkWanted = checkWanted;
            commitId = metadata.propose(Change.newBuilder()
                            .setBeginCommit(TableId.newBuilder().setId(tableId)))
                    .getCommit()
                    .getCommitId();
            name = "move-" + commitId;
            renewedAt = metadata.scheduler().nanoTime();
        }

        void run(SortedMap<Long, Integer> targets) {

            // It keeps retention and purges away from what is being copied.

            metadata.propose(Change.newBuilder()
                    .setPutLease(LeaseMeta.newBuilder()
                            .setName(name)
                            .setTableId(tableId)
                            .setDuration(LEASE.toMillis())
                            .setHoldsOtherBuckets(true)));
            metadata.propose(Change.newBuilder()
                    .setPrepareLayout(
                            PrepareLayout.newBuilder().setCommitId(commitId).addAllGroups(targets.values())));
            TableSpec table = metadata.peek(state -> state.catalog().table(tableId));
            List<BucketCopy> copies = new ArrayList<>();
            targets.forEach((id, group) -> {
                Bucket bucket = metadata.peek(state -> state.partitions().bucket(tableId, id))
                        .orElseThrow(() -> WRITE_CONFLICT.error("%s no longer has bucket %d.", table, id));
                Collections.addAll(involved, bucket.group(), group);
                copies.add(new BucketCopy(groups, table, commitId, bucket, group, this::keepAlive));
            });
            long copied = Long.MAX_VALUE;
            for (int pass = 0; pass < MAX_PASSES && copied > SHORT_PASS_BYTES; pass++) {
                copied = copies.stream().mapToLong(BucketCopy::catchUp).sum();
            }
            long turn = hold();
            copies.forEach(copy -> copy.finish(turn));
            commit(CommitRequest.newBuilder()
                    .setCommitId(commitId)
                    .setOperation("MOVE BUCKETS")
                    .setTurn(name)
                    .setLayout(LayoutChange.newBuilder()
                            .setTurn(turn)
                            .setSchemaId(table.meta().getSchemaId())
                            .putAllMoves(targets))
                    .build());
        }

        /** Returns the turn's number. */
        private long hold() {
            Turn wanted = Turn.newBuilder().setId(name).addWrites(tableId).build();
            Optional<TurnEnforcer.Taken> taken = Optional.empty();
            while (taken.isEmpty()) {
                keepAlive();
                taken = metadata.scheduler().join(turns.take(wanted));
            }
            return taken.get().turn().getNumber();
        }

        private void commit(CommitRequest request) {
            CommitStatus.State state;
            do {
                keepAlive();
                state = metadata.scheduler()
                        .join(proposer.commit(request, "the coordinator"))
                        .getState();
            } while (state == CommitStatus.State.OPEN || state == CommitStatus.State.DECIDED);
            if (state == CommitStatus.State.ABORTED) {
                throw COMMIT_ABORTED.error("The move timed out, or its table was dropped.");
            }
        }

        private void keepAlive() {
            checkWanted.run();
            metadata.raft().checkLeader();
            turns.keep(name);
            long now = metadata.scheduler().nanoTime();
            if (now - renewedAt > RENEWAL.toNanos()) {
                renewedAt = now;
                metadata.propose(Change.newBuilder().setRenewCommit(commitId));
                metadata.propose(Change.newBuilder().setRenewLease(name));
            }
        }

        /** What it cannot end lapses. */
        void end() {
            try {
                turns.end(name);
                if (metadata.propose(Change.newBuilder().setAbortCommit(commitId))
                                .getCommit()
                                .getState()
                        == CommitStatus.State.ABORTED) {
                    groups.tryEach(involved, group -> GroupOrder.newBuilder().setDiscardCommit(commitId));
                }
                metadata.propose(Change.newBuilder().setReleaseLease(name));
            } catch (FirthException e) {
                log.debug("The move {} is left to lapse: {}", commitId, e.getMessage());
            }
        }
    }
}
