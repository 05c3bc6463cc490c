package io.firth.lake.parquet;

import static io.firth.ErrorCode.LAKE_DIVERGED;

import com.google.common.collect.Lists;
import io.firth.lake.format.Layouts;
import io.firth.proto.StoredField;
import io.firth.row.Shape;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.parquet.schema.GroupType;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.Type;

/**
 * A wanted field, and the part of a file's schema that has it.
 *
 * @param stored without the nested fields that nobody wants
 * @param parts for each of the type's {@linkplain Layouts#partsOf parts}, empty if the file lacks it
 * @param hasItsName whether it and all its parts have the layout's names, and no other field has the name of one that is missing
 */
record FieldMatch(DataType type, Type stored, List<Optional<FieldMatch>> parts, boolean hasItsName) {
    /** Of a whole file. Its {@code stored} is what to ask the file for, and may have no field. */
    static FieldMatch of(List<Field> columns, StoredField layout, MessageType file) {
        return struct(DataType.BOOLEAN, columns, layout, file);
    }

    private static FieldMatch struct(DataType type, List<Field> fields, StoredField layout, GroupType group) {
        List<Optional<FieldMatch>> parts = new ArrayList<>();
        boolean named = true;
        for (int i = 0; i < fields.size(); i++) {
            StoredField wanted = Layouts.child(layout, i);
            DataType part = fields.get(i).type();
            Optional<FieldMatch> found = find(group, wanted).map(stored -> match(part, wanted, stored));
            List<String> namesakes = group.getFields().stream()
                    .map(Type::getName)
                    .filter(wanted.getName()::equalsIgnoreCase)
                    .toList();
            named &= namesakes.equals(found.map(match -> match.stored().getName()).stream()
                            .toList())
                    && found.map(FieldMatch::hasItsName).orElse(true);
            parts.add(found);
        }
        List<Type> kept = group.getFields().stream()
                .flatMap(field -> parts.stream()
                        .flatMap(Optional::stream)
                        .map(FieldMatch::stored)
                        .filter(part -> part.getName().equals(field.getName()))
                        .limit(1))
                .toList();
        // Only a field of a struct can tell whether the struct is null.
        return new FieldMatch(
                type,
                group.withNewFields(
                        kept.isEmpty() && !(group instanceof MessageType) ? List.of(group.getType(0)) : kept),
                parts,
                named);
    }

    private static Optional<Type> find(GroupType group, StoredField wanted) {
        if (wanted.getById() && group.getFields().stream().anyMatch(field -> field.getId() != null)) {
            return group.getFields().stream()
                    .filter(field -> field.getId() != null && field.getId().intValue() == wanted.getId())
                    .findFirst();
        }
        return Stream.concat(Stream.of(wanted.getName()), wanted.getAliasesList().stream())
                .filter(group::containsField)
                .map(group::getType)
                .findFirst()
                .or(() -> group.getFields().stream()
                        .filter(field -> field.getName().equalsIgnoreCase(wanted.getName()))
                        .findFirst());
    }

    private static FieldMatch match(DataType type, StoredField layout, Type stored) {
        if (Shape.of(type).isScalar() != stored.isPrimitive()) {
            throw LAKE_DIVERGED.error(
                    "A file has stored the field '%s' in a way that Firth cannot read as %s.", stored.getName(), type);
        }
        if (stored.isPrimitive()) {
            return new FieldMatch(type, stored, List.of(), true);
        }
        GroupType group = stored.asGroupType();
        if (type.kind() == DataType.Kind.VARIANT && group.containsField("typed_value")) {
            throw LAKE_DIVERGED.error(
                    "A file has shredded the variant '%s', which Firth cannot read.", stored.getName());
        }
        if (Shape.of(type) == Shape.STRUCT) {
            return struct(type, type.children(), layout, group);
        }
        Type repeated = group.getType(0);
        if (type.kind() == DataType.Kind.ARRAY && isElement(repeated, group)) {
            FieldMatch element = match(type.child(0), Layouts.child(layout, 0), repeated);
            return new FieldMatch(
                    type, group.withNewFields(element.stored()), List.of(Optional.of(element)), element.hasItsName());
        }
        List<Field> wanted = Layouts.partsOf(type);
        List<FieldMatch> parts = IntStream.range(0, wanted.size())
                .mapToObj(i -> match(
                        wanted.get(i).type(),
                        Layouts.child(layout, i),
                        repeated.asGroupType().getType(i)))
                .toList();
        return new FieldMatch(
                type,
                group.withNewFields(repeated.asGroupType().withNewFields(Lists.transform(parts, FieldMatch::stored))),
                parts.stream().map(Optional::of).toList(),
                parts.stream().allMatch(FieldMatch::hasItsName));
    }

    /** Older writers repeat an array's element itself, with no group around it. */
    static boolean isElement(Type repeated, GroupType array) {
        return repeated.isPrimitive()
                || repeated.asGroupType().getFieldCount() > 1
                || repeated.getName().equals("array")
                || repeated.getName().equals(array.getName() + "_tuple");
    }

    /** Of a whole file: what to ask it for. */
    MessageType asMessage() {
        return new MessageType(stored.getName(), stored.asGroupType().getFields());
    }

    FieldMatch part(int index) {
        return parts.get(index).orElseThrow();
    }
}
