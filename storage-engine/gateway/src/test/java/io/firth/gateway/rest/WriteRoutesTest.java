package io.firth.gateway.rest;

import static io.firth.gateway.Rest.at;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.TableCommands;
import io.firth.gateway.FlightClient;
import io.firth.gateway.Rest;
import io.firth.gateway.TestGateway;
import io.firth.proto.AlterTable;
import io.firth.proto.ColumnChange;
import io.firth.proto.ValueRule;
import io.firth.row.JavaRow;
import io.firth.row.RowPacker;
import io.firth.spec.ColumnChanges;
import io.firth.spec.FieldMetas;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class WriteRoutesTest {
    private static final TestGateway GATEWAY = TestGateway.shared();

    private final Rest rest = GATEWAY.rest();

    @Test
    void aBodyIsWrittenWholeOrNotAtAll() throws Exception {
        TablePath path = GATEWAY.create(TestTables.KEYED.partitionedBy("v").withPrimaryKey("id", "v"));
        // Several batches are staged before the bad row is met, and much follows it.
        String good = IntStream.range(0, 12_000)
                .mapToObj(id -> "{'id': " + id + ", 'v': '" + "p".repeat(500) + "'}\n")
                .collect(joining());
        rest.send("POST " + at(path) + "/rows", good + "{'v': 'no key'}\n" + good)
                .isRefused(400, "Row 12001, line 12001: Column 'id'");

        assertThat(GATEWAY.read(path)).isEmpty();
        assertThat(GATEWAY.admin().listPartitions(path)).isEmpty();
    }

    @Test
    void anIdempotencyKeyMakesARetrySafeEvenSideBySide() throws Exception {
        TablePath path = GATEWAY.create(TestTables.LOG);
        String post = "POST " + at(path) + "/rows";
        rest.send(post, "[{'id': 'bad'}]", "Idempotency-Key", "k1").isRefused(400, "bad");
        ExecutorService threads = Executors.newCachedThreadPool();
        Callable<Rest.Answer> retry = () -> rest.send(post, "[{'id': 1, 'v': 'a'}]", "Idempotency-Key", "k1");
        for (Future<Rest.Answer> answer : threads.invokeAll(Collections.nCopies(6, retry))) {
            answer.get().is("{'rows': 1}");
        }
        threads.shutdown();
        rest.send(post, "[{'id': 9}]", "Idempotency-Key", "k1").isRefused(422, "KEY_REUSED");
        rest.send(post, "[{'id': 2, 'v': 'a'}]", "Idempotency-Key", "k2").isDone();

        assertSameRows(GATEWAY.read(path), rows(1, 3, "a"));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "STRING | {'a': 1, 'a': 2}",
                "INT | {'1': 1, '1.0': 2}",
                "DECIMAL(5,2) | {'1.5': 1, '1.50': 2}",
                "TIMESTAMP | {'2026-01-01T01:00:00+01:00': 1, '2026-01-01T00:00:00.0000001Z': 2}",
                "BINARY | {'AA==': 1, 'AA': 2}",
                "ARRAY<INT> | [{'key': [1], 'value': 1}, {'key': [1], 'value': 2}]"
            })
    void aMapWithARepeatedKeyIsRefused(String keyType, String map) throws Exception {
        String name = "maps_" + keyType.replaceAll("\\W", "");
        rest.send(
                        "POST /v1/tables",
                        "{'name': '" + name + "', 'columns': [{'name': 'm', 'type': 'MAP<" + keyType + ", INT>'}]}")
                .isDone();
        rest.send("POST /v1/tables/default/" + name + "/rows", "{'m': " + map + "}")
                .isRefused(400, "key");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aFieldThatIsLeftOutGetsItsDefault(boolean keyed) throws Exception {
        TablePath path = GATEWAY.create(keyed ? TestTables.KEYED : TestTables.LOG);
        Field value = Field.of("state", DataType.STRING);
        Cluster cluster = GATEWAY.connection().cluster();
        ValueRule.Builder rule = ValueRule.newBuilder()
                .setDefaultSql("'new'")
                .setConstant(ByteString.copyFrom(
                        new RowPacker(List.of(value)).pack(new JavaRow(List.of(value)).of(Row.of("new")))));
        AlterTable.Builder alter =
                AlterTable.newBuilder().setTableId(cluster.table(path).id());
        TableCommands.alter(
                cluster,
                alter.clone()
                        .addColumnChanges(ColumnChanges.adding(FieldMetas.encode(List.of(value)).get(0).toBuilder()
                                .setRule(rule)
                                .build())));
        rest.send("POST " + at(path) + "/rows", "[{'id': 1}, {'id': 2, 'state': null}]")
                .isDone();
        try (FlightClient flight = new FlightClient(GATEWAY.running().flightPort(), Map.of())) {
            var put = flight.put(path);
            put.send(FlightClient.batch(List.of(Row.of(3L, "a"))));
            FlightClient.commit(put);
        }
        assertThat(GATEWAY.read(path))
                .containsExactlyInAnyOrder(Row.of(1L, null, "new"), Row.of(2L, null, null), Row.of(3L, "a", "new"));
        TableCommands.alter(
                cluster,
                alter.addColumnChanges(ColumnChange.newBuilder()
                        .addPath("state")
                        .setSetDefault(ValueRule.newBuilder().setDefaultSql("current_user()"))));
        rest.send("POST " + at(path) + "/rows", "{'id': 4}").isRefused(400, "only Spark");
    }

    @Test
    void csvIsOneCommitThatSetsTheColumnsOfItsHeader() throws Exception {
        TablePath path = GATEWAY.create(TableDefinition.of(
                        Field.of("id", DataType.INT),
                        Field.of("day", DataType.DATE),
                        Field.of("at", DataType.TIMESTAMP))
                .withPrimaryKey("id"));
        String[] csv = {"Content-Type", "text/csv; charset=utf-8"};
        rest.send("POST " + at(path) + "/rows", "{'id': 1, 'at': '2026-01-31T12:00:00.5+0000'}\r{'id': 2}\r")
                .is("{'rows': 2}");
        rest.send("POST " + at(path) + "/rows", "id;day\n1;01/02/2026", csv).isRefused(400, "parameter 'date_order'");
        rest.send("POST " + at(path) + "/rows", "id;day\n3;2026-01-01\n;2026-01-01", csv)
                .isRefused(400, "Line 3");
        rest.send("POST " + at(path) + "/rows?date_order=dmy", "{'id': 3}").isRefused(400, "text/csv");
        rest.send("POST " + at(path) + "/rows?date_order=dmy", "id;day\n1;01/02/2026", csv)
                .is("{'rows': 1}");
        rest.send("POST " + at(path) + "/deletes", "ID\n2", csv).is("{'rows': 1}");
        rest.send("GET " + at(path) + "/rows")
                .is("{'rows': [{'id': 1, 'day': '2026-02-01', 'at': '2026-01-31T12:00:00.500Z'}], 'cursor': null}");
    }
}
