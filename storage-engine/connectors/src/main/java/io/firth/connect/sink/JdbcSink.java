package io.firth.connect.sink;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_SCHEMA;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Strings;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import io.firth.connect.job.Database;
import io.firth.connect.job.Sql;
import io.firth.row.Shape;
import io.firth.table.Field;
import io.firth.table.Row;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;

/** A table of PostgreSQL, MySQL or MariaDB. Each write is a transaction. */
final class JdbcSink implements Sink {
    /** PostgreSQL would cut a longer name short without a word. */
    private static final int MAX_NAME_BYTES = 63;

    private final Sql sql;
    private final Dialect dialect;
    private final String schema;
    private final String table;
    private final String lock;

    JdbcSink(Database database, String table) throws SQLException {
        sql = new Sql(database.jdbc());
        dialect = Dialect.of(sql);
        String into = database.meta().getInto();
        schema = !into.isEmpty()
                ? into
                : dialect == Dialect.POSTGRESQL ? "public" : database.url().database();
        this.table = table;
        lock = database.meta().getUid() + table;
        if (dialect != Dialect.POSTGRESQL) {
            // Or a value that does not fit would be cut to size.
            sql.run("SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO', time_zone = '+00:00'");
        }
    }

    private String name() throws SQLException {
        return sql.quoted(schema, table);
    }

    private String folded(String column) {
        return dialect == Dialect.POSTGRESQL ? column : column.toLowerCase(Locale.ROOT);
    }

    private Set<String> present() throws SQLException {
        return sql
                .run(
                        "SELECT column_name FROM information_schema.columns WHERE table_schema = ? AND table_name = ?",
                        schema,
                        table)
                .stream()
                .map(row -> folded(row.get(0)))
                .collect(toSet());
    }

    @Override
    public void check(Shape shape) throws SQLException {
        for (String name : Iterables.concat(List.of(table), Lists.transform(shape.columns(), Field::name))) {
            if (name.getBytes(UTF_8).length > MAX_NAME_BYTES) {
                throw INVALID_SCHEMA.error(
                        "The name '%s' is longer than the %d bytes that a sink can have.", name, MAX_NAME_BYTES);
            }
        }
        if (sql.run("SELECT 1 FROM information_schema.schemata WHERE schema_name = ?", schema)
                .isEmpty()) {
            throw INVALID_ARGUMENT.error(
                    "The database has no schema '%s' that the user can see. Make it, or choose another with --into.",
                    schema);
        }
        if (present().isEmpty()) {
            if (dialect == Dialect.POSTGRESQL
                    && !sql.value("SELECT has_schema_privilege(?::text, 'CREATE')", schema)
                            .startsWith("t")) {
                throw INVALID_ARGUMENT.error("The user may not make %s. Grant it CREATE on the schema.", name());
            }
            return;
        }
        Set<String> key = new TreeSet<>();
        boolean postgres = dialect == Dialect.POSTGRESQL;
        try (ResultSet columns = sql.connection()
                .getMetaData()
                .getPrimaryKeys(postgres ? null : schema, postgres ? schema : null, table)) {
            while (columns.next()) {
                key.add(folded(columns.getString("COLUMN_NAME")));
            }
        }
        Set<String> wanted = Arrays.stream(shape.key())
                .mapToObj(i -> folded(shape.columns().get(i).name()))
                .collect(toCollection(TreeSet::new));
        if (!postgres
                && !sql.run(
                                "SELECT 1 FROM information_schema.statistics WHERE table_schema = ? AND table_name = ? AND non_unique = 0 AND index_name <> 'PRIMARY'",
                                schema,
                                table)
                        .isEmpty()) {
            throw INVALID_SCHEMA.error(
                    "%s has a second unique index, by which an upsert could replace another key's row. Make that an ordinary one.",
                    name());
        }
        if (!key.equals(wanted)) {
            throw INVALID_SCHEMA.error(
                    "%s has the primary key %s, and needs %s. Change that, or drop the table.", name(), key, wanted);
        }
    }

    @Override
    public void takeOver() throws SQLException {
        dialect.seize(sql, lock);
    }

    private List<String> quoted(Shape shape, int[] columns) throws SQLException {
        List<String> names = new ArrayList<>();
        for (int column : columns) {
            names.add(sql.quoted(shape.columns().get(column).name()));
        }
        return names;
    }

    @Override
    public void prepare(Shape shape) throws SQLException {
        Set<String> present = present();
        List<String> missing = new ArrayList<>();
        for (int i = 0; i < shape.columns().size(); i++) {
            Field column = shape.columns().get(i);
            if (!present.contains(folded(column.name()))) {
                missing.add(sql.quoted(column.name()) + " "
                        + dialect.type(column.type(), Ints.contains(shape.key(), i) ? shape.key().length : 0));
            }
        }
        if (present.isEmpty()) {
            sql.run("CREATE TABLE " + name() + " (" + String.join(", ", missing) + ", PRIMARY KEY ("
                    + String.join(", ", quoted(shape, shape.key())) + "))");
        } else if (!missing.isEmpty()) {
            sql.run("ALTER TABLE " + name() + " ADD COLUMN " + String.join(", ADD COLUMN ", missing));
        }
    }

    @Override
    public void drop(String column) throws SQLException {
        if (present().contains(folded(column))) {
            sql.run("ALTER TABLE " + name() + " DROP COLUMN " + sql.quoted(column));
        }
    }

    @Override
    public void change(Shape shape, Field old, int position) throws SQLException {
        Field now = shape.columns().get(position);
        if (!old.name().equals(now.name()) && present().contains(folded(old.name()))) {
            sql.run("ALTER TABLE " + name() + " RENAME COLUMN " + sql.quoted(old.name()) + " TO "
                    + sql.quoted(now.name()));
        }
        String type = dialect.type(now.type(), 0);
        if (!type.equals(dialect.type(old.type(), 0)) && present().contains(folded(now.name()))) {
            sql.run("ALTER TABLE " + name()
                    + (dialect == Dialect.POSTGRESQL
                            ? " ALTER COLUMN " + sql.quoted(now.name()) + " TYPE "
                            : " MODIFY " + sql.quoted(now.name()) + " ")
                    + type);
        }
    }

    @Override
    public void write(Shape shape, List<Row> upserts, List<Row> deletes) throws SQLException {
        int[] all = IntStream.range(0, shape.columns().size()).toArray();
        List<String> key = quoted(shape, shape.key());
        List<String> columns = quoted(shape, all);
        String delete = "DELETE FROM " + name() + " WHERE " + String.join(" = ? AND ", key) + " = ?";
        String upsert = "INSERT INTO " + name() + " (" + String.join(", ", columns) + ") VALUES ("
                + String.join(", ", Collections.nCopies(all.length, "?")) + ")" + dialect.onConflict(key, columns);
        sql.connection().setAutoCommit(false);
        try {
            execute(delete, shape, shape.key(), deletes);
            execute(upsert, shape, all, upserts);
        } catch (SQLException failure) {
            if (!isAboutARow(failure)) {
                throw failure;
            }
            // A batch does not say which of its rows was refused.
            sql.connection().rollback();
            oneByOne(delete, shape, shape.key(), deletes);
            oneByOne(upsert, shape, all, upserts);
        }
        sql.connection().setAutoCommit(true);
    }

    /** Not about the connection, a deadlock, or the server's resources. */
    private static boolean isAboutARow(SQLException failure) {
        return !Strings.nullToEmpty(failure.getSQLState()).matches("(08|25|40|53|55|57|58|70).*");
    }

    private void oneByOne(String statement, Shape shape, int[] columns, List<Row> rows) throws SQLException {
        for (Row row : rows) {
            try {
                execute(statement, shape, columns, List.of(row));
            } catch (SQLException e) {
                if (!isAboutARow(e)) {
                    throw e;
                }
                throw shape.refusal(
                        row,
                        String.valueOf(Objects.requireNonNullElse(e.getNextException(), e)
                                        .getMessage())
                                .lines()
                                .findFirst()
                                .orElse(""),
                        e);
            }
        }
    }

    private void execute(String statement, Shape shape, int[] columns, List<Row> rows) throws SQLException {
        try (PreparedStatement prepared = sql.connection().prepareStatement(statement)) {
            for (Row row : rows) {
                for (int i = 0; i < columns.length; i++) {
                    prepared.setObject(
                            i + 1, dialect.bound(shape.columns().get(columns[i]).type(), row.get(columns[i])));
                }
                prepared.addBatch();
            }
            prepared.executeBatch();
        }
    }
}
