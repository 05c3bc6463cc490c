package io.firth.server.rpc;

import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.Map;
import java.util.function.Supplier;

/** The metric of the memory that each service's calls hold. */
public final class BufferedBytes {
    private BufferedBytes() {}

    public static void show(
            MeterRegistry metrics, String service, Supplier<Number> requests, Supplier<Number> replies) {
        Map.of("request", requests, "reply", replies)
                .forEach((kind, bytes) -> Gauge.builder("firth.buffered.bytes", bytes)
                        .description("Memory that calls hold")
                        .tags("service", service, "kind", kind)
                        .register(metrics));
    }
}
