package io.firth.gateway.backend;

import static io.firth.gateway.TestGateway.eventually;
import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.TestTables.rows;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Iterators;
import com.google.protobuf.ByteString;
import io.firth.ErrorCode;
import io.firth.client.Connection;
import io.firth.gateway.RawClient;
import io.firth.gateway.Rest;
import io.firth.gateway.SecuredGateway;
import io.firth.lake.plan.Splits;
import io.firth.proto.ClaimRequest;
import io.firth.proto.LakeFile;
import io.firth.proto.MessagingServiceGrpc;
import io.firth.proto.PublishRequest;
import io.firth.proto.ReceiveReply;
import io.firth.proto.ReceiveRequest;
import io.firth.proto.SettleRequest;
import io.firth.proto.SplitList;
import io.firth.proto.SplitMeta;
import io.firth.proto.SubscriptionRef;
import io.firth.proto.SubscriptionServiceGrpc;
import io.firth.table.TablePath;
import io.firth.testing.Refusals;
import io.firth.testing.TestCluster;
import io.firth.testing.TestTables;
import io.firth.wire.Credentials;
import io.firth.wire.Framing;
import io.firth.wire.Statuses;
import io.grpc.ManagedChannel;
import io.grpc.StatusRuntimeException;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.arrow.flight.impl.Flight;
import org.apache.arrow.flight.impl.FlightServiceGrpc;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The gateway calls its server with a server's rights, so each protocol must check its caller's grants. */
class AccessTest {
    @TempDir
    static Path folder;

    private static SecuredGateway gateway;

    @BeforeAll
    static void start() throws Exception {
        gateway = new SecuredGateway(folder);
    }

    @AfterAll
    static void stop() {
        gateway.close();
    }

    private static void assertDenied(Refusals.Attempt attempt) {
        assertRefused(ErrorCode.PERMISSION_DENIED, "grant", attempt);
    }

    private static int get(String path, Map<String, String> options) throws Exception {
        return gateway.rest(options).send("GET " + path).status();
    }

    @Test
    void everyRouteNeedsItsGrant() throws Exception {
        TablePath path = gateway.create(TestTables.KEYED);
        gateway.root().subscriptions().create("guarded", path.name(), Map.of());
        String table = "/v1/tables/default/" + path.name();
        String consumer = "/v1/subscriptions/guarded/consumers/c";
        String subscribe = "POST /v1/subscriptions|{'name': 'own', 'source': '" + path + "'";
        Map<String, List<String>> needs = ImmutableMap.of(
                "read",
                        List.of(
                                "GET " + table,
                                "GET " + table + "/statistics",
                                "GET " + table + "$binlog/tail?wait=0",
                                "POST " + table + "/lookup|{'id': 1}",
                                "GET /v1/subscriptions/guarded",
                                "POST " + consumer + "/receive?wait=0",
                                "POST " + consumer + "/acknowledge|{}",
                                "DELETE " + consumer),
                "write",
                        List.of(
                                "POST " + table + "/rows|{'id': 1}",
                                "POST " + table + "/deletes|{'id': 1}",
                                subscribe + "}",
                                "DELETE /v1/subscriptions/guarded"),
                "admin",
                        List.of(
                                "DELETE " + table + "?force",
                                "POST /v1/tables|{'name': '" + path.name()
                                        + "', 'options': {'table.value.format': 'raw'}}"));
        Rest dave = gateway.rest(gateway.certificate("dave"));
        Rest nobody = gateway.rest(gateway.nobody());
        dave.send("GET /v1/tables").is("{'tables': []}");
        dave.send("GET /v1/statistics").is("{'tables': [], 'total': 0}");
        dave.send("GET /v1/subscriptions").is("{'subscriptions': []}");

        for (String right : needs.keySet()) {
            List<String[]> requests = needs.get(right).stream()
                    .map(request -> (request + "| ").split("[|]"))
                    .toList();
            for (String[] request : requests) {
                nobody.send(request[0], request[1]).isRefused(401, "who is calling");
                dave.send(request[0], request[1]).isRefused(403, right + " grant");
            }
            gateway.grant("dave", right, path.toString());
            for (String[] request : requests) {
                dave.send(request[0], request[1]).isDone();
            }
        }
        dave.send("GET /v1/status").isRefused(403, "the cluster");
        for (String request : List.of(
                "GET /v1/connectors",
                "POST /v1/connectors",
                "POST /v1/connectors/c/pause",
                "DELETE /v1/connectors/c")) {
            dave.send(request).isRefused(403, "admin grant on the cluster");
        }
        dave.send("POST /v1/databases", "{'name': 'daves'}").isRefused(403, "admin grant");
        dave.send("POST /v1/subscriptions", subscribe.split("[|]")[1] + ", 'options': {'deadLetterTable': 'other'}}")
                .isRefused(403, "default.other");
        dave.send(
                        "POST /v1/tables",
                        "{'name': '" + path.name()
                                + "', 'options': {'table.value.format': 'raw', 'table.datalake.location': '/x'}}")
                .isRefused(403, "the cluster");
    }

    @Test
    void healthIsOpenAndMetricsNeedAGrant() throws Exception {
        Map<String, String> anyone = gateway.nobody();
        eventually().until(() -> get("/health", anyone) == 200);
        assertThat(get("/", anyone)).isEqualTo(401);
        assertThat(get("/metrics", anyone)).isEqualTo(401);
        assertThat(get("/metrics", gateway.certificate("prometheus"))).isEqualTo(403);
        gateway.grant("prometheus", "read", "*");
        assertThat(get("/metrics", gateway.certificate("prometheus"))).isEqualTo(200);
    }

    @Test
    void aPasswordIsCheckedOnEachRequestOfAConnection() throws Exception {
        String login = Base64.getEncoder().encodeToString(("carol:" + SecuredGateway.PASSWORD).getBytes(UTF_8));
        Rest rest = gateway.rest(gateway.nobody());
        rest.send("GET /v1/tables", "", "Authorization", "Basic " + login).is("{'tables': []}");
        rest.send("GET /v1/tables", "", "Authorization", "Basic " + Ascii.toLowerCase(login))
                .isRefused(401, "wrong");
        rest.send("GET /v1/tables").isRefused(401, "who is calling");
    }

    @Test
    void overTlsAnyHostNameIsTakenAndAClientThatLeavesIsNoticed() throws Exception {
        String tail = "GET " + Rest.at(gateway.create(TestTables.LOG)) + "/tail?wait=20s";
        try (RawClient plain = RawClient.to(gateway.running().httpPort());
                RawClient client = new RawClient(SecuredGateway.tls(gateway.certificate("root"))
                        .getSocketFactory()
                        .createSocket(
                                plain.socket(), "127.0.0.1", gateway.running().httpPort(), true))) {
            client.send(tail + " HTTP/1.1|Host: other.test||").stopSending();
            assertThat(client.readAll()).startsWith("HTTP/1.1 503").contains("has left");
        }
    }

    @Test
    void subscriptionsAndMessagingNeedGrants() throws Exception {
        TablePath path = gateway.create(TestTables.LOG);
        gateway.root().subscriptions().create("private", path.name(), Map.of());
        try (Connection erin = gateway.connect(gateway.certificate("erin"))) {
            SubscriptionRef wanted =
                    SubscriptionRef.newBuilder().setName("private").build();
            assertThat(erin.subscriptions().list()).isEmpty();
            assertDenied(() -> erin.cluster()
                    .ask(
                            SubscriptionServiceGrpc.getClaimMethod(),
                            ClaimRequest.newBuilder().setSubscription(wanted).build()));
            assertDenied(() -> erin.cluster()
                    .ask(
                            SubscriptionServiceGrpc.getSettleMethod(),
                            SettleRequest.newBuilder().setSubscription(wanted).build()));
            ReceiveRequest receive = ReceiveRequest.newBuilder()
                    .setSubscription("private")
                    .setConsumer("c")
                    .setWaitMillis(20_000)
                    .build();
            assertDenied(() -> erin.cluster().ask(MessagingServiceGrpc.getReceiveMethod(), receive));

            gateway.grant("erin", "read", path.toString());
            assertDenied(() -> erin.subscriptions().create("more", path.name(), Map.of()));
            assertDenied(() -> erin.subscriptions().delete("private", true));
            assertDenied(() -> erin.cluster()
                    .ask(
                            MessagingServiceGrpc.getPublishMethod(),
                            PublishRequest.newBuilder().setTable(path.name()).build()));
            TestCluster.write(gateway.root(), path, rows(0, 3, "a"));
            ReceiveReply reply = erin.cluster().ask(MessagingServiceGrpc.getReceiveMethod(), receive);
            assertThat(reply.getRecords(0).getMessage().getRow()).contains("\"v\":\"a\"");
        }
    }

    private static <T> T flight(
            Map<String, String> options, Function<FlightServiceGrpc.FlightServiceBlockingStub, T> call) {
        ManagedChannel channel = NettyChannelBuilder.forAddress(
                        "127.0.0.1",
                        gateway.running().flightPort(),
                        Credentials.of(options).transport())
                .build();
        try {
            return call.apply(FlightServiceGrpc.newBlockingStub(channel));
        } catch (StatusRuntimeException e) {
            throw Statuses.decode(e, "Flight");
        } finally {
            channel.shutdownNow();
        }
    }

    @Test
    void aTicketIsForWhoMayReadItsTableAndCannotBeAltered() throws Exception {
        TablePath path = gateway.create(TestTables.LOG);
        TestCluster.write(gateway.root(), path, rows(0, 1, "a"));
        Flight.FlightDescriptor table = Flight.FlightDescriptor.newBuilder()
                .setType(Flight.FlightDescriptor.DescriptorType.PATH)
                .addPath(path.name())
                .build();
        Map<String, String> frank = gateway.certificate("frank");
        Flight.Ticket ticket = flight(gateway.certificate("root"), stub -> stub.getFlightInfo(table))
                .getEndpoint(0)
                .getTicket();
        assertRefused(ErrorCode.UNAVAILABLE, "Flight", () -> flight(Map.of(), stub -> stub.getFlightInfo(table)));
        assertRefused(
                ErrorCode.UNAUTHENTICATED,
                "who",
                () -> flight(gateway.nobody(), stub -> stub.doGet(ticket).next()));
        assertDenied(() -> flight(frank, stub -> stub.getFlightInfo(table)));
        assertDenied(() -> flight(frank, stub -> stub.doGet(ticket).next()));

        gateway.grant("frank", "read", path.toString());
        // The schema, and one batch.
        assertThat(AccessTest.<Integer>flight(frank, stub -> Iterators.size(stub.doGet(ticket))))
                .isEqualTo(2);
        ByteString signature = ticket.getTicket().substring(0, 32);
        SplitMeta split = new Framing("FSPS", 1)
                .unwrap(ticket.getTicket().substring(32).toByteArray(), SplitList.parser(), "ticket")
                .getSplits(0);
        byte[] altered = Splits.SERIALIZED.wrap(split.toBuilder()
                .addFiles(LakeFile.newBuilder()
                        .setPath(folder.resolve("other.parquet").toString()))
                .build());
        Flight.Ticket forged = Flight.Ticket.newBuilder()
                .setTicket(signature.concat(ByteString.copyFrom(altered)))
                .build();
        assertRefused(
                ErrorCode.INVALID_ARGUMENT,
                "ticket",
                () -> flight(frank, stub -> stub.doGet(forged).next()));
    }
}
