package io.firth.kafka;

import static io.firth.kafka.TestKafka.bytes;

import com.google.common.primitives.Bytes;
import java.nio.ByteBuffer;
import java.util.TreeMap;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.MessageUtil;
import org.apache.kafka.common.protocol.types.BoundField;
import org.apache.kafka.common.protocol.types.Schema;
import org.apache.kafka.common.protocol.types.Struct;
import org.apache.kafka.common.protocol.types.TaggedFields;
import org.apache.kafka.common.protocol.types.Type;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.utils.Utils;

/** Makes a request of any call and version from Kafka's own description of it, with one element in each list. */
final class SampleRequests {
    private SampleRequests() {}

    static byte[] of(ApiKeys key, short version, String name) {
        Struct body = (Struct) sample(key.messageType.requestSchemas()[version], name);
        ByteBuffer bytes = ByteBuffer.allocate(body.sizeOf());
        body.writeTo(bytes);
        RequestHeader header = new RequestHeader(key, version, "sample", 1);
        return Bytes.concat(
                Utils.toArray(MessageUtil.toByteBufferAccessor(header.data(), header.headerVersion())
                        .buffer()),
                bytes.array());
    }

    private static Object sample(Type type, String name) {
        if (type instanceof Schema schema) {
            Struct struct = new Struct(schema);
            for (BoundField field : schema.fields()) {
                struct.set(field, sample(field.def.type, name));
            }
            return struct;
        }
        if (type.isArray()) {
            return new Object[] {sample(type.arrayElementType().orElseThrow(), name)};
        }
        if (type instanceof TaggedFields) {
            return new TreeMap<>();
        }
        return switch (type.toString().replaceAll("COMPACT_|NULLABLE_", "")) {
            case "BOOLEAN" -> false;
            case "INT8" -> (byte) 2;
            case "INT16" -> (short) 1;
            case "INT32" -> 1;
            case "INT64" -> 1L;
            case "UUID" -> Uuid.ZERO_UUID;
            case "STRING" -> name;
            case "BYTES" -> ByteBuffer.allocate(3);
            case "RECORDS" -> MemoryRecords.EMPTY;
            default -> throw new IllegalArgumentException(type.toString());
        };
    }
}
