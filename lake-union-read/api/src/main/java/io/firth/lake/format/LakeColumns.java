package io.firth.lake.format;

import static io.firth.ErrorCode.LAKE_CONFLICT;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import io.firth.proto.LakeFile;
import io.firth.proto.StoredField;
import io.firth.row.Shape;
import io.firth.spec.ColumnVersions;
import io.firth.spec.Conversion;
import io.firth.spec.FieldOrigin;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Which version of a table's columns its lake has. A lake's schema has them in the same order, and notes the version, so
 * the table's field ids and the lake's own need not be the same.
 */
public final class LakeColumns {
    /** A lake has none until the table's columns first change other than by additions at the end. */
    public static final String PROPERTY = "firth.columns";

    /** Lists files whose layouts and bounds are in the lake's version. */
    public interface Lister {
        List<LakeFile> list(int[] bounded) throws IOException;
    }

    private LakeColumns() {}

    /** The table with the columns that the property's value stands for. An adopted lake may have an earlier table's. */
    public static TableSpec of(TableSpec table, @Nullable String property) {
        String prefix = table.meta().getUid() + ":";
        int schemaId = property == null || !property.startsWith(prefix)
                ? 0
                : Integer.parseInt(property.substring(prefix.length()));
        if (schemaId > ColumnVersions.latestSchemaId(table)) {
            throw LAKE_CONFLICT.error(
                    "The columns of %s have just changed, and its lake has the new ones. Try again.", table);
        }
        return table.at(schemaId);
    }

    /** The property's value for the table's own version. */
    public static Optional<String> property(TableSpec table) {
        return table.meta().getFormerColumnsCount() == 0
                ? Optional.empty()
                : Optional.of(table.meta().getUid() + ":"
                        + (requireNonNull(Iterables.getLast(table.meta().getFormerColumnsList()))
                                        .getLastSchemaId()
                                + 1));
    }

    /** The lister's files, in the table's own version. */
    public static List<LakeFile> files(TableSpec table, TableSpec stored, int[] bounded, Lister lister)
            throws IOException {
        // The bounds of a float or a date are written too roughly to be read as the wider type.
        int[] exact = Arrays.stream(bounded)
                .filter(column -> Shape.of(table.schema().column(column).type()).isScalar() && !isRough(table, column))
                .toArray();
        if (table.hasVersion(stored.schemaId())) {
            return lister.list(exact);
        }
        Conversion conversion = table.conversionFrom(stored.schemaId());
        int[] sources = Arrays.stream(exact)
                .mapToObj(conversion.columns()::get)
                .filter(FieldOrigin::keepsBytes)
                .mapToInt(FieldOrigin::position)
                .toArray();
        Map<StoredField, StoredField> layouts = new HashMap<>();
        return lister.list(sources).stream()
                .map(file -> converted(file, conversion, layouts))
                .toList();
    }

    private static boolean isRough(TableSpec table, int column) {
        DataType type = table.schema().column(column).type();
        return (type.equals(DataType.DOUBLE) || type.equals(DataType.TIMESTAMP_NTZ))
                && ColumnVersions.wasWidened(table, column);
    }

    /** {@code layouts} remembers those that were converted, since most files share theirs. */
    public static LakeFile converted(LakeFile file, Conversion conversion, Map<StoredField, StoredField> layouts) {
        LakeFile.Builder moved = file.toBuilder()
                .clearBounds()
                .setLayout(layouts.computeIfAbsent(file.getLayout(), layout -> converted(layout, conversion)));
        for (int column = 0;
                file.getBoundsCount() > 0 && column < conversion.columns().size();
                column++) {
            FieldOrigin origin = conversion.columns().get(column);
            if (origin.keepsBytes() && file.containsBounds(origin.position())) {
                moved.putBounds(column, file.getBoundsOrThrow(origin.position()));
            }
        }
        return moved.build();
    }

    public static StoredField converted(StoredField layout, Conversion conversion) {
        StoredField.Builder converted = moved(layout, conversion.columns()).toBuilder();
        for (int column = 0; column < conversion.columns().size(); column++) {
            if (conversion.loses(column)) {
                converted.getChildrenBuilder(column).setLost(true);
            }
        }
        return converted.build();
    }

    private static StoredField moved(StoredField layout, List<FieldOrigin> fields) {
        StoredField.Builder moved = layout.toBuilder().clearChildren();
        for (FieldOrigin field : fields) {
            StoredField stored = field.exists() && field.position() < layout.getChildrenCount()
                    ? layout.getChildren(field.position())
                    : Layouts.ABSENT;
            moved.addChildren(stored.equals(Layouts.ABSENT) ? stored : moved(stored, field.parts()));
        }
        return moved.build();
    }
}
