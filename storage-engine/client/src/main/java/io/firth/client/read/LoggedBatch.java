package io.firth.client.read;

import io.firth.batch.Payload;
import io.firth.batch.RowBatch;
import io.firth.proto.LogBatch;
import io.firth.table.Schema;

/** Consecutive records of a bucket's log, all with one timestamp. {@code commit} is 0 for a direct write. */
public record LoggedBatch(long baseOffset, long timestamp, long commit, RowBatch rows) {
    /** Decodes the records in [from, to) of a fetched batch. */
    public static LoggedBatch decode(LogBatch batch, Schema schema, int[] columns, long from, long to) {
        RowBatch rows = Payload.of(batch.getPayload()).decode(schema, columns);
        long base = batch.getBaseOffset();
        if (base < from || base + rows.rows() > to) {
            rows = rows.filter(row -> base + row >= from && base + row < to);
        }
        return new LoggedBatch(Math.max(base, from), batch.getTimestamp(), batch.getCommit(), rows);
    }
}
