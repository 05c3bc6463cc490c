package io.firth.merge;

import io.firth.row.Cells;
import io.firth.row.Ordering;
import io.firth.row.RowView;
import io.firth.spec.MergeSpec;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.spec.ValueRules;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Decides what a written row does to the stored one. Total: no input makes it fail. Not thread-safe. */
public final class RowMerger {
    private final MergeSpec rules;
    private final int[] setColumns;
    private final int[] allColumns;
    private final DataType versionType;
    private final List<ColumnMerger> aggregates = new ArrayList<>();
    private final LongSupplier ids;
    private final Cells merged;
    private final int[] defaulted;
    private final RowView defaults;

    /** The writes set these columns; the others keep their values. {@code ids} numbers new keys. */
    public RowMerger(TableSpec table, int[] setColumns, LongSupplier ids) {
        this.rules = table.merging();
        this.setColumns = Arrays.stream(setColumns)
                .filter(id -> id != rules.autoIncrement())
                .toArray();
        this.ids = ids;
        allColumns = table.allColumns();
        versionType = table.schema().column(Math.max(0, rules.versionColumn())).type();
        merged = new Cells(allColumns.length);
        defaulted = ValueRules.defaulted(table, setColumns);
        defaults = defaulted.length == 0 ? merged : ValueRules.defaults(table);
        for (int id : this.setColumns) {
            Field column = table.schema().column(id);
            rules.aggregate(id)
                    .ifPresent(function -> aggregates.add(new ColumnMerger(
                            id,
                            column.type(),
                            function,
                            table.get(TableOptions.LIST_DELIMITER.forColumn(column.name())))));
        }
    }

    /**
     * Both rows have all of the table's columns. An insert goes through the merge engine, and an after-image past it.
     * Returns the row to store, or null for none.
     */
    public @Nullable RowView merge(@Nullable RowView stored, RowView written, ChangeType change) {
        if (change == ChangeType.DELETE) {
            return rules.deletes() == TableOptions.DeleteBehavior.ALLOW ? null : stored;
        }
        if (stored == null) {
            return rules.autoIncrement() < 0 && defaulted.length == 0 ? written : completed(written);
        }
        boolean merging = change == ChangeType.INSERT;
        if (merging && loses(stored, written)) {
            return stored;
        }
        boolean aggregating = merging && !aggregates.isEmpty();
        if (!aggregating && setColumns.length == allColumns.length) {
            return written;
        }
        for (int id : allColumns) {
            merged.refer(id, stored);
        }
        if (aggregating) {
            for (ColumnMerger column : aggregates) {
                column.merge(stored, written, merged);
            }
        } else {
            for (int id : setColumns) {
                merged.refer(id, written);
            }
        }
        return merged;
    }

    /** Whether a write to the table has to be tried before it is accepted. */
    public static boolean mayOverflow(TableSpec table) {
        return table.merging().aggregates().entrySet().stream()
                .anyMatch(column -> ColumnMerger.mayOverflow(
                        table.schema().column(column.getKey()).type(), column.getValue()));
    }

    /** The id of a column that could not hold the result of a merge so far, or -1. */
    public int overflowedColumn() {
        for (ColumnMerger column : aggregates) {
            if (column.hasOverflowed()) {
                return column.id();
            }
        }
        return -1;
    }

    private boolean loses(RowView stored, RowView written) {
        int version = rules.versionColumn();
        if (version < 0) {
            return rules.engine() == TableOptions.MergeEngine.FIRST_ROW;
        }
        return !stored.isNull(version)
                && (written.isNull(version) || Ordering.compare(versionType, written, stored, version) < 0);
    }

    /** The row of a new key, with its defaults and its id. */
    private RowView completed(RowView written) {
        for (int id : allColumns) {
            merged.refer(id, written);
        }
        for (int id : defaulted) {
            merged.refer(id, defaults);
        }
        if (rules.autoIncrement() < 0) {
            return merged;
        }
        long number = ids.getAsLong();
        // Leaders refuse writes once the ids are used up, but a commit that is decided must still be published.
        if (number > rules.maxId()) {
            merged.setNull(rules.autoIncrement());
        } else {
            merged.setLong(rules.autoIncrement(), number);
        }
        return merged;
    }
}
