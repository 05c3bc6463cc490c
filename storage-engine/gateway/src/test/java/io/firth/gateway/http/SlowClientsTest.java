package io.firth.gateway.http;

import static io.firth.gateway.RawClient.head;
import static io.firth.gateway.Rest.at;
import static io.firth.gateway.TestGateway.eventually;
import static io.firth.gateway.http.TestPort.NEVER;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.batch.Limits;
import io.firth.gateway.RawClient;
import io.firth.gateway.Rest;
import io.firth.gateway.TestGateway;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

/** A client that sends or reads slowly holds no thread, only so much memory, and not for ever. */
class SlowClientsTest {
    private static final TestGateway GATEWAY = TestGateway.shared();
    private static final Duration BRIEF = Duration.ofMillis(300);

    private final TablePath path = GATEWAY.create(TestTables.LOG);
    private final String post = "POST " + at(path) + "/rows";

    private static TestPort port(Timeouts timeouts) {
        return new TestPort(GATEWAY.running(), timeouts);
    }

    @Test
    void hundredsOfHalfSentRequestsKeepNobodyWaiting() throws Exception {
        try (TestPort port = port(new Timeouts(NEVER, NEVER, NEVER))) {
            List<RawClient> heads = port.open(300, i -> "GET /health HTTP/1.1|Ho");
            List<RawClient> bodies = port.open(600, i -> head(post, "Transfer-Encoding: chunked") + "6|{\"id\":|");
            port.awaitCalls(600);
            port.assertIdle();
            port.rest.send(post, "{'id': 1}").is("{'rows': 1}");

            assertThat(heads.get(0).send("st: localhost||").statusLine()).contains("200");
            assertThat(bodies.get(0).send("2|2}|0||").statusLine()).contains("200");
            for (RawClient client : bodies) {
                client.close();
            }
            port.awaitCalls(0);
        }
        assertThat(GATEWAY.read(path)).hasSize(2);
    }

    private static TestPort port(int connections, long bodyBytes, Duration grace) {
        return new TestPort(GATEWAY.running(), new Capacity(connections, 1, bodyBytes, grace), Timeouts.DEFAULT);
    }

    private String halfSent(int bytes) {
        return head(post, "Content-Length: " + 2 * bytes) + " ".repeat(bytes);
    }

    @Test
    void aNewConnectionTakesThePlaceOfTheOneThatHasWaitedLongest() throws Exception {
        try (TestPort port = port(20, 1 << 20, NEVER)) {
            RawClient oldest = port.open(halfSent(10));
            port.awaitCalls(1);
            port.open(60, i -> "GET /health HTTP/1.1|Ho");

            port.assertIdle();
            port.rest.send(post, "{'id': 1}").isDone();
            eventually().until(() -> oldest.refuses(" "));
            assertThat(port.capacity.connections.takenPlaces()).isLessThanOrEqualTo(20);
        }
    }

    @Test
    void halfSentBodiesTakeRoomOnlyForWhatHasArrived() throws Exception {
        try (TestPort port = port(Timeouts.DEFAULT)) {
            port.open(50, i -> head(post, "Content-Length: 60000000") + " ".repeat(100_000));
            port.awaitCalls(50);
            port.assertIdle();

            port.rest.send(post, "{'id': 1}" + " ".repeat(2 << 20)).is("{'rows': 1}");
            assertThat(port.capacity.bodies.takenBytes()).isLessThan(50 * 150_000);
        }
    }

    @Test
    void aLongBodyIsNotReadUntilThereIsRoomForIt() throws Exception {
        try (TestPort port = port(100, 100_000, NEVER)) {
            RawClient first = port.open(halfSent(200_000));
            eventually().until(() -> port.capacity.bodies.takenBytes() > 150_000);
            FutureTask<Rest.Answer> upload =
                    new FutureTask<>(() -> port.rest.send(post, "{'id': 1}" + " ".repeat(2 << 20)));
            new Thread(upload).start();
            port.awaitCalls(2);
            port.rest.send(post, "{'id': 2}").isDone();
            assertThat(GATEWAY.read(path)).hasSize(1);

            first.close();
            upload.get().is("{'rows': 1}");
            eventually().until(() -> port.capacity.bodies.takenBytes() == 0);
        }
    }

    @Test
    void aStalledBodyOrAnswerIsEvictedOnlyWhenOthersNeedItsRoom() throws Exception {
        try (TestPort port = port(100, 100_000, Duration.ZERO)) {
            RawClient stalled = port.open(halfSent(200_000));
            eventually().until(() -> port.capacity.bodies.takenBytes() > 150_000);
            port.rest.send(post, "{'id': 1}").isDone();
            assertThat(stalled.refuses(" ")).isFalse();

            port.rest.send(post, "{'id': 2}" + " ".repeat(2 << 20)).isDone();
            eventually().until(() -> stalled.refuses(" "));

            // More than there are room and slots for.
            port.open(20, i -> head("GET /long-page"));
            port.rest.send("GET " + at(path) + "/tail?wait=0").isDone();
            port.awaitCalls(9);
        }
    }

    @Test
    void aRowOfTheLargestSizeGoesInAndComesOut() throws Exception {
        String value = "é".repeat((Limits.MAX_ROW_BYTES - 64) / 2);
        TablePath keyed = GATEWAY.create(TestTables.KEYED);
        Rest rest = GATEWAY.rest();
        rest.send("POST " + at(keyed) + "/rows", "{'id': 1, 'v': '" + value + "'}")
                .isDone();

        assertThat(Rest.texts(rest.send("GET " + at(keyed) + "/tail").json(), "/row/v")
                        .equals(List.of(value)))
                .isTrue();
        assertThat(rest.send("POST " + at(keyed) + "/lookup", "{'id': 1}")
                        .json()
                        .at("/rows/0/v")
                        .asText()
                        .equals(value))
                .isTrue();
    }

    @Test
    void longHeadsShareABoundedRoom() throws Exception {
        try (TestPort port = port(Timeouts.DEFAULT)) {
            port.capacity.headBytes.drainPermits();
            port.capacity.headBytes.release(20_000);
            String begun = "GET /health?" + "x".repeat(Capacity.FREE_HEAD_BYTES + 15_000);
            RawClient first = port.open(begun);
            eventually().until(() -> port.capacity.headBytes.availablePermits() < 5000);

            RawClient second = port.open(begun);
            eventually().until(() -> second.refuses("x"));
            port.assertIdle();
            first.close();
            eventually().until(() -> port.capacity.headBytes.availablePermits() == 20_000);
        }
    }

    @Test
    void slowReadersKeepNobodyFromBuildingAnAnswer() throws Exception {
        try (TestPort port = port(Timeouts.DEFAULT)) {
            List<RawClient> readers = port.open(12, i -> head("GET /long-page", "Connection: close"));
            for (RawClient reader : readers) {
                eventually().until(reader::isAnswered);
            }
            port.assertIdle();
            port.rest.send("GET " + at(path) + "/tail?wait=0").isDone();
            port.rest.send("GET /long-list").isRefused(503, "busy");

            assertThat(readers.get(0).readAll().length()).isGreaterThan(TestPort.LONG_ANSWER.length);
            for (RawClient reader : readers) {
                reader.close();
            }
            port.awaitCalls(0);
            eventually().until(() -> port.rest.send("GET /long-list").status() == 200);
        }
    }

    @Test
    void aSilentConnectionIsClosed() throws Exception {
        try (TestPort port = port(new Timeouts(BRIEF, NEVER, NEVER))) {
            assertThat(port.open("").readAll()).isEmpty();
            assertThat(port.open("GET /health HTTP/1.1|Ho").readAll()).isEmpty();
        }
    }

    @Test
    void aTrickleDoesNotPutOffTheDeadline() throws Exception {
        try (TestPort port = port(new Timeouts(NEVER, Duration.ofSeconds(1), NEVER))) {
            List<RawClient> clients = List.of(
                    port.open("GET /health HTTP/1.1|Field: x"),
                    port.open(head("GET /health") + "GET /health HTTP/1.1|Field: x"),
                    port.open(head(post, "Content-Length: 100000") + "{\"id\": 1}"),
                    port.open(head("POST /nowhere", "Content-Length: 100000")));
            eventually().until(() -> {
                boolean all = true;
                for (RawClient client : clients) {
                    all &= client.refuses(" ");
                }
                return all;
            });
            port.awaitCalls(0);
        }
        assertThat(GATEWAY.read(path)).isEmpty();
    }

    @Test
    void anAnswerThatIsNotReadInTimeIsDropped() throws Exception {
        try (TestPort port = port(new Timeouts(NEVER, NEVER, Duration.ofSeconds(1)))) {
            RawClient reader = port.open(head("GET /long-page"));
            eventually().until(reader::isAnswered);
            port.awaitCalls(0);
            assertThat(reader.readAll().length()).isLessThan(TestPort.LONG_ANSWER.length);
        }
    }
}
