package io.firth.spec;

import static io.firth.ErrorCode.INVALID_ROW;

import com.google.common.primitives.Ints;
import io.firth.row.RowView;
import io.firth.row.Slice;
import io.firth.table.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Checks the CHAR columns of a table's keys and partitions. Spark pads their values, so one without its padding would be a
 * second key that Spark shows as the same.
 */
public final class CharKeys {
    private static final Pattern CHAR = Pattern.compile("char\\((\\d{1,9})\\).*");

    private record Column(String name, int position, int length) {}

    private final TableSpec table;
    private final List<Column> checked = new ArrayList<>();

    /** For rows that have these columns, which include every key. */
    public CharKeys(TableSpec table, int[] columns) {
        this.table = table;
        for (int id : table.placingColumns()) {
            Field column = table.schema().column(id);
            Matcher type = CHAR.matcher(column.type().annotation());
            if (type.matches()) {
                checked.add(new Column(column.name(), Ints.indexOf(columns, id), Integer.parseInt(type.group(1))));
            }
        }
    }

    public boolean hasAny() {
        return !checked.isEmpty();
    }

    public void check(RowView row) {
        for (int i = 0; i < checked.size(); i++) {
            Column column = checked.get(i);
            if (!row.isNull(column.position) && characters(row.getBytes(column.position)) != column.length) {
                throw INVALID_ROW.error(
                        "Column '%s' of %s is a CHAR(%d) in a key or a partition, so each value must have exactly that many characters. Pad a shorter one with spaces.",
                        column.name, table, column.length);
            }
        }
    }

    private static int characters(Slice utf8) {
        int count = 0;
        for (int i = 0; i < utf8.length(); i++) {
            count += (utf8.array()[utf8.offset() + i] & 0xC0) == 0x80 ? 0 : 1;
        }
        return count;
    }
}
