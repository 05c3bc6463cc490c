package io.firth.node;

import static io.firth.node.TestNodes.eventually;
import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.net.HostAndPort;
import io.firth.ErrorCode;
import io.firth.client.Admin;
import io.firth.client.Connection;
import io.firth.client.KeyLookup;
import io.firth.client.rpc.Connectors;
import io.firth.client.rpc.Operations;
import io.firth.client.write.StagedCommit;
import io.firth.lake.UnionTable;
import io.firth.lake.format.HadoopSettings;
import io.firth.node.TestNodes.Member;
import io.firth.proto.Change;
import io.firth.proto.ConnectorMeta;
import io.firth.proto.CreateTable;
import io.firth.proto.MarkView;
import io.firth.proto.MessagingServiceGrpc;
import io.firth.proto.PeerServiceGrpc;
import io.firth.proto.ReceiveReply;
import io.firth.proto.ReceiveRequest;
import io.firth.proto.ServerMeta;
import io.firth.proto.TableMeta;
import io.firth.proto.ViewMeta;
import io.firth.proto.ViewSource;
import io.firth.server.ServerConfig;
import io.firth.server.security.PasswordHash;
import io.firth.spec.TableRules;
import io.firth.spec.ViewColumns;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.Authority;
import io.firth.testing.Refusals;
import io.firth.testing.TestCluster;
import io.firth.testing.TestTables;
import io.firth.wire.Channels;
import io.firth.wire.Credentials;
import io.firth.wire.Pem;
import io.firth.wire.Statuses;
import io.firth.wire.Threads;
import io.grpc.ManagedChannel;
import io.grpc.StatusRuntimeException;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManager;
import org.apache.arrow.flight.impl.Flight;
import org.apache.arrow.flight.impl.FlightServiceGrpc;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Three nodes with TLS, that take certificates and passwords. */
@Tag("slow")
class SecurityTest {
    @TempDir
    static Path folder;

    private static Authority authority;
    private static TestNodes nodes;
    private static List<Member> members;

    @BeforeAll
    static void found() throws Exception {
        authority = new Authority(folder.resolve("authority"));
        nodes = new TestNodes(folder);
        writePasswords("carol", "pä:ss");
        for (int number = 1; number <= 3; number++) {
            nodes.add().own.putAll(authority.issue("tls.", "server" + number));
        }
        nodes.options.putAll(Map.of(
                "security.authentication", "either",
                "security.passwords", folder.resolve("passwords").toString(),
                "security.servers", "server1, server2, server3",
                "security.admins", "root"));
        nodes.clientOptions.putAll(certificate("root"));
        members = nodes.found(3);
    }

    @AfterAll
    static void stop() {
        nodes.close();
    }

    /** As Windows would save it. */
    private static void writePasswords(String user, String password) throws IOException {
        Files.writeString(
                folder.resolve("passwords"),
                "\uFEFF# Users\r\n\r\n" + user + ":" + PasswordHash.of(password, 1000) + "\r\n");
    }

    private static Map<String, String> certificate(String name) throws Exception {
        return authority.issue("client.tls.", name);
    }

    private static Map<String, String> password(String user, String password) {
        return Map.of("client.tls.ca", authority.file(), "client.user", user, "client.password", password);
    }

    private static Connection connect(Map<String, String> options) {
        Map<String, String> impatient = new HashMap<>(options);
        impatient.put("client.connect.timeout", "100ms");
        return Connection.open(members.get(1).address(), impatient);
    }

    private static void assertDenied(Refusals.Attempt attempt) {
        assertRefused(ErrorCode.PERMISSION_DENIED, "grant", attempt);
    }

    @Test
    void onlyWhoIsKnownGetsIn() throws Exception {
        Map<String, String> stranger =
                new HashMap<>(new Authority(folder.resolve("other")).issue("client.tls.", "root"));
        assertRefused(ErrorCode.UNAVAILABLE, "client.tls", () -> connect(stranger));
        stranger.put("client.tls.ca", authority.file());
        assertRefused(ErrorCode.UNAVAILABLE, "client.tls", () -> connect(stranger));
        assertRefused(ErrorCode.UNAVAILABLE, "client.tls.ca", () -> connect(Map.of()));
        assertRefused(
                ErrorCode.UNAUTHENTICATED, "client.user", () -> connect(Map.of("client.tls.ca", authority.file())));
        assertRefused(ErrorCode.UNAUTHENTICATED, "wrong", () -> connect(password("carol", "guess")));
        assertRefused(ErrorCode.UNAUTHENTICATED, "wrong", () -> connect(password("server1", "pä:ss")));

        connect(password("carol", "pä:ss")).close();
        writePasswords("carol", "new");
        eventually()
                .untilAsserted(() ->
                        assertRefused(ErrorCode.UNAUTHENTICATED, "wrong", () -> connect(password("carol", "pä:ss"))));
        connect(password("carol", "new")).close();
        Path secret = Files.writeString(folder.resolve("carol"), "new\n");
        connect(password("carol", "secret:file:" + secret)).close();
    }

    @Test
    void eachPrivilegeAllowsItsOwnAndNoMore() throws Exception {
        TablePath path = nodes.create(TestTables.KEYED.withOption("table.datalake.enabled", "true"));
        TablePath other = nodes.create(TestTables.LOG);
        nodes.write(path, rows(0, 20, "a"));
        String scope = "Default." + path.name();
        try (Connection alice = connect(certificate("alice"))) {
            Admin admin = alice.admin();
            Operations operations = new Operations(alice.cluster());
            assertDenied(() -> alice.table(path));
            assertThat(admin.listTables("default")).isEmpty();

            nodes.operations().grant("alice", "READ", scope);
            assertSameRows(TestNodes.read(alice, path), rows(0, 20, "a"));
            assertThat(admin.listTables("default")).containsExactly(path);
            assertDenied(() -> TestNodes.read(alice, other));
            assertDenied(() -> TestCluster.write(alice, path, rows(0, 20, "b")));
            assertDenied(() ->
                    new StagedCommit(alice.cluster()).begin(alice.cluster().table(path)));
            assertDenied(() -> admin.tier(path));
            assertDenied(() -> UnionTable.open(alice, path).acquireLease("forever", Duration.ofDays(1)));

            nodes.operations().grant("alice", "write", scope);
            TestCluster.write(alice, path, rows(0, 20, "b"));
            assertThat(admin.tier(path).rows()).isEqualTo(20);
            assertDenied(() -> admin.dropTable(path));
            assertDenied(() -> admin.expire(path));
            assertDenied(() -> admin.addColumns(path, Field.of("extra", DataType.INT)));
            assertDenied(() -> operations.grant("alice", "admin", scope));

            nodes.operations().grant("alice", "admin", "sales");
            admin.createDatabase("sales");
            admin.createTable(TablePath.parse("sales.orders"), TestTables.LOG);
            operations.grant("bob", "read", "sales.orders");
            assertThat(operations.grants()).hasSize(4);
            assertDenied(() -> admin.renameTable(TablePath.parse("sales.orders"), TablePath.parse("default.orders")));
            assertDenied(() -> admin.createTable(
                    TablePath.parse("sales.elsewhere"),
                    TestTables.LOG.withOption("Table.DataLake.Locatıon", folder.toString())));
            assertDenied(() -> admin.createDatabase("more"));
            assertDenied(() -> operations.rebalance("LEADER_DISTRIBUTION"));
            assertDenied(() -> operations.addTag("1", "TEMPORARY_OFFLINE"));
            assertDenied(() -> alice.cluster().status());
            assertRefused(
                    ErrorCode.INVALID_ARGUMENT,
                    "wider",
                    () -> nodes.operations().revoke("alice", "read", "sales.orders"));

            // A handle that is open already goes to every group's leader directly.
            KeyLookup lookup = alice.table(path).newLookup();
            assertThat(lookup.get(Row.of(1L))).isPresent();
            nodes.operations().revoke("alice", "write", scope);
            nodes.operations().revoke("alice", "read", scope);
            for (long id = 0; id < 8; id++) {
                Row key = Row.of(id);
                assertDenied(() -> lookup.get(key));
            }
        }
    }

    @Test
    void aViewNeedsGrantsOnWhatItReads() throws Exception {
        TablePath source = nodes.create(TestTables.KEYED);
        ViewMeta.Builder view = ViewMeta.newBuilder()
                .addSources(ViewSource.newBuilder()
                        .setTableId(nodes.connection().cluster().table(source).id()));
        TableDefinition columns = TableDefinition.of(ViewColumns.ALL.toArray(Field[]::new))
                .withPrimaryKey(ViewColumns.KEY, ViewColumns.COPY);
        TableMeta table = TableRules.toMeta(TablePath.parse("ginas"), columns);
        Supplier<Change.Builder> creation = () -> Change.newBuilder()
                .setCreateTable(
                        CreateTable.newBuilder().setTable(table.toBuilder().setView(view)));
        try (Connection gina = connect(certificate("gina"));
                Connection hugo = connect(certificate("hugo"))) {
            nodes.operations().grant("gina", "admin", "default.ginas");
            nodes.operations().grant("gina", "read", source.toString());
            assertDenied(() -> gina.cluster().changeOnce(creation.get()));
            nodes.operations().grant("gina", "write", source.toString());
            view.setExternal(true);
            assertDenied(() -> gina.cluster().changeOnce(creation.get()));
            view.setExternal(false);
            long id = gina.cluster().changeOnce(creation.get()).getTable().getId();

            Change.Builder pause = Change.newBuilder()
                    .setMarkView(MarkView.newBuilder().setTableId(id).setPaused(true));
            nodes.operations().grant("hugo", "read", "default.ginas");
            assertDenied(() -> hugo.cluster().change(pause));
            gina.cluster().change(pause);
            assertThat(hugo.cluster().describe(id).getView().getPaused()).isTrue();
        }
    }

    @Test
    void anAdministratorsCertificateIsNotAServers() throws Exception {
        assertRefused(
                ErrorCode.PERMISSION_DENIED,
                "security.servers",
                () -> nodes.connection()
                        .cluster()
                        .ask(PeerServiceGrpc.getJoinMethod(), ServerMeta.getDefaultInstance()));
        assertThat(firstByteOfReplication(certificate("server2"))).isNotNegative();
        assertThat(firstByteOfReplication(certificate("root"))).isNegative();
        assertThat(firstByteOfReplication(Map.of("client.tls.ca", authority.file())))
                .isNegative();
    }

    /** A server that accepts a connection starts it with its HTTP/2 settings. */
    private static int firstByteOfReplication(Map<String, String> options) throws Exception {
        try (SSLSocket socket =
                (SSLSocket) tls(options).getSocketFactory().createSocket("127.0.0.1", members.get(0).port + 1)) {
            SSLParameters parameters = socket.getSSLParameters();
            parameters.setApplicationProtocols(new String[] {"h2"});
            socket.setSSLParameters(parameters);
            return socket.getInputStream().read();
        } catch (IOException refused) {
            return -1;
        }
    }

    private static SSLContext tls(Map<String, String> options) throws Exception {
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(
                options.containsKey("client.tls.key")
                        ? new KeyManager[] {Pem.keys(Credentials.CERTIFICATE, Credentials.KEY, options)}
                        : null,
                new TrustManager[] {Pem.trust(Credentials.AUTHORITIES, options)},
                null);
        return context;
    }

    @Test
    void connectorsNeedAnAdminGrantOnTheCluster() throws Exception {
        nodes.operations().grant("dave", "admin", nodes.create(TestTables.KEYED).toString());
        try (Connection direct =
                Connection.open(nodes.status().getServers(0).getServer().getAddress(), certificate("dave"))) {
            Connectors connectors = new Connectors(direct.cluster());
            assertDenied(connectors::list);
            assertDenied(() -> connectors.pause("c"));
            assertDenied(() -> connectors.drop("c", true));
            assertDenied(() -> connectors.create(ConnectorMeta.newBuilder()
                    .setName("c")
                    .setUrl("mongodb://127.0.0.1/shop")
                    .addTables("t")));
        }
    }

    @Test
    void anyNodeServesMessagesToWhoMayReadThem() throws Exception {
        TablePath path = nodes.create(TestTables.LOG);
        nodes.connection().subscriptions().create("private", path.name(), Map.of());
        nodes.operations().grant("erin", "read", path.toString());
        nodes.write(path, rows(0, 3, "a"));
        ReceiveRequest receive = ReceiveRequest.newBuilder()
                .setSubscription("private")
                .setConsumer("c")
                .setWaitMillis(20_000)
                .setMaxRecords(1)
                .build();
        try (Channels channels = new Channels(Credentials.of(certificate("erin")))) {
            for (Member any : members) {
                ReceiveReply reply = Threads.join(
                        channels.call(any.address(), MessagingServiceGrpc.getReceiveMethod(), receive, Duration.ZERO));
                assertThat(reply.getRecords(0).getMessage().getRow()).contains("\"v\":\"a\"");
            }
        }
    }

    /** Calls a node's Flight port. */
    private static <T> T flight(
            int member, Map<String, String> options, Function<FlightServiceGrpc.FlightServiceBlockingStub, T> call) {
        ManagedChannel channel = NettyChannelBuilder.forAddress(
                        "127.0.0.1",
                        members.get(member).port + 3,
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
    void anyNodeServesATicketToWhoMayReadItsTable() throws Exception {
        TablePath path = nodes.create(TestTables.LOG);
        nodes.write(path, rows(0, 1, "a"));
        Flight.FlightDescriptor table = Flight.FlightDescriptor.newBuilder()
                .setType(Flight.FlightDescriptor.DescriptorType.PATH)
                .addPath(path.name())
                .build();
        Map<String, String> frank = certificate("frank");
        Flight.Ticket ticket = flight(0, certificate("root"), stub -> stub.getFlightInfo(table))
                .getEndpoint(0)
                .getTicket();
        assertDenied(() -> flight(1, frank, stub -> stub.doGet(ticket).next()));

        nodes.operations().grant("frank", "read", path.toString());
        for (int member = 0; member < members.size(); member++) {
            // The schema, and one batch.
            assertThat(SecurityTest.<Integer>flight(
                            member, frank, stub -> com.google.common.collect.Iterators.size(stub.doGet(ticket))))
                    .isEqualTo(2);
        }
    }

    @Test
    void unsafeOrWrongSettingsStopTheStart() throws Exception {
        BiConsumer<String, Map<String, String>> start = (host, options) -> Node.start(
                        new ServerConfig(
                                folder.resolve("refused"),
                                HostAndPort.fromParts(host, 0),
                                Optional.empty(),
                                options,
                                Clock.systemUTC()),
                        HadoopSettings.lazily(Map.of()))
                .close();
        assertRefused(
                ErrorCode.INVALID_OPTION, "security.allow-unauthenticated", () -> start.accept("0.0.0.0", Map.of()));
        assertRefused(
                ErrorCode.INVALID_OPTION,
                "security.allow-unauthenticated",
                () -> start.accept("127.0.0.1", Map.of("listeners.edge.listen", "0.0.0.0:0")));
        assertRefused(
                ErrorCode.INVALID_OPTION,
                "tls.certificate",
                () -> start.accept("127.0.0.1", Map.of("security.authentication", "certificate")));
        Map<String, String> mixed = new HashMap<>(authority.issue("tls.", "server1"));
        mixed.put("tls.key", authority.issue("tls.", "server2").get("tls.key"));
        assertRefused(ErrorCode.INVALID_OPTION, "is not the key", () -> start.accept("127.0.0.1", mixed));
        mixed.put("tls.key", authority.file());
        assertRefused(ErrorCode.INVALID_OPTION, "PKCS #8", () -> start.accept("127.0.0.1", mixed));
    }
}
