package io.firth.gateway.flight;

import com.google.common.net.HostAndPort;
import io.firth.FirthException;
import io.firth.gateway.backend.Backend;
import io.firth.server.Listeners;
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
            .doc("How many Arrow Flight endpoints the node reads at the same time. Further ones wait.");

    private static final int MAX_MESSAGE_BYTES = 16 << 20;

    /** What an upload that waits for its turn may have sent. */
    private static final int WINDOW_BYTES = 1 << 20;

    private final ExecutorService threads = Threads.pool("flight", 16);
    private final FlightRpc service;
    private final io.grpc.Server server;

    public FlightPort(
            HostAndPort address,
            Backend backend,
            Supplier<org.apache.hadoop.conf.Configuration> hadoop,
            Map<String, String> options)
            throws IOException {
        Listeners.checkFree(address);
        service = new FlightRpc(backend, hadoop, READS.get(options).intValue());
        server = NettyServerBuilder.forAddress(
                        Listeners.socket(address), backend.server().security().serverCredentials())
                .executor(threads)
                .flowControlWindow(WINDOW_BYTES)
                .maxInboundMessageSize(MAX_MESSAGE_BYTES)
                .maxConcurrentCallsPerConnection(FlightGate.MAX_CALLS / 2)
                .keepAliveTime(30, TimeUnit.SECONDS)
                .keepAliveTimeout(60, TimeUnit.SECONDS)
                .addService(ServerInterceptors.intercept(service, new FlightGate(backend.server())))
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
