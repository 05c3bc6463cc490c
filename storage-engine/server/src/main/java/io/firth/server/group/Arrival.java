package io.firth.server.group;

import static io.firth.ErrorCode.WRITE_CONFLICT;
import static java.util.stream.Collectors.toSet;

import com.google.protobuf.ByteString;
import io.firth.batch.Payload;
import io.firth.proto.ArrivalPart;
import io.firth.proto.BucketMeta;
import io.firth.proto.BucketPiece;
import io.firth.proto.Floor;
import io.firth.proto.GroupOutcome;
import io.firth.proto.SegmentMeta;
import io.firth.proto.StagedMeta;
import io.firth.proto.Standing;
import io.firth.proto.StoredBatch;
import io.firth.server.log.Stamp;
import io.firth.spec.ColumnVersions;
import io.firth.spec.TableSpec;
import io.firth.spec.WrittenBatch;
import java.io.IOException;
import java.util.List;
import java.util.Set;

/**
 * Builds the copy of another group's bucket from its pieces, in the state machine. It serves nobody until its move is
 * published.
 */
record Arrival(GroupStore store, TableSpec table, ArrivalPart part) {
    /** A part that has come before is skipped. */
    GroupOutcome apply() throws IOException {
        HostedBucket bucket = store.bucket(part.getBucket());
        if (part.getNumber() == 0
                && (bucket == null
                        || (bucket.standing().getElsewhere()
                                && bucket.standing().getFilledBy() < part.getCommitId()))) {
            store.replace(
                    table,
                    store.bucketForWrite(table.id(), part.getBucket()),
                    BucketMeta.newBuilder()
                            .setStanding(
                                    Standing.newBuilder().setElsewhere(true).setFilledBy(part.getCommitId())));
            bucket = store.bucket(part.getBucket());
        }
        if (bucket == null
                || bucket.standing().getFilledBy() != part.getCommitId()
                || part.getNumber() > bucket.standing().getParts()) {
            return GroupMachine.refused(WRITE_CONFLICT.error("The copy of bucket %d was given up.", part.getBucket()));
        }
        return part.getNumber() < bucket.standing().getParts() ? GroupOutcome.getDefaultInstance() : add(bucket);
    }

    private GroupOutcome add(HostedBucket bucket) throws IOException {

        // A copy, since the command's bytes are only lent.

        ByteString bytes =
                bucket.restoredParts().concat(ByteString.copyFrom(part.getData().asReadOnlyByteBuffer()));
        bucket.setRestoredParts(part.getContinues() ? bytes : ByteString.EMPTY);
        bucket.setStanding(bucket.standing().toBuilder().setParts(part.getNumber() + 1));
        store.digest().add(bucket, part.getData());
        if (part.getContinues()) {
            return GroupOutcome.getDefaultInstance();
        }
        BucketPiece piece = BucketPiece.parseFrom(bytes);
        if (piece.getBatchesList().stream()
                .anyMatch(batch -> !batch.getPayload().isEmpty()
                        && Payload.of(batch.getPayload()).schemaId() > ColumnVersions.latestSchemaId(table))) {
            return GroupMachine.refused(
                    WRITE_CONFLICT.error("The columns of %s changed while bucket %d was copied.", table, bucket.id()));
        }
        if (piece.hasFirst()) {
            begin(bucket, piece.getFirst());
        } else if (piece.hasLast()) {
            return finish(bucket, piece.getLast());
        } else if (piece.hasRun()) {
            for (StoredBatch batch : piece.getBatchesList()) {
                bucket.runFor(piece.getRun().getCommitId(), piece.getRun().getAttempt())
                        .append(table, batch.getPayload());
            }
        } else if (piece.getKeysCount() > 0) {
            bucket.keyWriter(store.kv(), table)
                    .storeAsTheyAre(
                            piece.getKeysList(),
                            piece.getValuesList(),
                            changes -> bucket.apply(changes, store.kv(), Stamp.NONE));
        } else {
            for (StoredBatch batch : piece.getBatchesList()) {
                log(bucket, batch);
            }
        }
        return GroupOutcome.getDefaultInstance();
    }

    /** The segments in the remote log stay where they are. */
    private void begin(HostedBucket bucket, BucketMeta original) {
        List<SegmentMeta> remote = original.getSegmentsList().stream()
                .filter(segment -> !segment.getRemote().isEmpty())
                .toList();
        store.put(bucket.meta().toBuilder()
                .setStart(original.getStart())
                .setEnd(remote.stream().mapToLong(SegmentMeta::getEndOffset).reduce(original.getStart(), Math::max))
                .addAllSegments(remote)
                .setLargestValue(original.getLargestValue())
                .setStanding(bucket.standing().toBuilder().setReplayFrom(original.getEnd()))
                .build());
    }

    /** Each key ends as its last record says, whichever of its versions the copy of the rows had. */
    private void log(HostedBucket bucket, StoredBatch batch) throws IOException {
        if (table.keyed()
                && batch.getBaseOffset() >= bucket.standing().getReplayFrom()
                && !batch.getPayload().isEmpty()) {
            bucket.keyWriter(store.kv(), table)
                    .replay(
                            WrittenBatch.decode(table, Payload.of(batch.getPayload()), table.allColumns()),
                            changes -> bucket.apply(changes, store.kv(), Stamp.NONE));
        }
        bucket.log()
                .appendAt(
                        batch.getBaseOffset(),
                        batch.getPayload(),
                        batch.getRows(),
                        new Stamp(
                                batch.getTimestamp(),
                                batch.getCommit(),
                                batch.getDecidedAt(),
                                batch.getPublishedEnd(),
                                batch.getWriter(),
                                batch.getSequence()));
    }

    /** The copy keeps its own files, and takes all else from the original. */
    private GroupOutcome finish(HostedBucket bucket, BucketMeta original) throws IOException {
        Set<Long> staging =
                original.getStagedList().stream().map(StagedMeta::getCommitId).collect(toSet());
        for (long commit : List.copyOf(bucket.stagedCommits())) {
            if (!staging.contains(commit)) {
                bucket.discard(commit);
            }
        }
        long unused = bucket.log()
                .trim(Floor.newBuilder().setOffset(original.getStart()).build(), 0);
        BucketMeta own = bucket.meta();
        if (own.getEnd() != original.getEnd()
                || own.getLiveKeys() != original.getLiveKeys()
                || !runsOf(own).equals(runsOf(original))) {
            return GroupMachine.refused(
                    WRITE_CONFLICT.error("The copy of bucket %d differs from its original.", bucket.id()));
        }
        Standing before = original.getStanding();
        store.put(original.toBuilder()
                .clearSegments()
                .addAllSegments(own.getSegmentsList())
                .clearStaged()
                .addAllStaged(own.getStagedList())
                .setNextFile(own.getNextFile())
                .clearStints()
                .setStanding(own.getStanding().toBuilder()
                        .setWhole(true)
                        .setClosed(before.getClosed())
                        .setEmptied(before.getEmptied())
                        .addAllFormerGroups(before.getFormerGroupsList()))
                .build());
        return GroupOutcome.getDefaultInstance();
    }

    private static List<List<Long>> runsOf(BucketMeta bucket) {
        return bucket.getStagedList().stream()
                .map(run -> List.of(
                        run.getCommitId(),
                        run.getAttempt(),
                        run.getBatches(),
                        run.getSegment().getEndOffset(),
                        run.getPublishedRows()))
                .toList();
    }
}
