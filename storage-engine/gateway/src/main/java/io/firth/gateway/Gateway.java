package io.firth.gateway;

import com.google.common.base.Suppliers;
import com.google.common.io.Closer;
import io.firth.gateway.backend.Backend;
import io.firth.gateway.console.Console;
import io.firth.gateway.flight.FlightPort;
import io.firth.gateway.http.HttpPort;
import io.firth.gateway.http.Origins;
import io.firth.gateway.http.Routes;
import io.firth.gateway.messaging.MessagingRpc;
import io.firth.gateway.rest.RestApi;
import io.firth.server.Server;
import io.firth.server.ServerConfig;
import io.firth.spec.OptionSet;
import java.io.IOException;
import java.time.Clock;
import java.util.ServiceLoader;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * A node's gateway. Messaging is on the client port. HTTP and Flight are two and three ports on, if that port is fixed.
 */
public final class Gateway {
    public static final OptionSet OPTIONS =
            OptionSet.of(Origins.HOSTS, FlightPort.READS).and(KafkaOptions.ALL);

    private static final int HTTP_PORT_DISTANCE = 2;
    private static final int FLIGHT_PORT_DISTANCE = 3;

    private Gateway() {}

    /** The closer gets all that is started. */
    public static void start(
            Server server,
            ServerConfig config,
            Supplier<org.apache.hadoop.conf.Configuration> hadoop,
            Supplier<CompletableFuture<String>> metrics,
            Closer parts)
            throws IOException {
        Backend backend = new Backend(server);
        parts.register(backend::close);
        MessagingRpc messaging = new MessagingRpc(backend);
        parts.register(messaging::close);
        server.attach(messaging);
        if (config.listen().getPort() != 0) {
            parts.register(new FlightPort(config.portAfter(FLIGHT_PORT_DISTANCE), backend, hadoop, config.options()));
            ServiceLoader.load(FrontEnd.class, Gateway.class.getClassLoader())
                    .forEach(frontEnd -> frontEnd.start(backend, config, parts));
            // Made by the first request, which keeps the start short.
            Supplier<Routes> routes = Suppliers.memoize(() -> routes(config.clock(), hadoop));
            // Last, so that /health speaks for all.
            parts.register(new HttpPort(
                    config.portAfter(HTTP_PORT_DISTANCE), backend, config, new HttpPort.Content(routes, metrics)));
        }
    }

    private static Routes routes(Clock clock, Supplier<org.apache.hadoop.conf.Configuration> hadoop) {
        Routes routes = new Routes();
        RestApi.addTo(routes, clock, hadoop);
        Console.addTo(routes);
        return routes;
    }
}
