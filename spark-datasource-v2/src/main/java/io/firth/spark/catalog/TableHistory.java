package io.firth.spark.catalog;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.spark.sys.Syntax.NAME;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Strings;
import io.firth.lake.plan.Versions;
import io.firth.proto.TableMeta;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.connect.StartupPoint;
import io.firth.spark.sys.CatalogScope;
import io.firth.spark.sys.ListedTable;
import io.firth.spark.sys.Procedure;
import io.firth.spark.sys.Syntax;
import io.firth.spark.sys.TypedStatement;
import io.firth.spark.table.CachedQueries;
import io.firth.spark.table.Restore;
import io.firth.spark.table.SparkFeature;
import io.firth.spark.table.Tables;
import io.firth.spark.types.Catalyst;
import io.firth.spark.types.Scala;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TablePath;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Expression;

/** The statements that show what happened to a table, undo it, and erase it. */
public final class TableHistory implements SparkFeature {
    private static final List<Field> DROPPED = List.of(
            Field.required("table", DataType.STRING),
            Field.required("dropped_at", DataType.TIMESTAMP),
            Field.required("kept_until", DataType.TIMESTAMP),
            Field.required("created_at", DataType.TIMESTAMP),
            Field.of("location", DataType.STRING));

    @Override
    public List<Syntax> statements() {
        return List.of(
                Syntax.of("DESC(?:RIBE)? HISTORY " + NAME + "( LIMIT \\d++)?", TableHistory::describe),
                Syntax.of(
                        "RESTORE (?:TABLE )?" + NAME + " (?:TO )?VERSION AS OF (?:(\\d++)|'([^']*+)')",
                        typed -> typed.onExisting(1, "restore", typed.part(2) + typed.part(3))),
                Syntax.of("RESTORE (?:TABLE )?" + NAME + " (?:TO )?TIMESTAMP AS OF (.+?)", TableHistory::restoreToTime),
                Syntax.of("UNDROP TABLE " + NAME + "(?: AS " + NAME + ")?", TableHistory::undrop));
    }

    private static Optional<String> describe(TypedStatement typed) {
        List<String> name = typed.name(1);
        return typed.catalogOf(name, 1).filter(any -> !typed.isTemporary(name)).map(catalog -> {
            TablePath path = TablePath.parse(typed.path(name));
            return "SELECT * FROM "
                    + Stream.of(catalog, path.database(), path.name() + "$history")
                            .map(SparkTypes::quoted)
                            .collect(joining("."))
                    + typed.part(2);
        });
    }

    private static Optional<String> restoreToTime(TypedStatement typed) {
        List<String> name = typed.name(1);
        return typed.catalogOf(name, 1).filter(any -> !typed.isTemporary(name)).map(catalog -> {
            Expression unused = Catalyst.parsed(() -> typed.spark().parseExpression(typed.part(2)));
            return TypedStatement.callWithSql(
                    catalog,
                    "restore",
                    List.of(
                            TypedStatement.literal(typed.path(name)),
                            "timestamp => CAST(unix_millis(CAST((" + typed.part(2)
                                    + "\n) AS TIMESTAMP_LTZ)) AS STRING)"));
        });
    }

    /** As in RENAME TO, a new name without a database stays in the table's. */
    private static Optional<String> undrop(TypedStatement typed) {
        List<String> name = typed.name(1);
        List<String> renamed = typed.name(2);
        if (renamed.size() > 2 && !typed.catalogOf(renamed, 1).equals(typed.catalogOf(name, 1))) {
            throw INVALID_ARGUMENT.error("A dropped table can only come back in its own catalog.");
        }
        return typed.on(
                name,
                "undrop",
                renamed.isEmpty()
                        ? ""
                        : typed.path(
                                renamed.size() > 1
                                        ? renamed
                                        : Scala.concat(name.subList(0, name.size() - 1), renamed)));
    }

    @Override
    public List<Procedure> procedures(CatalogScope scope) {
        return List.of(
                Procedure.withoutResult(
                        "restore",
                        "Gives a table the rows and columns of an earlier version or time, in a new commit.",
                        List.of("table", "version=", "timestamp="),
                        given -> restore(scope, scope.path(given.get(0)), given.get(1), given.get(2))),
                Procedure.withoutResult(
                        "undrop",
                        "Brings back a dropped or replaced table, under its own name or another.",
                        List.of("table", "name="),
                        given -> scope.admin()
                                .undropTable(
                                        scope.path(given.get(0)),
                                        scope.path(given.get(given.get(1).isEmpty() ? 0 : 1)))),
                Procedure.withoutResult(
                        "purge",
                        "Erases a table's history, so that no file has a value that was deleted or overwritten.",
                        List.of("table"),
                        given -> {
                            TablePath path = scope.path(given.get(0));
                            scope.admin().purge(path);
                            scope.cluster().findTable(path).ifPresent(CachedQueries::refresh);
                        }));
    }

    private static void restore(CatalogScope scope, TablePath path, String version, String time) {
        if (version.isEmpty() == time.isEmpty()) {
            throw INVALID_ARGUMENT.error("A restore needs either a version or a timestamp.");
        }
        TableSpec table = Tables.checkWritable(scope.cluster().table(path));
        new Restore(
                        scope.endpoint(),
                        time.isEmpty()
                                ? Versions.named(scope.cluster(), table, version)
                                : Versions.atTime(table, Math.floorDiv(StartupPoint.micros("timestamp", time), 1000)))
                .run();
        CachedQueries.refresh(table);
    }

    @Override
    public List<ListedTable> systemTables(Endpoint endpoint) {
        return List.of(ListedTable.system(
                "dropped_tables",
                DROPPED,
                () -> endpoint.cluster().droppedTables().stream()
                        .map(TableHistory::row)
                        .toList()));
    }

    private static Row row(TableMeta table) {
        return Row.of(
                table.getDatabase() + "." + table.getName(),
                Instant.ofEpochMilli(table.getDroppedAt()),
                Instant.ofEpochMilli(Math.min(table.getKeptUntil(), TableMaintenance.END_OF_TIME.toEpochMilli())),
                Instant.ofEpochMilli(table.getCreatedAt()),
                Strings.emptyToNull(table.getLakeLocation()));
    }
}
