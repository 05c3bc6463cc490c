package io.firth.lake.tiering;

import io.firth.client.rpc.Cluster;
import io.firth.lake.format.FileSystems;
import io.firth.proto.Change;
import io.firth.wire.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Deletes the lakes of dropped tables in the background, so that an unreachable one holds up no round. Not thread-safe. */
final class AbandonedLakes implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(AbandonedLakes.class);
    private static final Duration RETRY = Duration.ofMinutes(1);

    private final Cluster cluster;
    private final Supplier<Configuration> hadoop;
    private final ExecutorService threads = Threads.pool("lake-removal", 2);
    /** By location: a deletion that is under way, or the pause after a failed one. */
    private final Map<String, Future<?>> attempts = new HashMap<>();

    AbandonedLakes(Cluster cluster, Supplier<Configuration> hadoop) {
        this.cluster = cluster;
        this.hadoop = hadoop;
    }

    void delete(List<String> locations) {
        attempts.values().removeIf(Future::isDone);
        for (String location : locations) {
            attempts.computeIfAbsent(
                    location,
                    absent -> CompletableFuture.supplyAsync(() -> tryToDelete(location), threads)
                            .thenCompose(deleted -> new CompletableFuture<Boolean>()
                                    .completeOnTimeout(
                                            deleted, deleted ? 0 : RETRY.toMillis(), TimeUnit.MILLISECONDS)));
        }
    }

    private boolean tryToDelete(String location) {
        try {
            LakeClaim.renew(cluster, location, hadoop.get());
            FileSystems.of(hadoop.get(), location).delete(FileSystems.path(location), true);
            cluster.change(Change.newBuilder().setForgetLake(location));
            return true;
        } catch (IOException | RuntimeException e) {
            log.warn(
                    "Cannot delete the lake of a dropped table at {}, and will try again: {}",
                    location,
                    e.getMessage());
            return false;
        }
    }

    @Override
    public void close() {
        Threads.stop(threads);
    }
}
