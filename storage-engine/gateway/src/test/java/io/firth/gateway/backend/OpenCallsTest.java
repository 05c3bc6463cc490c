package io.firth.gateway.backend;

import static io.firth.gateway.FlightClient.batch;
import static io.firth.gateway.RawClient.head;
import static io.firth.gateway.Rest.at;
import static io.firth.gateway.TestGateway.eventually;
import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.client.Connection;
import io.firth.client.rpc.Operations;
import io.firth.client.write.StagedCommit;
import io.firth.gateway.FlightClient;
import io.firth.gateway.RawClient;
import io.firth.gateway.SecuredGateway;
import io.firth.proto.CommitRequest;
import io.firth.proto.MessagingServiceGrpc;
import io.firth.proto.ReceiveReply;
import io.firth.proto.ReceiveRequest;
import io.firth.table.TablePath;
import io.firth.testing.Refusals;
import io.firth.testing.TestCluster;
import io.firth.testing.TestTables;
import io.firth.wire.Router;
import io.firth.wire.Threads;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.apache.arrow.flight.impl.Flight.PutResult;
import org.apache.arrow.flight.impl.Flight.Ticket;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A revoke holds for calls that were open already. */
@Tag("slow")
class OpenCallsTest {
    @TempDir
    static Path folder;

    private static SecuredGateway gateway;
    private static Map<String, String> dave;

    private final TablePath path = gateway.create(TestTables.LOG.withOption("bucket.num", "1"));

    @BeforeAll
    static void start() throws Exception {
        gateway = new SecuredGateway(folder);
        dave = gateway.certificate("dave");
    }

    @AfterAll
    static void stop() {
        gateway.close();
    }

    @BeforeEach
    void grant() {
        gateway.grant("dave", "write", path);
    }

    private void revoke() {
        new Operations(gateway.root().cluster()).revoke("dave", "write", path.toString());
    }

    private static void assertDenied(Refusals.Attempt attempt) {
        assertRefused(ErrorCode.PERMISSION_DENIED, "grant", attempt);
    }

    private static RawClient http() throws Exception {
        return new RawClient(SecuredGateway.tls(dave)
                .getSocketFactory()
                .createSocket("127.0.0.1", gateway.running().httpPort()));
    }

    private static void awaitGauge(String name, String... tags) {
        eventually()
                .until(() -> gateway.running()
                                .server()
                                .metrics()
                                .get(name)
                                .tags(tags)
                                .gauge()
                                .value()
                        > 0);
    }

    private void assertEmpty() throws Exception {
        gateway.rest(gateway.certificate("root"))
                .send("GET " + at(path) + "/tail?wait=0")
                .isRefused(200, "\"records\":[]");
    }

    @Test
    void aChunkedUpload() throws Exception {
        try (RawClient client = http()) {
            client.send(head("POST " + at(path) + "/rows", "Transfer-Encoding: chunked") + "8|{\"id\":1}|10000|"
                    + " ".repeat(65_536));
            awaitGauge("firth.buffered.bytes", "service", "http", "kind", "request");
            revoke();
            assertThat(client.send("|0||").statusLine()).contains("403");
        }
        assertEmpty();
    }

    @Test
    void waitingReceivesGiveTheirRecordsBack() throws Exception {
        String name = path.name();
        gateway.root().subscriptions().create(name, name, Map.of("ackTimeout", "1h"));
        ReceiveRequest receive = ReceiveRequest.newBuilder()
                .setSubscription(name)
                .setConsumer("grpc")
                .setWaitMillis(20_000)
                .build();
        try (RawClient client = http();
                Connection connection = gateway.connect(dave)) {
            client.send(head("POST /v1/subscriptions/" + name + "/consumers/rest/receive?wait=20s"));
            CompletableFuture<ReceiveReply> reply =
                    connection.cluster().send(Router.COORDINATOR, MessagingServiceGrpc.getReceiveMethod(), receive);
            eventually()
                    .until(() -> gateway.root()
                                    .subscriptions()
                                    .describe(name)
                                    .consumers()
                                    .size()
                            == 2);
            revoke();
            TestCluster.write(gateway.root(), path, rows(0, 1, "secret"));

            assertThat(client.statusLine()).contains("403");
            assertDenied(() -> Threads.join(reply));
        }
        assertThat(gateway.root()
                        .cluster()
                        .ask(MessagingServiceGrpc.getReceiveMethod(), receive)
                        .getRecordsCount())
                .isEqualTo(1);
    }

    @Test
    void aWaitingTail() throws Exception {
        try (RawClient client = http()) {
            client.send(head("GET " + at(path) + "/tail?wait=20s"));
            awaitGauge("firth.buffered.bytes", "service", "storage", "kind", "request");
            revoke();
            TestCluster.write(gateway.root(), path, rows(0, 1, "secret"));
            assertThat(client.statusLine()).contains("403");
        }
    }

    @Test
    void aFlightWrite() throws Exception {
        try (FlightClient client = new FlightClient(gateway.running().flightPort(), dave)) {
            FlightClient.Stream<FlightData, PutResult> put = client.put(path);
            put.send(batch(rows(0, 10, "a")));
            eventually().until(() -> {
                double held = gateway.running()
                        .server()
                        .metrics()
                        .get("firth.buffered.bytes")
                        .tags("service", "flight", "kind", "request")
                        .gauge()
                        .value();
                return held > 0 && held < 10_000;
            });
            revoke();
            assertDenied(() -> FlightClient.commit(put));
        }
        assertEmpty();
    }

    @Test
    void aFlightRead() throws Exception {
        TestCluster.write(gateway.root(), path, rows(0, 6000, "x".repeat(1000)));
        try (FlightClient client = new FlightClient(gateway.running().flightPort(), dave)) {
            FlightClient.Stream<Ticket, FlightData> get =
                    client.get(client.plan(path).get(0));
            get.read(2);
            eventually().until(() -> get.received.size() == 2);
            revoke();
            assertDenied(get::readAll);
            assertThat(get.received).hasSizeLessThanOrEqualTo(3);
        }
    }

    private void commitFor(String principal, Connection connection) {
        try (StagedCommit commit = new StagedCommit(connection.cluster())) {
            commit.begin(connection.cluster().table(path));
            commit.commit(CommitRequest.newBuilder().setOnBehalfOf(principal));
        }
    }

    @Test
    void theCoordinatorChecksWhomAServerCommitsForAndNobodyElseMayCommitForAnother() {
        try (Connection server =
                        gateway.connect(gateway.running().server().security().clientOptions());
                Connection client = gateway.connect(dave)) {
            commitFor("dave", server);
            assertRefused(ErrorCode.PERMISSION_DENIED, "act for another", () -> commitFor("root", client));
            revoke();
            assertDenied(() -> commitFor("dave", server));
        }
    }
}
