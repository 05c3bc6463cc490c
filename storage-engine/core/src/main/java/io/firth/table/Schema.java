package io.firth.table;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_SCHEMA;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import io.firth.Internal;
import io.firth.Spelling;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** A table's columns. Names match in any letter case. */
public record Schema(List<Field> columns) {
    private static final int MAX_COLUMNS = 4096;

    @Internal
    public static final int MAX_NESTING = 32;

    /** Refuses repeated names, and more columns or nesting than the limits allow. */
    public Schema {
        columns = List.copyOf(columns);
        if (columns.size() > MAX_COLUMNS) {
            throw LIMIT_EXCEEDED.error(
                    "The schema has %,d columns; the limit is %,d columns.", columns.size(), MAX_COLUMNS);
        }
        checkDistinct(columns);
        columns.forEach(column -> checkNesting(column.name(), column.type(), 0));
    }

    /** With these columns, in this order. */
    public static Schema of(Field... columns) {
        return new Schema(List.of(columns));
    }

    /** The number of columns. */
    public int size() {
        return columns.size();
    }

    /** The column at a position, from 0. */
    public Field column(int index) {
        return columns.get(index);
    }

    /** In the columns' order. */
    public List<String> names() {
        return columns.stream().map(Field::name).toList();
    }

    /** The position of a column, or -1. */
    public int find(String name) {
        for (int i = 0; i < columns.size(); i++) {
            if (columns.get(i).name().equalsIgnoreCase(name)) {
                return i;
            }
        }
        return -1;
    }

    /** The position of a column that must exist. */
    public int indexOf(String name) {
        int index = find(name);
        if (index < 0) {
            throw INVALID_ARGUMENT.error("There is no column '%s'.%s", name, Spelling.hint(name, names()));
        }
        return index;
    }

    /** The columns at these positions. */
    @Internal
    public List<Field> select(int[] positions) {
        return Arrays.stream(positions).mapToObj(columns::get).toList();
    }

    private static void checkDistinct(List<Field> fields) {
        Set<String> seen = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
        for (Field field : fields) {
            if (!seen.add(field.name())) {
                throw INVALID_SCHEMA.error("The name '%s' is used twice.", field.name());
            }
        }
    }

    private static void checkNesting(String column, DataType type, int depth) {
        if (type.children().isEmpty() || type.kind() == DataType.Kind.VARIANT) {
            return;
        }
        if (depth == MAX_NESTING) {
            throw LIMIT_EXCEEDED.error(
                    "Column '%s' is nested too deeply; the limit on nesting is %d levels.", column, MAX_NESTING);
        }
        List<Field> fields = type.kind() == DataType.Kind.MAP ? type.child(0).children() : type.children();
        checkDistinct(fields);
        fields.forEach(field -> checkNesting(column, field.type(), depth + 1));
    }
}
