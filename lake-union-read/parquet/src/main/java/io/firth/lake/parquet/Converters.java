package io.firth.lake.parquet;

import static io.firth.ErrorCode.LAKE_DIVERGED;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import io.firth.row.LittleEndian;
import io.firth.row.RowView;
import io.firth.row.Shape;
import io.firth.row.Slice;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.io.api.Converter;
import org.apache.parquet.io.api.GroupConverter;
import org.apache.parquet.io.api.PrimitiveConverter;
import org.apache.parquet.schema.GroupType;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.Type;
import org.jspecify.annotations.Nullable;

/** Turns what Parquet's record reader finds into views. */
final class Converters {
    private static final long JULIAN_DAY_OF_EPOCH = 2_440_588;

    private final BiPredicate<String, String> isStoredAs;

    /** The test is given a wanted field's name, and then a stored one's. */
    Converters(BiPredicate<String, String> isStoredAs) {
        this.isStoredAs = isStoredAs;
    }

    /** The fields of a row or a struct, or the elements of a list, as they are read. */
    static final class Values implements RowView {
        private final Slice slice = new Slice();
        private long[] numbers;
        /** Null, a byte array, nested values, or this for a number. */
        private @Nullable Object[] contents;

        private int size;

        Values(int size) {
            this.size = size;
            numbers = new long[size];
            contents = new Object[size];
        }

        void addElement() {
            if (size == contents.length) {
                contents = Arrays.copyOf(contents, 2 * size + 4);
                numbers = Arrays.copyOf(numbers, contents.length);
            }
            size++;
        }

        /** The index -1 is the last element. */
        void set(int index, long number, Object content) {
            numbers[index < 0 ? size - 1 : index] = number;
            contents[index < 0 ? size - 1 : index] = content;
        }

        @Override
        public int size() {
            return size;
        }

        @Override
        public boolean isNull(int index) {
            return contents[index] == null;
        }

        @Override
        public long getLong(int index) {
            return numbers[index];
        }

        @Override
        public Slice getBytes(int index) {
            return slice.set((byte[]) requireNonNull(contents[index]));
        }

        @Override
        public RowView getNested(int index) {
            return (RowView) requireNonNull(contents[index]);
        }
    }

    /** Collects a group's values. One that is nested hands them to its parent when it ends. */
    static class Group extends GroupConverter {
        final List<Converter> children = new ArrayList<>();
        Values values = new Values(0);

        private final int size;
        private final Consumer<Values> done;

        Group(int size, Consumer<Values> done) {
            this.size = size;
            this.done = done;
        }

        @Override
        public Converter getConverter(int index) {
            return children.get(index);
        }

        @Override
        public void start() {
            values = new Values(size);
        }

        @Override
        public void end() {
            done.accept(values);
        }
    }

    /** The stored fields must each be one of the wanted, by name. */
    Group struct(List<Field> wanted, GroupType stored, Consumer<Values> done) {
        Group group = new Group(wanted.size(), done);
        for (Type field : stored.getFields()) {
            int index =
                    Iterables.indexOf(wanted, each -> each != null && isStoredAs.test(each.name(), field.getName()));
            if (index < 0) {
                throw LAKE_DIVERGED.error(
                        "Another tool has stored the field '%s', which Firth cannot read.", field.getName());
            }
            group.children.add(of(wanted.get(index).type(), field, group, index));
        }
        return group;
    }

    private Converter of(DataType type, Type stored, Group parent, int index) {
        if (Shape.of(type).isScalar()) {
            return new Scalar(type, stored, parent, index);
        }
        Consumer<Values> done = values -> parent.values.set(index, 0, values);
        if (Shape.of(type) == Shape.STRUCT) {
            return struct(type.children(), stored.asGroupType(), done);
        }
        GroupType repeated = stored.asGroupType().getType(0).asGroupType();
        Group list = new Group(0, done);
        if (type.kind() == DataType.Kind.MAP) {
            list.children.add(struct(type.child(0).children(), repeated, entry -> {
                list.values.addElement();
                list.values.set(-1, 0, entry);
            }));
            return list;
        }
        Group element = new Group(0, nothing -> {}) {
            @Override
            public void start() {
                list.values.addElement();
            }
        };
        element.children.add(of(type.child(0), repeated.getType(0), list, -1));
        list.children.add(element);
        return list;
    }

    /** Also takes the other encodings that Spark may choose when it compacts a lake. */
    private static final class Scalar extends PrimitiveConverter {
        private final DataType type;
        private final long scale;
        private final Group parent;
        private final int index;

        Scalar(DataType type, Type stored, Group parent, int index) {
            this.type = type;
            this.parent = parent;
            this.index = index;
            scale = stored.getLogicalTypeAnnotation()
                                    instanceof LogicalTypeAnnotation.TimestampLogicalTypeAnnotation time
                            && time.getUnit() == LogicalTypeAnnotation.TimeUnit.MILLIS
                    ? 1000
                    : 1;
        }

        @Override
        public void addLong(long value) {
            parent.values.set(index, value * scale, this);
        }

        @Override
        public void addInt(int value) {
            addLong(value);
        }

        @Override
        public void addBoolean(boolean value) {
            addLong(value ? 1 : 0);
        }

        @Override
        public void addFloat(float value) {
            addLong(Float.floatToRawIntBits(value));
        }

        @Override
        public void addDouble(double value) {
            addLong(Double.doubleToRawLongBits(value));
        }

        @Override
        public void addBinary(Binary value) {
            byte[] bytes = value.getBytes();
            if (Shape.of(type) == Shape.BYTES) {
                parent.values.set(
                        index,
                        0,
                        type.kind() == DataType.Kind.DECIMAL
                                ? new Slice().setWide(new BigInteger(bytes)).copy()
                                : bytes);
            } else if (type.kind() == DataType.Kind.DECIMAL) {
                addLong(new BigInteger(bytes).longValueExact());
            } else {
                // INT96: the nanosecond of the day, then the Julian day.
                addLong((LittleEndian.getInt(bytes, 8) - JULIAN_DAY_OF_EPOCH) * 86_400_000_000L
                        + LittleEndian.getLong(bytes, 0) / 1000);
            }
        }
    }
}
