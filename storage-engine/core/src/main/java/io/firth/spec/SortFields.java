package io.firth.spec;

import static io.firth.ErrorCode.INVALID_SCHEMA;

import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import io.firth.Spelling;
import io.firth.proto.FieldMeta;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Schema;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What {@code table.datalake.sort-by} names: columns, and fields of structs with dots between their names. */
public final class SortFields {
    /** {@code positions} lead from the table's columns down to the field. */
    public record Path(List<Integer> positions, List<String> names, Field field) {}

    private SortFields() {}

    public static List<Path> of(TableSpec table) {
        return table.find(TableOptions.LAKE_SORT).orElse(List.of()).stream()
                .map(name -> find(table.schema(), name)
                        .orElseThrow(() -> INVALID_SCHEMA.error(
                                "%s names '%s', which is not a column or a field of one.%s",
                                TableOptions.LAKE_SORT.name(),
                                name,
                                Spelling.hint(name, table.schema().names()))))
                .toList();
    }

    /** Those that are columns. */
    public static int[] columns(TableSpec table) {
        return of(table).stream()
                .filter(path -> path.positions.size() == 1)
                .mapToInt(path -> path.positions.get(0))
                .toArray();
    }

    static Optional<Path> find(Schema schema, String name) {
        List<Integer> positions = new ArrayList<>();
        List<Field> fields = new ArrayList<>();
        List<Field> siblings = schema.columns();
        for (String step :
                schema.find(name) >= 0 ? List.of(name) : Splitter.on('.').splitToList(name)) {
            int position = Iterables.indexOf(siblings, field -> field.name().equalsIgnoreCase(step));
            if (position < 0) {
                return Optional.empty();
            }
            Field found = siblings.get(position);
            positions.add(position);
            fields.add(found);
            siblings =
                    found.type().kind() == DataType.Kind.STRUCT ? found.type().children() : List.of();
        }
        return Optional.of(
                new Path(positions, fields.stream().map(Field::name).toList(), fields.get(fields.size() - 1)));
    }

    /** What another version of the columns calls the same field, if it has it. Both must have ids. */
    static Optional<String> follow(String name, List<FieldMeta> before, List<FieldMeta> after) {
        List<String> names = new ArrayList<>();
        List<FieldMeta> then = before;
        List<FieldMeta> now = after;
        for (int position : find(new Schema(FieldMetas.decode(before)), name).orElseThrow().positions) {
            FieldMeta old = then.get(position);
            Optional<FieldMeta> same =
                    now.stream().filter(field -> field.getId() == old.getId()).findFirst();
            if (same.isEmpty()) {
                return Optional.empty();
            }
            names.add(same.get().getName());
            then = old.getChildrenList();
            now = same.get().getChildrenList();
        }
        return Optional.of(String.join(".", names));
    }
}
