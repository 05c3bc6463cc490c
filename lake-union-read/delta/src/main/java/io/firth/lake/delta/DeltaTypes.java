package io.firth.lake.delta;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import com.google.common.collect.ImmutableBiMap;
import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import io.firth.lake.format.ExistingLake;
import io.firth.lake.format.Layouts;
import io.firth.row.Shape;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Firth's types as Delta's, and back. */
final class DeltaTypes {
    static final String WALL_CLOCK = "timestamp_ntz";
    static final String TEXT_TYPE = "__CHAR_VARCHAR_TYPE_STRING";

    private static final Pattern DECIMAL = Pattern.compile("decimal\\((\\d+), *(\\d+)\\)");
    private static final ImmutableBiMap<String, DataType> PLAIN = ImmutableBiMap.<String, DataType>builder()
            .put("boolean", DataType.BOOLEAN)
            .put("byte", DataType.TINYINT)
            .put("short", DataType.SMALLINT)
            .put("integer", DataType.INT)
            .put("long", DataType.BIGINT)
            .put("float", DataType.FLOAT)
            .put("double", DataType.DOUBLE)
            .put("string", DataType.STRING)
            .put("binary", DataType.BINARY)
            .put("date", DataType.DATE)
            .put("timestamp", DataType.TIMESTAMP)
            .put(WALL_CLOCK, DataType.TIMESTAMP_NTZ)
            .put("variant", DataType.VARIANT)
            .buildOrThrow();

    private DeltaTypes() {}

    /** It is nullable, since Delta would take a nested NOT NULL for a constraint that it cannot check. */
    static ObjectNode field(Field field) {
        ObjectNode json = Json.object().put("name", field.name());
        json.set("type", type(field.type()));
        ObjectNode metadata = json.put("nullable", true).putObject("metadata");
        if (!field.comment().isEmpty()) {
            metadata.put("comment", field.comment());
        }
        return json;
    }

    /** A variant is a struct, which every reader takes. */
    static JsonNode type(DataType type) {
        ObjectNode json = Json.object();
        switch (type.kind()) {
            case ARRAY -> json.put("type", "array").put("containsNull", true).set("elementType", type(type.child(0)));
            case MAP -> {
                json.put("type", "map")
                        .put("valueContainsNull", true)
                        .set("keyType", type(type.child(0).child(0)));
                json.set("valueType", type(type.child(0).child(1)));
            }
            case STRUCT, VARIANT ->
                json.put("type", "struct")
                        .putArray("fields")
                        .addAll(Lists.transform(type.children(), DeltaTypes::field));
            default -> {
                return TextNode.valueOf(name(type));
            }
        }
        return json;
    }

    private static String name(DataType scalar) {
        return scalar.kind() == DataType.Kind.DECIMAL
                ? "decimal(" + scalar.precision() + "," + scalar.scale() + ")"
                : requireNonNull(PLAIN.inverse().get(new DataType(scalar.kind(), 0, 0, "", List.of())));
    }

    /** The types of an array's element, a map's key and value, or a struct's fields. */
    static List<JsonNode> parts(JsonNode type) {
        return switch (type.path("type").asText()) {
            case "array" -> List.of(type.get("elementType"));
            case "map" -> List.of(type.get("keyType"), type.get("valueType"));
            default ->
                Streams.stream(type.path("fields"))
                        .map(field -> field.get("type"))
                        .toList();
        };
    }

    /** Whether a column of the lake is one of the table's. The first release stored a wall clock as a timestamp. */
    static boolean matches(JsonNode stored, Field field) {
        return stored.get("name").asText().equals(field.name()) && matches(stored.get("type"), field.type());
    }

    private static boolean matches(JsonNode stored, DataType type) {
        if (Shape.of(type).isScalar()) {
            return stored.asText().replace(" ", "").equals(name(type))
                    || (type.kind() == DataType.Kind.TIMESTAMP_NTZ
                            && stored.asText().equals("timestamp"));
        }
        if (stored.isTextual()) {
            return type.kind() == DataType.Kind.VARIANT && stored.asText().equals("variant");
        }
        List<Field> wanted = Layouts.partsOf(type);
        List<JsonNode> parts = parts(stored);
        return stored.get("type").equals(type(type).get("type"))
                && parts.size() == wanted.size()
                && IntStream.range(0, parts.size())
                        .allMatch(i -> Shape.of(type) == Shape.STRUCT
                                ? matches(stored.get("fields").get(i), wanted.get(i))
                                : matches(parts.get(i), wanted.get(i).type()));
    }

    /** A column of another tool's table. What is nested in it may be null. */
    static Field column(JsonNode stored, String location) {
        DataType type = toFirth(stored.get("type"), stored.get("name").asText(), location);
        JsonNode notes = stored.path("metadata");
        if (type.equals(DataType.STRING)) {
            type = new DataType(type.kind(), 0, 0, notes.path(TEXT_TYPE).asText(), List.of());
        }
        return new Field(
                stored.get("name").asText(),
                type,
                stored.get("nullable").asBoolean(),
                notes.path("comment").asText());
    }

    private static DataType toFirth(JsonNode stored, String column, String location) {
        Matcher decimal = DECIMAL.matcher(stored.asText());
        if (decimal.matches()) {
            return DataType.decimal(Integer.parseInt(decimal.group(1)), Integer.parseInt(decimal.group(2)));
        }
        if (stored.isTextual()) {
            return Optional.ofNullable(PLAIN.get(stored.asText()))
                    .orElseThrow(() -> ExistingLake.unknownType(location, column, stored.asText()));
        }
        List<DataType> parts = parts(stored).stream()
                .map(part -> toFirth(part, column, location))
                .toList();
        return switch (stored.get("type").asText()) {
            case "array" -> DataType.array(parts.get(0));
            case "map" -> DataType.map(parts.get(0), parts.get(1));
            default ->
                DataType.struct(IntStream.range(0, parts.size())
                        .mapToObj(i ->
                                Field.of(stored.get("fields").get(i).get("name").asText(), parts.get(i)))
                        .toArray(Field[]::new));
        };
    }
}
