package io.firth.spec;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.INVALID_SCHEMA;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import com.google.common.base.Ascii;
import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import io.firth.FirthException;
import io.firth.filter.RowFilter;
import io.firth.proto.Check;
import io.firth.proto.ValueRule;
import io.firth.row.Cells;
import io.firth.row.PackedRow;
import io.firth.row.Projection;
import io.firth.row.RowView;
import io.firth.table.Schema;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * A table's checks, defaults, generated columns and identity columns. Servers apply those that need no SQL engine, and
 * Spark the others.
 */
public final class ValueRules {
    private static final int MAX_CHECKS = 256;
    private static final int MAX_SQL_CHARS = 16_384;

    private ValueRules() {}

    public static ValueRule of(TableSpec table, int column) {
        return table.meta().getColumns(column).getRule();
    }

    /** A rule that a write of these columns can only keep to through Spark. */
    public static Optional<String> needingSpark(TableSpec table, int[] columns) {
        int[] positions = TableSpec.positions(table.allColumns(), columns);
        for (int column : table.allColumns()) {
            ValueRule rule = of(table, column);
            boolean given = positions[column] >= 0;
            if (rule.hasGeneratedSql()
                    || (rule.hasIdentity() && !(given && rule.getIdentity().getMayBeGiven()))
                    || (rule.hasDefaultSql() && !given && rule.getConstant().isEmpty())) {
                return Optional.of("the %s of its column '%s'"
                        .formatted(
                                rule.hasDefaultSql() ? "default" : "generated value",
                                table.schema().column(column).name()));
            }
        }
        return table.meta().getChecksList().stream()
                .filter(check -> !check.hasViolation())
                .map(check -> "its constraint '" + check.getName() + "'")
                .findFirst();
    }

    /** A row of all columns that has each constant default, and otherwise nulls. Not thread-safe. */
    public static RowView defaults(TableSpec table) {
        Cells row = new Cells(table.schema().size());
        for (int column : table.allColumns()) {
            ByteString constant = of(table, column).getConstant();
            if (!constant.isEmpty()) {
                int[] only = {column};
                row.refer(
                        column,
                        new Projection(TableSpec.positions(Arrays.copyOf(table.allColumns(), column + 1), only))
                                .of(new PackedRow(table.fields(only)).pointTo(constant.toByteArray())));
            }
        }
        return row;
    }

    /** The columns with a constant default that a write of these leaves out. */
    public static int[] defaulted(TableSpec table, int[] columns) {
        return Arrays.stream(table.allColumns())
                .filter(column -> !of(table, column).getConstant().isEmpty() && !Ints.contains(columns, column))
                .toArray();
    }

    public static FirthException violated(Object table, String name, String sql, String values) {
        return INVALID_ROW.error(
                "A row breaks the constraint %s (%s) of %s, with %s. Nothing of it was written.",
                name, sql, table, Ascii.truncate(values, 300, "..."));
    }

    static void check(TableSpec table) {
        List<Check> checks = table.meta().getChecksList();
        if (checks.size() > MAX_CHECKS
                || checks.stream().anyMatch(check -> check.getSql().length() > MAX_SQL_CHARS)) {
            throw LIMIT_EXCEEDED.error(
                    "A table may have %d constraints of %,d characters each.", MAX_CHECKS, MAX_SQL_CHARS);
        }
        Set<String> names = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
        for (Check check : checks) {
            TableRules.checkName("constraint", check.getName());
            if (!names.add(check.getName())) {
                throw INVALID_ARGUMENT.error(
                        "%s has a constraint '%s' already. Drop it first.", table, check.getName());
            }
            int[] columns = table.resolve("The constraint " + check.getName(), check.getColumnsList());
            checkWritten(table, columns, "The constraint " + check.getName());
            if (check.hasViolation()) {
                RowFilter unused = new RowFilter(check.getViolation(), new Schema(table.fields(columns)), columns);
            }
        }
        for (int column : table.allColumns()) {
            checkRule(table, column);
        }
    }

    private static void checkRule(TableSpec table, int column) {
        ValueRule rule = of(table, column);
        String subject = "The rule for column '" + table.schema().column(column).name() + "'";
        if (rule.hasGeneratedSql()) {
            checkWritten(
                    table, TableSpec.union(table.resolve(subject, rule.getReadsList()), new int[] {column}), subject);
        }
        if (rule.hasIdentity()
                && (rule.getIdentity().getStep() == 0 || table.merging().autoIncrement() >= 0)) {
            throw INVALID_SCHEMA.error(
                    "%s needs a step other than 0, and a table without auto-increment.fields.", subject);
        }
        if (rule.hasDefaultSql() && column == table.merging().autoIncrement()) {
            throw INVALID_SCHEMA.error("%s gives a default to an auto-increment column.", subject);
        }
        RowView unused = new PackedRow(table.fields(new int[] {column}))
                .pointTo(
                        rule.getConstant().isEmpty()
                                ? new byte[1]
                                : rule.getConstant().toByteArray());
    }

    /** What is stored there is not what was written, and a decided commit cannot be refused. */
    private static void checkWritten(TableSpec table, int[] columns, String subject) {
        for (int column : columns) {
            if (column == table.merging().autoIncrement()
                    || of(table, column).hasIdentity()
                    || table.merging().aggregate(column).isPresent()) {
                throw INVALID_SCHEMA.error(
                        "%s cannot use '%s', whose values the servers aggregate or assign.",
                        subject, table.schema().column(column).name());
            }
        }
    }
}
