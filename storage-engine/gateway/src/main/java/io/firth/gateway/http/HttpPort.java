package io.firth.gateway.http;

import static io.firth.ErrorCode.INTERNAL;
import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import com.google.common.net.HostAndPort;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.gateway.backend.Backend;
import io.firth.server.Listeners;
import io.firth.server.ServerConfig;
import io.firth.wire.Threads;
import io.micrometer.core.instrument.Gauge;
import java.io.Closeable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.eclipse.jetty.io.ArrayByteBufferPool;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.handler.ErrorHandler;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.component.LifeCycle;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.eclipse.jetty.util.thread.ScheduledExecutorScheduler;

/** A node's HTTP port. It may run inside a Spark driver, so it changes nothing in the JVM, and its threads are daemons and few. */
public final class HttpPort implements Closeable {
    /** Jetty's own, which move bytes and never block. */
    private static final int NETWORK_THREADS = 8;

    private static final int THREAD_IDLE_MILLIS = 30_000;
    private static final long POOLED_BUFFER_BYTES = 4 << 20;

    /** Jetty sets it when it first starts, and Spark's own copy of Jetty uses the same name. */
    private static final String BUILD_PROPERTY = "jetty.git.hash";

    /** What a port serves. Neither supplier may block. */
    public record Content(Supplier<Routes> routes, Supplier<CompletableFuture<String>> metrics) {}

    private final Server jetty;

    public HttpPort(HostAndPort address, Backend backend, ServerConfig config, Content content) {
        this(address, backend, config, content, new Capacity(), Timeouts.DEFAULT);
    }

    HttpPort(
            HostAndPort address,
            Backend backend,
            ServerConfig config,
            Content content,
            Capacity capacity,
            Timeouts timeouts) {
        Listeners.checkFree(address);
        String build = System.getProperty(BUILD_PROPERTY);
        jetty = new Server(
                threads("http", 2, NETWORK_THREADS),
                new ScheduledExecutorScheduler("firth-http-timer", true),
                new ArrayByteBufferPool(0, -1, -1, Integer.MAX_VALUE, POOLED_BUFFER_BYTES, POOLED_BUFFER_BYTES));
        QueuedThreadPool workers = threads("http-worker", 0, Capacity.WORKER_THREADS);
        io.firth.server.Server node = backend.server();
        Origins origins =
                new Origins(config, node.address(), node.security().tls().isPresent());
        jetty.addBean(workers);
        Gauge.builder("firth.http.calls", capacity.calls::get)
                .description("HTTP requests in progress")
                .register(node.metrics());
        backend.showInMetrics("http", capacity.bodies, capacity.answers);
        jetty.addConnector(new HttpConnector(jetty, address, node.security().tls(), capacity, timeouts));
        jetty.setHandler(new CallHandler(backend, content, origins, capacity, timeouts, workers));
        jetty.setErrorHandler(HttpPort::refuse);
        try {
            LifeCycle.start(jetty);
        } catch (RuntimeException e) {
            close();
            throw FirthException.of(e);
        } finally {
            System.getProperties().compute(BUILD_PROPERTY, (name, jettys) -> build);
        }
    }

    /** It grows only when every thread is busy, and shrinks again when they are idle. */
    private static QueuedThreadPool threads(String name, int fewest, int most) {
        QueuedThreadPool pool =
                new QueuedThreadPool(most, fewest, THREAD_IDLE_MILLIS, 0, null, null, Threads.named(name));
        pool.setMaxEvictCount(most);
        // A worker that still waits for the cluster ends when the backend is closed.
        pool.setStopTimeout(0);
        return pool;
    }

    /** What Jetty refuses by itself, such as a malformed URL, is answered like any other failure. */
    private static boolean refuse(Request request, Response response, Callback done) {
        int status = response.getStatus();
        ErrorCode code = switch (status) {
            case 413, 414, 431 -> LIMIT_EXCEEDED;
            case 500 -> INTERNAL;
            default -> INVALID_ARGUMENT;
        };
        Reply.failure(
                        status,
                        code.error(
                                "The request cannot be served: %s", request.getAttribute(ErrorHandler.ERROR_MESSAGE)))
                .send(response, done);
        return true;
    }

    @Override
    public void close() {
        LifeCycle.stop(jetty);
    }
}
