package io.firth.gateway.http;

import static io.firth.gateway.RawClient.head;
import static io.firth.gateway.Rest.at;
import static io.firth.gateway.Rest.texts;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.firth.gateway.RawClient;
import io.firth.gateway.Rest;
import io.firth.gateway.TestGateway;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class HttpPortTest {
    private static final TestGateway GATEWAY = TestGateway.shared();

    private final Rest rest = GATEWAY.rest();

    private static String answerTo(String text) throws IOException {
        try (RawClient client = RawClient.to(GATEWAY.running().httpPort())) {
            return client.send(text).readAll();
        }
    }

    @Test
    void itSetsNoSystemPropertyAndKeepsNoJvmAlive() throws Exception {
        assertThat(System.getProperties().stringPropertyNames())
                .noneMatch(name -> name.matches(".*(jetty|httpserver).*"));
        Map<Object, Object> properties = Map.copyOf(System.getProperties());
        var threads = Thread.getAllStackTraces().keySet();
        try (TestPort port = new TestPort(GATEWAY.running(), Timeouts.DEFAULT)) {
            port.rest.send("GET /v1/tables").isDone();
            assertThat(Map.copyOf(System.getProperties())).isEqualTo(properties);
            assertThat(Thread.getAllStackTraces().keySet())
                    .filteredOn(thread -> !threads.contains(thread))
                    .anyMatch(thread -> thread.getName().startsWith("firth-http"))
                    .allMatch(Thread::isDaemon);
        }
    }

    @Test
    void aHeadHasTheFieldsOfAGetAndNoBody() throws Exception {
        assertThat(answerTo(head("HEAD /health", "Connection: close")))
                .startsWith("HTTP/1.1 200")
                .contains("Content-Length: 3\r\n", "X-Content-Type-Options: nosniff")
                .doesNotContain("Server:")
                .endsWith("\r\n\r\n");
        assertThat(answerTo(head("HEAD /v1/databases/", "Connection: close")))
                .startsWith("HTTP/1.1 200")
                .endsWith("\r\n\r\n");
    }

    static Stream<Arguments> malformed() {
        return Stream.of(
                arguments(400, "INVALID_ARGUMENT", "nonsense||"),
                arguments(400, "INVALID_ARGUMENT", head("DELETE /v1/%zz", "Connection: close")),
                arguments(400, "INVALID_ARGUMENT", head("GET /../..", "Connection: close")),
                arguments(400, "INVALID_ARGUMENT", head("GET /v1/tables?database=%zz", "Connection: close")),
                arguments(400, "INVALID_ARGUMENT", head("POST /v1/tables", "Content-Length: many")),
                arguments(414, "LIMIT_EXCEEDED", "GET /" + "x".repeat(Capacity.HEAD_BYTES - 4)),
                arguments(431, "LIMIT_EXCEEDED", "GET / HTTP/1.1|Field: " + "x".repeat(Capacity.HEAD_BYTES - 16)),
                arguments(431, "LIMIT_EXCEEDED", head("GET /", "a: b|".repeat(Capacity.HEADER_FIELDS) + "a: b")));
    }

    @ParameterizedTest(name = "{index}: {0}")
    @MethodSource("malformed")
    void aMalformedRequestIsRefusedInJsonToo(int status, String code, String request) throws Exception {
        assertThat(answerTo(request))
                .startsWith("HTTP/1.1 " + status)
                .contains("Content-Type: application/json", "{\"code\":\"" + code + "\",\"message\":")
                .doesNotContainIgnoringCase("jetty");
    }

    @ParameterizedTest
    @CsvSource({
        "a%2Fb, a/b",
        "a%252F, a%2F",
        "%2E%2E, ..",
        ".., ..",
        "a;b=c, a;b=c",
        "a+b%20c, a+b c",
        "%C3%A4%5C, ä\\\\"
    })
    void aNameReachesItsRouteAsItWasMeant(String escaped, String meant) throws Exception {
        assertThat(answerTo(head("GET /v1/subscriptions/" + escaped, "Connection: close")))
                .startsWith("HTTP/1.1 400")
                .contains("'" + meant + "'");
    }

    @Test
    void aQueryKeepsItsPlusAndAFlagNeedsNoValue() throws Exception {
        String table = at(GATEWAY.create(TestTables.LOG));
        rest.send("GET " + table + "/tail?wait=0&&from=2999-01-31T12:00:00+01:00")
                .isDone();
        rest.send("GET " + table + "/tail?wait=0&wait=1s").isRefused(400, "twice");
        rest.send("DELETE " + table + "?force=").isRefused(400, "force");
        rest.send("DELETE " + table + "?force").isDone();
    }

    @Test
    void theCursorOfATableWithManyBucketsFitsInAUrl() throws Exception {
        TablePath path =
                GATEWAY.create(TestTables.LOG.withOption("bucket.num", "4096").withOption("bucket.key", "id"));
        GATEWAY.write(path, rows(0, 3000, "old"));
        String tail = "GET " + at(path) + "/tail?wait=0&";
        String cursor = rest.send(tail + "from=latest").json().get("cursor").asText();
        assertThat(cursor.length()).isLessThan(4096);
        GATEWAY.write(path, rows(0, 1, "new"));
        assertThat(texts(rest.send(tail + "cursor=" + cursor).json(), "/row/v")).containsExactly("new");
        rest.send(tail + "cursor=" + "A".repeat(350_000)).isRefused(400, "damaged");
    }

    @Test
    void aClientThatAsksBeforeItSendsIsRefusedOrToldToGoOn() throws Exception {
        int port = GATEWAY.running().httpPort();
        String[] fields = {"Expect: 100-continue", "Content-Length: 8", "Connection: close"};
        assertThat(RawClient.statusOf(port, head("POST /v1/tables/default/none/rows", fields)))
                .contains("404");
        try (RawClient client = RawClient.to(port)) {
            client.send(head("POST " + at(GATEWAY.create(TestTables.LOG)) + "/rows", fields));
            assertThat(client.statusLine()).contains("100");
            assertThat(client.send("{\"id\":1}").readAll()).endsWith("{\"rows\":1}");
        }
    }

    @Test
    void aClientThatSendsAllBeforeItReadsSeesTheRefusal() throws Exception {
        String body = " ".repeat(16 << 20);
        for (String path : new String[] {"/v1/tables/default/none/rows", "/v1/tables"}) {
            String request = head("POST " + path, "Content-Length: " + body.length()) + body;
            assertThat(RawClient.statusOf(GATEWAY.running().httpPort(), request))
                    .contains(path.endsWith("rows") ? "404" : "413");
        }
    }
}
