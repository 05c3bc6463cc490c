package io.firth.server;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.IO_ERROR;

import com.google.common.collect.Maps;
import com.google.common.net.HostAndPort;
import io.firth.proto.ServerMeta;
import io.firth.server.security.Security;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.UnknownHostException;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/** Where a server listens, and where it tells others to find it. */
public final class Listeners {
    private static final String MAIN = "";

    private record Listener(HostAndPort listen, Optional<HostAndPort> advertise) {
        HostAndPort advertised(int boundPort) {
            return advertise.orElseGet(() -> HostAndPort.fromParts(reachable(listen), boundPort));
        }
    }

    private final ServerConfig config;
    private final SortedMap<String, Listener> byName = new TreeMap<>();

    /** Fails if an address is taken, or is not safe to listen on. */
    Listeners(ServerConfig config, Security security) {
        this.config = config;
        byName.put(MAIN, new Listener(config.listen(), config.advertise()));
        for (String option : config.options().keySet()) {
            ServerOptions.LISTEN
                    .columnIn(option)
                    .or(() -> ServerOptions.ADVERTISE.columnIn(option))
                    .ifPresent(name -> byName.put(
                            name.toLowerCase(Locale.ROOT),
                            new Listener(
                                    ServerOptions.LISTEN.forColumn(name).get(config.options()),
                                    ServerOptions.ADVERTISE.forColumn(name).find(config.options()))));
        }
        for (Listener listener : byName.values()) {
            security.checkMayListen(socket(listener.listen()));
            checkFree(listener.listen());
            listener.advertise()
                    .filter(address ->
                            address.getPort() == 0 || Set.of("0.0.0.0", "::").contains(address.getHost()))
                    .ifPresent(address -> {
                        throw INVALID_ARGUMENT.error(
                                "Nobody can reach a server at %s. Advertise a host's name or address, and a port.",
                                address);
                    });
        }
        checkFree(config.portAfter(1));
    }

    public static InetSocketAddress socket(HostAndPort address) {
        InetSocketAddress socket = new InetSocketAddress(address.getHost(), address.getPort());
        if (socket.isUnresolved()) {
            throw INVALID_ARGUMENT.error("Cannot listen on %s: the host name is unknown.", address);
        }
        return socket;
    }

    public static void checkFree(HostAndPort address) {
        try (ServerSocket probe = new ServerSocket()) {
            probe.bind(socket(address));
        } catch (IOException e) {
            throw IO_ERROR.causedBy(
                    e,
                    "Cannot listen on %s: %s. A server uses its port and the next four. Choose another, or stop what uses it.",
                    address,
                    e.getMessage());
        }
    }

    private static String reachable(HostAndPort listen) {
        try {
            return socket(listen).getAddress().isAnyLocalAddress()
                    ? InetAddress.getLocalHost().getHostName()
                    : listen.getHost();
        } catch (UnknownHostException e) {
            throw INVALID_ARGUMENT.causedBy(e, "This machine's own name is unknown to it. Set --advertise.");
        }
    }

    Map<String, InetSocketAddress> sockets() {
        return Maps.transformValues(byName, listener -> socket(listener.listen()));
    }

    /** With the ports as they were asked for, which may be 0. */
    ServerMeta.Builder describe() {
        return describe(
                Maps.transformValues(byName, listener -> listener.listen().getPort()),
                config.portAfter(1).getPort());
    }

    ServerMeta.Builder describe(Map<String, Integer> ports, int replicationPort) {
        ServerMeta.Builder server = ServerMeta.newBuilder();
        byName.forEach((name, listener) -> {
            HostAndPort address = listener.advertised(ports.getOrDefault(name, 0));
            if (name.equals(MAIN)) {
                int port = listener.advertise().isPresent() ? address.getPort() + 1 : replicationPort;
                server.setAddress(address.toString())
                        .setReplicationAddress(
                                HostAndPort.fromParts(address.getHost(), port).toString());
            } else {
                server.putListeners(name, address.toString());
            }
        });
        return server;
    }

    /** Where a process on this machine reaches the main one. */
    String local(Map<String, Integer> ports) {
        String host = socket(config.listen()).getAddress().isAnyLocalAddress()
                ? "127.0.0.1"
                : config.listen().getHost();
        return HostAndPort.fromParts(host, ports.getOrDefault(MAIN, 0)).toString();
    }
}
