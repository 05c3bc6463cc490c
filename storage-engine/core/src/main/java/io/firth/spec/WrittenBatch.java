package io.firth.spec;

import io.firth.batch.Limits;
import io.firth.batch.Payload;
import io.firth.batch.RowBatch;
import java.util.Arrays;

/** A payload's rows in a table's present columns, whichever version their writer had. {@code columns} are those that it sets. */
public record WrittenBatch(RowBatch rows, int[] columns) {
    public static WrittenBatch of(TableSpec table, Payload payload) {
        return of(table, payload, Limits.MAX_DECODED_BYTES);
    }

    public static WrittenBatch of(TableSpec table, Payload payload, long maxBytes) {
        int[] columns = columnsOf(table, payload);
        return new WrittenBatch(decode(table, payload, columns, maxBytes), columns);
    }

    public static int[] columnsOf(TableSpec table, Payload payload) {
        return table.hasVersion(payload.schemaId())
                ? payload.columnIds()
                : Arrays.stream(table.conversionFrom(payload.schemaId()).targets(payload.columnIds()))
                        .filter(column -> column >= 0)
                        .toArray();
    }

    public static RowBatch decode(TableSpec table, Payload payload, int[] columns) {
        return decode(table, payload, columns, Limits.MAX_DECODED_BYTES);
    }

    public static RowBatch decode(TableSpec table, Payload payload, int[] columns, long maxBytes) {
        return table.hasVersion(payload.schemaId())
                ? payload.decode(table.schema(), columns, maxBytes)
                : table.conversionFrom(payload.schemaId()).decode(payload, columns, maxBytes);
    }
}
