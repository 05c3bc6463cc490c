package io.firth.client.subscribe;

import static io.firth.ErrorCode.INVALID_OPTION;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.TableCommands;
import io.firth.proto.TableList;
import io.firth.spec.TableOptions;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Schema;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** A dead-letter table is a log table with a few columns that say what failed, and then the source's. */
public final class DeadLetterTable {
    /** They come first in its rows. */
    public static final List<Field> OWN = List.of(
            Field.of("_subscription", DataType.STRING),
            Field.of("_record_id", DataType.STRING),
            Field.of("_change", DataType.STRING),
            Field.of("_attempts", DataType.INT),
            Field.of("_failed_at", DataType.TIMESTAMP));

    private DeadLetterTable() {}

    /** A source that is a dead-letter table itself has the first columns already, and they get new values. */
    public static List<Field> columns(TableSpec source) {
        Stream<Field> others = source.visibleColumns().stream().filter(column -> !OWN.contains(column));
        return new Schema(Stream.concat(OWN.stream(), others.map(column -> Field.of(column.name(), column.type())))
                        .toList())
                .columns();
    }

    static void checkUsable(Cluster cluster, TablePath path, TableSpec source) {
        TableRules.checkName("table", path.name());
        List<Field> columns = columns(source);
        if (!path.database().equals(source.path().database())) {
            // Fails if there is no such database.
            TableList unused = cluster.tables(TableRules.checkedName("database", path.database()));
        }
        cluster.findTable(path).ifPresent(table -> check(table, columns));
    }

    private static void check(TableSpec table, List<Field> wanted) {
        if (table.keyed() || !table.schema().columns().containsAll(OWN)) {
            throw INVALID_OPTION.error(
                    "%s exists, and is not a dead-letter table. Name one that is, or a new one.", table);
        }
        for (Field column : wanted) {
            int id = table.schema().find(column.name());
            if (id >= 0 && !table.schema().column(id).type().equals(column.type())) {
                throw INVALID_OPTION.error(
                        "Column '%s' of the dead-letter table %s is not %s. Give the subscription a table of its own.",
                        column.name(), table, column.type());
            }
        }
    }

    /** Makes the table, or the columns that it lacks. */
    @CanIgnoreReturnValue
    public static TableSpec prepare(Cluster cluster, TablePath path, TableSpec source) {

        List<Field> columns = columns(source);
        Optional<TableSpec> found = cluster.findTable(path);
        if (found.isEmpty()) {
            return TableCommands.create(
                    cluster,
                    path,
                    TableDefinition.of(columns.toArray(Field[]::new)).withOption(TableOptions.LOG_TTL.name(), "0"));
        }
        check(found.get(), columns);
        Field[] missing = columns.stream()
                .filter(column -> found.get().schema().find(column.name()) < 0)
                .toArray(Field[]::new);
        if (missing.length == 0) {
            return found.get();
        }
        TableCommands.addColumns(cluster, path, Map.of(), List.of(missing));
        return cluster.table(path);
    }
}
