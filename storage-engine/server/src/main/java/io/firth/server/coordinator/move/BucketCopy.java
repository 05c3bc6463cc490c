package io.firth.server.coordinator.move;

import com.google.protobuf.ByteString;
import io.firth.proto.ArrivalPart;
import io.firth.proto.BucketMeta;
import io.firth.proto.BucketPiece;
import io.firth.proto.Departure;
import io.firth.proto.GroupAnswer;
import io.firth.proto.GroupOrder;
import io.firth.proto.PieceRequest;
import io.firth.proto.SegmentMeta;
import io.firth.proto.StagedMeta;
import io.firth.proto.StoredBatch;
import io.firth.server.group.GroupClient;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Copies one bucket to another group while it is written, in passes that each bring what came since the last. Not
 * thread-safe.
 */
final class BucketCopy {
    private static final int PART_BYTES = 2 << 20;

    private final GroupClient groups;
    private final TableSpec table;
    private final long commitId;
    private final Bucket bucket;
    private final int to;
    private final Runnable betweenPieces;

    /** By commit id and attempt: how many rows of a staged run it has copied. */
    private final Map<List<Long>, Long> runs = new HashMap<>();

    private long parts;
    private long logCopied;
    private long bytes;

    BucketCopy(GroupClient groups, TableSpec table, long commitId, Bucket bucket, int to, Runnable betweenPieces) {
        this.groups = groups;
        this.table = table;
        this.commitId = commitId;
        this.bucket = bucket;
        this.to = to;
        this.betweenPieces = betweenPieces;
    }

    /** Returns how many bytes it copied. */
    long catchUp() {
        long before = bytes;
        copyUpTo(depart(0));
        return bytes - before;
    }

    /** While a turn holds the table, and keeps the original as it is. */
    void finish(long turn) {
        BucketMeta last = depart(turn);
        copyUpTo(last);
        BucketMeta.Builder copy = last.toBuilder().clearSegments();
        if (!last.getStanding().getFormerGroupsList().contains(bucket.group())) {
            copy.getStandingBuilder().addFormerGroups(bucket.group());
        }
        send(BucketPiece.newBuilder().setLast(copy).build());
    }

    private BucketMeta depart(long turn) {
        return groups.askOne(
                        bucket.group(),
                        GroupOrder.newBuilder()
                                .setTable(table.meta())
                                .setDeparture(Departure.newBuilder()
                                        .setTableId(table.id())
                                        .setBucket(bucket.id())
                                        .setCommitId(commitId)
                                        .setContinues(parts > 0)
                                        .setTurn(turn)))
                .getBucket();
    }

    private void copyUpTo(BucketMeta state) {
        if (parts == 0) {
            begin(state);
        }
        while (logCopied < state.getEnd()) {
            logCopied = copy(PieceRequest.newBuilder().setFrom(logCopied).setTo(state.getEnd()));
        }
        for (StagedMeta run : state.getStagedList()) {
            long end = run.getSegment().getEndOffset();
            for (long from = runs.getOrDefault(idOf(run), 0L); from < end; runs.put(idOf(run), from)) {
                from = copy(PieceRequest.newBuilder().setRun(run).setFrom(from).setTo(end));
            }
        }
    }

    private static List<Long> idOf(StagedMeta run) {
        return List.of(run.getCommitId(), run.getAttempt());
    }

    private void begin(BucketMeta first) {
        send(BucketPiece.newBuilder().setFirst(first).build());
        logCopied = first.getSegmentsList().stream()
                .filter(segment -> !segment.getRemote().isEmpty())
                .mapToLong(SegmentMeta::getEndOffset)
                .reduce(first.getStart(), Math::max);
        ByteString key = ByteString.EMPTY;
        for (boolean more = table.keyed(); more; more = !key.isEmpty()) {
            GroupAnswer page = read(PieceRequest.newBuilder().setFromKey(key));
            send(page.getPiece());
            key = page.getNextKey();
        }
    }

    /** Returns the offset after the last batch. A run that has gone has nothing more to copy. */
    private long copy(PieceRequest.Builder batches) {
        BucketPiece piece = read(batches).getPiece();
        if (piece.getBatchesCount() == 0) {
            return batches.getTo();
        }
        send(piece);
        StoredBatch last = piece.getBatches(piece.getBatchesCount() - 1);
        return last.getBaseOffset() + last.getRows();
    }

    private GroupAnswer read(PieceRequest.Builder wanted) {
        return groups.askOne(
                bucket.group(),
                GroupOrder.newBuilder()
                        .setReadPiece(wanted.setTableId(table.id()).setBucket(bucket.id())));
    }

    /** One batch of a log can be larger than a command. */
    private void send(BucketPiece piece) {
        ByteString whole = piece.toByteString();
        bytes += whole.size();
        for (int from = 0; from < whole.size(); from += PART_BYTES) {
            betweenPieces.run();
            int end = Math.min(from + PART_BYTES, whole.size());
            groups.askOne(
                    to,
                    GroupOrder.newBuilder()
                            .setTable(table.meta())
                            .setArrival(ArrivalPart.newBuilder()
                                    .setTableId(table.id())
                                    .setBucket(bucket.id())
                                    .setCommitId(commitId)
                                    .setNumber(parts++)
                                    .setData(whole.substring(from, end))
                                    .setContinues(end < whole.size())));
        }
    }
}
