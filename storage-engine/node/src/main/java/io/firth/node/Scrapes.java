package io.firth.node;

import com.google.common.base.Suppliers;
import io.firth.client.rpc.Cluster;
import io.firth.wire.Threads;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.system.ProcessorMetrics;
import io.micrometer.core.instrument.binder.system.UptimeMetrics;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Clock;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node's metrics for Prometheus. Nothing is recorded before the first scrape, which keeps the start short. Thread-safe. */
final class Scrapes implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(Scrapes.class);
    private static final Duration JOBS_WAIT = Duration.ofSeconds(2);

    private final CompositeMeterRegistry metrics;
    private final BooleanSupplier tiers;
    private final JobGauges jobs;

    /** One may be measuring the jobs, however long that takes. */
    private final ExecutorService threads = Threads.pool("metrics", 2);

    private final Supplier<PrometheusMeterRegistry> prometheus = Suppliers.memoize(this::startRecording);
    private CompletableFuture<?> measuring = CompletableFuture.completedFuture(null);

    /** Only the node that {@code tiers} reports on the jobs, so that each has one series. */
    Scrapes(CompositeMeterRegistry metrics, Cluster cluster, BooleanSupplier tiers, Clock clock) {
        this.metrics = metrics;
        this.tiers = tiers;
        jobs = new JobGauges(metrics, cluster, clock);
    }

    synchronized CompletableFuture<String> scrape() {
        if (measuring.isDone()) {
            measuring = CompletableFuture.runAsync(tiers.getAsBoolean() ? jobs::measure : jobs::clear, threads);
        }
        return measuring
                .copy()
                .orTimeout(JOBS_WAIT.toMillis(), TimeUnit.MILLISECONDS)
                .handleAsync(
                        (measured, failure) -> {
                            // The other metrics matter most when the cluster is in trouble.
                            if (failure != null) {
                                log.debug("The jobs' metrics are from an earlier scrape: {}", failure.toString());
                            }
                            return prometheus.get().scrape();
                        },
                        threads);
    }

    private PrometheusMeterRegistry startRecording() {
        PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
        metrics.add(registry);
        new JvmMemoryMetrics().bindTo(registry);
        new ProcessorMetrics().bindTo(registry);
        new UptimeMetrics().bindTo(registry);
        return registry;
    }

    @Override
    public void close() {
        Threads.stop(threads);
        metrics.close();
    }
}
