package io.firth.lake.tiering;

import com.google.common.base.Throwables;
import io.firth.client.rpc.Cluster;
import io.firth.lake.format.FileSystems;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.format.LakeSnapshot;
import io.firth.proto.Change;
import io.firth.proto.TableList;
import io.firth.proto.TableMeta;
import io.firth.spec.TableSpec;
import io.firth.wire.Threads;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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

    void delete(TableList catalog) {
        attempts.values().removeIf(Future::isDone);
        for (String location : catalog.getAbandonedLakesList()) {
            Optional<TableMeta> table =
                    Optional.ofNullable(catalog.getAbandonedTablesMap().get(location));
            attempts.computeIfAbsent(
                    location,
                    absent -> CompletableFuture.supplyAsync(() -> tryToDelete(location, table), threads)
                            .thenCompose(deleted -> new CompletableFuture<Boolean>()
                                    .completeOnTimeout(
                                            deleted, deleted ? 0 : RETRY.toMillis(), TimeUnit.MILLISECONDS)));
        }
    }

    private boolean tryToDelete(String location, Optional<TableMeta> table) {
        try {
            LakeClaim.renew(cluster, location, hadoop.get());
            if (table.isPresent()
                    && isAnothers(
                            table.get().toBuilder().setLakeLocation(location).build())) {
                log.warn(
                        "The lake of a dropped table at {} stays, since it has rows that another copy of this cluster's data folders wrote. If that one is gone for good, delete the lake by hand.",
                        location);
            } else {
                FileSystems.of(hadoop.get(), location).delete(FileSystems.path(location), true);
            }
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

    /** Whether the lake has gone on in a history that this cluster does not have, and so may still be in use. */
    private boolean isAnothers(TableMeta table) throws IOException {
        return newestOf(table)
                .filter(newest -> newest.isOfAnotherCluster(cluster)
                        || !newest.seam().getTableUid().equals(table.getUid()))
                .isPresent();
    }

    private Optional<LakeSnapshot> newestOf(TableMeta table) throws IOException {
        try {
            return LakeFormat.openLakeOf(new TableSpec(table), hadoop.get()).current();
        } catch (IOException | RuntimeException e) {
            if (mayPass(e)) {
                throw e;
            }
            // As after a deletion that was interrupted. Nobody can use such a lake.
            log.debug("Cannot read the lake at {}: {}", table.getLakeLocation(), e.getMessage());
            return Optional.empty();
        }
    }

    /** Whether the storage failed, and not the lake's files are missing or make no sense. */
    static boolean mayPass(Exception failure) {
        List<Throwable> causes = Throwables.getCausalChain(failure);
        return causes.stream().anyMatch(IOException.class::isInstance)
                && causes.stream()
                        .noneMatch(cause ->
                                cause instanceof FileNotFoundException || cause instanceof NoSuchFileException);
    }

    @Override
    public void close() {
        Threads.stop(threads);
    }
}
