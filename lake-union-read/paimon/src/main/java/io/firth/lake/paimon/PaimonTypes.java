package io.firth.lake.paimon;

import com.google.common.base.Strings;
import com.google.common.collect.Streams;
import io.firth.spec.FieldOrigin;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.paimon.types.ArrayType;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataTypeRoot;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.DecimalType;
import org.apache.paimon.types.MapType;
import org.apache.paimon.types.RowType;
import org.apache.paimon.types.VarCharType;

/** Firth's types as Paimon's, and back. */
final class PaimonTypes {
    private PaimonTypes() {}

    static org.apache.paimon.types.DataType of(Field field) {
        return of(field.type(), new AtomicInteger()).copy(field.nullable());
    }

    private static org.apache.paimon.types.DataType of(DataType type, AtomicInteger ids) {
        return switch (type.kind()) {
            case BOOLEAN -> DataTypes.BOOLEAN();
            case TINYINT -> DataTypes.TINYINT();
            case SMALLINT -> DataTypes.SMALLINT();
            case INT -> DataTypes.INT();
            case BIGINT -> DataTypes.BIGINT();
            case FLOAT -> DataTypes.FLOAT();
            case DOUBLE -> DataTypes.DOUBLE();
            case DECIMAL -> DataTypes.DECIMAL(type.precision(), type.scale());
            case STRING -> DataTypes.STRING();
            case BINARY -> DataTypes.BYTES();
            case DATE -> DataTypes.DATE();
            case TIMESTAMP -> DataTypes.TIMESTAMP_WITH_LOCAL_TIME_ZONE(PaimonValues.TIME_PRECISION);
            case TIMESTAMP_NTZ -> DataTypes.TIMESTAMP(PaimonValues.TIME_PRECISION);
            case VARIANT -> DataTypes.VARIANT();
            case ARRAY -> DataTypes.ARRAY(of(type.child(0), ids));
            case MAP ->
                DataTypes.MAP(
                        of(type.child(0).child(0), ids).notNull(),
                        of(type.child(0).child(1), ids));
            case STRUCT ->
                new RowType(type.children().stream()
                        .map(field -> new DataField(ids.getAndIncrement(), field.name(), of(field.type(), ids)))
                        .toList());
        };
    }

    /** The fields of a later version. Each keeps its id, and a new one takes the next. The lake may lack the last columns of its own version. */
    static List<DataField> evolved(List<DataField> stored, List<FieldOrigin> fields, AtomicInteger nextId) {
        return fields.stream()
                .map(field -> {
                    Field wanted = field.target();
                    String comment = Strings.emptyToNull(wanted.comment());
                    if (!field.exists() || field.position() >= stored.size()) {
                        return new DataField(
                                nextId.getAndIncrement(), wanted.name(), of(wanted.type(), nextId), comment);
                    }
                    DataField before = stored.get(field.position());
                    return before.newName(wanted.name())
                            .newType(evolved(before.type(), field, nextId))
                            .newDescription(
                                    comment == null && field.source().comment().isEmpty()
                                            ? before.description()
                                            : comment);
                })
                .toList();
    }

    private static org.apache.paimon.types.DataType evolved(
            org.apache.paimon.types.DataType stored, FieldOrigin field, AtomicInteger nextId) {
        org.apache.paimon.types.DataType type =
                field.isRetyped() ? of(field.target().type(), nextId) : stored;
        if (stored instanceof RowType row) {
            type = new RowType(evolved(row.getFields(), field.parts(), nextId));
        } else if (stored instanceof ArrayType array) {
            type = DataTypes.ARRAY(evolved(array.getElementType(), field.parts().get(0), nextId));
        } else if (stored instanceof MapType map) {
            type = DataTypes.MAP(
                    map.getKeyType(), evolved(map.getValueType(), field.parts().get(1), nextId));
        }
        return type.copy(stored.isNullable() || field.target().nullable());
    }

    /** The types of an array's element, a map's key and value, or a row's fields. */
    static List<org.apache.paimon.types.DataType> parts(org.apache.paimon.types.DataType type) {
        if (type instanceof ArrayType array) {
            return List.of(array.getElementType());
        }
        if (type instanceof MapType map) {
            return List.of(map.getKeyType(), map.getValueType());
        }
        return type instanceof RowType row ? row.getFieldTypes() : List.of();
    }

    /** Empty unless Firth has a type with the same values, which are stored alike. What is nested must be nullable, but for a map's key. */
    static Optional<DataType> toFirth(org.apache.paimon.types.DataType type) {
        List<org.apache.paimon.types.DataType> stored = parts(type);
        List<DataType> parts =
                stored.stream().flatMap(part -> toFirth(part).stream()).toList();
        if (parts.size() < stored.size()
                || !stored.stream()
                        .skip(type instanceof MapType ? 1 : 0)
                        .allMatch(org.apache.paimon.types.DataType::isNullable)) {
            return Optional.empty();
        }
        return switch (type.getTypeRoot()) {
            case ARRAY -> Optional.of(DataType.array(parts.get(0)));
            case MAP -> Optional.of(DataType.map(parts.get(0), parts.get(1)));
            case ROW ->
                Optional.of(DataType.struct(
                        Streams.zip(((RowType) type).getFieldNames().stream(), parts.stream(), Field::of)
                                .toArray(Field[]::new)));
            case DECIMAL ->
                Optional.of(DataType.decimal(((DecimalType) type).getPrecision(), ((DecimalType) type).getScale()));
            default ->
                Stream.of(
                                DataType.BOOLEAN,
                                DataType.TINYINT,
                                DataType.SMALLINT,
                                DataType.INT,
                                DataType.BIGINT,
                                DataType.FLOAT,
                                DataType.DOUBLE,
                                DataType.STRING,
                                DataType.BINARY,
                                DataType.DATE,
                                DataType.TIMESTAMP,
                                DataType.TIMESTAMP_NTZ,
                                DataType.VARIANT)
                        .filter(plain -> of(Field.of("plain", plain)).equals(type.copy(true)))
                        .findAny()
                        .or(() -> type instanceof VarCharType text
                                ? Optional.of(new DataType(
                                        DataType.Kind.STRING, 0, 0, "varchar(" + text.getLength() + ")", List.of()))
                                : Optional.empty());
        };
    }

    /** Whether a field of the lake is a column of the table. */
    static boolean matches(DataField stored, Field column) {
        return stored.name().equals(column.name())
                && (stored.type().isNullable() || !column.nullable())
                && toFirth(stored.type())
                        .filter(type -> of(Field.of("stored", type)).equals(of(Field.of("wanted", column.type()))))
                        .isPresent();
    }

    /** Whether every value of a scalar type is also one of another, which Firth's readers turn it into. */
    static boolean widens(org.apache.paimon.types.DataType from, org.apache.paimon.types.DataType to) {
        List<DataTypeRoot> integers =
                List.of(DataTypeRoot.TINYINT, DataTypeRoot.SMALLINT, DataTypeRoot.INTEGER, DataTypeRoot.BIGINT);
        if (from instanceof DecimalType before && to instanceof DecimalType after) {
            return before.getScale() == after.getScale() && before.getPrecision() <= after.getPrecision();
        }
        return from.copy(true).equals(to.copy(true))
                || (from instanceof VarCharType && to instanceof VarCharType)
                || (from.is(DataTypeRoot.FLOAT) && to.is(DataTypeRoot.DOUBLE))
                || (integers.contains(from.getTypeRoot())
                        && integers.indexOf(from.getTypeRoot()) < integers.indexOf(to.getTypeRoot()));
    }
}
