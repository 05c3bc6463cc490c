package io.firth.lake.delta;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Ascii;
import com.google.common.collect.Streams;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.UUID;

/** A table's {@code metaData} action, which may be changed for a commit. */
record DeltaMetadata(ObjectNode json) {
    static final String COLUMN_MAPPING = "delta.columnMapping.mode";

    static DeltaMetadata empty(TableSpec table) {
        ObjectNode json =
                Json.object().put("id", UUID.randomUUID().toString()).put("createdTime", System.currentTimeMillis());
        json.putObject("format").put("provider", "parquet").putObject("options");
        table.names(table.partitionColumns()).forEach(json.putArray("partitionColumns")::add);
        json.putObject("configuration");
        DeltaMetadata metadata = new DeltaMetadata(json);
        metadata.setColumns(json.arrayNode());
        return metadata;
    }

    /** A copy. */
    ArrayNode columns() {
        return (ArrayNode) Json.parse(json.get("schemaString").asText()).get("fields");
    }

    void setColumns(ArrayNode columns) {
        json.put("schemaString", Json.text(Json.object().put("type", "struct").set("fields", columns)));
    }

    List<String> partitionColumns() {
        return Streams.stream(json.path("partitionColumns"))
                .map(JsonNode::asText)
                .toList();
    }

    ObjectNode properties() {
        return json.withObjectProperty("configuration");
    }

    /** In lower case, and empty if it is not set. */
    String property(String name) {
        return Ascii.toLowerCase(properties().path(name).asText());
    }

    boolean mapsColumns() {
        return List.of("name", "id").contains(property(COLUMN_MAPPING));
    }
}
