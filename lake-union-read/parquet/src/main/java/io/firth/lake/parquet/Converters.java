package io.firth.lake.parquet;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import io.firth.row.RowView;
import io.firth.row.Shape;
import io.firth.row.Slice;
import io.firth.table.DataType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.apache.parquet.io.api.Converter;
import org.apache.parquet.io.api.GroupConverter;
import org.apache.parquet.schema.Type;
import org.jspecify.annotations.Nullable;

/** Turns what Parquet's record reader finds into views. */
final class Converters {
    private final boolean hybridCalendar;
    private final boolean exactTimes;

    /** {@code hybridCalendar} says that the file counts days before 1582 in the Julian calendar. */
    Converters(boolean hybridCalendar, boolean exactTimes) {
        this.exactTimes = exactTimes;
        this.hybridCalendar = hybridCalendar;
    }

    /** The fields of a row or a struct, or the elements of a list, as they are read. */
    static final class Values implements RowView {
        /** In place of an index: a list's last element, and one that is added. */
        static final int LAST = -1;

        static final int NEW = -2;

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

        void set(int index, long number, Object content) {
            if (index == NEW) {
                addElement();
            }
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

    boolean keepsValues(FieldMatch field) {
        return field.stored().isPrimitive()
                && !field.stored().isRepetition(Type.Repetition.REPEATED)
                && new ScalarConverter(
                                field.type(), field.stored(), hybridCalendar, exactTimes, (number, content) -> {})
                        .keepsValues(field.stored().asPrimitiveType());
    }

    Group struct(FieldMatch struct, Consumer<Values> done) {
        Group group = new Group(struct.parts().size(), done);
        for (Type field : struct.stored().asGroupType().getFields()) {
            int index = Iterables.indexOf(
                    struct.parts(),
                    part -> part != null
                            && part.isPresent()
                            && part.get().stored().getName().equals(field.getName()));
            group.children.add(index < 0 ? ignoring(field) : of(struct.part(index), group, index));
        }
        return group;
    }

    private Converter of(FieldMatch field, Group parent, int index) {
        DataType type = field.type();
        if (Shape.of(type).isScalar()) {
            return new ScalarConverter(
                    type,
                    field.stored(),
                    hybridCalendar,
                    exactTimes,
                    (number, content) -> parent.values.set(index, number, content));
        }
        Consumer<Values> done = values -> parent.values.set(index, 0, values);
        if (Shape.of(type) == Shape.STRUCT) {
            return struct(field, done);
        }
        Group list = new Group(0, done);
        if (type.kind() == DataType.Kind.MAP) {
            Group entry = new Group(2, values -> list.values.set(Values.NEW, 0, values));
            entry.children.addAll(List.of(of(field.part(0), entry, 0), of(field.part(1), entry, 1)));
            list.children.add(entry);
        } else if (field.part(0).stored().isRepetition(Type.Repetition.REPEATED)) {
            list.children.add(of(field.part(0), list, Values.NEW));
        } else {
            Group element = new Group(0, nothing -> {}) {
                @Override
                public void start() {
                    list.values.addElement();
                }
            };
            element.children.add(of(field.part(0), list, Values.LAST));
            list.children.add(element);
        }
        return list;
    }

    private static Converter ignoring(Type field) {
        if (field.isPrimitive()) {
            return new ScalarConverter(DataType.BINARY, field, false, false, (number, content) -> {});
        }
        Group group = new Group(0, nothing -> {});
        field.asGroupType().getFields().forEach(child -> group.children.add(ignoring(child)));
        return group;
    }
}
