package io.firth.spec;

import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.INVALID_SCHEMA;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Lists;
import io.firth.row.Shape;
import io.firth.spec.TableOptions.Lake;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;

/** What a table's definition must satisfy for its lake. */
public final class LakeRules {
    private static final Pattern RESERVED =
            Pattern.compile("_KEY_.*|_SEQUENCE_NUMBER|_VALUE_KIND|_LEVEL|_ROW_ID|rowkind");

    /** The options that only one format has. */
    public static final ImmutableMap<Option<?>, Lake> OF_ONE_FORMAT = ImmutableMap.of(
            TableOptions.ICEBERG_IDENTIFIER,
            Lake.ICEBERG,
            TableOptions.ICEBERG_VERSION,
            Lake.ICEBERG,
            TableOptions.DELTA_VECTORS,
            Lake.DELTA);

    private LakeRules() {}

    static void check(TableSpec table) {
        Lake format = table.get(TableOptions.LAKE_FORMAT);
        OF_ONE_FORMAT.forEach((option, owner) -> {
            if (table.has(option) && format != owner) {
                throw INVALID_OPTION.error(
                        "Option '%s' needs table.datalake.format = %s.",
                        option.name(), Ascii.toLowerCase(owner.name()));
            }
        });
        checkSorting(table, format);
        if (table.meta().hasAdoption()
                && !table.hasLake()
                && (!table.get(TableOptions.LAKE_ENABLED)
                        || table.find(TableOptions.LAKE_LOCATION).isEmpty())) {
            throw INVALID_OPTION.error("A table that adopts a lake needs its location.");
        }
        if (!table.get(TableOptions.LAKE_ENABLED)) {
            return;
        }
        for (String name : table.schema().names()) {
            if (RESERVED.matcher(name).matches()) {
                throw INVALID_SCHEMA.error("The column name '%s' is reserved. Choose another.", name);
            }
        }
        if (format == Lake.DELTA
                && table.constantColumns().length == table.schema().size()) {
            throw INVALID_SCHEMA.error("A table with a Delta lake needs a column that is not a partition column.");
        }
        if (format == Lake.LANCE && table.meta().getPartitionTransformsCount() > 0) {
            throw INVALID_OPTION.error("A table with a Lance lake can only be partitioned by plain columns.");
        }
        if (format == Lake.LANCE) {
            LanceRules.check(table);
        }
    }

    private static void checkSorting(TableSpec table, Lake format) {
        for (Field column : Lists.transform(SortFields.of(table), SortFields.Path::field)) {
            if (format == Lake.LANCE || (format == Lake.PAIMON && table.keyed())) {
                throw INVALID_OPTION.error(
                        "Option '%s' cannot be honoured, since %s. Use Delta or Iceberg.",
                        TableOptions.LAKE_SORT.name(),
                        format == Lake.LANCE
                                ? "Lance's files are not sorted"
                                : "Paimon sorts a keyed table by its key");
            }
            if (!Shape.of(column.type()).isScalar() || column.type().collated()) {
                throw INVALID_OPTION.error(
                        "Option '%s' names '%s', which is a struct, an array or a map, or has a collation.",
                        TableOptions.LAKE_SORT.name(), column.name());
            }
        }
    }

    /** Iceberg names a nested field by its path with dots, and cannot have two of one name. */
    public static void checkNames(TableSpec table) {
        if (table.get(TableOptions.LAKE_FORMAT) == Lake.ICEBERG) {
            addPaths("", table.schema().columns(), new TreeSet<>(String.CASE_INSENSITIVE_ORDER));
        }
    }

    private static void addPaths(String parent, List<Field> fields, Set<String> paths) {
        for (Field field : fields) {
            String path = parent + field.name();
            if (!paths.add(path)) {
                throw INVALID_SCHEMA.error(
                        "Iceberg cannot tell a name with a dot from the nested field '%s'. Rename one, or use Delta or Paimon.",
                        path);
            }
            DataType type = field.type();
            addPaths(path + ".", (type.kind() == DataType.Kind.MAP ? type.child(0) : type).children(), paths);
        }
    }
}
