package io.firth.node;

import static io.firth.node.TestNodes.eventually;
import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Strings;
import com.google.common.primitives.Bytes;
import io.firth.ErrorCode;
import io.firth.client.Delivery;
import io.firth.client.Subscriber;
import io.firth.client.SubscriptionInfo;
import io.firth.client.Subscriptions;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.StagedCommit;
import io.firth.client.write.StatementTurn;
import io.firth.gateway.http.WaitingWrites;
import io.firth.gateway.work.IncomingRows;
import io.firth.gateway.work.Turns;
import io.firth.proto.CommitRequest;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.Rows;
import io.firth.testing.TestTables;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** REST, messaging and dead letters on one node. Flight and the console are tested from Python. */
class GatewayTest {
    @TempDir
    static Path folder;

    private static TestNodes nodes;
    private static int port;
    private static Rest rest;

    @BeforeAll
    static void start() {
        nodes = new TestNodes(folder);
        nodes.options.put("statement.turn.timeout", "8s");
        nodes.options.putAll(Map.of("http.hosts", "firth.test", "checkpoint.size", "64mb", "log.segment.size", "64mb"));
        TestNodes.Member node = nodes.add();
        node.start();
        port = node.port + 2;
        rest = new Rest(Rest.direct().build(), "http://127.0.0.1:" + port);
    }

    @AfterAll
    static void stop() {
        nodes.close();
    }

    private static String at(TablePath path) {
        return "/v1/tables/default/" + path.name();
    }

    private static List<String> texts(JsonNode page, String pointer) {
        return com.google.common.collect.Streams.stream(page.get("records"))
                .map(record -> record.at(pointer).asText())
                .toList();
    }

    @Test
    void aTableIsMadeWrittenLookedUpAndDropped() throws Exception {
        rest.send("POST /v1/databases", "{'name': 'Läden'}").isDone();
        String definition = """
                {'Database': 'läden', 'NAME': 'stock', 'options': {'primary.key': 'id', 'bucket.num': 2},
                 'columns': [{'name': 'id', 'type': 'int'}, {'name': 'a', 'type': 'string'}, {'name': 'b', 'type': 'array<date>'}]}""";
        rest.send("POST /v1/tables", definition).isDone();
        rest.send("POST /v1/tables", definition).isRefused(409, "TABLE_EXISTS");
        String table = "/v1/tables/l%C3%A4den/Stock";

        rest.send(
                        "POST " + table + "/rows",
                        "{'id': 1, 'a': 'old'} {'id': 1, 'a': 'x', 'b': ['2026-01-31']} {'id': 2} {'id': 3}")
                .is("{'rows': 4}");
        rest.send("POST " + table + "/rows?columns=id,a", "[{'id': 1, 'a': 'y'}]")
                .is("{'rows': 1}");
        rest.send("POST " + table + "/deletes", "[{'id': 2}]").is("{'rows': 1}");
        rest.send("POST " + table + "/lookup", "[{'id': 2}, {'ID': 1}]")
                .is("{'rows': [null, {'id': 1, 'a': 'y', 'b': ['2026-01-31']}]}");
        assertThat(rest.send("GET " + table + "/statistics").json().get("buckets"))
                .hasSize(2);
        assertThat(rest.send("GET /v1/statistics?matching=den.ST")
                        .json()
                        .at("/tables/0/name")
                        .asText())
                .isEqualTo("stock");

        rest.send("DELETE " + table).isDone();
        rest.send("GET " + table).isRefused(404, "läden.stock");
    }

    @Test
    void aBodyIsWrittenWholeOrNotAtAll() throws Exception {
        TablePath path = nodes.create(TestTables.KEYED.partitionedBy("v").withPrimaryKey("id", "v"));
        // Several batches are staged before the bad row is met, and much follows it.
        String good = IntStream.range(0, 12_000)
                .mapToObj(id -> "{'id': " + id + ", 'v': '" + "p".repeat(500) + "'}\n")
                .collect(joining());
        rest.send("POST " + at(path) + "/rows", good + "{'v': 'no key'}\n" + good)
                .isRefused(400, "Row 12001, line 12001: Column 'id'");

        assertThat(nodes.read(path)).isEmpty();
        assertThat(nodes.connection().admin().listPartitions(path)).isEmpty();
    }

    @Test
    void anIdempotencyKeyMakesARetrySafeEvenSideBySide() throws Exception {
        TablePath path = nodes.create(TestTables.LOG);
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

        assertSameRows(nodes.read(path), rows(1, 3, "a"));
    }

    @Test
    void writesThatWaitForAStatementKeepNoOtherTablesWaitingAndNotForLongerThanItsLimit() throws Exception {
        TablePath held = nodes.create(TestTables.LOG);
        Cluster cluster = nodes.connection().cluster();
        long id = cluster.table(held).id();
        ExecutorService threads = Executors.newCachedThreadPool();
        try (StatementTurn turn = new StatementTurn(cluster, id, List.of(id))) {
            turn.hold();
            List<Future<Rest.Answer>> waiting = IntStream.range(0, 20)
                    .mapToObj(i -> threads.submit(() -> rest.send("POST " + at(held) + "/rows", "[{'id': 1}]")))
                    .toList();
            Thread.sleep(500);
            rest.send("POST " + at(nodes.create(TestTables.LOG)) + "/rows", "[{'id': 1}]")
                    .isDone();
            assertThat(waiting).noneMatch(Future::isDone);
            for (Future<Rest.Answer> answer : waiting) {
                answer.get().isDone();
            }
        } finally {
            threads.shutdown();
        }
        assertThat(nodes.read(held)).hasSize(20);
    }

    @Test
    void aWriteThatCannotWaitAnyLongerIsGivenUpWhole() {
        TablePath held = nodes.create(TestTables.LOG);
        Cluster cluster = nodes.connection().cluster();
        TableSpec table = cluster.table(held);
        try (StatementTurn turn = new StatementTurn(cluster, table.id(), List.of(table.id()));
                StagedCommit commit = new StagedCommit(cluster)) {
            turn.hold();
            new IncomingRows(commit, table, table.allColumns(), ChangeType.INSERT)
                    .add(rows(0, 1, "a").get(0));
            assertRefused(
                    ErrorCode.UNAVAILABLE,
                    "Nothing was written",
                    () -> new WaitingWrites(new Turns(0), Duration.ofDays(1))
                            .await(commit, commit.commitLater(CommitRequest.newBuilder()), table));
        }
        assertThat(nodes.read(held)).isEmpty();
    }

    private static byte[] gzip(String text) throws IOException {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(packed)) {
            out.write(text.getBytes(UTF_8));
        }
        return packed.toByteArray();
    }

    /** Sends only the head of a request, and returns the status line. */
    private static String statusOf(String... head) throws IOException {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            socket.setSoTimeout(60_000);
            socket.getOutputStream().write((String.join("\r\n", head) + "\r\n\r\n").getBytes(UTF_8));
            return new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8)).readLine();
        }
    }

    /** Each body ends after a whole row, so only its framing shows that more was to come. */
    @ParameterizedTest
    @CsvSource({
        "Content-Length: 20, {\"id\": 1}|",
        "Transfer-Encoding: chunked, b|{\"id\": 1}||",
        "Transfer-Encoding: chunked, b|{\"id\": 1}|",
        "Transfer-Encoding: chunked, 20|{\"id\": 1}|",
        "Transfer-Encoding: chunked, b|{\"id\": 1}||0"
    })
    void aBodyThatIsCutOffWritesNothing(String framing, String body) throws Exception {
        TablePath path = nodes.create(TestTables.LOG);
        String request = "POST " + at(path) + "/rows HTTP/1.1|Host: localhost|" + framing + "||" + body;
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            socket.setSoTimeout(60_000);
            socket.getOutputStream().write(request.replace("|", "\r\n").getBytes(UTF_8));
            socket.shutdownOutput();
            assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
                    .startsWith("HTTP/1.1 400");
        }
        assertThat(nodes.read(path)).isEmpty();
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

    @Test
    void aBodyPastTheLimitIsRefusedBeforeItIsSentOrUnpacked() throws Exception {
        TablePath path = nodes.create(TestTables.LOG);
        String post = "POST " + at(path) + "/rows";
        assertThat(statusOf(post + " HTTP/1.1", "Host: localhost", "Content-Length: " + ((64 << 20) + 1)))
                .contains("413");
        byte[] row = gzip("{\"id\": 1, \"v\": \"a\"}");
        byte[] spaces = gzip(" ".repeat(16 << 20));
        rest.send(post, Bytes.concat(row, spaces, spaces, spaces, spaces), "Content-Encoding", "gzip")
                .isRefused(413, "\"The body passes the limit of 64 MiB");
        rest.send(post, Arrays.copyOf(row, row.length - 4), "Content-Encoding", "gzip")
                .isRefused(400, "cannot be read");
        rest.send(post, Bytes.concat(row, row), "Content-Encoding", "gzip").is("{'rows': 2}");

        assertThat(nodes.read(path)).hasSize(2);
    }

    @Test
    void aPageOfAnotherOriginCannotWrite() throws Exception {
        TablePath path = nodes.create(TestTables.LOG);
        String post = "POST " + at(path) + "/rows";
        for (String origin : List.of("http://127.0.0.1:1", "https://other.test", "null")) {
            rest.send(post, "{'id': 1}", "Origin", origin, "Content-Type", "text/plain")
                    .isRefused(403, "origin");
        }
        rest.send(post, "{'id': 1}", "Sec-Fetch-Site", "same-site").isRefused(403, "origin");
        // As after a site has pointed its own name at this address.
        assertThat(statusOf(post + " HTTP/1.1", "Host: other.test:" + port, "Origin: http://other.test:" + port))
                .contains("403");
        assertThat(nodes.read(path)).isEmpty();

        rest.send(post, "{'id': 1}", "Origin", rest.base(), "Sec-Fetch-Site", "same-origin")
                .isDone();
        assertThat(statusOf("GET / HTTP/1.1", "Host: Firth.test:" + port, "Sec-Fetch-Site: cross-site"))
                .contains("200");
    }

    @Test
    void aTailGivesEachRecordOnceHoweverItsPagesAreCut() throws Exception {
        TablePath path = nodes.create(TestTables.LOG.withOption("bucket.key", "id"));
        nodes.write(path, rows(0, 40, "a"));
        nodes.write(path, rows(40, 48, "b".repeat(1 << 20)));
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
        nodes.write(path, rows(99, 100, "live"));
        assertThat(texts(waiting.get(), "/row/v")).containsExactly("live");

        rest.send("GET " + at(nodes.create(TestTables.LOG)) + "/tail?cursor=" + cursor)
                .isRefused(400, "cursor is not of");
        nodes.connection().admin().alterOptions(path, Map.of("table.log.ttl", "1ms"), List.of());
        nodes.connection().admin().expire(path);
        rest.send(tail + "cursor=" + cursor).isRefused(410, "expired");
    }

    @Test
    void aSubscriptionIsConsumedOverRest() throws Exception {
        TablePath path = nodes.create(TestTables.KEYED);
        rest.send(
                        "POST /v1/subscriptions",
                        "{'name': 'web', 'source': '" + path + "$binlog', 'options': {'retryDelay': 0}}")
                .isDone();
        nodes.write(path, rows(1, 2, "a"));
        nodes.write(path, rows(1, 2, "b"));
        String consumer = "/v1/subscriptions/web/consumers/c1";
        String inserted = texts(
                        rest.send("POST " + consumer + "/receive?limit=1&wait=20s")
                                .json(),
                        "/id")
                .get(0);
        JsonNode update =
                rest.send("POST " + consumer + "/receive?limit=1&wait=20s").json();
        assertThat(texts(update, "/before/v")).containsExactly("a");
        String updated = texts(update, "/id").get(0);

        rest.send("POST " + consumer + "/acknowledge", "{'ids': ['" + updated + "', '" + updated + "zz']}")
                .isRefused(400, "Nothing was acknowledged");
        rest.send(
                        "POST " + consumer + "/acknowledge",
                        "{'ids': ['" + inserted + "'], 'rejected_ids': ['" + updated + "']}")
                .isDone();
        assertThat(texts(rest.send("POST " + consumer + "/receive?wait=20s").json(), "/attempt"))
                .containsExactly("2");
        assertThat(rest.send("GET /v1/subscriptions/web").json().get("backlog").asLong())
                .isOne();
        assertThat(rest.send("GET /metrics").text())
                .contains("firth_subscription_backlog_records{subscription=\"web\"} 1.0");

        rest.send("DELETE /v1/subscriptions/web").isRefused(409, "c1");
        rest.send("DELETE " + consumer).isDone();
        rest.send("DELETE " + at(path)).isRefused(409, "web");
        rest.send("DELETE /v1/subscriptions/web").isDone();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            GET /v1/tabels               |                                      | 404 | openapi.json
            PUT /v1/tables               |                                      | 405 | GET or POST
            GET LOG/tail?limt=1          |                                      | 400 | 'limt'
            GET LOG/tail?limit=0         |                                      | 400 | 1 to 10000
            GET LOG/tail?wait=1h         |                                      | 400 | 20 seconds
            GET LOG/tail?from=yesterday  |                                      | 400 | earliest, latest
            GET LOG/tail?cursor=x        |                                      | 400 | damaged
            GET LOG/tail?shard=999999    |                                      | 400 | no shard
            POST LOG/lookup              | {'id': 1}                            | 400 | no primary.key
            POST LOG/deletes             | {'id': 1}                            | 400 | no primary.key
            POST LOG$changelog/rows      | {'id': 1}                            | 400 | not a table
            POST LOG/rows?columns=id     | {'id': 1, 'v': 'a'}                  | 400 | 'v' is not one of
            POST /v1/tables              | {'name': 't'}                        | 400 | lacks the field 'columns'
            POST /v1/tables              | {'name': 't', 'colums': []}          | 400 | unknown field 'colums'
            POST /v1/tables              | {'name': 't', 'columns': [null]}     | 400 | Field 'columns
            POST /v1/tables              | {'name': 't', 'options': {'a': null}} | 400 | Field 'options
            POST /v1/tables              | {'name': 'a/b', 'options': {'table.value.format': 'raw'}} | 400 | letters, digits
            POST /v1/subscriptions       | [1]                                  | 400 | one JSON object
            POST /v1/subscriptions       |                                      | 400 | one JSON object
            POST /v1/subscriptions       | {'name':                             | 400 | cannot be read as JSON
            """)
    void aMistakeIsNamed(String request, String body, int status, String named) throws Exception {
        rest.send(request.replace("LOG", at(nodes.create(TestTables.LOG))), Strings.nullToEmpty(body))
                .isRefused(status, named);
    }

    @Test
    void aRecordThatKeepsFailingGoesToTheDeadLetterTableAndItsKeyGoesOn() {
        TablePath path = nodes.create(TestTables.KEYED.withOption("bucket.num", "1"));
        TablePath dead = TablePath.parse("dead");
        Subscriptions subscriptions = nodes.connection().subscriptions();
        assertRefused(
                ErrorCode.INVALID_OPTION,
                "not a dead-letter table",
                () -> subscriptions.create(
                        "picky",
                        path.name(),
                        Map.of("deadLetterTable", nodes.create(TestTables.LOG).name())));
        subscriptions.create(
                "picky",
                path.name(),
                Map.of("deadLetterTable", "dead", "maxAttempts", "3", "retryDelay", "0", "delivery", "key_ordered"));
        assertThat(nodes.read(dead)).isEmpty();
        nodes.connection().admin().addColumns(path, Field.of("added", DataType.INT));
        nodes.write(path, List.of(Row.of(1L, "fine", 1), Row.of(2L, "poison", 2), Row.of(3L, "fine", 3)));

        List<String> seen = new ArrayList<>();
        try (Subscriber subscriber = subscriptions.join("picky")) {
            eventually().pollInSameThread().until(() -> {
                for (Delivery record : subscriber.poll(10, Duration.ZERO)) {
                    seen.add(record.row().get(0) + "#" + record.attempt());
                    if (record.row().get(1).equals("poison")) {
                        subscriber.reject(record);
                        break;
                    }
                    subscriber.acknowledge(record);
                }
                return seen.size() >= 5;
            });
        }

        assertThat(seen).containsExactly("1#1", "2#1", "2#2", "2#3", "3#1");
        assertThat(nodes.read(dead))
                .map(row -> Rows.project(row, new int[] {0, 2, 3, 5, 6, 7}))
                .containsExactly(Row.of("picky", "insert", 3, 2L, "poison", 2));
        assertThat(subscriptions.describe("picky"))
                .extracting(SubscriptionInfo::backlog, SubscriptionInfo::deadLetters)
                .containsExactly(0L, 1L);
    }

    @Test
    void recordsWaitWhileTheirDeadLetterTableCannotTakeThem() {
        TablePath path = nodes.create(TestTables.LOG);
        TablePath dead = TablePath.parse("narrow");
        Subscriptions subscriptions = nodes.connection().subscriptions();
        subscriptions.create(
                "blocked", path.name(), Map.of("deadLetterTable", "narrow", "maxAttempts", "2", "retryDelay", "0"));
        nodes.connection().admin().alterOptions(dead, Map.of("table.record.max-size", "1"), List.of());
        nodes.write(path, rows(0, 1, "a"));
        try (Subscriber subscriber = subscriptions.join("blocked")) {
            subscriber.poll(1, Duration.ofMinutes(1)).forEach(subscriber::reject);
            subscriber.poll(1, Duration.ofMinutes(1)).forEach(subscriber::reject);
        }
        eventually()
                .until(
                        () -> subscriptions.describe("blocked"),
                        info -> info.error().contains("max-size") && info.backlog() == 1);

        nodes.connection().admin().dropTable(dead);
        eventually()
                .until(
                        () -> subscriptions.describe("blocked"),
                        info -> info.error().isEmpty() && info.backlog() == 0);
        assertThat(nodes.read(dead)).hasSize(1);
    }
}
