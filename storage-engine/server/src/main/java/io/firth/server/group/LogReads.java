package io.firth.server.group;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.UNKNOWN_VERSION;

import com.google.common.primitives.Ints;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.FirthException;
import io.firth.batch.Payload;
import io.firth.batch.RowBatch;
import io.firth.filter.RowFilter;
import io.firth.proto.BucketOffsets;
import io.firth.proto.BucketSteps;
import io.firth.proto.FetchReply;
import io.firth.proto.FetchRequest;
import io.firth.proto.FetchedRange;
import io.firth.proto.GroupAnswer;
import io.firth.proto.Hiding;
import io.firth.proto.LogRange;
import io.firth.proto.OffsetsReply;
import io.firth.proto.OffsetsRequest;
import io.firth.proto.Route;
import io.firth.proto.Step;
import io.firth.proto.StepsReply;
import io.firth.proto.StepsRequest;
import io.firth.server.log.BucketLog;
import io.firth.server.log.Envelope;
import io.firth.server.log.LogCursor;
import io.firth.spec.Purges;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.List;
import java.util.Set;

/** Answers questions about the logs of one group's buckets. Thread-safe. */
final class LogReads {
    private static final int DEFAULT_FETCH_BYTES = 1 << 20;
    private static final int MAX_FETCH_BYTES = 16 << 20;
    private static final int MAX_BATCHES_PER_FETCH = 8192;
    private static final int MAX_STEPS = 512;
    /** Steps are merged until they are this share of the limit. */
    private static final int STEPS_PER_LIMIT = 128;

    /** Clocks differ by less than this, unless one is wrong. */
    private static final long SKEW_MILLIS = 5000;

    private final GroupStore store;

    LogReads(GroupStore store) {
        this.store = store;
    }

    OffsetsReply offsets(OffsetsRequest request, long now) throws IOException {
        OffsetsReply.Builder reply = OffsetsReply.newBuilder();
        for (long id : request.getBucketsList()) {
            HostedBucket bucket = store.bucketForRead(request.getRoute().getTableId(), id);
            BucketLog log = bucket.log();
            Hiding hiding = bucket.hiding(request.getCommit(), request.hasAsOf() ? request.getAsOf() : Long.MAX_VALUE);
            long start = log.start();
            long limit = log.endAtCommit(request.getCommit());
            long end = request.hasAsOf() ? endAt(log, hiding, request.getAsOf(), limit) : limit;
            BucketOffsets.Builder offsets = reply.addBucketsBuilder();
            bucket.deletions().get().ifPresent(offsets::setDeletions);
            bucket.countKeys(offsets.setBucket(id)
                    .setStart(start)
                    .setEnd(end)
                    .setWrittenAt(log.lastTimestamp())
                    .setNextIsAhead(request.hasAsOf() && nextIsAhead(bucket, request, end, limit, now + SKEW_MILLIS))
                    .setTrimmedAt(log.trimmedAt())
                    .setVisibleStart(hiding.getVisibleStart())
                    .setClearedCommit(hiding.getOverwrittenBy())
                    .setSought(sought(log, request)));
            long first = Math.max(offsets.getSought(), log.start());
            if (request.hasSeekTime() && request.getWholeRemoteSegments() && first < end) {
                offsets.setSoughtAt(log.timestampAt(first));
            }
        }
        if (request.hasOtherLineage()) {
            // After the ends, so that it knows every incarnation that wrote before them.
            Set<Long> later = store.incarnations().since(request.getOtherLineage());
            for (BucketOffsets.Builder offsets : reply.getBucketsBuilderList()) {
                HostedBucket bucket = store.bucketForRead(request.getRoute().getTableId(), offsets.getBucket());
                offsets.setSharedEnd(bucket.stints().endBefore(later, offsets.getEnd()));
            }
        }
        return store.incarnations().marked(request, reply);
    }

    private static long endAt(BucketLog log, Hiding hiding, long time, long limit) throws IOException {
        // Direct writes that an overwrite hid were there before it, whatever their timestamps.
        return Math.max(hiding.getVisibleStart(), log.endAtTime(time, limit));
    }

    /** Whether the bucket stays as it was at the request's time until {@code soon}, and yet has changed. */
    private static boolean nextIsAhead(HostedBucket bucket, OffsetsRequest request, long end, long limit, long soon)
            throws IOException {
        Hiding then = bucket.hiding(request.getCommit(), request.getAsOf());
        boolean hasChanged = end < limit || !then.equals(bucket.hiding(request.getCommit(), Long.MAX_VALUE));
        return hasChanged
                && request.getAsOf() < soon
                && then.equals(bucket.hiding(request.getCommit(), soon))
                && endAt(bucket.log(), then, soon, limit) == end;
    }

    private static long sought(BucketLog log, OffsetsRequest request) throws IOException {
        if (!request.hasSeekTime()) {
            return 0;
        }
        return request.getWholeRemoteSegments()
                ? log.offsetAtTimeOrRemoteSegment(request.getSeekTime())
                : log.offsetAtTime(request.getSeekTime());
    }

    /** The offsets, and after them what direct writes have done to these buckets. */
    GroupAnswer moment(OffsetsRequest request, long now) throws IOException {
        GroupAnswer.Builder answer =
                GroupAnswer.newBuilder().setOffsets(offsets(request, now)).setQuietNanos(Long.MAX_VALUE);
        for (long id : request.getBucketsList()) {
            HostedBucket bucket = store.bucket(id);
            if (bucket != null) {
                answer.setQuietNanos(Math.min(answer.getQuietNanos(), bucket.quietNanos()))
                        .setDirectAfter(Math.max(answer.getDirectAfter(), bucket.directAfter()));
            }
        }
        return answer.build();
    }

    /** Whether the local logs have all that the ranges name. */
    boolean covers(List<LogRange> ranges) {
        return ranges.stream().allMatch(range -> Math.max(range.getFrom(), range.getTo()) <= end(range.getBucket()));
    }

    boolean hasNew(List<LogRange> ranges) {
        return ranges.stream().anyMatch(range -> range.getFrom() < end(range.getBucket()));
    }

    long end(long bucketId) {
        HostedBucket bucket = store.bucket(bucketId);
        return bucket == null ? 0 : bucket.log().end();
    }

    private LogCursor cursor(Route route, LogRange range) {
        BucketLog log =
                store.bucketForRead(route.getTableId(), range.getBucket()).log();
        return new LogCursor(log, range.getFrom(), range.hasTo() ? range.getTo() : log.end());
    }

    static FirthException unknownDeletes() {
        return UNKNOWN_VERSION.error(
                "Rows of a log table were deleted, which a client of release 0.1.0 would not notice. Upgrade the client.");
    }

    /** The table is in the version of the columns that the request names. */
    FetchReply fetch(TableSpec table, FetchRequest request) throws IOException {
        if (request.getColumnsList().stream()
                .anyMatch(column -> column < 0 || column >= table.schema().size())) {
            throw INVALID_ARGUMENT.error("A fetch names a column that %s does not have.", table);
        }
        BatchReader batches = new BatchReader(table, Ints.toArray(request.getColumnsList()), request.getRewinds());
        RowFilter filter = new RowFilter(request.getFilter(), table.schema(), table.allColumns());
        long bytesLeft =
                request.getMaxBytes() > 0 ? Math.min(request.getMaxBytes(), MAX_FETCH_BYTES) : DEFAULT_FETCH_BYTES;
        int batchesLeft = MAX_BATCHES_PER_FETCH;
        FetchReply.Builder reply = FetchReply.newBuilder();
        for (LogRange range : request.getRangesList()) {
            FetchedRange.Builder fetched = FetchedRange.newBuilder().setBucket(range.getBucket());
            HostedBucket bucket = store.bucketForRead(table.id(), range.getBucket());
            BucketDeletions deletions = bucket.deletions();
            if (request.getRoute().getSchemaId() == 0 && deletions.get().isPresent()) {
                throw unknownDeletes();
            }
            boolean erased = false;
            long stopAt = range.getMaxBytes() > 0 ? Math.max(0, bytesLeft - range.getMaxBytes()) : 0;
            try (LogCursor cursor = cursor(request.getRoute(), range)) {
                Envelope batch;
                while (bytesLeft > stopAt && batchesLeft > 0 && (batch = cursor.next()) != null) {
                    batchesLeft--;
                    Payload header = cursor.reader().header(batch);
                    boolean hides = deletions.hidesAny(batch.baseOffset(), batch.endOffset());
                    erased |= hides;
                    if (batches.mayMatch(filter, header) && (header.hasChangeTypes() || !request.getOnlyChanges())) {
                        byte[] payload = batches.read(cursor.reader(), batch, header);
                        bytesLeft -= payload.length;
                        bucket.countTraffic(payload.length);
                        if (hides) {
                            addKept(batches, batch, payload, deletions, fetched);
                        } else {
                            add(batch, batch.baseOffset(), payload, fetched);
                        }
                    } else {
                        fetched.setSkippedBatches(fetched.getSkippedBatches() + 1);
                    }
                }
                fetched.setNext(cursor.position());
                erased |= cursor.hasSkipped();
            }
            if (erased && request.getPlannedRevision() > 0) {
                Purges.checkPlannedAfter(table, request.getPlannedRevision());
            }
            reply.addRanges(fetched.setEnd(bucket.log().end())
                    .setClosed(bucket.standing().getClosed()));
        }
        return reply.build();
    }

    private static void addKept(
            BatchReader batches,
            Envelope batch,
            byte[] payload,
            BucketDeletions deletions,
            FetchedRange.Builder fetched) {
        for (KeptRuns.Run run : KeptRuns.of(batches.decode(payload), batch.baseOffset(), deletions::hides)) {
            RowBatch rows = run.rows();
            if (rows != null) {
                add(batch, run.baseOffset(), batches.encode(rows), fetched);
            }
        }
    }

    private static void add(Envelope batch, long baseOffset, byte[] payload, FetchedRange.Builder fetched) {
        fetched.addBatchesBuilder()
                .setBaseOffset(baseOffset)
                .setTimestamp(batch.timestamp())
                .setCommit(batch.direct() ? 0 : batch.commit())
                .setPayload(UnsafeByteOperations.unsafeWrap(payload));
    }

    StepsReply steps(StepsRequest request) throws IOException {
        StepsReply.Builder reply = StepsReply.newBuilder();
        for (LogRange range : request.getRangesList()) {
            reply.addBuckets(steps(request, range));
        }
        return reply.build();
    }

    /** Goes on to the first batch past a limit, so that the caller can tell a commit that does not fit. */
    private BucketSteps steps(StepsRequest request, LogRange range) throws IOException {
        BucketSteps.Builder steps = BucketSteps.newBuilder().setBucket(range.getBucket());
        try (LogCursor cursor = cursor(request.getRoute(), range)) {
            Step.Builder step = null;
            long stepStart = range.getFrom();
            long bytes = 0;
            for (Envelope batch = cursor.next(); batch != null; batch = cursor.next()) {
                if (step == null
                        || step.getCommit() != batch.commit()
                        || step.getDirect() != batch.direct()
                        || step.getEnd() - stepStart >= request.getMaxRows() / STEPS_PER_LIMIT
                        || step.getBytes() >= request.getMaxBytes() / STEPS_PER_LIMIT) {
                    if (steps.getStepsCount() == MAX_STEPS) {
                        return steps.build();
                    }
                    stepStart = batch.baseOffset();
                    step = steps.addStepsBuilder()
                            .setCommit(batch.commit())
                            .setDirect(batch.direct())
                            .setTimestamp(batch.timestamp());
                }
                step.setEnd(batch.endOffset()).setBytes(step.getBytes() + batch.payloadLength());
                bytes += batch.payloadLength();
                if (bytes > request.getMaxBytes() || batch.endOffset() - range.getFrom() > request.getMaxRows()) {
                    return steps.build();
                }
            }
            // A gap at the end must be passed too.
            if (cursor.hasSkipped()) {
                (step == null ? steps.addStepsBuilder().setDirect(true) : step).setEnd(cursor.position());
            }
        }
        return steps.build();
    }
}
