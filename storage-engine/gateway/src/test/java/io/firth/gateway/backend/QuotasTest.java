package io.firth.gateway.backend;

import static io.firth.gateway.FlightClient.batch;
import static io.firth.gateway.RawClient.head;
import static io.firth.gateway.Rest.at;
import static io.firth.gateway.TestGateway.eventually;
import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.io.BaseEncoding;
import com.google.common.io.Closer;
import io.firth.ErrorCode;
import io.firth.client.Connection;
import io.firth.client.LogScanner;
import io.firth.client.rpc.Operations;
import io.firth.gateway.FlightClient;
import io.firth.gateway.RawClient;
import io.firth.gateway.Rest;
import io.firth.gateway.SecuredGateway;
import io.firth.lake.Plan;
import io.firth.lake.SplitReader;
import io.firth.lake.UnionTable;
import io.firth.proto.MessagingServiceGrpc;
import io.firth.proto.PublishRequest;
import io.firth.proto.Quota;
import io.firth.proto.ReceiveRequest;
import io.firth.proto.StreamMessage;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.ManualClock;
import io.firth.testing.TestCluster;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.FutureTask;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.apache.arrow.flight.impl.Flight.PutResult;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Every way in draws on the same budgets. The server's clock stands still, so a debt stays until the test moves it. */
@Tag("slow")
class QuotasTest {
    private static final ManualClock CLOCK = new ManualClock();
    private static final int RATE = 100_000;

    /** Too long for one second's quota, even compressed. */
    private static final String VALUE = incompressible(RATE + 1000);

    @TempDir
    static Path folder;

    private static SecuredGateway gateway;
    private static Operations operations;
    private static Map<String, String> dave;

    private final TablePath path = gateway.create(TestTables.KEYED.withOption("bucket.num", "1"));
    private final Closer parts = Closer.create();
    private Connection connection;
    private Rest rest;
    private FlightClient flight;

    private static String incompressible(int count) {
        byte[] bytes = new byte[count];
        new Random(1).nextBytes(bytes);
        return BaseEncoding.base64().encode(bytes);
    }

    @BeforeAll
    static void start() throws Exception {
        gateway = new SecuredGateway(folder, CLOCK);
        dave = gateway.certificate("dave");
        gateway.grant("dave", "write", "default");
        operations = new Operations(gateway.root().cluster());
        for (String traffic : List.of("read", "write")) {
            operations.setQuota("*", traffic, Integer.toString(RATE));
            operations.setQuota("root", traffic, "unlimited");
        }
    }

    @AfterAll
    static void stop() {
        gateway.close();
    }

    @BeforeEach
    void connect() throws Exception {
        CLOCK.advance(Duration.ofSeconds(10));
        Map<String, String> impatient = new HashMap<>(dave);
        impatient.put("client.retry.timeout", "1ms");
        connection = gateway.connect(impatient);
        parts.register(connection::close);
        rest = gateway.rest(dave);
        flight = new FlightClient(gateway.running().flightPort(), dave);
        parts.register(flight::close);
    }

    @AfterEach
    void close() throws IOException {
        parts.close();
    }

    private static double count(String metric, String traffic) {
        return gateway.running()
                .server()
                .metrics()
                .get("firth.quota." + metric)
                .tags("principal", "dave", "traffic", traffic)
                .counter()
                .count();
    }

    /** Moves the one row. A refusal over HTTP is sent again, as Firth's client does by itself. */
    private void use(String way) throws Exception {
        List<Row> rows = List.of(Row.of(1L, VALUE));
        String json = "{\"id\": 1, \"v\": \"" + VALUE + "\"}";
        switch (way) {
            case "native write" -> TestCluster.write(connection, path, rows);
            case "native lookup" ->
                assertThat(connection.table(path).newLookup().get(Row.of(1L))).isPresent();
            case "native fetch" -> {
                try (LogScanner log = connection.table(path).scanLog().open()) {
                    eventually().until(() -> !log.poll(Duration.ofMillis(100)).isEmpty());
                }
            }
            case "native scan" -> {
                try (Plan plan = UnionTable.open(connection, path).scan().plan();
                        BufferAllocator memory = new RootAllocator()) {
                    assertThat(TestCluster.read(
                                    TestTables.KEYED.schema(), plan.splits(), new SplitReader(connection, memory)))
                            .hasSize(1);
                }
            }
            case "REST write" -> untilServed("POST " + at(path) + "/rows", json);
            case "REST lookup" -> untilServed("POST " + at(path) + "/lookup", "{'id': 1}");
            case "REST tail" -> untilServed("GET " + at(path) + "/tail", "");
            case "REST receive" ->
                untilServed("POST /v1/subscriptions/" + subscription() + "/consumers/c/receive?wait=20s", "");
            case "messaging publish" ->
                connection
                        .cluster()
                        .ask(
                                MessagingServiceGrpc.getPublishMethod(),
                                PublishRequest.newBuilder()
                                        .setTable(path.name())
                                        .addMessages(StreamMessage.newBuilder().setRow(json))
                                        .build());
            case "messaging receive" ->
                connection
                        .cluster()
                        .ask(
                                MessagingServiceGrpc.getReceiveMethod(),
                                ReceiveRequest.newBuilder()
                                        .setSubscription(subscription())
                                        .setConsumer("c")
                                        .setWaitMillis(20_000)
                                        .build());
            case "Flight get" ->
                assertThat(flight.get(flight.plan(path).get(0)).readAll()).hasSize(2);
            default -> throw new IllegalArgumentException(way);
        }
    }

    private String subscription() {
        String name = TestTables.freshPath().name();
        gateway.root().subscriptions().create(name, path.name(), Map.of());
        return name;
    }

    private void untilServed(String request, String body) {
        eventually()
                .until(() -> rest.send(request, body), answer -> answer.status() != 429)
                .isDone();
    }

    @ParameterizedTest
    @CsvSource({
        "native write, write",
        "REST write, write",
        "messaging publish, write",
        "native lookup, read",
        "native fetch, read",
        "native scan, read",
        "REST lookup, read",
        "REST tail, read",
        "REST receive, read",
        "messaging receive, read",
        "Flight get, read"
    })
    void aClientOverItsQuotaWaitsWhileOthersGoOn(String way, String traffic) throws Exception {
        TestCluster.write(gateway.root(), path, List.of(Row.of(1L, VALUE)));
        use(way);
        double bytes = count("bytes", traffic);
        double throttled = count("throttled", traffic);

        FutureTask<?> next = new FutureTask<>(() -> {
            use(way);
            return way;
        });
        new Thread(next).start();
        eventually().until(() -> count("throttled", traffic) > throttled);
        TestCluster.write(gateway.root(), gateway.create(TestTables.LOG), List.of(Row.of(1L, VALUE)));
        assertThat(next).isNotDone();
        assertThat(count("bytes", traffic)).isEqualTo(bytes);

        CLOCK.advance(Duration.ofSeconds(10));
        next.get();
        assertThat(count("bytes", traffic) - bytes).as("It is charged once.").isBetween(1.0 * RATE, 1.5 * RATE);
    }

    @Test
    void aFlightWriteIsSlowedBetweenItsBatchesAndItsDebtCountsOverHttp() throws Exception {
        FlightClient.Stream<FlightData, PutResult> put = flight.put(path);
        put.send(batch(List.of(Row.of(1L, "x".repeat(RATE * 7 / 2)))));
        put.send(batch(List.of(Row.of(2L, "next"))));
        FlightClient.finish(put);
        put.read(1);
        eventually().until(() -> rest.send("POST " + at(path) + "/rows", "").status() == 429);
        try (RawClient client = new RawClient(SecuredGateway.tls(dave)
                .getSocketFactory()
                .createSocket("127.0.0.1", gateway.running().httpPort()))) {
            assertThat(client.send(head("POST " + at(path) + "/rows", "Connection: close"))
                            .readAll())
                    .contains("429", "Retry-After: 3", "QUOTA_EXCEEDED");
        }
        rest.send("GET " + at(path) + "/tail?wait=0").isRefused(200, "\"records\":[]");
        assertThat(put.received).isEmpty();

        CLOCK.advance(Duration.ofSeconds(3));
        assertThat(put.readAll().get(0).getAppMetadata().toStringUtf8()).isEqualTo("{\"rows\":2}");
    }

    @Test
    void serversAreExempt() throws Exception {
        try (Connection server =
                gateway.connect(gateway.running().server().security().clientOptions())) {
            for (long id = 0; id < 3; id++) {
                TestCluster.write(server, path, List.of(Row.of(id, VALUE)));
            }
        }
        assertThat(gateway.running()
                        .server()
                        .metrics()
                        .find("firth.quota.bytes")
                        .tags("principal", "server")
                        .meters())
                .isEmpty();
    }

    @Test
    void onlyAnAdministratorSetsQuotasAndSeesThoseOfOthers() {
        Operations own = new Operations(connection.cluster());
        assertRefused(ErrorCode.PERMISSION_DENIED, "admin", () -> own.setQuota("dave", "read", "unlimited"));
        assertRefused(ErrorCode.INVALID_ARGUMENT, "not a rate", () -> operations.setQuota("dave", "read", "0"));
        assertThat(own.quotas()).extracting(Quota::getPrincipal).containsExactly("*", "*");
        assertThat(operations.quotas()).extracting(Quota::getPrincipal).containsExactly("*", "*", "root", "root");
    }
}
