package io.firth.table;

import io.firth.Internal;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** What {@code CREATE TABLE} says. The primary key and the buckets are options. */
public record TableDefinition(
        Schema schema, List<String> partitionColumns, Map<String, String> options, String comment) {
    @Internal
    public static final String PRIMARY_KEY = "primary.key";

    /** Copies its arguments. They are checked when the table is made. */
    public TableDefinition {
        partitionColumns = List.copyOf(partitionColumns);
        options = Collections.unmodifiableMap(new TreeMap<>(options));
    }

    /** A log table with default options. */
    public static TableDefinition of(Field... columns) {
        return new TableDefinition(Schema.of(columns), List.of(), Map.of(), "");
    }

    /** A copy with a partition for each combination of values in these columns. */
    public TableDefinition partitionedBy(String... columns) {
        return new TableDefinition(schema, List.of(columns), options, comment);
    }

    /** A copy that is a keyed table. The key includes the partition columns. */
    public TableDefinition withPrimaryKey(String... columns) {
        return withOption(PRIMARY_KEY, String.join(",", columns));
    }

    /** A copy with a table option set. */
    public TableDefinition withOption(String name, String value) {
        Map<String, String> changed = new TreeMap<>(options);
        changed.put(name, value);
        return new TableDefinition(schema, partitionColumns, changed, comment);
    }

    /** A copy with these table options set, each in place of one that has its name in any letter case. */
    public TableDefinition withOptions(Map<String, String> more) {
        Map<String, String> changed = new TreeMap<>(options);
        changed.keySet().removeIf(name -> more.keySet().stream().anyMatch(name::equalsIgnoreCase));
        changed.putAll(more);
        return new TableDefinition(schema, partitionColumns, changed, comment);
    }
}
