package io.firth.gateway.rest;

import static io.firth.gateway.Rest.at;
import static io.firth.gateway.Rest.texts;
import static io.firth.testing.TestTables.rows;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.firth.gateway.FlightClient;
import io.firth.gateway.Rest;
import io.firth.gateway.TestGateway;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ReadRoutesTest {
    private static final TestGateway GATEWAY = TestGateway.shared();

    private final Rest rest = GATEWAY.rest();

    @Test
    void aTailGivesEachRecordOnceHoweverItsPagesAreCut() throws Exception {
        TablePath path = GATEWAY.create(TestTables.LOG.withOption("bucket.key", "id"));
        GATEWAY.write(path, rows(0, 40, "a"));
        GATEWAY.write(path, rows(40, 48, "b".repeat(1 << 20)));
        String tail = "GET " + at(path) + "/tail?limit=15&";
        List<String> numbers = new ArrayList<>();
        JsonNode page = rest.send(tail + "from=earliest").json();
        List<String> ids = texts(page, "/id");
        while (!page.get("records").isEmpty()) {
            numbers.addAll(texts(page, "/row/id"));
            page = rest.send(tail + "wait=0&cursor=" + page.get("cursor").asText())
                    .json();
        }
        assertThat(numbers).hasSize(48).doesNotHaveDuplicates();
        assertThat(texts(rest.send(tail + "from=" + ids.get(2)).json(), "/id")).startsWith(ids.get(2), ids.get(3));

        String cursor =
                rest.send(tail + "from=latest&wait=0").json().get("cursor").asText();
        FutureTask<JsonNode> waiting = new FutureTask<>(
                () -> rest.send(tail + "wait=20s&cursor=" + cursor).json());
        new Thread(waiting).start();
        GATEWAY.write(path, rows(99, 100, "live"));
        assertThat(texts(waiting.get(), "/row/v")).containsExactly("live");

        rest.send("GET " + at(GATEWAY.create(TestTables.LOG)) + "/tail?cursor=" + cursor)
                .isRefused(400, "cursor is not of");
        GATEWAY.admin().alterOptions(path, Map.of("table.log.ttl", "1ms"), List.of());
        GATEWAY.admin().expire(path);
        rest.send(tail + "cursor=" + cursor).isRefused(410, "expired");
    }

    @Test
    void theNewestRecordsComeFirstHoweverManyCameAtOnce() throws Exception {
        TablePath path = GATEWAY.create(TestTables.LOG.withOption("bucket.num", "1"));
        String newest = "GET " + at(path) + "/newest?limit=3";
        rest.send(newest).is("{'records': []}");
        GATEWAY.write(path, rows(0, 20_000, "a"));
        assertThat(texts(rest.send(newest).json(), "/row/id")).containsExactly("19999", "19998", "19997");
        GATEWAY.write(path, rows(0, 20, "b".repeat(1 << 20)));
        assertThat(texts(rest.send(newest).json(), "/row/id")).containsExactly("19", "18");
    }

    @Test
    void manyPartitionsMakeNeitherALongCursorNorManyEndpoints() throws Exception {
        TablePath path = GATEWAY.create(TableDefinition.of(Field.of("id", DataType.INT), Field.of("part", DataType.INT))
                .partitionedBy("part")
                .withOption("bucket.key", "id"));
        rest.send(
                        "POST " + at(path) + "/rows",
                        IntStream.range(0, 4000)
                                .mapToObj(id -> "{'id': %d, 'part': %d}".formatted(id, id % 500))
                                .collect(joining()))
                .isDone();
        String cursor = rest.send("GET " + at(path) + "/tail?from=latest&wait=0")
                .json()
                .get("cursor")
                .asText();
        rest.send("POST " + at(path) + "/rows", "{'id': -1, 'part': 7}").isDone();
        assertThat(cursor.length()).isLessThan(3000);
        assertThat(texts(
                        rest.send("POST " + at(path) + "/tail", "{'cursor': '" + cursor + "'}")
                                .json(),
                        "/row/id"))
                .containsExactly("-1");
        assertThat(texts(rest.send("GET " + at(path) + "/newest?limit=1").json(), "/row/id"))
                .containsExactly("-1");
        try (FlightClient flight = new FlightClient(GATEWAY.running().flightPort(), Map.of())) {
            assertThat(flight.plan(path)).hasSizeBetween(16, 17);
        }
    }
}
