package io.firth.server.rpc;

import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

/** Counts and times the calls of clients. */
public final class CallTimes implements ServerInterceptor {
    private static final Duration[] BOUNDS = LongStream.of(1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 10_000)
            .mapToObj(Duration::ofMillis)
            .toArray(Duration[]::new);

    private record Kind(String method, String outcome) {}

    private final MeterRegistry metrics;
    private final Map<Kind, Timer> timers = new ConcurrentHashMap<>();

    public CallTimes(MeterRegistry metrics) {
        this.metrics = metrics;
    }

    @Override
    public <Q, R> ServerCall.Listener<Q> interceptCall(
            ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
        long started = System.nanoTime();
        return next.startCall(
                new SimpleForwardingServerCall<>(call) {
                    @Override
                    public void close(Status status, Metadata trailers) {
                        long nanos = System.nanoTime() - started;
                        super.close(status, trailers);
                        record(
                                String.valueOf(call.getMethodDescriptor().getBareMethodName()),
                                status.getCode().name(),
                                nanos);
                    }
                },
                headers);
    }

    public void record(String method, String outcome, long nanos) {
        timers.computeIfAbsent(new Kind(method, outcome), this::timer).record(nanos, TimeUnit.NANOSECONDS);
    }

    private Timer timer(Kind kind) {
        return Timer.builder("firth.requests")
                .description("Calls of clients, and how long they took")
                .tags("method", kind.method(), "outcome", kind.outcome())
                .serviceLevelObjectives(BOUNDS)
                .register(metrics);
    }
}
