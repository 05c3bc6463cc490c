package io.firth.lake.paimon;

import io.firth.lake.format.Layouts;
import io.firth.proto.StoredField;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.List;
import org.apache.paimon.format.parquet.ParquetSchemaConverter;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.shade.org.apache.parquet.schema.GroupType;
import org.apache.paimon.shade.org.apache.parquet.schema.Type;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.RowType;

/** Says how a Paimon file has a table's columns. A field keeps its id from schema to schema, and a file has the names of its own. */
final class PaimonLayouts {
    private PaimonLayouts() {}

    /** {@code current} is a schema whose first fields are the columns of its version of the table, and {@code written} the file's. */
    static StoredField forReading(PaimonFolder folder, TableSchema current, TableSchema written) {
        List<Field> columns =
                PaimonSchemas.versionOf(folder.table(), current).schema().columns();
        StoredField.Builder layout = StoredField.newBuilder();
        for (int i = 0; i < Math.min(columns.size(), current.fields().size()); i++) {
            DataField field = current.fields().get(i);
            layout.addChildren(
                    PaimonTypes.matches(field, columns.get(i))
                            ? field(
                                    folder,
                                    field,
                                    written.fields(),
                                    columns.get(i).type())
                            : Layouts.ABSENT);
        }
        return layout.build();
    }

    private static StoredField field(PaimonFolder folder, DataField wanted, List<DataField> written, DataType type) {
        return written.stream()
                .filter(field -> field.id() == wanted.id())
                .findAny()
                .map(field -> of(folder, wanted.type(), field.type(), type)
                        .setName(field.name())
                        .build())
                .orElse(Layouts.ABSENT);
    }

    private static StoredField.Builder of(
            PaimonFolder folder,
            org.apache.paimon.types.DataType wanted,
            org.apache.paimon.types.DataType written,
            DataType type) {
        List<Field> parts = Layouts.partsOf(type);
        if (PaimonTypes.parts(wanted).isEmpty()
                ? !PaimonTypes.widens(written, wanted)
                : written.getTypeRoot() != wanted.getTypeRoot()) {
            throw folder.parquet()
                    .unreadable(
                            "a file has " + written.asSQLString() + " where the table now has " + wanted.asSQLString());
        }
        if (PaimonTypes.parts(wanted).isEmpty()) {
            return Layouts.named(parts).toBuilder();
        }
        StoredField.Builder layout = StoredField.newBuilder();
        for (int i = 0; i < parts.size(); i++) {
            layout.addChildren(
                    wanted instanceof RowType row
                            ? field(
                                    folder,
                                    row.getFields().get(i),
                                    ((RowType) written).getFields(),
                                    parts.get(i).type())
                            : of(
                                            folder,
                                            PaimonTypes.parts(wanted).get(i),
                                            PaimonTypes.parts(written).get(i),
                                            parts.get(i).type())
                                    .setName(parts.get(i).name())
                                    .build());
        }
        return layout;
    }

    /** With the ids that Paimon's own writer gives. {@code fields} are the same columns as Paimon knows them. */
    static StoredField forWriting(List<Field> columns, List<DataField> fields) {
        return withIds(Layouts.named(columns), ParquetSchemaConverter.convertToParquetMessageType(new RowType(fields)));
    }

    private static StoredField withIds(StoredField layout, Type paimons) {
        StoredField.Builder field = layout.toBuilder();
        if (paimons.getId() != null) {
            field.setId(paimons.getId().intValue());
        }
        for (int i = 0; i < layout.getChildrenCount(); i++) {
            GroupType parent = paimons.asGroupType();
            // The fields of a list or a map are inside a repeated group.
            boolean repeated = parent.getType(0).isRepetition(Type.Repetition.REPEATED);
            field.setChildren(
                    i,
                    withIds(layout.getChildren(i), (repeated ? parent.getType(0).asGroupType() : parent).getType(i)));
        }
        return field.build();
    }
}
