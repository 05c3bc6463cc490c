package io.firth.client.mapping;

import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.INVALID_SCHEMA;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableMap;
import com.google.common.reflect.TypeToken;
import io.firth.FirthException;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Row;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Converts one kind of Java value to and from what a {@link Row} holds. Neither function sees a null. */
record Converter(UnaryOperator<Object> toRow, UnaryOperator<Object> fromRow) {
    private static final Converter SAME = new Converter(value -> value, value -> value);
    private static final Map<DataType.Kind, Class<?>> CLASSES = ImmutableMap.<DataType.Kind, Class<?>>builder()
            .put(DataType.Kind.BOOLEAN, Boolean.class)
            .put(DataType.Kind.TINYINT, Byte.class)
            .put(DataType.Kind.SMALLINT, Short.class)
            .put(DataType.Kind.INT, Integer.class)
            .put(DataType.Kind.BIGINT, Long.class)
            .put(DataType.Kind.FLOAT, Float.class)
            .put(DataType.Kind.DOUBLE, Double.class)
            .put(DataType.Kind.DECIMAL, BigDecimal.class)
            .put(DataType.Kind.STRING, String.class)
            .put(DataType.Kind.BINARY, byte[].class)
            .put(DataType.Kind.DATE, LocalDate.class)
            .put(DataType.Kind.TIMESTAMP, Instant.class)
            .put(DataType.Kind.TIMESTAMP_NTZ, LocalDateTime.class)
            .put(DataType.Kind.STRUCT, Row.class)
            .put(DataType.Kind.VARIANT, Row.class)
            .put(DataType.Kind.ARRAY, List.class)
            .put(DataType.Kind.MAP, Map.class)
            .buildOrThrow();

    /** {@code field} is what errors call the Java field. */
    static Converter of(TypeToken<?> java, DataType type, String field) {
        Class<?> raw = java.wrap().getRawType();
        Class<?> usual = requireNonNull(CLASSES.get(type.kind()));
        if (type.kind() == DataType.Kind.ARRAY && raw.isArray()) {
            return array(requireNonNull(java.getComponentType()), type.child(0), field);
        }
        if (type.kind() == DataType.Kind.ARRAY && (raw == List.class || raw == Collection.class)) {
            return list(of(java.resolveType(Collection.class.getTypeParameters()[0]), type.child(0), field));
        }
        if (type.kind() == DataType.Kind.MAP && raw == Map.class) {
            return map(
                    of(
                            java.resolveType(Map.class.getTypeParameters()[0]),
                            type.child(0).child(0),
                            field),
                    of(
                            java.resolveType(Map.class.getTypeParameters()[1]),
                            type.child(0).child(1),
                            field));
        }
        if (raw == usual) {
            return SAME;
        }
        if (type.kind() == DataType.Kind.STRING && raw.isEnum()) {
            return constants(raw, field);
        }
        if (usual == Row.class && RowMapper.isMappable(raw)) {
            return struct(new RowMapper<>(java, type.children()), type);
        }
        throw INVALID_SCHEMA.error(
                "Field '%s' is %s, which does not fit the type %s. Use %s.",
                field, java, type, usual == Row.class ? "a record or a class" : usual.getSimpleName());
    }

    @Nullable
    Object write(@Nullable Object value) {
        return value == null ? null : toRow.apply(value);
    }

    @Nullable
    Object read(@Nullable Object value) {
        return value == null ? null : fromRow.apply(value);
    }

    static FirthException nullForPrimitive(String field) {
        return INVALID_ROW.error("Field '%s' is primitive, but the table has a null there. Use the boxed type.", field);
    }

    private static Converter list(Converter element) {
        return new Converter(
                values -> ((Collection<?>) values).stream().map(element::write).toList(),
                values -> ((List<?>) values)
                        .stream().map(element::read).collect(Collectors.toCollection(ArrayList::new)));
    }

    private static Converter array(TypeToken<?> component, DataType type, String field) {
        Converter element = of(component, type, field);
        return new Converter(
                array -> IntStream.range(0, Array.getLength(array))
                        .mapToObj(i -> element.write(Array.get(array, i)))
                        .toList(),
                values -> {
                    List<?> list = (List<?>) values;
                    Object array = Array.newInstance(component.getRawType(), list.size());
                    for (int i = 0; i < list.size(); i++) {
                        if (list.get(i) == null && component.isPrimitive()) {
                            throw nullForPrimitive(field);
                        }
                        Array.set(array, i, element.read(list.get(i)));
                    }
                    return array;
                });
    }

    private static Converter map(Converter key, Converter value) {
        return new Converter(map -> copy(map, key::write, value::write), map -> copy(map, key::read, value::read));
    }

    private static Map<?, ?> copy(
            Object map, UnaryOperator<@Nullable Object> key, UnaryOperator<@Nullable Object> value) {
        Map<@Nullable Object, @Nullable Object> copy = new LinkedHashMap<>();
        ((Map<?, ?>) map).forEach((k, v) -> copy.put(key.apply(k), value.apply(v)));
        return copy;
    }

    private static Converter constants(Class<?> type, String field) {
        Map<String, Object> byName = Arrays.stream(type.getEnumConstants())
                .collect(Collectors.toMap(constant -> ((Enum<?>) constant).name(), constant -> constant));
        return new Converter(
                constant -> ((Enum<?>) constant).name(),
                name -> Optional.ofNullable(byName.get((String) name))
                        .orElseThrow(
                                () -> INVALID_ROW.error("Field '%s' is an enum with no constant '%s'.", field, name)));
    }

    /** Fields of the struct that the class lacks are written as null. */
    private static Converter struct(RowMapper<?> mapper, DataType type) {
        int[] all = IntStream.range(0, type.children().size()).toArray();
        int[] spread = TableSpec.positions(all, mapper.columns());
        return new Converter(
                object -> RowMapper.pick(mapper.toRow(object), spread),
                row -> mapper.fromRow(RowMapper.pick((Row) row, mapper.columns())));
    }
}
