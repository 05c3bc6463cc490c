package io.firth.spec;

import io.firth.proto.FieldMeta;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Where one version of a table's columns has a field of another version.
 *
 * @param position among its siblings there, or -1 if that version lacks it
 * @param source the field there, or the field itself if it is lacking
 * @param children one for each child of the target's type
 */
public record FieldOrigin(int position, Field source, Field target, List<FieldOrigin> children) {
    static List<FieldOrigin> of(List<FieldMeta> from, List<Field> sources, List<FieldMeta> to, List<Field> targets) {
        Map<Integer, Integer> positions = new HashMap<>();
        for (int i = 0; i < from.size(); i++) {
            positions.put(from.get(i).getId(), i);
        }
        return IntStream.range(0, to.size())
                .mapToObj(i -> {
                    int position = positions.getOrDefault(to.get(i).getId(), -1);
                    Field target = targets.get(i);
                    return position < 0
                            ? new FieldOrigin(-1, target, target, List.of())
                            : new FieldOrigin(
                                    position,
                                    sources.get(position),
                                    target,
                                    of(
                                            from.get(position).getChildrenList(),
                                            sources.get(position).type().children(),
                                            to.get(i).getChildrenList(),
                                            target.type().children()));
                })
                .toList();
    }

    public boolean exists() {
        return position >= 0;
    }

    /** A struct's fields, an array's element, or a map's key and value. */
    public List<FieldOrigin> parts() {
        return target.type().kind() == DataType.Kind.MAP && exists() ? children.get(0).children : children;
    }

    public boolean isRetyped() {
        return !Widening.isSame(source.type(), target.type());
    }

    /** Whether its values are stored alike in both. */
    public boolean keepsBytes() {
        return exists()
                && !isRetyped()
                && children.size() == source.type().children().size()
                && IntStream.range(0, children.size())
                        .allMatch(i ->
                                children.get(i).position == i && children.get(i).keepsBytes());
    }

    /** Whether it and each of its nested fields keep their names and types. */
    boolean onlyGainsFields() {
        return target.name().equals(source.name())
                && !isRetyped()
                && !dropsAny()
                && children.stream().filter(FieldOrigin::exists).allMatch(FieldOrigin::onlyGainsFields);
    }

    /** Whether the source has a nested field that the target lacks. */
    boolean dropsAny() {
        return exists() && dropsAny(children, source.type().children().size());
    }

    static boolean dropsAny(List<FieldOrigin> fields, int sources) {
        return fields.stream().filter(FieldOrigin::exists).count() < sources
                || fields.stream().anyMatch(FieldOrigin::dropsAny);
    }

    /** For a source that is the later version: what has happened to the field, if the target cannot show its values. */
    Optional<String> loss() {
        if (!exists()) {
            return Optional.of("was dropped");
        }
        if (isRetyped()) {
            return Optional.of("is now " + source.type());
        }
        if (source.nullable() && !target.nullable()) {
            return Optional.of("may now be null");
        }
        return children.stream()
                .flatMap(child ->
                        child.loss().map(loss -> "has a field '" + child.target.name() + "' that " + loss).stream())
                .findFirst();
    }

    boolean hasOnlyNewFields() {
        return !children.isEmpty()
                && (children.stream().noneMatch(FieldOrigin::exists)
                        || children.stream().anyMatch(FieldOrigin::hasOnlyNewFields));
    }
}
