package io.firth.node.access;

import static io.firth.ErrorCode.PERMISSION_DENIED;
import static org.awaitility.Awaitility.await;

import com.google.common.net.HostAndPort;
import io.firth.client.Connection;
import io.firth.client.Subscriber;
import io.firth.client.SubscriptionInfo;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Operations;
import io.firth.lake.format.HadoopSettings;
import io.firth.node.Node;
import io.firth.proto.PartitionMeta;
import io.firth.proto.Route;
import io.firth.server.ServerConfig;
import io.firth.server.security.PasswordFile;
import io.firth.server.security.PasswordHash;
import io.firth.spec.TableSpec;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.Authority;
import io.firth.testing.FreePorts;
import io.firth.testing.TestCluster;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;

/** A node whose users log in with passwords. It has the keyed table shop.orders, with one row and the subscription "sold". */
final class Shop implements AutoCloseable {
    static final String ORDERS = "shop.orders";
    static final TablePath PATH = TablePath.parse(ORDERS);

    /** In the row that wakes those who wait. */
    static final String LATE = "written-late";

    /** A subscription that visitors make, and its options. */
    static final String PICKY = "picky";

    static final Map<String, String> WITH_DEAD_LETTERS =
            Map.of("start", "latest", "deadLetterTable", "shop.failed", "maxAttempts", "2", "retryDelay", "0");

    /** What visitors write. */
    static final Row NEW_ROW = Row.of(7L, "new");

    final int port = FreePorts.next();
    final Path passwords;
    final Connection root;

    private final Authority authority;
    private final Node node;
    private final Map<String, Visitor> visitors = new HashMap<>();
    private TableSpec orders;
    private PartitionMeta partition;
    private String stocked = "";

    Shop(Path folder, Collection<String> users) throws Exception {
        authority = new Authority(folder.resolve("authority"));
        passwords = folder.resolve("passwords");
        for (String user : users) {
            PasswordFile unused = PasswordFile.put(passwords, user, PasswordHash.of("of " + user, 1000));
        }
        node = Node.start(
                new ServerConfig(
                        folder.resolve("data"),
                        HostAndPort.fromParts("127.0.0.1", port),
                        Optional.empty(),
                        authority.serverOptions(passwords),
                        Clock.systemUTC()),
                HadoopSettings.lazily(Map.of()));
        root = Connection.open(node.address(), authority.issue("client.tls.", "root"));
        restock();
    }

    Visitor visitor(String user) {
        return visitors.computeIfAbsent(
                user,
                absent -> new Visitor(
                        port,
                        Map.of(
                                "client.tls.ca",
                                authority.file(),
                                "client.user",
                                user,
                                "client.password",
                                "of " + user)));
    }

    Cluster cluster() {
        return root.cluster();
    }

    Operations operations() {
        return new Operations(cluster());
    }

    /** Makes the database anew. */
    void restock() {
        if (root.admin().listDatabases().contains("shop")) {
            root.admin().dropDatabase("shop", true);
        }
        root.admin().createDatabase("shop");
        root.admin().createTable(PATH, TestTables.KEYED.withOption("bucket.num", "1"));
        TestCluster.write(root, PATH, List.of(Row.of(1L, "old")));
        root.subscriptions().create("sold", ORDERS, Map.of("start", "latest"));
        orders = cluster().table(PATH);
        partition = cluster().describe(id()).getPartitions(0);
        stocked = contents();
    }

    void restockIfChanged() {
        if (!contents().equals(stocked)) {
            restock();
        }
    }

    /** All that a visitor could change for good. */
    String contents() {
        return List.of(
                        cluster().databases(),
                        cluster().tables("").getTablesList(),
                        root.subscriptions().list().stream()
                                .map(SubscriptionInfo::name)
                                .toList(),
                        cluster().findTable(PATH).isEmpty()
                                ? ""
                                : root.table(PATH).newLookup().getAll(List.of(Row.of(1L), Row.of(7L))))
                .toString();
    }

    TableSpec orders() {
        return orders;
    }

    long id() {
        return orders.id();
    }

    long bucket() {
        return partition.getFirstBucketId();
    }

    Route route() {
        return cluster().route(id(), partition.getBucketPlacements(0));
    }

    void writeLate() {
        TestCluster.write(root, PATH, List.of(Row.of(100L, LATE)));
    }

    /** Fails a new row in {@link #PICKY} until it is given up. Throws what keeps it from the dead-letter table. */
    void setAsideALateRow() {
        TestCluster.write(root, PATH, List.of(Row.of(101L, LATE)));
        try (Subscriber subscriber = root.subscriptions().join(PICKY)) {
            subscriber.poll(1, Duration.ofMinutes(1)).forEach(subscriber::reject);
            subscriber.poll(1, Duration.ofMinutes(1)).forEach(subscriber::reject);
        }
        eventually(() -> {
            SubscriptionInfo picky = root.subscriptions().describe(PICKY);
            if (picky.error().contains("grant")) {
                throw PERMISSION_DENIED.error("%s", picky.error());
            }
            return picky.deadLetters() > 0;
        });
    }

    /** Until the call waits for records, or has been refused. */
    void awaitConsumer(Future<?> call) {
        eventually(() -> call.isDone()
                || !root.subscriptions().describe("sold").consumers().isEmpty());
    }

    /** Returns once the server knows. */
    void removeUser(String user) throws IOException {
        Visitor visitor = visitor(user);
        PasswordFile unused = PasswordFile.remove(passwords, user);
        eventually(() -> visitor.send("GET /v1/tables", "").get().statusCode() == 401);
    }

    static void eventually(Callable<Boolean> condition) {
        await().atMost(Duration.ofMinutes(2))
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(10))
                .until(condition);
    }

    @Override
    public void close() {
        visitors.values().forEach(Visitor::close);
        root.close();
        node.close();
    }
}
