package io.firth.server.group;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.protobuf.ByteString;
import io.firth.FirthException;
import io.firth.batch.Limits;
import io.firth.batch.Payload;
import io.firth.batch.RowBatch;
import io.firth.proto.Restored;
import io.firth.proto.WriteBatch;
import io.firth.server.log.BucketLog;
import io.firth.server.log.Stamp;
import io.firth.spec.TableSpec;
import io.firth.spec.WrittenBatch;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * Puts a batch from a backup into a bucket. It was merged and checked against its table's rules when it was first
 * written.
 */
record RestoredBatch(GroupStore store, TableSpec table, HostedBucket bucket, WriteBatch batch) {
    /** Returns why it does not fit, in which case nothing is changed. */
    Optional<FirthException> apply(long now) throws IOException {
        Restored meaning = batch.getRestored();
        ByteString payload = bucket.restoredParts().concat(batch.getPayload());
        RowBatch records;
        try {
            checkPlace(meaning, payload);
            records = meaning.hasRows() || (meaning.hasOffset() && !payload.isEmpty())
                    ? decode(payload)
                    : new RowBatch(0, List.of());
        } catch (FirthException refusal) {
            return Optional.of(refusal);
        }
        // A copy, since the command's bytes are only lent.
        bucket.setRestoredParts(meaning.hasPart() ? ByteString.copyFrom(payload.toByteArray()) : ByteString.EMPTY);
        if (meaning.hasBegin()) {
            bucket.beginAs(meaning.getBegin(), meaning.getTimestamp(), now);
        }
        Stamp stamp = bucket.stampDirect(meaning.getTimestamp(), batch.getWriter(), batch.getSequence());
        if (table.keyed()) {
            bucket.keyWriter(store.kv(), table).replay(records, changes -> bucket.apply(changes, store.kv(), stamp));
        }
        if (meaning.hasOffset()) {
            append(meaning.getOffset(), payload, records.rows(), stamp);
        }
        store.digest().add(bucket, batch.getPayload());
        bucket.writers()
                .record(batch.getWriter(), batch.getSequence(), bucket.log().end(), now);
        return Optional.empty();
    }

    /** The original may have had gaps. One at its end comes without a payload. */
    private void append(long offset, ByteString payload, int rows, Stamp stamp) throws IOException {
        BucketLog log = bucket.log();
        if (log.end() < offset) {
            bucket.deletions().noteGap(offset);
            log.appendGap(offset, stamp);
        }
        if (rows > 0) {
            if (!table.keyed() && Payload.of(payload).hasChangeTypes()) {
                bucket.deletions()
                        .note(offset, offset + rows, Payload.of(payload).schemaId(), true);
            }
            log.append(payload, rows, stamp);
        }
    }

    private void checkPlace(Restored meaning, ByteString payload) {
        BucketLog log = bucket.log();
        boolean fits = switch (meaning.getKindCase()) {
            case BEGIN -> log.end() == 0;
            case ROWS -> table.keyed() && log.start() == log.end();
            case OFFSET ->
                meaning.getOffset() == log.end()
                        || (meaning.getOffset() > log.end() && (!table.keyed() || log.start() == log.end()));
            case PART -> payload.size() <= Limits.MAX_RESTORED_BYTES;
            case KIND_NOT_SET -> false;
        };
        if (!fits) {
            throw INVALID_ARGUMENT.error(
                    "A batch from a backup does not fit bucket %d of %s, whose log ends at %d.",
                    bucket.id(), table, log.end());
        }
    }

    /** A log table's records are only counted. */
    private RowBatch decode(ByteString bytes) {
        Payload payload = Payload.of(bytes);
        payload.verify();
        if (payload.rows() == 0) {
            throw INVALID_ARGUMENT.error("A batch for %s has no rows.", table);
        }
        return table.keyed()
                ? WrittenBatch.decode(table, payload, table.allColumns())
                : new RowBatch(payload.rows(), List.of());
    }
}
