package io.firth.spark.model;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** What a table must hold. Its columns are the key {@code k}, the time {@code at}, numbers, and a struct {@code s} of numbers. */
final class TableModel {
    /** {@code id} tells it from an earlier one of its name. */
    record Column(int id, String name, boolean nested, boolean wide) {
        String path() {
            return (nested ? "s." : "") + name;
        }
    }

    static final int KEY = 0;

    final List<Column> columns = new ArrayList<>();

    /** By column id. A null is left out. */
    final List<Map<Integer, Long>> rows = new ArrayList<>();

    TableModel copy() {
        TableModel copy = new TableModel();
        copy.columns.addAll(columns);
        rows.forEach(row -> copy.rows.add(new HashMap<>(row)));
        return copy;
    }

    static long key(Map<Integer, Long> row) {
        return row.get(KEY);
    }

    String selection() {
        return Stream.concat(Stream.of("k"), columns.stream().map(Column::path)).collect(joining(", "));
    }

    List<String> expected() {
        return rows.stream()
                .map(row -> Stream.concat(Stream.of(KEY), columns.stream().map(Column::id))
                        .map(id -> String.valueOf(row.get(id)))
                        .collect(joining("|")))
                .sorted()
                .toList();
    }

    /** A query of these rows, with the table's columns by name. */
    String query(List<Map<Integer, Long>> given) {
        return given.stream()
                .map(row -> "SELECT %d AS k, timestamp_seconds(%d) AS at, named_struct(%s)"
                                .formatted(
                                        key(row),
                                        key(row) % 3 * 86_400,
                                        columns.stream()
                                                .filter(Column::nested)
                                                .map(column -> "'" + column.name() + "', " + literal(column, row))
                                                .collect(joining(", ")))
                        + " AS s"
                        + columns.stream()
                                .filter(column -> !column.nested())
                                .map(column -> ", " + literal(column, row) + " AS " + column.name())
                                .collect(joining()))
                .collect(joining(" UNION ALL "));
    }

    private static String literal(Column column, Map<Integer, Long> row) {
        return (column.wide() ? "bigint(" : "int(") + row.get(column.id()) + ")";
    }
}
