package io.firth.spec;

import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.primitives.Ints;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.FirthException;
import io.firth.aggregate.Aggregate;
import io.firth.table.DataType;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What a table's options say about writes to a key that exists. A column id is -1 when there is no such column.
 *
 * @param engine null when the last write wins
 * @param maxId the highest value that the auto-increment column can hold
 */
public record MergeSpec(
        TableOptions.@Nullable MergeEngine engine,
        int versionColumn,
        int autoIncrement,
        long maxId,
        TableOptions.DeleteBehavior deletes,
        Map<Integer, Aggregate> aggregates) {
    static MergeSpec of(TableSpec table) {
        TableOptions.MergeEngine engine = table.find(TableOptions.MERGE_ENGINE).orElse(null);
        int autoIncrement = single(table, TableOptions.AUTO_INCREMENT);
        Map<Integer, Aggregate> aggregates = new TreeMap<>();
        for (int id : table.allColumns()) {
            if (engine == TableOptions.MergeEngine.AGGREGATION
                    && id != autoIncrement
                    && !Ints.contains(table.primaryKey(), id)) {
                aggregates.put(
                        id,
                        table.get(TableOptions.AGGREGATE.forColumn(
                                table.schema().column(id).name())));
            }
        }
        boolean narrow = autoIncrement >= 0
                && table.schema().column(autoIncrement).type().equals(DataType.INT);
        return new MergeSpec(
                engine,
                single(table, TableOptions.VERSION_COLUMN),
                autoIncrement,
                narrow ? Integer.MAX_VALUE : Long.MAX_VALUE,
                table.get(TableOptions.DELETE_BEHAVIOR),
                aggregates);
    }

    static int single(TableSpec table, Option<List<String>> option) {
        int[] columns = table.columns(option);
        if (columns.length > 1) {
            throw INVALID_OPTION.error("Option '%s' takes one column.", option.name());
        }
        return columns.length == 0 ? -1 : columns[0];
    }

    public Optional<Aggregate> aggregate(int columnId) {
        return Optional.ofNullable(aggregates.get(columnId));
    }

    /** Fails if the table refuses deletes. Returns whether they have any effect. */
    @CanIgnoreReturnValue
    public boolean checkDeletes(TableSpec table) {
        if (deletes == TableOptions.DeleteBehavior.DISABLE) {
            throw UNSUPPORTED.error(
                    "%s refuses deletes, because its table.delete.behavior is 'disable'. Set that to 'allow' or 'ignore'.",
                    table);
        }
        return deletes == TableOptions.DeleteBehavior.ALLOW;
    }

    public FirthException givenId(TableSpec table) {
        return INVALID_ROW.error(
                "Column '%s' of %s is auto-increment: Firth assigns it, and it never changes. Leave it out, or write null.",
                table.schema().column(autoIncrement).name(), table);
    }
}
