package io.firth.lake.delta;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.Streams;
import io.firth.lake.format.LakeColumns;
import io.firth.lake.format.Layouts;
import io.firth.proto.StoredField;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Keeps a Delta table's columns those of its Firth table, and says how its files have them. */
final class DeltaSchemas {
    private static final String ID = "delta.columnMapping.id";
    private static final String PHYSICAL_NAME = "delta.columnMapping.physicalName";
    private static final String LAST_ID = "delta.columnMapping.maxColumnId";

    private DeltaSchemas() {}

    /** The columns and all the fields nested in them, each before its own. */
    static List<ObjectNode> allFields(Iterable<JsonNode> fields) {
        List<ObjectNode> all = new ArrayList<>();
        for (JsonNode field : fields) {
            all.add((ObjectNode) field);
            addNested(field.get("type"), all);
        }
        return all;
    }

    private static void addNested(JsonNode type, List<ObjectNode> all) {
        if (type.has("fields")) {
            all.addAll(allFields(type.get("fields")));
        } else {
            DeltaTypes.parts(type).forEach(part -> addNested(part, all));
        }
    }

    static boolean hasWallClock(DeltaMetadata metadata) {
        return Streams.stream(metadata.columns()).anyMatch(column -> hasWallClock(column.get("type")));
    }

    private static boolean hasWallClock(JsonNode type) {
        return type.asText().equals(DeltaTypes.WALL_CLOCK)
                || DeltaTypes.parts(type).stream().anyMatch(DeltaSchemas::hasWallClock);
    }

    /** The table with the columns that the lake has. */
    static TableSpec versionOf(DeltaMetadata metadata, TableSpec table) {
        return LakeColumns.of(
                table, metadata.properties().path(LakeColumns.PROPERTY).textValue());
    }

    /** Whether the lake has the table's partitioning, and its first columns and no others. */
    static boolean fits(DeltaMetadata metadata, TableSpec present) {
        TableSpec table = versionOf(metadata, present);
        ArrayNode stored = metadata.columns();
        List<String> partitioning = table.names(table.partitionColumns());
        return stored.size() <= table.schema().size()
                && metadata.partitionColumns().equals(partitioning)
                && IntStream.range(0, stored.size())
                        .allMatch(i ->
                                DeltaTypes.matches(stored.get(i), table.schema().column(i))
                                        && (stored.get(i).get("nullable").asBoolean()
                                                || !table.schema().column(i).nullable()));
    }

    /** Whether a later version has all the columns of an earlier one, in the same places of its files. */
    static boolean continues(DeltaMetadata before, DeltaMetadata after) {
        List<List<Object>> earlier = outline(before);
        List<List<Object>> later = outline(after);
        return before.partitionColumns().equals(after.partitionColumns())
                && later.size() >= earlier.size()
                && later.subList(0, earlier.size()).equals(earlier);
    }

    private static List<List<Object>> outline(DeltaMetadata metadata) {
        return allFields(metadata.columns()).stream()
                .<List<Object>>map(
                        field -> List.of(field.get("name"), physicalName(field, metadata), outline(field.get("type"))))
                .toList();
    }

    private static List<Object> outline(JsonNode type) {
        return List.of(
                type.isTextual() ? type : type.get("type"),
                DeltaTypes.parts(type).stream().map(DeltaSchemas::outline).toList());
    }

    static String physicalName(JsonNode field, DeltaMetadata metadata) {
        return (metadata.mapsColumns() ? field.path("metadata").path(PHYSICAL_NAME) : field.get("name")).asText();
    }

    /** Maps the lake's columns, unless they are. The files that there are have them under their names. */
    static void mapColumns(DeltaMetadata metadata) {
        if (!metadata.mapsColumns()) {
            metadata.properties().put(DeltaMetadata.COLUMN_MAPPING, "name");
            ArrayNode columns = metadata.columns();
            allFields(columns).forEach(field -> map(field, field.get("name").asText(), metadata));
            metadata.setColumns(columns);
        }
    }

    static void map(ObjectNode field, String physicalName, DeltaMetadata metadata) {
        int id = metadata.properties().path(LAST_ID).asInt() + 1;
        metadata.properties().put(LAST_ID, Integer.toString(id));
        field.withObjectProperty("metadata").put(ID, id).put(PHYSICAL_NAME, physicalName);
    }

    /** Gives the table the columns that it had. Ids that were used since stay used. */
    static void restore(DeltaMetadata metadata, DeltaMetadata earlier) {
        ArrayNode columns = earlier.columns();
        if (metadata.mapsColumns() && !earlier.mapsColumns()) {
            allFields(columns).forEach(field -> map(field, field.get("name").asText(), metadata));
        }
        if (earlier.mapsColumns()) {
            metadata.properties().put(DeltaMetadata.COLUMN_MAPPING, earlier.property(DeltaMetadata.COLUMN_MAPPING));
        }
        metadata.setColumns(columns);
        metadata.json().set("partitionColumns", earlier.json().get("partitionColumns"));
        metadata.properties().remove(LakeColumns.PROPERTY);
        Optional.ofNullable(earlier.properties().get(LakeColumns.PROPERTY))
                .ifPresent(version -> metadata.properties().set(LakeColumns.PROPERTY, version));
    }

    /** Firth does not keep nulls out of what is nested in an adopted column. */
    static void allowNestedNulls(DeltaMetadata metadata) {
        ArrayNode columns = metadata.columns();
        for (JsonNode column : columns) {
            for (String flag : List.of("containsNull", "valueContainsNull")) {
                allowNulls(column.get("type"), flag);
            }
            allowNulls(column.get("type"), "nullable");
        }
        if (!columns.equals(metadata.columns())) {
            metadata.setColumns(columns);
        }
    }

    private static void allowNulls(JsonNode node, String flag) {
        if (node.path(flag).isBoolean()) {
            ((ObjectNode) node).put(flag, true);
        }
        node.forEach(child -> allowNulls(child, flag));
    }

    /** Of the columns that the lake and the table both have. */
    static StoredField layout(DeltaMetadata metadata, TableSpec table) {
        return struct(metadata.columns(), table.schema().columns(), metadata).build();
    }

    private static StoredField.Builder struct(JsonNode stored, List<Field> fields, DeltaMetadata metadata) {
        StoredField.Builder layout = StoredField.newBuilder();
        for (int i = 0; i < Math.min(stored.size(), fields.size()); i++) {
            JsonNode field = stored.get(i);
            StoredField.Builder child =
                    layout(field.get("type"), fields.get(i).type(), metadata).setName(physicalName(field, metadata));
            if (metadata.mapsColumns()) {
                child.setId(field.path("metadata").path(ID).asInt())
                        .setById(metadata.property(DeltaMetadata.COLUMN_MAPPING).equals("id"));
            }
            // Another tool has added it, where the table has since added one of its own.
            layout.addChildren(DeltaTypes.matches(field, fields.get(i)) ? child.build() : Layouts.ABSENT);
        }
        return layout;
    }

    private static StoredField.Builder layout(JsonNode stored, DataType type, DeltaMetadata metadata) {
        List<Field> parts = Layouts.partsOf(type);
        if (stored.isTextual()) {
            return Layouts.named(parts).toBuilder()
                    .setAsInstant(type.kind() == DataType.Kind.TIMESTAMP_NTZ
                            && !stored.asText().equals(DeltaTypes.WALL_CLOCK));
        }
        if (stored.has("fields")) {
            return struct(stored.get("fields"), parts, metadata);
        }
        StoredField.Builder layout = StoredField.newBuilder();
        List<JsonNode> storedParts = DeltaTypes.parts(stored);
        for (int i = 0; i < Math.min(parts.size(), storedParts.size()); i++) {
            layout.addChildren(layout(storedParts.get(i), parts.get(i).type(), metadata)
                    .setName(parts.get(i).name()));
        }
        return layout;
    }
}
