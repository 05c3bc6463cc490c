package io.firth.lake.format;

import io.firth.proto.LakeFile;
import io.firth.proto.SplitMeta;
import io.firth.proto.StoredField;
import io.firth.spec.Lakes;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;

/** Says how a lake's files have a table's columns. A layout is a {@link StoredField} whose children are the columns. */
public final class Layouts {
    /** For a field that a file does not have, even if it has another of that name. */
    public static final StoredField ABSENT =
            StoredField.newBuilder().setName("firth absent field").build();

    private Layouts() {}

    /** The fields that a type has in a file: a map's are its key and its value. */
    public static List<Field> partsOf(DataType type) {
        return (type.kind() == DataType.Kind.MAP ? type.child(0) : type).children();
    }

    /** Of files that have the columns under their names. */
    public static StoredField named(List<Field> columns, UnaryOperator<String> names) {
        StoredField.Builder layout = StoredField.newBuilder();
        columns.forEach(column -> layout.addChildren(
                named(partsOf(column.type()), names).toBuilder().setName(names.apply(column.name()))));
        return layout.build();
    }

    public static StoredField named(List<Field> columns) {
        return named(columns, name -> name);
    }

    /** One that was added after the layout was taken is absent. Each absent one has a name of its own. */
    public static StoredField child(StoredField parent, int index) {
        return index < parent.getChildrenCount() && !parent.getChildren(index).equals(ABSENT)
                ? parent.getChildren(index)
                : ABSENT.toBuilder().setName(ABSENT.getName() + " " + index).build();
    }

    /** Of some of the columns. */
    public static StoredField select(StoredField layout, int[] columns) {
        return StoredField.newBuilder()
                .addAllChildren(
                        Arrays.stream(columns).mapToObj(id -> child(layout, id)).toList())
                .build();
    }

    /** A file of a split, with its layout. The first release's splits have none, and its files have the columns under their names. */
    public static LakeFile complete(LakeFile file, SplitMeta split, TableSpec table) {
        if (file.hasLayout()) {
            return file;
        }
        return file.toBuilder()
                .setLayout(
                        split.hasLayout()
                                ? split.getLayout()
                                : named(
                                        table.schema().columns(),
                                        LakeFormat.of(Lakes.atGeneration(table, file.getGeneration()))::storedName))
                .build();
    }
}
