package io.firth.server.group;

import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.proto.BucketLoad;
import io.firth.proto.BucketPiece;
import io.firth.proto.GroupAnswer;
import io.firth.proto.PieceRequest;
import io.firth.server.kv.KvReader;
import io.firth.server.log.Envelope;
import io.firth.server.log.LogCursor;
import io.firth.server.log.Segment;
import io.firth.server.log.SegmentReader;
import io.firth.server.log.Stamp;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.List;

/** Reads a bounded part of a bucket as it is stored, for a copy in another group. Thread-safe. */
record BucketPieces(GroupStore store) {
    private static final int MAX_BYTES = 1 << 20;
    private static final int MAX_BATCHES = 4096;

    GroupAnswer read(PieceRequest request) throws IOException {
        HostedBucket bucket = store.bucketForRead(request.getTableId(), request.getBucket());
        GroupAnswer.Builder answer = GroupAnswer.newBuilder();
        if (request.hasFromKey()) {
            answer.setNextKey(
                    new KvReader(store.kv()).copy(bucket.id(), request.getFromKey(), answer.getPieceBuilder()));
        } else if (request.hasRun()) {
            readRun(bucket, request, answer.getPieceBuilder().setRun(request.getRun()));
        } else {
            readLog(bucket, request, answer.getPieceBuilder());
        }
        return answer.build();
    }

    private static void readLog(HostedBucket bucket, PieceRequest request, BucketPiece.Builder piece)
            throws IOException {
        try (LogCursor cursor = new LogCursor(bucket.log(), request.getFrom(), request.getTo())) {
            long bytes = 0;
            Envelope batch;
            while (bytes < MAX_BYTES && piece.getBatchesCount() < MAX_BATCHES && (batch = cursor.nextOrGap()) != null) {
                bytes += add(cursor.reader(), batch, piece);
            }
        }
    }

    /** It gives none if the run has been published or discarded. */
    private static void readRun(HostedBucket bucket, PieceRequest request, BucketPiece.Builder piece)
            throws IOException {
        long commit = request.getRun().getCommitId();
        StagedRun run = bucket.runs(commit).get(request.getRun().getAttempt());
        if (run == null) {
            return;
        }
        try (SegmentReader reader = new SegmentReader(run.file())) {
            long bytes = 0;
            for (long next = request.getFrom();
                    next < Math.min(request.getTo(), run.file().endOffset())
                            && bytes < MAX_BYTES
                            && piece.getBatchesCount() < MAX_BATCHES; ) {
                long from = next;
                Envelope batch = reader.first(mark -> mark.endOffset() > from);
                bytes += add(reader, batch, piece);
                next = batch.endOffset();
            }
        } catch (FileNotFoundException e) {
            throw UNAVAILABLE.causedBy(e, "The batches of commit %d have just been published or discarded.", commit);
        }
    }

    private static int add(SegmentReader reader, Envelope batch, BucketPiece.Builder piece) throws IOException {
        Stamp stamp = batch.stamp();
        piece.addBatchesBuilder()
                .setBaseOffset(batch.baseOffset())
                .setRows(batch.rows())
                .setPayload(batch.control() ? ByteString.EMPTY : UnsafeByteOperations.unsafeWrap(reader.payload(batch)))
                .setTimestamp(stamp.timestamp())
                .setCommit(stamp.commit())
                .setDecidedAt(stamp.decidedAt())
                .setPublishedEnd(stamp.publishedEnd())
                .setWriter(stamp.writer())
                .setSequence(stamp.sequence());
        return batch.payloadLength();
    }

    /** A keyed bucket counts for its share of the key-value store's keys. */
    List<BucketLoad> loads() {
        List<HostedBucket> serving = store.buckets().stream()
                .filter(bucket -> !bucket.standing().getElsewhere() && !bucket.isEvicted())
                .toList();
        double bytesPerKey = (double) store.kv().bytes()
                / Math.max(1, serving.stream().mapToLong(HostedBucket::liveKeys).sum());
        return serving.stream()
                .map(bucket -> BucketLoad.newBuilder()
                        .setTableId(bucket.tableId())
                        .setBucket(bucket.id())
                        .setBytes(bucket.files().stream()
                                        .mapToLong(Segment::length)
                                        .sum()
                                + (long) (bytesPerKey * (double) bucket.liveKeys()))
                        .setTraffic(bucket.countTraffic(0))
                        .build())
                .toList();
    }
}
