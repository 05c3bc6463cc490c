package io.firth.server.group;

import static io.firth.ErrorCode.TABLE_BUSY;
import static io.firth.ErrorCode.WRITE_CONFLICT;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.FirthException;
import io.firth.proto.BucketChange;
import io.firth.proto.BucketMeta;
import io.firth.proto.Departure;
import io.firth.proto.GroupOutcome;
import io.firth.proto.Publish;
import io.firth.proto.Standing;
import io.firth.server.raft.Commands;
import io.firth.spec.TableSpec;
import java.io.IOException;

/** What the commit of a rescale or a move does to a group's buckets, in the state machine. */
final class BucketChanges {
    private BucketChanges() {}

    static void publish(GroupStore store, BucketWrites writes, TableSpec table, Publish commit) throws IOException {
        for (BucketChange change : commit.getBucketChangesList()) {
            HostedBucket bucket = store.bucketForWrite(table.id(), change.getBucket());
            Standing.Builder standing = bucket.standing().toBuilder();
            switch (change.getKind()) {
                case CLOSE -> bucket.setStanding(standing.setClosed(true));
                case OPEN -> {
                    bucket.setStanding(standing.clearFilledBy());
                    store.incarnations().beginWriting(bucket);
                    writes.appendGap(
                            bucket,
                            change.getFirstOffset(),
                            bucket.log().stampPublished(commit.getNumber(), commit.getDecidedAt()));
                }
                case LEAVE -> writes.countFreed(vacate(store, table, bucket));
                case ARRIVE -> {
                    bucket.setStanding(standing.clearFilledBy()
                            .clearElsewhere()
                            .clearParts()
                            .clearWhole()
                            .clearReplayFrom());
                    store.noteCommitsOf(bucket);
                    store.incarnations().noteArrival(bucket);
                }
                case UNRECOGNIZED -> throw Commands.unknown("an unknown change to a bucket");
            }
        }
    }

    /** The group goes on knowing of the bucket, or a client that still asks here would find it empty. */
    @CanIgnoreReturnValue
    static long vacate(GroupStore store, TableSpec table, HostedBucket bucket) throws IOException {
        return store.replace(
                table,
                bucket,
                BucketMeta.newBuilder().setStanding(Standing.newBuilder().setElsewhere(true)));
    }

    /** Undoes what was prepared for a commit that is over. Returns whether the bucket has gone with it. */
    static boolean takeBack(GroupStore store, HostedBucket bucket, long commitId) throws IOException {
        Standing standing = bucket.standing();
        TableSpec table = store.table(bucket.tableId());
        if (standing.getLeavingBy() == commitId) {
            stay(bucket);
        }
        if (table == null || standing.getFilledBy() != commitId) {
            return false;
        }
        if (standing.getElsewhere()) {
            vacate(store, table, bucket);
        } else {
            store.remove(table, bucket);
        }
        return true;
    }

    /** Spoils the copy that is being made of it, if one is. */
    static void stay(HostedBucket bucket) {
        bucket.setStanding(bucket.standing().toBuilder().clearLeavingBy().clearFrozenIn());
    }

    static GroupOutcome depart(GroupStore store, Departure departure) {
        if (store.table(departure.getTableId()) == null) {
            return GroupMachine.refused(ReplicaGroup.dropped(departure.getTableId()));
        }
        HostedBucket bucket = store.bucketForWrite(departure.getTableId(), departure.getBucket());
        Standing standing = bucket.standing();
        if (standing.getElsewhere()
                || bucket.isEvicted()
                || standing.getLeavingBy() > departure.getCommitId()
                || (departure.getContinues() && standing.getLeavingBy() != departure.getCommitId())
                || (departure.getTurn() != 0
                        && departure.getTurn() != store.fences().holding(departure.getTableId()))) {
            return GroupMachine.refused(WRITE_CONFLICT.error("Bucket %d cannot leave its group now.", bucket.id()));
        }

        // A late copy of an earlier step must not thaw it.

        bucket.setStanding(standing.toBuilder()
                .setLeavingBy(departure.getCommitId())
                .setFrozenIn(Math.max(standing.getFrozenIn(), departure.getTurn())));
        store.noteStaged(departure.getCommitId(), bucket);
        return GroupOutcome.newBuilder().setBucket(bucket.meta()).build();
    }

    static FirthException frozen(HostedBucket bucket) {
        return TABLE_BUSY.error("Bucket %d is about to move to another group.", bucket.id());
    }
}
