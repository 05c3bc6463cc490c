package io.firth.connect.sink;

import static io.firth.ErrorCode.UNAVAILABLE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.hash.Hashing;
import io.firth.connect.job.Sql;
import io.firth.json.ValueWriter;
import io.firth.table.DataType;
import java.sql.SQLException;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What differs between the SQL databases that can be sinks. */
enum Dialect {
    POSTGRESQL,
    MYSQL,
    MARIADB;

    /** An index of InnoDB has room for this many characters of four bytes. */
    private static final int KEY_CHARS = 768;

    static Dialect of(Sql sql) throws SQLException {
        String version = sql.value("SELECT version()");
        return version.contains("PostgreSQL") ? POSTGRESQL : version.contains("MariaDB") ? MARIADB : MYSQL;
    }

    private String either(String postgres, String others) {
        return this == POSTGRESQL ? postgres : others;
    }

    /** {@code keyColumns} counts those of the key, or is 0 for a column outside it. */
    String type(DataType type, int keyColumns) {
        // Other collations take different keys for the same.
        String text = " CHARACTER SET utf8mb4 COLLATE " + (this == MARIADB ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin");
        String length = "(" + KEY_CHARS / Math.max(1, keyColumns) + ")";
        return switch (type.kind()) {
            case BOOLEAN, SMALLINT, INT, BIGINT, DECIMAL, DATE -> type.toString();
            case TINYINT -> "SMALLINT";
            case FLOAT -> either("REAL", "FLOAT");
            case DOUBLE -> "DOUBLE PRECISION";
            case STRING -> either("TEXT", (keyColumns > 0 ? "VARCHAR" + length : "LONGTEXT") + text);
            case BINARY -> either("BYTEA", keyColumns > 0 ? "VARBINARY" + length : "LONGBLOB");
            case TIMESTAMP -> either("TIMESTAMPTZ", "DATETIME(6)");
            case TIMESTAMP_NTZ -> either("TIMESTAMP", "DATETIME(6)");
            case ARRAY, MAP, STRUCT, VARIANT -> either("JSONB", "JSON");
        };
    }

    @Nullable
    Object bound(DataType type, @Nullable Object value) {
        if (value instanceof Instant instant) {
            return this == POSTGRESQL
                    ? instant.atOffset(ZoneOffset.UTC)
                    : LocalDateTime.ofInstant(instant, ZoneOffset.UTC);
        }
        return value == null || type.children().isEmpty() ? value : ValueWriter.toText(type, value);
    }

    /** What follows an INSERT. The names are quoted. */
    String onConflict(List<String> key, List<String> columns) {
        String updates = columns.stream()
                .map(column -> column + " = " + either("EXCLUDED." + column, "VALUES(" + column + ")"))
                .collect(joining(", "));
        return either(" ON CONFLICT (" + String.join(", ", key) + ") DO UPDATE SET ", " ON DUPLICATE KEY UPDATE ")
                + updates;
    }

    /** Ends the session that has a lock, and takes that. */
    void seize(Sql sql, String lock) throws SQLException {
        if (this == POSTGRESQL) {
            int id = Hashing.sha256().hashString(lock, UTF_8).asInt() & Integer.MAX_VALUE;
            int firth = 0x46495254;
            sql.run(
                    "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND classid::bigint = ? AND objid::bigint = ? AND granted"
                            + " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())",
                    firth,
                    id);
            sql.run("SELECT pg_advisory_lock(?, ?)", firth, id);
            return;
        }
        String name = Hashing.sha256().hashString(lock, UTF_8).toString();
        String holder = sql.value("SELECT IS_USED_LOCK(?)", name);
        if (!holder.isEmpty()) {
            sql.run("KILL " + Long.parseLong(holder));
        }
        if (!sql.value("SELECT GET_LOCK(?, 60)", name).equals("1")) {
            throw UNAVAILABLE.error("An earlier session of the connector has not ended.");
        }
    }
}
