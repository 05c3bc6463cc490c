package io.firth.kafka;

import static io.firth.kafka.TestKafka.assertFails;
import static io.firth.kafka.TestKafka.bytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.primitives.Bytes;
import com.google.common.primitives.Ints;
import com.sun.net.httpserver.HttpServer;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.wire.Threads;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.InvalidRecordException;
import org.junit.jupiter.api.Test;

/** Avro values, with their schemas in a registry. */
class AvroTest {
    private static final String PLACE =
            "{'type': 'record', 'name': 'Place', 'fields': [{'name': 'city', 'type': 'string'}]}".replace('\'', '"');
    private static final String ORDER = """
    {"type": "record", "name": "Order", "fields": [
      {"name": "id", "type": "long"},
      {"name": "total", "type": ["null", {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}]},
      {"name": "day", "type": {"type": "int", "logicalType": "date"}},
      {"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}},
      {"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]}},
      {"name": "tags", "type": {"type": "map", "values": {"type": "array", "items": "float"}}},
      {"name": "place", "type": "Place"}]}""";

    private static byte[] framed(int id, byte[] value) {
        return Bytes.concat(new byte[1], Ints.toByteArray(id), value);
    }

    @Test
    void valuesBecomeColumnsAndABrokenRegistryLosesNothing() throws IOException {
        AtomicInteger outages = new AtomicInteger(1);
        Map<String, Object> entries = Map.of(
                "/r/schemas/ids/1",
                Map.of("schema", ORDER, "references", List.of(Map.of("subject", "a place", "version", 3))),
                "/r/subjects/a place/versions/3",
                Map.of("schema", PLACE),
                "/r/schemas/ids/2",
                Map.of("schema", "\"long\""),
                "/r/schemas/ids/3",
                Map.of("schema", "{\"type\": \"array\", \"items\": \"null\"}"));
        HttpServer registry = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        registry.createContext("/", call -> {
            Object entry = entries.get(call.getRequestURI().getPath());
            boolean allowed = "Basic dTpw".equals(call.getRequestHeaders().getFirst("Authorization"));
            call.sendResponseHeaders(
                    !allowed ? 401 : outages.getAndDecrement() > 0 ? 503 : entry == null ? 404 : 200, 0);
            new ObjectMapper().writeValue(call.getResponseBody(), entry);
        });
        registry.start();
        try (TestKafka kafka = new TestKafka(
                1,
                Map.of(
                        "kafka.schema-registry.url",
                        "http://127.0.0.1:" + registry.getAddress().getPort() + "/r",
                        "kafka.schema-registry.login",
                        "u:p"))) {
            String topic = kafka.table(TableDefinition.of(
                            Field.of("id", DataType.BIGINT),
                            Field.of("total", DataType.decimal(9, 2)),
                            Field.of("day", DataType.DATE),
                            Field.of("at", DataType.TIMESTAMP),
                            Field.of("state", DataType.STRING),
                            Field.of("tags", DataType.map(DataType.STRING, DataType.array(DataType.FLOAT))),
                            Field.of("place", DataType.struct(Field.of("city", DataType.STRING))))
                    .withPrimaryKey("id"));
            Schema.Parser parser = new Schema.Parser();
            Schema place = parser.parse(PLACE);
            Schema order = parser.parse(ORDER);
            ByteArrayOutputStream value = new ByteArrayOutputStream();
            new GenericDatumWriter<>(order)
                    .write(
                            new GenericRecordBuilder(order)
                                    .set("id", 1L)
                                    .set("total", ByteBuffer.wrap(new byte[] {-4, 0}))
                                    .set("day", -1)
                                    .set("at", 1_000_001L)
                                    .set(
                                            "state",
                                            new GenericData.EnumSymbol(
                                                    order.getField("state").schema(), "PAID"))
                                    .set("tags", Map.of("t", List.of(0.1f, Float.NaN)))
                                    .set(
                                            "place",
                                            new GenericRecordBuilder(place)
                                                    .set("city", "Tromsø")
                                                    .build())
                                    .build(),
                            EncoderFactory.get().directBinaryEncoder(value, null));
            Producer<byte[], byte[]> producer = kafka.producer();
            BiConsumer<byte[], byte[]> sending =
                    (key, bytes) -> Threads.join(producer.send(new ProducerRecord<>(topic, key, bytes)));
            sending.accept(null, framed(1, value.toByteArray()));
            assertThat(kafka.rows(topic))
                    .containsExactly(Row.of(
                            1L,
                            new BigDecimal("-10.24"),
                            LocalDate.of(1969, 12, 31),
                            Instant.ofEpochSecond(1, 1000),
                            "PAID",
                            Map.of("t", List.of(0.1f, Float.NaN)),
                            Row.of("Tromsø")));
            assertFails(
                    InvalidRecordException.class,
                    "not Avro",
                    () -> sending.accept(null, framed(1, Arrays.copyOf(value.toByteArray(), 9))));
            assertFails(
                    InvalidRecordException.class,
                    "no schemas/ids/9",
                    () -> sending.accept(null, framed(9, new byte[0])));
            assertFails(
                    InvalidRecordException.class,
                    "too large",
                    () -> sending.accept(null, framed(3, new byte[] {-2, -1, -1, 127})));
            sending.accept(framed(2, new byte[] {2}), null);
            assertThat(kafka.rows(topic)).isEmpty();
        } finally {
            registry.stop(0);
        }
    }
}
