package io.firth.node;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.hash.Hashing;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.client.Connection;
import io.firth.client.rpc.Operations;
import io.firth.lake.Plan;
import io.firth.lake.Scan;
import io.firth.lake.SplitReader;
import io.firth.lake.UnionTable;
import io.firth.lake.format.HadoopSettings;
import io.firth.proto.ClusterStatus;
import io.firth.proto.ClusterView;
import io.firth.server.ServerConfig;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.FreePorts;
import io.firth.testing.TestCluster;
import io.firth.testing.TestTables;
import io.firth.wire.Addresses;
import io.firth.wire.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.awaitility.core.ConditionFactory;

/** Nodes in this JVM that keep their folders and ports through restarts. */
final class TestNodes implements AutoCloseable {
    final class Member {
        final int port = FreePorts.next();
        Path data = folder.resolve("node" + port);
        final Map<String, String> own = new HashMap<>();
        private List<String> peers = List.of();
        private List<String> join = List.of();
        private volatile Node node;

        String address() {
            return "127.0.0.1:" + port;
        }

        void start() {
            Map<String, String> all = new HashMap<>(options);
            all.putAll(own);
            node = Node.start(
                    new ServerConfig(
                            data, Addresses.parse(address()), Optional.empty(), peers, join, all, Clock.systemUTC()),
                    HadoopSettings.lazily(Map.of()));
        }

        void stop() {
            if (node != null) {
                node.close();
                node = null;
            }
        }

        /** Completes if it finds that its cluster was recovered without it. */
        CompletableFuture<?> whenReplaced() {
            return node.whenReplaced();
        }

        /** Runs {@code firth recover} on its folder, and returns what that printed. */
        @CanIgnoreReturnValue
        String recover(boolean yes) throws IOException {
            StringBuilder printed = new StringBuilder();
            FolderRecovery.run(data, options, yes, line -> printed.append(line).append('\n'));
            return printed.toString();
        }

        int id() {
            return status().getServersList().stream()
                    .filter(server -> server.getServer().getAddress().equals(address()))
                    .findFirst()
                    .orElseThrow()
                    .getServer()
                    .getId();
        }

        List<Path> files(String under, String ending) throws IOException {
            try (Stream<Path> files = Files.walk(data.resolve(under))) {
                return files.filter(file -> file.toString().endsWith(ending))
                        .sorted()
                        .toList();
            }
        }
    }

    final Map<String, String> options = new HashMap<>(Map.of(
            "kv.memory",
            "32mb",
            "disk.reserve",
            "1mb",
            "replication.groups",
            "2",
            "checkpoint.size",
            "64kb",
            "log.segment.size",
            "16kb"));
    final Map<String, String> clientOptions = new HashMap<>();
    private final Path folder;
    private final List<Member> members = new ArrayList<>();
    private Connection connection;

    TestNodes(Path folder) {
        this.folder = folder;
        options.put("warehouse", folder.resolve("warehouse").toString());
    }

    /** It is not started. */
    Member add() {
        members.add(new Member());
        return members.get(members.size() - 1);
    }

    Member joining(Member through) {
        Member member = add();
        member.join = List.of(through.address());
        return member;
    }

    /** Starts those that were added, and as many more as it takes. */
    @CanIgnoreReturnValue
    List<Member> found(int count) {
        while (members.size() < count) {
            add();
        }
        members.forEach(
                member -> member.peers = members.stream().map(Member::address).toList());
        members.stream()
                .map(member -> CompletableFuture.runAsync(member::start, task -> new Thread(task).start()))
                .toList()
                .forEach(Threads::join);
        awaitHealthy();
        return List.copyOf(members);
    }

    /** It is told of the first node only. */
    Connection connection() {
        if (connection == null) {
            connection = Connection.open(members.get(0).address(), clientOptions);
        }
        return connection;
    }

    /** From now on {@link #connection} is a new one, which is told of these nodes. */
    void reconnect(Member... through) {
        if (connection != null) {
            connection.close();
        }
        connection = Connection.open(
                String.join(",", Stream.of(through).map(Member::address).toList()), clientOptions);
    }

    Operations operations() {
        return new Operations(connection().cluster());
    }

    ClusterStatus status() {
        return connection().cluster().status();
    }

    Member leaderOf(int group) {
        ClusterView view = eventually()
                .until(() -> status().getView(), seen -> seen.getGroups(group).getLeader() != 0);
        String address = view.getServersList().stream()
                .filter(server -> server.getId() == view.getGroups(group).getLeader())
                .findFirst()
                .orElseThrow()
                .getAddress();
        return members.stream()
                .filter(member -> member.address().equals(address))
                .findFirst()
                .orElseThrow();
    }

    static ConditionFactory eventually() {
        return await().atMost(Duration.ofMinutes(2)).pollInterval(Duration.ofMillis(50));
    }

    /** Every group is in sync on all its planned members, which have the same digest. */
    void awaitHealthy() {
        eventually().untilAsserted(() -> {
            ClusterStatus status = status();
            assertThat(status.getProblemsList()).isEmpty();
            assertThat(status.getView().getGroupsList())
                    .allSatisfy(group -> assertThat(status.getServersList().stream()
                                    .filter(server -> group.getMembersList()
                                            .contains(server.getServer().getId()))
                                    .flatMap(server -> server.getReport().getReplicasList().stream())
                                    .filter(replica -> replica.getGroup() == group.getId())
                                    .map(replica ->
                                            replica.getDigestsList().stream().findFirst())
                                    .distinct())
                            .hasSize(1));
        });
    }

    TablePath create(TableDefinition definition) {
        return connection()
                .admin()
                .createTable(TestTables.freshPath(), definition)
                .path();
    }

    void write(TablePath path, List<Row> rows) {
        TestCluster.write(connection(), path, rows);
    }

    static List<Row> read(Connection connection, TablePath path) {
        return read(connection, path, scan -> scan);
    }

    List<Row> salvage(TablePath path) {
        return read(connection(), path, Scan::salvage);
    }

    static List<Row> read(Connection connection, TablePath path, UnaryOperator<Scan> refine) {
        UnionTable table = UnionTable.open(connection, path);
        try (BufferAllocator allocator = new RootAllocator();
                Plan plan = refine.apply(table.scan()).plan()) {
            return TestCluster.read(table.schema(), plan.splits(), new SplitReader(connection, allocator));
        }
    }

    List<Row> read(TablePath path) {
        return read(connection(), path);
    }

    /** Rows that do not compress, so that they fill segments and checkpoints. */
    static List<Row> bulky(long from, long to) {
        return LongStream.range(from, to)
                .mapToObj(id -> Row.of(id, Hashing.sha512().hashLong(id).toString()))
                .toList();
    }

    @Override
    public void close() {
        if (connection != null) {
            connection.close();
        }
        members.forEach(Member::stop);
    }
}
