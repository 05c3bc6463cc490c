package io.firth.system.faults;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import io.firth.proto.ServerMeta;
import io.firth.system.rig.ServerProcess;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;

/**
 * Three founders and a fourth server, as processes. Each has a hosts file of its own, by which it reaches every other through
 * links that can be cut. Clients use a second listener, so they still reach a server that is cut off. Linux only.
 */
final class ProcessCluster implements AutoCloseable {
    static final int SIZE = 4;
    private static final int CLIENT_PORT = 5;

    private final Path folder;
    private final List<ServerProcess> servers = new ArrayList<>();
    private final ListMultimap<List<Integer>, Link> links = ArrayListMultimap.create();

    ProcessCluster(Path folder, String... configLines) throws IOException {
        this.folder = folder;
        for (int number = 0; number < SIZE; number++) {
            servers.add(new ServerProcess(folder.resolve("server" + number), configLines));
        }
        for (int from = 0; from < SIZE; from++) {
            List<String> hosts = new ArrayList<>(
                    List.of("127.0.0.1 localhost " + InetAddress.getLocalHost().getHostName()));
            for (int to = 0; to < SIZE; to++) {
                String entrance = from == to ? "127.0.0.1" : "127.0." + (from + 1) + ".1";
                hosts.add(entrance + " firth-" + to);
                for (int offset = 0; offset < 2 && from != to; offset++) {
                    links.put(
                            List.of(from, to),
                            new Link(entrance, servers.get(to).port() + offset));
                }
            }
            Files.write(folder.resolve("hosts" + from), hosts);
        }
    }

    private String peerAddress(int number) {
        return "firth-" + number + ":" + servers.get(number).port();
    }

    private String clientAddress(int number) {
        return "127.0.0.1:" + (servers.get(number).port() + CLIENT_PORT);
    }

    /** For clients. */
    String addresses() {
        return IntStream.range(0, SIZE).mapToObj(this::clientAddress).collect(joining(","));
    }

    ServerProcess server(int number) {
        return servers.get(number);
    }

    int numberOf(ServerMeta server) {
        return IntStream.range(0, SIZE)
                .filter(number -> peerAddress(number).equals(server.getAddress()))
                .findFirst()
                .orElseThrow();
    }

    /** With the same arguments each time, as a service manager would. */
    void launch(int number) throws IOException {
        String founders = IntStream.range(0, 3).mapToObj(this::peerAddress).collect(joining(","));
        servers.get(number)
                .launch(
                        Map.of(
                                "FIRTH_JAVA_OPTS",
                                "-XX:TieredStopAtLevel=1 -Djdk.net.hosts.file=" + folder.resolve("hosts" + number),
                                "FIRTH_CONF_LISTENERS_CLIENTS_LISTEN",
                                clientAddress(number)),
                        List.of("--advertise", peerAddress(number), number < 3 ? "--peers" : "--join", founders));
    }

    void startAll() throws IOException {
        for (int number = 0; number < SIZE; number++) {
            launch(number);
        }
        for (ServerProcess server : servers) {
            server.awaitHealthy();
        }
    }

    void killAll() throws IOException {
        for (ServerProcess server : servers) {
            server.kill();
        }
    }

    /** Cuts the links that pass the test, which is given the caller and the callee, and mends the others. */
    void cut(BiPredicate<Integer, Integer> test) {
        links.forEach((ends, link) -> link.setCut(test.test(ends.get(0), ends.get(1))));
    }

    @Override
    public void close() throws IOException {
        servers.forEach(ServerProcess::close);
        for (Link link : links.values()) {
            link.close();
        }
    }
}
