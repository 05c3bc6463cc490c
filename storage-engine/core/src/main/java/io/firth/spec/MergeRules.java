package io.firth.spec;

import static io.firth.ErrorCode.INVALID_OPTION;

import com.google.common.primitives.Ints;
import io.firth.aggregate.Aggregate;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** What a table's merge options must satisfy. */
final class MergeRules {
    private static final Set<DataType.Kind> VERSION_KINDS = EnumSet.of(
            DataType.Kind.TINYINT,
            DataType.Kind.SMALLINT,
            DataType.Kind.INT,
            DataType.Kind.BIGINT,
            DataType.Kind.DECIMAL,
            DataType.Kind.DATE,
            DataType.Kind.TIMESTAMP,
            DataType.Kind.TIMESTAMP_NTZ);

    private MergeRules() {}

    static void check(TableSpec table) {
        MergeSpec merging = table.merging();
        for (Option<?> option :
                List.of(TableOptions.MERGE_ENGINE, TableOptions.DELETE_BEHAVIOR, TableOptions.AUTO_INCREMENT)) {
            if (!table.keyed() && table.has(option)) {
                throw INVALID_OPTION.error("Option '%s' needs a primary.key.", option.name());
            }
        }
        if ((merging.engine() == TableOptions.MergeEngine.VERSIONED) != (merging.versionColumn() >= 0)) {
            throw INVALID_OPTION.error(
                    "Option '%s' and the table.merge-engine 'versioned' need each other.",
                    TableOptions.VERSION_COLUMN.name());
        }
        checkColumn(table, TableOptions.VERSION_COLUMN, merging.versionColumn(), VERSION_KINDS);
        checkColumn(
                table,
                TableOptions.AUTO_INCREMENT,
                merging.autoIncrement(),
                EnumSet.of(DataType.Kind.INT, DataType.Kind.BIGINT));
        if (merging.versionColumn() >= 0 && merging.versionColumn() == merging.autoIncrement()) {
            throw INVALID_OPTION.error("The auto-increment column cannot be the version column.");
        }
        for (String name : table.meta().getOptionsMap().keySet()) {
            TableOptions.AGGREGATE.columnIn(name).ifPresent(column -> checkAggregate(table, name, column));
            TableOptions.LIST_DELIMITER.columnIn(name).ifPresent(column -> {
                Aggregate function = aggregateOf(table, name, column);
                if (function != Aggregate.LISTAGG && function != Aggregate.STRING_AGG) {
                    throw INVALID_OPTION.error("Option '%s' needs fields.%s.agg to be listagg.", name, column);
                }
            });
        }
    }

    private static void checkColumn(TableSpec table, Option<?> option, int id, Set<DataType.Kind> kinds) {
        if (id >= 0
                && (Ints.contains(table.primaryKey(), id)
                        || !kinds.contains(table.schema().column(id).type().kind()))) {
            throw INVALID_OPTION.error(
                    "Option '%s' names '%s', but needs a column outside the primary key with one of the types %s.",
                    option.name(), table.schema().column(id).name(), kinds);
        }
    }

    private static Aggregate aggregateOf(TableSpec table, String option, String column) {
        return table.merging()
                .aggregate(table.resolve(option, List.of(column))[0])
                .orElseThrow(() -> INVALID_OPTION.error(
                        "Option '%s' needs table.merge-engine to be 'aggregation', and a column that is neither in the primary key nor auto-increment.",
                        option));
    }

    private static void checkAggregate(TableSpec table, String option, String name) {
        Aggregate function = aggregateOf(table, option, name);
        Field column = table.schema().column(table.schema().indexOf(name));
        if (!function.takes(column.type())) {
            throw INVALID_OPTION.error(
                    "Option '%s' is %s, which cannot aggregate the %s column '%s'.",
                    option, function, column.type(), column.name());
        }
        if (!column.nullable()
                && column.type().kind() == DataType.Kind.DECIMAL
                && (function == Aggregate.SUM || function == Aggregate.PRODUCT)) {
            throw INVALID_OPTION.error(
                    "Column '%s' cannot be NOT NULL, because its %s is null when it overflows.",
                    column.name(), function);
        }
    }
}
