package io.firth.kafka.record;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.firth.batch.ColumnCursor;
import io.firth.batch.ColumnData;
import io.firth.batch.Payload;
import io.firth.batch.RowBatch;
import io.firth.json.ValueWriter;
import io.firth.proto.LogBatch;
import io.firth.row.JavaValues;
import io.firth.row.RowView;
import io.firth.row.Slice;
import io.firth.spec.Schemaless;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.spec.TopicLog.Stretch;
import io.firth.spec.Topics;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Turns the batches of a table's log into Kafka's records. A keyed table gives its changes, and a log table its new
 * rows. Not thread-safe.
 */
public final class OutgoingRecords {
    private final TableSpec table;
    private final boolean asTheyAre;
    private final boolean appendTime;
    private final int[] columns;
    private final Slice key = new Slice();
    private final Slice value = new Slice();

    public OutgoingRecords(TableSpec table) {
        this.table = table;
        asTheyAre = Topics.hasRecords(table);
        appendTime = !asTheyAre || table.get(TableOptions.TOPIC_APPEND_TIME);
        columns = asTheyAre ? IntStream.range(0, Topics.RECORD.size()).toArray() : table.allColumns();
    }

    /** Those that it needs. */
    public int[] columns() {
        return columns;
    }

    /**
     * Adds the records from an offset of the partition on, for as long as they fit. Returns the offset to go on from.
     */
    public long write(LogBatch stored, Stretch stretch, long from, BatchWriter out) {
        RowBatch rows = Payload.of(stored.getPayload()).decode(table.schema(), columns);
        long base = stretch.inPartition(stored.getBaseOffset());
        long end = stretch.inPartition(stored.getBaseOffset() + rows.rows());
        ColumnCursor cursor = rows.cursor();
        long offset = Math.max(from, base);
        out.begin(offset, appendTime);
        for (; offset < end; offset++) {
            int row = (int) (offset - base);
            ChangeType change = rows.change(row);
            boolean shown = change.isAfterImage() || (change == ChangeType.DELETE && table.keyed());
            if (shown
                    && !(asTheyAre
                            ? addAsItIs(rows, row, cursor, offset, stored.getTimestamp(), out)
                            : addAsText(cursor.at(row), change, offset, stored.getTimestamp(), out))) {
                break;
            }
        }
        out.end(offset);
        return offset;
    }

    private boolean addAsItIs(
            RowBatch rows, int row, ColumnCursor cursor, long offset, long loggedAt, BatchWriter out) {
        ColumnData times = rows.columns().get(Topics.TIMESTAMP);
        ColumnData headers = rows.columns().get(Topics.HEADERS);
        return out.add(
                offset,
                times.isNull(row) ? loggedAt : Math.floorDiv(times.getLong(row), 1000),
                bytes(rows.columns().get(Topics.KEY), row, key),
                bytes(rows.columns().get(Topics.VALUE), row, value),
                headers.offset(row) == headers.offset(row + 1)
                        ? null
                        : cursor.at(row).getNested(Topics.HEADERS));
    }

    private static @Nullable Slice bytes(ColumnData column, int row, Slice into) {
        return column.isNull(row) ? null : column.getBytes(row, into);
    }

    private boolean addAsText(RowView view, ChangeType change, long offset, long loggedAt, BatchWriter out) {
        if (Schemaless.is(table)) {
            return out.add(
                    offset,
                    loggedAt,
                    view.isNull(Schemaless.KEY)
                            ? null
                            : key.set(view.getBytes(Schemaless.KEY).copy()),
                    view.getBytes(Schemaless.VALUE),
                    null);
        }
        Row row = JavaValues.toRow(table.schema().columns(), view);
        return out.add(
                offset,
                loggedAt,
                table.keyed() ? key.set(keyOf(row).getBytes(UTF_8)) : null,
                change == ChangeType.DELETE
                        ? null
                        : value.set(ValueWriter.toText(table, row).getBytes(UTF_8)),
                null);
    }

    private String keyOf(Row row) {
        return ValueWriter.toText(
                DataType.struct(table.fields(table.primaryKey()).toArray(Field[]::new)),
                Row.of(Arrays.stream(table.primaryKey()).mapToObj(row::get).toArray()));
    }
}
