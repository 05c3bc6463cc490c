package io.firth.gateway.http;

import static io.firth.gateway.RawClient.head;
import static io.firth.gateway.Rest.at;
import static io.firth.gateway.Rest.texts;
import static io.firth.gateway.TestGateway.eventually;
import static io.firth.gateway.http.TestPort.CALLS;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.firth.client.write.StatementTurn;
import io.firth.gateway.RawClient;
import io.firth.gateway.TestGateway;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A call that waits for the cluster holds no thread, keeps out no call that does not wait, and ends when its client leaves. */
class WaitingCallsTest {
    private static final TestGateway GATEWAY = TestGateway.shared();

    private final TestPort port = new TestPort(GATEWAY.running(), Timeouts.DEFAULT);
    private final TablePath path = GATEWAY.create(TestTables.LOG.withOption("bucket.num", "1"));
    private final String tail = "GET " + at(path) + "/tail?wait=20s";

    @AfterEach
    void close() throws IOException {
        port.close();
    }

    private void assertFullButIdle(List<RawClient> waiting) throws Exception {
        port.awaitCalls(CALLS);
        port.assertIdle();
        port.rest.send("GET " + at(path) + "/tail?wait=0").isDone();
        for (RawClient client : waiting) {
            assertThat(client.isAnswered()).isFalse();
        }
    }

    private static void leave(List<RawClient> clients, String told) throws IOException {
        for (RawClient client : clients) {
            client.stopSending();
        }
        for (RawClient client : clients) {
            assertThat(client.readAll()).startsWith("HTTP/1.1 503").contains(told);
        }
    }

    @Test
    void tails() throws Exception {
        List<RawClient> tails = port.open(CALLS, i -> head(tail, "Connection: close"));
        assertFullButIdle(tails);
        port.rest.send(tail).isRefused(503, "wait=0");

        leave(tails.subList(0, 10), "has left");
        port.awaitCalls(CALLS - 10);
        GATEWAY.write(path, rows(0, 1, "live"));
        for (RawClient client : tails.subList(10, CALLS)) {
            assertThat(client.readAll()).startsWith("HTTP/1.1 200").contains("\"live\"");
        }
    }

    @Test
    void consumersThatHaveLeftTakeNoRecords() throws Exception {
        GATEWAY.connection().subscriptions().create("waited", path.name(), Map.of("ackTimeout", "1h"));
        String consumers = "POST /v1/subscriptions/waited/consumers/";
        List<RawClient> waiting = port.open(CALLS, i -> head(consumers + "c" + i + "/receive?wait=20s"));
        eventually()
                .until(() -> GATEWAY.connection()
                                .subscriptions()
                                .describe("waited")
                                .consumers()
                                .size()
                        == CALLS);
        assertFullButIdle(waiting);

        leave(waiting, "has left");
        port.awaitCalls(0);
        // On the connection that withdrew the claims, so it comes after them.
        port.rest.send("POST " + at(path) + "/rows", "{'id': 1}").isDone();
        JsonNode page = port.rest.send(consumers + "late/receive?wait=20s").json();
        assertThat(texts(page, "/attempt")).containsExactly("1");
    }

    @Test
    void writesBehindAStatementAndOnlyThoseWhoseClientStayedAreWritten() throws Exception {
        List<RawClient> writes;
        try (StatementTurn turn = GATEWAY.hold(path)) {
            writes = port.open(CALLS, i -> head("POST " + at(path) + "/rows", "Content-Length: 8") + "{\"id\":1}");
            assertFullButIdle(writes);
            leave(writes.subList(0, 10), "Nothing was written");
        }
        for (RawClient client : writes.subList(10, CALLS)) {
            assertThat(client.statusLine()).contains("200");
        }
        assertThat(GATEWAY.read(path)).hasSize(CALLS - 10);
    }

    @Test
    void aCallOutlastsItsClientsTimeoutsAndARequestThatFollowsItIsNotLost() throws Exception {
        Duration brief = Duration.ofSeconds(1);
        try (TestPort impatient = new TestPort(GATEWAY.running(), new Timeouts(brief, brief, brief.multipliedBy(60)))) {
            RawClient client = impatient.open(head("GET " + at(path) + "/tail?wait=2s"));
            impatient.awaitCalls(1);
            client.send(head("GET /health", "Connection: close"));
            assertThat(client.readAll()).containsSubsequence("200 OK", "{\"records\":[]", "200 OK", "ok\n");
        }
    }
}
