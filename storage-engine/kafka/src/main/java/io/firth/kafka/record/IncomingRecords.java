package io.firth.kafka.record;

import static io.firth.ErrorCode.INVALID_ROW;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Suppliers;
import com.google.common.base.Utf8;
import io.firth.batch.BatchBuilder;
import io.firth.batch.RowBatch;
import io.firth.client.write.RowChecks;
import io.firth.json.ValueWriter;
import io.firth.row.JavaRow;
import io.firth.row.RowView;
import io.firth.spec.Schemaless;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.spec.Topics;
import io.firth.spec.ValueRules;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Row;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Turns Kafka's records into a table's rows. One that does not fit is refused, and leaves nothing. Not thread-safe. */
public final class IncomingRecords {
    private final TableSpec table;
    private final SchemaRegistry registry;
    private final boolean asTheyAre;
    private final boolean needsKey;
    private final RowChecks checks;
    private final BatchBuilder rows;
    private final RowView defaults;
    private final JavaRow view;
    private final Supplier<RowParser> values;
    private final Supplier<RowParser> keys;

    public IncomingRecords(TableSpec table, SchemaRegistry registry) {
        this.table = table;
        this.registry = registry;
        asTheyAre = Topics.hasRecords(table);
        needsKey = table.get(TableOptions.TOPIC_COMPACT);
        checks = new RowChecks(table, table.allColumns());
        rows = BatchBuilder.strict(table.schema().columns());
        defaults = ValueRules.defaults(table);
        view = new JavaRow(table.schema().columns());
        values = Suppliers.memoize(() -> new RowParser(table, table.allColumns()));
        keys = Suppliers.memoize(() -> new RowParser(table, table.primaryKey()));
    }

    /** Saves growing the largest column step by step. */
    public void expect(int recordBytes) {
        if (asTheyAre) {
            rows.reserve(Topics.VALUE, recordBytes);
        }
    }

    public void add(WireRecord record) {
        if (asTheyAre) {
            if (needsKey && record.isNull(Topics.KEY)) {
                throw INVALID_ROW.error("A record of a compacted topic needs a key.");
            }
            insert(record.followedBy(defaults));
            return;
        }
        byte[] key = record.copyOf(Topics.KEY);
        byte[] value = record.copyOf(Topics.VALUE);
        if (value == null) {
            delete(key);
        } else if (Schemaless.is(table)) {
            insert(view.of(
                    Row.of(key == null ? null : text(key), Schemaless.jsonColumn(table) >= 0 ? json(value) : value)));
        } else {
            insert(view.of(withKey(values.get().parse(json(value)), key)));
        }
    }

    private void insert(RowView row) {
        if (table.keyed()) {
            checks.checkKey(row);
        }
        checks.checkValues(row, ChangeType.INSERT);
        rows.appendWrite(row, ChangeType.INSERT);
    }

    private void delete(byte @Nullable [] key) {
        if (key == null || !table.keyed()) {
            throw INVALID_ROW.error(
                    table.keyed()
                            ? "It has neither a key nor a value."
                            : "It has no value, and a table without a primary.key has nothing to delete.");
        }
        RowView row = view.of(merged(Row.of(new Object[table.schema().size()]), keyOf(key)));
        checks.checkKey(row);
        if (table.merging().checkDeletes(table)) {
            rows.appendWrite(row, ChangeType.DELETE);
        }
    }

    /**
     * A record's key only has to be the table's if it is an object, or if the value lacks that. Any other has just
     * chosen the partition.
     */
    private Row withKey(Row value, byte @Nullable [] key) {
        if (key == null || !table.keyed()) {
            return value;
        }
        boolean isObject = key.length > 0 && key[0] == '{';
        return isObject || Arrays.stream(table.primaryKey()).anyMatch(column -> value.get(column) == null)
                ? merged(value, keyOf(key))
                : value;
    }

    private Row merged(Row value, Row key) {
        @Nullable
        Object[] all = IntStream.range(0, value.size()).mapToObj(value::get).toArray();
        for (int i = 0; i < key.size(); i++) {
            int column = table.primaryKey()[i];
            if (all[column] != null && key.get(i) != null && !Objects.deepEquals(all[column], key.get(i))) {
                throw INVALID_ROW.error(
                        "Its key and its value differ in '%s'.",
                        table.schema().column(column).name());
            }
            all[column] = all[column] != null ? all[column] : key.get(i);
        }
        return Row.of(all);
    }

    /** A key of one column may also be just its value. */
    private Row keyOf(byte[] key) {
        String json = json(key);
        if (table.primaryKey().length > 1 || json.stripLeading().startsWith("{")) {
            return keys.get().parse(json);
        }
        boolean isQuoted = json.length() > 1 && json.startsWith("\"") && json.endsWith("\"");
        return keys.get()
                .parse("{%s: %s}"
                        .formatted(
                                quoted(table.schema()
                                        .column(table.primaryKey()[0])
                                        .name()),
                                isQuoted ? json : quoted(json)));
    }

    private static String quoted(String text) {
        return ValueWriter.toText(DataType.STRING, text);
    }

    private String json(byte[] bytes) {
        return AvroJson.isOne(bytes) ? AvroJson.of(bytes, registry) : text(bytes);
    }

    private static String text(byte[] bytes) {
        if (!Utf8.isWellFormed(bytes)) {
            throw INVALID_ROW.error("It is not text in UTF-8.");
        }
        return new String(bytes, UTF_8);
    }

    /** About how much memory the rows take. */
    public long bytes() {
        return rows.bytes();
    }

    public RowBatch rows() {
        return rows.view();
    }
}
