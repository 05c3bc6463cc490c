package io.firth.gateway.http;

import static io.firth.gateway.RawClient.head;
import static io.firth.gateway.Rest.at;
import static io.firth.gateway.TestGateway.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.gateway.RawClient;
import io.firth.gateway.Rest;
import io.firth.gateway.TestGateway;
import io.firth.gateway.backend.Slots;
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
    private static final Duration NEVER = Duration.ofDays(1);

    private final TablePath path = GATEWAY.create(TestTables.LOG);
    private final String post = "POST " + at(path) + "/rows";

    private static TestPort port(Timeouts timeouts) {
        return new TestPort(GATEWAY.running(), Capacity.CALLS, timeouts);
    }

    @Test
    void hundredsOfHalfSentRequestsKeepNobodyWaiting() throws Exception {
        try (TestPort port = port(new Timeouts(NEVER, NEVER, NEVER))) {
            List<RawClient> heads = port.open(300, i -> "GET /health HTTP/1.1|Ho");
            List<RawClient> bodies = port.open(300, i -> head(post, "Transfer-Encoding: chunked") + "6|{\"id\":|");
            port.awaitFreeCalls(Capacity.CALLS - 300);
            port.assertIdle();
            port.rest.send(post, "{'id': 1}").is("{'rows': 1}");

            assertThat(heads.get(0).send("st: localhost||").statusLine()).contains("200");
            assertThat(bodies.get(0).send("2|2}|0||").statusLine()).contains("200");
            for (RawClient client : bodies) {
                client.close();
            }
            port.awaitFreeCalls(Capacity.CALLS);
        }
        assertThat(GATEWAY.read(path)).hasSize(2);
    }

    @Test
    void aLongBodyIsNotReadUntilThereIsRoomForIt() throws Exception {
        try (TestPort port = port(Timeouts.DEFAULT)) {
            Slots.Slot first = port.capacity.largeBodies.take().get();
            port.capacity.largeBodies.take().get();
            FutureTask<Rest.Answer> upload =
                    new FutureTask<>(() -> port.rest.send(post, "{'id': 1}" + " ".repeat(2 << 20)));
            new Thread(upload).start();
            port.awaitFreeCalls(Capacity.CALLS - 1);
            port.rest.send(post, "{'id': 2}" + " ".repeat(200_000)).isDone();
            assertThat(GATEWAY.read(path)).hasSize(1);

            first.close();
            upload.get().is("{'rows': 1}");
            port.capacity.largeBodies.take().get();
        }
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
            port.awaitFreeCalls(Capacity.CALLS);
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
            port.awaitFreeCalls(Capacity.CALLS);
        }
        assertThat(GATEWAY.read(path)).isEmpty();
    }

    @Test
    void anAnswerThatIsNotReadInTimeIsDropped() throws Exception {
        try (TestPort port = port(new Timeouts(NEVER, NEVER, Duration.ofSeconds(1)))) {
            RawClient reader = port.open(head("GET /long-page"));
            eventually().until(reader::isAnswered);
            port.awaitFreeCalls(Capacity.CALLS);
            assertThat(reader.readAll().length()).isLessThan(TestPort.LONG_ANSWER.length);
        }
    }
}
