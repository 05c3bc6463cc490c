package io.firth.spec;

import com.google.common.collect.Maps;
import com.google.common.primitives.Ints;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.proto.FieldMeta;
import io.firth.proto.TableMeta;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The places where a table's definition names its columns. */
final class ColumnReferences {
    private static final List<Option<List<String>>> LISTS = List.of(
            TableOptions.PRIMARY_KEY,
            TableOptions.BUCKET_KEY,
            TableOptions.VERSION_COLUMN,
            TableOptions.AUTO_INCREMENT,
            TableOptions.AUTO_PARTITION_KEY,
            TableOptions.ROW_TIME);
    private static final List<Option<?>> FOR_ONE_COLUMN =
            List.of(TableOptions.VECTOR_SIZE, TableOptions.AGGREGATE, TableOptions.LIST_DELIMITER);

    private ColumnReferences() {}

    /** Has the options and the partitioning name the same columns as before, and leave out those that are gone. */
    @CanIgnoreReturnValue
    static TableMeta.Builder follow(TableMeta before, TableMeta.Builder after) {
        Map<Integer, FieldMeta> byId = Maps.uniqueIndex(after.getColumnsList(), FieldMeta::getId);
        Map<String, String> names = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        for (FieldMeta column : before.getColumnsList()) {
            FieldMeta same = byId.get(column.getId());
            if (same != null) {
                names.put(column.getName(), same.getName());
            }
        }
        after.clearPartitionColumns()
                .addAllPartitionColumns(renamed(before.getPartitionColumnsList(), names))
                .clearOptions();
        before.getOptionsMap().forEach((name, value) -> follow(name, value, names, after));
        if (before.containsOptions(TableOptions.LAKE_SORT.name())) {
            List<String> sorted = TableOptions.LAKE_SORT.get(before.getOptionsMap());
            List<String> kept = sorted.stream()
                    .flatMap(name -> SortFields.follow(name, before.getColumnsList(), after.getColumnsList()).stream())
                    .toList();
            if (kept.isEmpty()) {
                after.removeOptions(TableOptions.LAKE_SORT.name());
            } else if (!kept.equals(sorted)) {
                after.putOptions(TableOptions.LAKE_SORT.name(), String.join(",", kept));
            }
        }
        return after;
    }

    private static void follow(String name, String value, Map<String, String> names, TableMeta.Builder after) {
        for (Option<List<String>> option : LISTS) {
            if (option.name().equals(name)) {
                List<String> columns = renamed(option.parse(value), names);
                if (!columns.isEmpty()) {
                    after.putOptions(name, columns.equals(option.parse(value)) ? value : String.join(",", columns));
                }
                return;
            }
        }
        for (Option<?> option : FOR_ONE_COLUMN) {
            Optional<String> column = option.columnIn(name);
            if (column.isPresent()) {
                column.map(names::get)
                        .ifPresent(renamed ->
                                after.putOptions(option.forColumn(renamed).name(), value));
                return;
            }
        }
        after.putOptions(name, value);
    }

    private static List<String> renamed(List<String> columns, Map<String, String> names) {
        return columns.stream().map(names::get).filter(Objects::nonNull).toList();
    }

    /** The option that lists a column, if one does. */
    static Optional<String> listing(TableSpec table, int column) {
        return LISTS.stream()
                .filter(option -> Ints.contains(table.columns(option), column))
                .map(Option::name)
                .findFirst();
    }

    /** The check or the generated column whose SQL names a column, if one does. */
    static Optional<String> expression(TableMeta table, String column) {
        return Stream.concat(
                        table.getChecksList().stream()
                                .filter(check -> check.getColumnsList().contains(column))
                                .map(check -> "the constraint '" + check.getName() + "'"),
                        table.getColumnsList().stream()
                                .filter(other -> other.getRule().getReadsList().contains(column))
                                .map(other -> "the generated column '" + other.getName() + "'"))
                .findFirst();
    }
}
