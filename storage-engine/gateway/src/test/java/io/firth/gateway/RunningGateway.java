package io.firth.gateway;

import com.google.common.io.Closer;
import com.google.common.net.HostAndPort;
import io.firth.FirthException;
import io.firth.lake.format.HadoopSettings;
import io.firth.server.Server;
import io.firth.server.ServerConfig;
import io.firth.server.log.RemoteFiles;
import io.firth.testing.FreePorts;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Clock;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A server with its gateway, on free ports. */
public record RunningGateway(Server server, ServerConfig config, Closer parts) {
    public static RunningGateway start(Path data, Map<String, String> options) {
        return start(data, options, Clock.systemUTC());
    }

    public static RunningGateway start(Path data, Map<String, String> options, Clock clock) {
        ServerConfig config = new ServerConfig(
                data, HostAndPort.fromParts("127.0.0.1", FreePorts.next()), Optional.empty(), options, clock);
        Closer parts = Closer.create();
        Server server = parts.register(Server.start(config, RemoteFiles.NONE, new SimpleMeterRegistry()));
        try {
            Gateway.start(server, config, HadoopSettings.lazily(Map.of()), RunningGateway::metrics, parts);
        } catch (IOException e) {
            throw FirthException.of(e);
        }
        return new RunningGateway(server, config, parts);
    }

    public static CompletableFuture<String> metrics() {
        return CompletableFuture.completedFuture("up 1\n");
    }

    public int httpPort() {
        return config.portAfter(2).getPort();
    }

    public int flightPort() {
        return config.portAfter(3).getPort();
    }

    public void stop() {
        try {
            parts.close();
        } catch (IOException e) {
            throw FirthException.of(e);
        }
    }
}
