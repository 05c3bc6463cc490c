package io.firth.client.mapping;

import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.INVALID_SCHEMA;
import static java.util.Comparator.comparingInt;

import com.google.common.base.Throwables;
import com.google.common.primitives.Ints;
import com.google.common.reflect.TypeToken;
import io.firth.FirthException;
import io.firth.Spelling;
import io.firth.table.Field;
import io.firth.table.Row;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Constructor;
import java.lang.reflect.InaccessibleObjectException;
import java.lang.reflect.Modifier;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Maps a record, or a class with a constructor without arguments, to some columns. A field belongs to the column of its
 * name, whatever the letter case and the underscores. Thread-safe.
 */
public final class RowMapper<T> {
    private final Class<?> type;
    private final java.lang.reflect.Field[] fields;
    private final Converter[] converters;
    private final int[] columns;
    private final Constructor<?> constructor;

    public RowMapper(Class<T> type, List<Field> available) {
        this(TypeToken.of(type), available);
    }

    RowMapper(TypeToken<T> token, List<Field> available) {
        type = token.getRawType();
        fields = fieldsOf(type);
        if (!isMappable(type) || fields.length == 0) {
            throw INVALID_SCHEMA.error(
                    "%s is not a record or a class with fields, so it cannot stand for a row.", type.getName());
        }
        columns = new int[fields.length];
        converters = new Converter[fields.length];
        for (int i = 0; i < fields.length; i++) {
            columns[i] = columnOf(i, available);
            if (Ints.indexOf(columns, columns[i]) < i) {
                throw INVALID_SCHEMA.error(
                        "Field '%s' is the second one for the column '%s'.",
                        name(i), available.get(columns[i]).name());
            }
            converters[i] = Converter.of(
                    token.resolveType(fields[i].getGenericType()),
                    available.get(columns[i]).type(),
                    name(i));
        }
        try {
            constructor = type.getDeclaredConstructor(
                    type.isRecord()
                            ? Arrays.stream(fields)
                                    .map(java.lang.reflect.Field::getType)
                                    .toArray(Class<?>[]::new)
                            : new Class<?>[0]);
            constructor.setAccessible(true);
            AccessibleObject.setAccessible(fields, true);
        } catch (NoSuchMethodException | InaccessibleObjectException e) {
            throw INVALID_SCHEMA.causedBy(
                    e,
                    "%s must be a record or have a constructor without arguments, in a package that is open to Firth.",
                    type.getName());
        }
    }

    /** False for the JDK's own classes, which stand for single values. */
    public static boolean isMappable(Class<?> type) {
        return !type.isEnum()
                && !type.isArray()
                && !Modifier.isAbstract(type.getModifiers())
                && !type.getName().startsWith("java.");
    }

    private static java.lang.reflect.Field[] fieldsOf(Class<?> type) {
        List<java.lang.reflect.Field> fields = new ArrayList<>();
        for (Class<?> level = type; level != null && isUsers(level); level = level.getSuperclass()) {
            fields.addAll(0, List.of(level.getDeclaredFields()));
        }
        fields.removeIf(field -> field.isSynthetic()
                || Modifier.isStatic(field.getModifiers())
                || Modifier.isTransient(field.getModifiers()));
        if (type.isRecord()) {
            List<String> order = Arrays.stream(type.getRecordComponents())
                    .map(RecordComponent::getName)
                    .toList();
            fields.sort(comparingInt(field -> order.indexOf(field.getName())));
        }
        return fields.toArray(java.lang.reflect.Field[]::new);
    }

    private static boolean isUsers(Class<?> type) {
        return !type.getName().startsWith("java.");
    }

    private int columnOf(int field, List<Field> available) {
        List<String> names = available.stream().map(Field::name).toList();
        String wanted = fields[field].getName();
        int[] loose = IntStream.range(0, names.size())
                .filter(i -> names.get(i).replace("_", "").equalsIgnoreCase(wanted.replace("_", "")))
                .toArray();
        return Arrays.stream(loose)
                .filter(i -> loose.length == 1 || names.get(i).equalsIgnoreCase(wanted))
                .findFirst()
                .orElseThrow(() -> INVALID_SCHEMA.error(
                        "Field '%s' has no column of its name.%s Mark the field transient to leave it out.",
                        name(field), Spelling.hint(wanted, names)));
    }

    private String name(int field) {
        return type.getSimpleName() + "." + fields[field].getName();
    }

    /** For each field, its position among the available columns. Rows have their values in this order. */
    public int[] columns() {
        return columns;
    }

    /** Whether the field for a column cannot hold null. */
    public boolean isPrimitive(int column) {
        return Ints.contains(columns, column)
                && fields[Ints.indexOf(columns, column)].getType().isPrimitive();
    }

    /** The position -1 gives a null. */
    public static Row pick(Row row, int[] positions) {
        return Row.of(Arrays.stream(positions)
                .mapToObj(at -> at < 0 ? null : row.get(at))
                .toArray());
    }

    public Row toRow(Object object) {
        @Nullable Object[] values = new Object[fields.length];
        try {
            for (int i = 0; i < values.length; i++) {
                values[i] = converters[i].write(fields[i].get(object));
            }
        } catch (IllegalAccessException e) {
            throw FirthException.of(e);
        }
        return Row.of(values);
    }

    @SuppressWarnings("unchecked") // The constructor is T's.
    public T fromRow(Row row) {
        @Nullable Object[] values = new Object[fields.length];
        for (int i = 0; i < values.length; i++) {
            if (row.get(i) == null && fields[i].getType().isPrimitive()) {
                throw Converter.nullForPrimitive(name(i));
            }
            values[i] = converters[i].read(row.get(i));
        }
        try {
            Object object = type.isRecord() ? constructor.newInstance(values) : constructor.newInstance();
            for (int i = 0; !type.isRecord() && i < values.length; i++) {
                fields[i].set(object, values[i]);
            }
            return (T) object;
        } catch (ReflectiveOperationException e) {
            throw INVALID_ROW.causedBy(
                    e, "%s refuses a row of the table: %s", type.getName(), Throwables.getRootCause(e));
        }
    }
}
