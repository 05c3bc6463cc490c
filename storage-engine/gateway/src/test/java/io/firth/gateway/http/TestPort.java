package io.firth.gateway.http;

import static io.firth.gateway.TestGateway.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.io.Closer;
import com.google.common.net.HostAndPort;
import io.firth.gateway.RawClient;
import io.firth.gateway.Rest;
import io.firth.gateway.RunningGateway;
import io.firth.gateway.backend.Backend;
import io.firth.gateway.rest.RestApi;
import io.firth.lake.format.HadoopSettings;
import io.firth.testing.FreePorts;
import java.io.IOException;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;

/**
 * A second HTTP port of a gateway's server, with limits that a test can reach. It closes the clients that it has
 * opened.
 */
final class TestPort implements AutoCloseable {
    /** More than the port has threads. */
    static final int CALLS = 80;

    static final Duration NEVER = Duration.ofDays(1);

    /** More than the system keeps for a connection. Only nine fit in the port's room for answers. */
    static final byte[] LONG_ANSWER = new byte[8 << 20];

    final int number = FreePorts.next();
    final Rest rest = Rest.on(number);
    final Capacity capacity;

    private final Closer parts = Closer.create();

    TestPort(RunningGateway gateway, Timeouts timeouts) {
        this(gateway, new Capacity(Capacity.CONNECTIONS, CALLS, 96 << 20, NEVER), timeouts);
    }

    TestPort(RunningGateway gateway, Capacity capacity, Timeouts timeouts) {
        this.capacity = capacity;
        Backend backend = new Backend(gateway.server());
        parts.register(backend::close);
        Routes routes = new Routes();
        RestApi.addTo(routes, Clock.systemUTC(), HadoopSettings.lazily(Map.of()));
        routes.add("GET", "/long-list", call -> Reply.json(LONG_ANSWER));
        routes.addWaiting(
                "GET", "/long-page", call -> call.scope().runAndHold(backend.reads(), () -> Reply.json(LONG_ANSWER)));
        parts.register(new HttpPort(
                HostAndPort.fromParts("127.0.0.1", number),
                backend,
                gateway.config(),
                new HttpPort.Content(() -> routes, RunningGateway::metrics),
                capacity,
                timeouts));
    }

    RawClient open(String text) throws IOException {
        return parts.register(RawClient.to(number)).send(text);
    }

    List<RawClient> open(int count, IntFunction<String> text) throws IOException {
        List<RawClient> clients = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            clients.add(open(text.apply(i)));
        }
        return clients;
    }

    void awaitCalls(int count) {
        eventually().until(() -> capacity.calls.get() == count);
    }

    /** No thread but the test's own is in the gateway's code, and monitoring goes on. */
    void assertIdle() throws Exception {
        eventually()
                .untilAsserted(() -> assertThat(Thread.getAllStackTraces().entrySet())
                        .filteredOn(thread -> !thread.getKey().equals(Thread.currentThread()))
                        .flatMap(thread -> Arrays.asList(thread.getValue()))
                        .noneMatch(frame -> frame.toString().contains("io.firth.gateway")));
        assertThat(rest.send("GET /health").text()).isEqualTo("ok\n");
        assertThat(rest.send("GET /metrics").text()).isEqualTo("up 1\n");
    }

    @Override
    public void close() throws IOException {
        parts.close();
    }
}
