package io.firth.server.group;

import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.batch.OffsetSets;
import io.firth.batch.Payload;
import io.firth.batch.PayloadWriter;
import io.firth.batch.RowBatch;
import io.firth.proto.BucketKeys;
import io.firth.proto.GroupCommand;
import io.firth.proto.GroupOutcome;
import io.firth.proto.LogRange;
import io.firth.proto.Scrub;
import io.firth.proto.ScrubRequest;
import io.firth.server.kv.KvReader;
import io.firth.server.kv.StoredRows;
import io.firth.server.log.Envelope;
import io.firth.server.log.Segment;
import io.firth.server.log.SegmentReader;
import io.firth.server.log.Stamp;
import io.firth.server.raft.Commands;
import io.firth.spec.Bucket;
import io.firth.spec.ColumnVersions;
import io.firth.spec.TableSpec;
import io.firth.spec.WrittenBatch;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * Takes deleted values, and those of dropped columns, out of a group's buckets. The leader proposes the steps, and each
 * replica writes its own files anew.
 */
final class Scrubs {
    private static final int MAX_ERASED_BYTES = 8 << 20;

    private final GroupLog log;
    private final GroupStore store;

    Scrubs(GroupLog log) {
        this.log = log;
        store = log.store();
    }

    /** Returns the request for the next step, or an empty one. */
    ScrubRequest step(TableSpec table, ScrubRequest request, Optional<RemoteLog> remote) throws IOException {
        HostedBucket bucket = store.bucket(request.getBucket());
        if (bucket == null) {
            return ScrubRequest.getDefaultInstance();
        }
        Scrub.Builder step = Scrub.newBuilder().setTableId(table.id()).setBucket(bucket.id());
        ScrubRequest.Builder next = request.toBuilder().clearErased();
        if (request.hasFromKey()) {
            KvReader.Found stale = new KvReader(store.kv())
                    .find(
                            bucket.id(),
                            request.getFromKey(),
                            value -> ColumnVersions.hasDroppedSince(table, StoredRows.schemaId(value)));
            apply(step.setRows(BucketKeys.newBuilder().addAllKeys(stale.keys())));
            return stale.next().isEmpty()
                    ? ScrubRequest.getDefaultInstance()
                    : next.setFromKey(stale.next()).build();
        }
        if (request.getFrom() == 0) {
            if (request.getErased().size() > MAX_ERASED_BYTES
                    || OffsetSets.decode(request.getErased()).rankLong(request.getResolvedTo() - 1)
                            != OffsetSets.decode(request.getErased()).getLongCardinality()) {
                throw LIMIT_EXCEEDED.error(
                        "A bucket of %s has too many deleted rows to purge in place. Give the table a lake first.",
                        table);
            }
            apply(step.setHide(request.toBuilder().clearRoute()));
        }
        Optional<Segment> offloaded = bucket.log().remoteSegments().stream()
                .filter(segment -> segment.endOffset() > request.getFrom())
                .findFirst();
        if (offloaded.isPresent()) {
            if (isDirty(table, bucket, offloaded.get())) {
                remote.orElseThrow(() -> UNSUPPORTED.error(
                                "%s has segments in a remote log, but this server has no remote.log.location.", table))
                        .rewrite(table, bucket, offloaded.get());
            }
            return next.setFrom(offloaded.get().endOffset()).build();
        }
        Optional<Segment> local = bucket.log().segments().stream()
                .filter(segment -> segment.endOffset() > request.getFrom())
                .findFirst();
        long to =
                Math.min(request.getResolvedTo(), local.map(Segment::endOffset).orElse(Long.MAX_VALUE));
        apply(step.setSegments(LogRange.newBuilder().setFrom(request.getFrom()).setTo(to)));
        if (to < request.getResolvedTo()) {
            return next.setFrom(to).build();
        }
        apply(step.setDoneTo(to));
        return table.keyed() && ColumnVersions.hasEverDropped(table)
                ? next.setFromKey(ByteString.EMPTY).build()
                : ScrubRequest.getDefaultInstance();
    }

    private void apply(Scrub.Builder step) {
        log.apply(GroupCommand.newBuilder().setScrub(step));
    }

    /** In the state machine. */
    static GroupOutcome apply(GroupStore store, Scrub step) throws IOException {
        TableSpec table = store.table(step.getTableId());
        HostedBucket bucket = store.bucket(step.getBucket());
        if (table == null || bucket == null) {
            return GroupOutcome.getDefaultInstance();
        }
        if (bucket.standing().getElsewhere() || store.isFrozen(bucket)) {
            return GroupMachine.refused(
                    store.isFrozen(bucket) ? BucketChanges.frozen(bucket) : Bucket.moved(bucket.id()));
        }

        // A copy that is being made has what is about to be erased.
        BucketChanges.stay(bucket);
        switch (step.getStepCase()) {
            case HIDE -> {
                bucket.deletions().hide(step.getHide());
                if (step.getHide().getDropsRows()) {
                    bucket.dropRows(store.kv());
                }
            }
            case SEGMENTS -> {
                for (Segment segment : List.copyOf(bucket.log().segments())) {
                    if (segment.endOffset() > step.getSegments().getFrom()
                            && segment.baseOffset() < step.getSegments().getTo()
                            && isDirty(table, bucket, segment)) {
                        bucket.log()
                                .replace(
                                        segment,
                                        copy(
                                                table,
                                                bucket,
                                                segment,
                                                bucket.log().newFile(segment.baseOffset())));
                    }
                }
            }
            case REMOTE -> bucket.log().replaceRemote(step.getRemote());
            case DONE_TO -> bucket.deletions().forgetErased(step.getDoneTo());
            case ROWS ->
                bucket.keyWriter(store.kv(), table)
                        .storeAnew(
                                step.getRows().getKeysList(), changes -> bucket.apply(changes, store.kv(), Stamp.NONE));
            case STEP_NOT_SET -> throw Commands.unknown("an unknown step of a purge");
        }
        return GroupOutcome.getDefaultInstance();
    }

    private static boolean isDirty(TableSpec table, HostedBucket bucket, Segment segment) throws IOException {
        if (bucket.deletions().hidesAny(segment.baseOffset(), segment.endOffset())) {
            return true;
        }
        if (segment.baseOffset() >= bucket.log().start() && !ColumnVersions.hasEverDropped(table)) {
            return false;
        }
        try (SegmentReader reader = new SegmentReader(segment)) {
            for (Envelope batch = reader.first(any -> true); ; batch = reader.after(batch)) {
                if (!batch.control()
                        && (batch.baseOffset() < bucket.log().start()
                                || hasDroppedValues(table, reader.header(batch)))) {
                    return true;
                }
                if (batch.endOffset() == segment.endOffset()) {
                    return false;
                }
            }
        }
    }

    private static boolean hasDroppedValues(TableSpec table, Payload header) {
        return ColumnVersions.hasDroppedSince(table, header.schemaId()) || header.hasFormerRows();
    }

    /** Each record that stays keeps its offset and its stamp. */
    @CanIgnoreReturnValue
    static Segment copy(TableSpec table, HostedBucket bucket, Segment segment, Segment target) throws IOException {
        PayloadWriter encoder = PayloadWriter.forLog(table, table.allColumns());
        long start = bucket.log().start();
        try (SegmentReader reader = new SegmentReader(segment)) {
            for (Envelope batch = reader.first(any -> true); ; batch = reader.after(batch)) {
                if (batch.control() || batch.endOffset() <= start) {
                    target.append(ByteString.EMPTY, batch.rows(), batch.stamp());
                } else if (batch.baseOffset() >= start
                        && !bucket.deletions().hidesAny(batch.baseOffset(), batch.endOffset())
                        && !hasDroppedValues(table, reader.header(batch))) {
                    target.append(UnsafeByteOperations.unsafeWrap(reader.payload(batch)), batch.rows(), batch.stamp());
                } else {
                    RowBatch records =
                            WrittenBatch.decode(table, new Payload(reader.payload(batch)), table.allColumns());
                    for (KeptRuns.Run run : KeptRuns.of(
                            records,
                            batch.baseOffset(),
                            offset -> offset < start || bucket.deletions().hides(offset))) {
                        RowBatch rows = run.rows();
                        target.append(
                                rows == null ? ByteString.EMPTY : UnsafeByteOperations.unsafeWrap(encoder.encode(rows)),
                                run.length(),
                                batch.stamp());
                    }
                }
                if (batch.endOffset() == segment.endOffset()) {
                    return target;
                }
            }
        }
    }
}
