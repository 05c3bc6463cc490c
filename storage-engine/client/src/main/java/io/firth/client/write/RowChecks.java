package io.firth.client.write;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_ROW;

import com.google.common.primitives.Ints;
import io.firth.batch.BatchBuilder;
import io.firth.batch.ColumnCursor;
import io.firth.batch.ColumnData;
import io.firth.batch.Limits;
import io.firth.batch.RowBatch;
import io.firth.row.RowView;
import io.firth.spec.CharKeys;
import io.firth.spec.RecordRules;
import io.firth.spec.TableSpec;
import io.firth.spec.Vectors;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Refuses the rows that a table cannot take, before any of them is sent. Not thread-safe. */
public final class RowChecks {
    private final TableSpec table;
    private final List<Field> fields;
    private final int[] keyPositions;
    /** The auto-increment column's position in the rows, or -1. */
    private final int autoIncrement;
    /** The id of a NOT NULL column that the rows lack, or -1. */
    private final int unsetRequired;

    private final Vectors vectors;
    private final RecordRules rules;
    private final CharKeys charKeys;
    private final BatchBuilder trial;

    /** For rows that have these columns. */
    public RowChecks(TableSpec table, int[] columns) {
        checkColumns(table, columns);
        this.table = table;
        autoIncrement = Ints.indexOf(columns, table.merging().autoIncrement());
        unsetRequired = Arrays.stream(table.allColumns())
                .filter(id -> !table.schema().column(id).nullable() && !Ints.contains(columns, id))
                .findFirst()
                .orElse(-1);
        fields = table.fields(columns);
        keyPositions = TableSpec.positions(table.primaryKey(), columns);
        vectors = new Vectors(table, columns);
        rules = new RecordRules(table, columns);
        charKeys = new CharKeys(table, columns);
        trial = BatchBuilder.strict(fields);
    }

    /** Fails unless rows with these columns can be placed. */
    public static void checkColumns(TableSpec table, int[] columns) {
        for (int id : table.placingColumns()) {
            if (!Ints.contains(columns, id)) {
                throw INVALID_ARGUMENT.error(
                        "A write to %s must set the column '%s', which is in its primary key, bucket key or partition columns.",
                        table, table.schema().column(id).name());
            }
        }
    }

    /** Looks at single rows only if the columns as a whole leave a doubt. */
    void check(RowBatch batch, ChangeType change) {
        if (change != ChangeType.DELETE) {
            vectors.check(batch);
            rules.check(batch);
        }
        boolean suspect =
                (autoIncrement >= 0 && batch.columns().get(autoIncrement).nullCount() < batch.rows())
                        || unsetRequired >= 0
                        || charKeys.hasAny()
                        || batch.bytesOf(0, batch.rows()) > Limits.MAX_ROW_BYTES / 2;
        for (int i = 0; i < fields.size(); i++) {
            suspect |= mayBeInvalid(fields.get(i), batch.columns().get(i));
        }
        ColumnCursor cursor = batch.cursor();
        for (int row = 0; suspect && row < batch.rows(); row++) {
            check(cursor.at(row), change);
        }
    }

    private static boolean mayBeInvalid(Field field, ColumnData column) {
        List<Field> children = field.type().children();
        return field.type().kind() == DataType.Kind.VARIANT
                || field.type().kind() == DataType.Kind.MAP
                || (!field.nullable() && column.nullCount() > 0)
                || IntStream.range(0, children.size())
                        .anyMatch(i ->
                                mayBeInvalid(children.get(i), column.children().get(i)));
    }

    /** Also for what only shows when the row is put into a batch, such as its size or a null. */
    void check(RowView row, ChangeType change) {
        checkKey(row);
        if (change != ChangeType.DELETE) {
            checkValues(row, change);
        }
        trial.appendWrite(row, change);
        trial.clear();
    }

    /** For a row that is no delete, and is about to be put into a batch. */
    public void checkValues(RowView row, ChangeType change) {
        if (unsetRequired >= 0) {
            throw INVALID_ROW.error(
                    "Column '%s' of %s cannot be null, so every write must set it.",
                    table.schema().column(unsetRequired).name(), table);
        }
        if (autoIncrement >= 0 && change == ChangeType.INSERT && !row.isNull(autoIncrement)) {
            throw table.merging().givenId(table);
        }
        vectors.check(row);
        rules.check(row);
        charKeys.check(row);
    }

    public void checkKey(RowView row) {
        for (int position : keyPositions) {
            if (row.isNull(position)) {
                throw INVALID_ROW.error(
                        "Column '%s' is in the primary key of %s and cannot be null.",
                        fields.get(position).name(), table);
            }
        }
    }
}
