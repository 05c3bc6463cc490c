package io.firth.gateway.flight;

import com.google.common.net.HostAndPort;
import io.firth.FirthException;
import io.firth.gateway.backend.Backend;
import io.firth.gateway.backend.Room;
import io.firth.server.Listeners;
import io.firth.server.rpc.Wire;
import io.firth.spec.Option;
import io.firth.wire.Threads;
import io.grpc.ServerInterceptors;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import java.io.Closeable;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** A node's Arrow Flight port, with the TLS of its other ports. */
public final class FlightPort implements Closeable {
    public static final Option<Long> READS = Option.number("flight.reads", 1, 256)
            .byDefault("4")
            .doc(
                    "How many Arrow Flight endpoints the node reads at the same time. Further ones wait, and one whose client is slow makes way for them.");

    /** What an upload that waits for room may have sent. */
    private static final int WINDOW_BYTES = 512 << 10;

    private static final int UPLOADS = 128;

    /** For messages that clients have not read yet, and for those of writes that are not staged yet. */
    record Rooms(Room unread, Room unwritten) {
        static Rooms standard() {
            return new Rooms(
                    new Room(128 << 20, FlightGate.MAX_CALLS, FlightCall.GRACE),
                    new Room(64 << 20, UPLOADS, FlightCall.GRACE));
        }
    }

    private final ExecutorService threads = Threads.pool("flight", 16);
    private final FlightRpc service;
    private final io.grpc.Server server;

    public FlightPort(
            HostAndPort address,
            Backend backend,
            Supplier<org.apache.hadoop.conf.Configuration> hadoop,
            Map<String, String> options)
            throws IOException {
        this(address, backend, hadoop, READS.get(options).intValue(), Rooms.standard());
    }

    FlightPort(
            HostAndPort address,
            Backend backend,
            Supplier<org.apache.hadoop.conf.Configuration> hadoop,
            int reads,
            Rooms rooms)
            throws IOException {
        Listeners.checkFree(address);
        service = new FlightRpc(backend, hadoop, reads, rooms);
        backend.showInMetrics("flight", rooms.unwritten(), rooms.unread());
        FlightGate gate = new FlightGate(backend.server());
        server = NettyServerBuilder.forAddress(
                        Listeners.socket(address), backend.server().security().serverCredentials())
                .executor(threads)
                .flowControlWindow(WINDOW_BYTES)
                .maxInboundMessageSize(Upload.MAX_MESSAGE_BYTES)
                .maxConcurrentCallsPerConnection(FlightGate.MAX_CALLS / 2)
                .keepAliveTime(30, TimeUnit.SECONDS)
                .keepAliveTimeout(60, TimeUnit.SECONDS)
                .permitKeepAliveTime(5, TimeUnit.SECONDS)
                .addTransportFilter(gate)
                .addStreamTracerFactory(Wire.FACTORY)
                .addService(ServerInterceptors.intercept(service, gate))
                .build()
                .start();
    }

    @Override
    public void close() {
        try {
            server.shutdownNow().awaitTermination(10, TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            throw FirthException.interrupted(e);
        } finally {
            service.close();
            Threads.stop(threads);
        }
    }
}
