package io.firth.lake.delta;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.CharMatcher;
import io.firth.lake.format.LakeColumns;
import io.firth.spec.Conversion;
import io.firth.spec.FieldOrigin;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;

/** Gives a Delta table the columns that its Firth table has now. No file changes, so a rename or a drop needs the columns mapped. */
final class DeltaEvolution {
    static final String TYPE_WIDENING = "delta.enableTypeWidening";

    /** Delta's writers take a name with one of these only if columns are mapped. */
    private static final CharMatcher NEEDS_MAPPING = CharMatcher.anyOf(" ,;{}()\n\t=");

    private final DeltaMetadata metadata;
    private final boolean isNew;

    private DeltaEvolution(DeltaMetadata metadata) {
        this.metadata = metadata;
        isNew = metadata.columns().isEmpty();
    }

    static void apply(DeltaMetadata metadata, TableSpec table) {
        ArrayNode before = metadata.columns();
        Conversion conversion = table.conversionFrom(
                before.isEmpty()
                        ? table.schemaId()
                        : DeltaSchemas.versionOf(metadata, table).schemaId());
        DeltaEvolution evolution = new DeltaEvolution(metadata);
        if (needsMapping(before, conversion.columns())) {
            DeltaSchemas.mapColumns(metadata);
        }
        ArrayNode columns = evolution.fields(metadata.columns(), conversion.columns());
        if (!columns.equals(metadata.columns())) {
            metadata.setColumns(columns);
        }
        table.names(table.partitionColumns()).forEach(metadata.json().putArray("partitionColumns")::add);
        LakeColumns.property(table).ifPresent(version -> metadata.properties().put(LakeColumns.PROPERTY, version));
    }

    /** The lake may lack the last columns of its version. */
    private static boolean isIn(JsonNode stored, FieldOrigin field) {
        return field.exists() && field.position() < stored.size();
    }

    private static boolean needsMapping(JsonNode stored, List<FieldOrigin> fields) {
        return fields.stream().filter(field -> isIn(stored, field)).count() < stored.size()
                || fields.stream()
                        .anyMatch(field -> isIn(stored, field)
                                ? !field.target().name().equals(field.source().name())
                                        || needsMapping(
                                                stored.get(field.position()).get("type"), field)
                                : DeltaSchemas.allFields(List.of(DeltaTypes.field(field.target()))).stream()
                                        .anyMatch(added -> NEEDS_MAPPING.matchesAnyOf(
                                                added.get("name").asText())));
    }

    private static boolean needsMapping(JsonNode type, FieldOrigin field) {
        List<JsonNode> parts = DeltaTypes.parts(type);
        return type.has("fields")
                ? needsMapping(type.get("fields"), field.parts())
                : IntStream.range(0, parts.size())
                        .anyMatch(i -> needsMapping(parts.get(i), field.parts().get(i)));
    }

    private ArrayNode fields(JsonNode stored, List<FieldOrigin> fields) {
        ArrayNode evolved = Json.object().arrayNode();
        fields.forEach(field -> evolved.add(
                isIn(stored, field) ? changed(stored.get(field.position()).deepCopy(), field) : added(field.target())));
        return evolved;
    }

    private ObjectNode added(Field field) {
        ObjectNode json = DeltaTypes.field(field);
        for (ObjectNode each : metadata.mapsColumns() ? DeltaSchemas.allFields(List.of(json)) : List.<ObjectNode>of()) {
            String name = each.get("name").asText();
            // DuckDB reads a partition column with another physical name as null. A later column's name may be a
            // dropped one's.
            DeltaSchemas.map(
                    each, isNew && !NEEDS_MAPPING.matchesAnyOf(name) ? name : "col-" + UUID.randomUUID(), metadata);
        }
        return json;
    }

    private ObjectNode changed(ObjectNode json, FieldOrigin field) {
        Field wanted = field.target();
        json.put("name", wanted.name()).put("nullable", json.get("nullable").asBoolean() || wanted.nullable());
        ObjectNode notes = json.withObjectProperty("metadata");
        if (!wanted.comment().isEmpty()) {
            notes.put("comment", wanted.comment());
        } else if (!field.source().comment().isEmpty()) {
            notes.remove("comment");
        }
        // An adopted CHAR or VARCHAR, whose length Delta's readers and writers go by.
        if (notes.has(DeltaTypes.TEXT_TYPE) && wanted.type().kind() == DataType.Kind.STRING) {
            if (wanted.type().annotation().contains("char(")) {
                notes.put(DeltaTypes.TEXT_TYPE, wanted.type().annotation());
            } else {
                notes.remove(DeltaTypes.TEXT_TYPE);
            }
        }
        return json.set("type", type(json.get("type"), field, notes, ""));
    }

    /** {@code notes} are those of the innermost field of a struct that the type is in, and {@code path} leads to it from there. */
    private JsonNode type(JsonNode stored, FieldOrigin field, ObjectNode notes, String path) {
        if (field.isRetyped()) {
            JsonNode wider = DeltaTypes.type(field.target().type());
            ObjectNode change = notes.withArrayProperty("delta.typeChanges")
                    .addObject()
                    .put("fromType", stored.asText())
                    .put("toType", wider.asText());
            if (!path.isEmpty()) {
                change.put("fieldPath", path.substring(1));
            }
            metadata.properties().put(TYPE_WIDENING, "true");
            return wider;
        }
        if (stored instanceof ObjectNode nested) {
            if (nested.has("fields")) {
                return nested.set("fields", fields(nested.get("fields"), field.parts()));
            }
            for (FieldOrigin part : field.parts()) {
                String name = part.target().name();
                nested.set(name + "Type", type(nested.get(name + "Type"), part, notes, path + "." + name));
            }
        }
        return stored;
    }
}
