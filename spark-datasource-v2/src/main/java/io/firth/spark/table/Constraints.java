package io.firth.spark.table;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_ROW;
import static java.util.stream.Collectors.toMap;

import com.google.common.base.Ascii;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.Spelling;
import io.firth.client.write.TableCommands;
import io.firth.lake.plan.ScanRequest;
import io.firth.proto.AlterTable;
import io.firth.proto.Check;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.types.Catalyst;
import io.firth.spark.write.ValueSql;
import io.firth.spec.TableSpec;
import io.firth.spec.UserProperties;
import io.firth.table.Field;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.connector.catalog.Table;

/** A table's CHECK constraints, which Spark shows and takes as properties. */
public final class Constraints {
    private Constraints() {}

    /** The constraint that a property stands for, if any. */
    static Optional<String> named(String property) {
        return Optional.of(property)
                .filter(name -> Ascii.toLowerCase(name).startsWith(UserProperties.CONSTRAINTS))
                .map(name -> name.substring(UserProperties.CONSTRAINTS.length()));
    }

    static List<Check> among(List<Field> columns, Map<String, String> properties) {
        return new TreeMap<>(properties)
                .entrySet().stream()
                        .flatMap(
                                property -> named(property.getKey())
                                        .map(name -> ValueSql.check(columns, name, property.getValue()))
                                        .stream())
                        .toList();
    }

    static Map<String, String> asProperties(TableSpec table) {
        return table.meta().getChecksList().stream()
                .collect(toMap(check -> UserProperties.CONSTRAINTS + check.getName(), Check::getSql));
    }

    public static void add(Endpoint endpoint, TableSpec table, String name, String condition) {
        alter(
                endpoint,
                table,
                AlterTable.newBuilder()
                        .setTableId(table.id())
                        .addAddChecks(ValueSql.check(table.visibleColumns(), name, condition)));
    }

    public static void drop(Endpoint endpoint, TableSpec table, String name, boolean ifExists) {
        List<String> names = Lists.transform(table.meta().getChecksList(), Check::getName);
        if (!ifExists && names.stream().noneMatch(name::equalsIgnoreCase)) {
            throw INVALID_ARGUMENT.error("%s has no constraint '%s'.%s", table, name, Spelling.hint(name, names));
        }
        alter(endpoint, table, AlterTable.newBuilder().setTableId(table.id()).addDropChecks(name));
    }

    /** Makes a change, unless the table has rows that break a constraint which it adds. */
    @CanIgnoreReturnValue
    static TableSpec alter(Endpoint endpoint, TableSpec table, AlterTable.Builder change) {
        if (change.getAddChecksCount() == 0) {
            return TableCommands.alter(endpoint.cluster(), change);
        }
        change.getAddChecksList().forEach(check -> checkRows(endpoint, table, check));
        TableSpec altered = TableCommands.alter(endpoint.cluster(), change.setExpectedSchemaId(table.schemaId()));
        // Again, for the rows that were written before the servers knew of it.
        boolean holds = false;
        try {
            change.getAddChecksList().forEach(check -> checkRows(endpoint, altered, check));
            holds = true;
            return altered;
        } finally {
            if (!holds) {
                TableCommands.alter(
                        endpoint.cluster(),
                        AlterTable.newBuilder()
                                .setTableId(table.id())
                                .addAllDropChecks(Lists.transform(change.getAddChecksList(), Check::getName))
                                .addAllAddChecks(Iterables.filter(
                                        table.meta().getChecksList(),
                                        old -> change.getDropChecksList().stream()
                                                .anyMatch(old.getName()::equalsIgnoreCase))));
            }
        }
    }

    private static void checkRows(Endpoint endpoint, TableSpec table, Check check) {
        long broken = rowsThatBreak(check, new Tables(endpoint, true).stored(table));
        if (broken > 0) {
            throw INVALID_ROW.error(
                    "The constraint %s (%s) was not added, because it is false or null in %s of %s.",
                    check.getName(), check.getSql(), rows(broken), table);
        }
    }

    /** Fails if an earlier version breaks a constraint that the table has now, among those whose columns it had. */
    static void checkVersion(Endpoint endpoint, TableSpec table, ScanRequest version) {
        for (Check check : table.meta().getChecksList()) {
            if (check.getColumnsList().stream()
                    .allMatch(column -> version.table().schema().find(column) >= 0)) {
                long broken = rowsThatBreak(check, new Tables(endpoint, true).at(version));
                if (broken > 0) {
                    throw INVALID_ROW.error(
                            "%s was not restored, because its constraint %s (%s) is false or null in %s of that version.",
                            table, check.getName(), check.getSql(), rows(broken));
                }
            }
        }
    }

    private static String rows(long count) {
        return String.format(Locale.ROOT, count == 1 ? "%d row" : "%,d rows", count);
    }

    private static long rowsThatBreak(Check check, Table rows) {
        return Catalyst.dataset(new org.apache.spark.sql.catalyst.plans.logical.Filter(
                        new Not(new EqualNullSafe(Catalyst.parse(check.getSql()), Literal.TrueLiteral())),
                        Catalyst.relation(rows)))
                .count();
    }
}
