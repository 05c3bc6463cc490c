package io.firth.spark.stream;

import static io.firth.ErrorCode.CORRUPT_DATA;
import static io.firth.ErrorCode.UNKNOWN_VERSION;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.Maps;
import io.firth.proto.LogMark;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.spark.sql.connector.read.streaming.Offset;

/** How far a stream has read, as Spark keeps it in the checkpoint. */
final class StreamOffset extends Offset {
    private static final int VERSION = 1;
    private static final ObjectMapper JSON = new ObjectMapper();

    /** How many parts of the starting plan are read. */
    final int parts;
    /** The last commit that overwrote rows of a log table. */
    final long cleared;
    /** By bucket id. Buckets at offset 0 are left out, so that an empty new partition starts no batch. */
    final SortedMap<Long, Long> buckets = new TreeMap<>();

    /** By replica group: the history of the log that the offsets are of. Empty in an offset of the first release. */
    final SortedMap<Integer, LogMark> marks = new TreeMap<>();

    StreamOffset(int parts, long cleared, Map<Long, Long> buckets, Map<Integer, LogMark> marks) {
        this.marks.putAll(marks);
        this.parts = parts;
        this.cleared = cleared;
        this.buckets.putAll(Maps.filterValues(buckets, offset -> offset > 0));
    }

    static StreamOffset of(Offset offset) {
        return offset instanceof StreamOffset own ? own : parse(offset.json());
    }

    static StreamOffset parse(String json) {
        try {
            JsonNode root = JSON.readTree(json);
            if (root.path("version").asInt() != VERSION) {
                throw UNKNOWN_VERSION.error(
                        "The checkpoint's offset is from another source or a newer Firth: %s", json);
            }
            Map<Long, Long> buckets = new HashMap<>();
            root.required("buckets")
                    .properties()
                    .forEach(bucket -> buckets.put(
                            Long.parseLong(bucket.getKey()), bucket.getValue().asLong()));
            Map<Integer, LogMark> marks = new HashMap<>();
            root.path("marks")
                    .properties()
                    .forEach(mark -> marks.put(
                            Integer.parseInt(mark.getKey()),
                            LogMark.newBuilder()
                                    .setIncarnation(mark.getValue().required(0).asLong())
                                    .setWrites(mark.getValue().required(1).asLong())
                                    .build()));
            return new StreamOffset(
                    root.required("parts").asInt(), root.required("cleared").asLong(), buckets, marks);
        } catch (IOException | IllegalArgumentException e) {
            throw CORRUPT_DATA.causedBy(e, "The checkpoint's offset cannot be read: %s", json);
        }
    }

    /** Whatever their marks, which also move with writes that log nothing. */
    boolean isAt(StreamOffset other) {
        return parts == other.parts && cleared == other.cleared && buckets.equals(other.buckets);
    }

    long of(long bucket) {
        return buckets.getOrDefault(bucket, 0L);
    }

    @Override
    public String json() {
        ObjectNode root = JSON.createObjectNode()
                .put("version", VERSION)
                .put("parts", parts)
                .put("cleared", cleared);
        ObjectNode offsets = root.putObject("buckets");
        buckets.forEach((bucket, offset) -> offsets.put(bucket.toString(), offset));
        // Spark compares offsets as text, so one that had no marks must be written as it was.
        marks.forEach((group, mark) -> root.withObjectProperty("marks")
                .putArray(group.toString())
                .add(mark.getIncarnation())
                .add(mark.getWrites()));
        return root.toString();
    }
}
