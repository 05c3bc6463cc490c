package io.firth.connect.source;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import io.firth.connect.job.Keys;
import io.firth.row.JavaValues;
import io.firth.row.PackedRow;
import io.firth.row.Projection;
import io.firth.row.RowPacker;
import io.firth.row.RowView;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import io.firth.table.Row;
import java.util.List;

/** How the rows of a mirror are packed. The bytes of a row stay the same when columns are added. Not thread-safe. */
final class Layout {

    final TableSpec table;

    /** The table's, and after them any that it has yet to get. */
    final List<Field> columns;

    private final List<Field> keyColumns;
    private final RowPacker rows;
    private final RowPacker keys;
    private final Projection key;
    private final PackedRow unpacked;

    Layout(TableSpec table, List<Field> more) {
        this.table = table;
        columns = ImmutableList.copyOf(Iterables.concat(table.schema().columns(), more));
        keyColumns = table.fields(table.primaryKey());
        rows = new RowPacker(columns);
        keys = new RowPacker(keyColumns);
        key = new Projection(table.primaryKey());
        unpacked = new PackedRow(columns);
    }

    byte[] pack(RowView row) {
        return rows.pack(row);
    }

    /** Valid until the next call. */
    RowView unpack(byte[] row) {
        return unpacked.pointTo(row);
    }

    byte[] packKeyOf(RowView row) {
        return keys.pack(key.of(row));
    }

    Row keyOf(RowView row) {
        return JavaValues.toRow(keyColumns, key.of(row));
    }

    String describe(byte[] packedKey) {
        return Keys.describe(keyColumns, JavaValues.toRow(keyColumns, new PackedRow(keyColumns).pointTo(packedKey)));
    }
}
