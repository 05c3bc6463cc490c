package io.firth.node;

import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.UNSUPPORTED;
import static java.util.stream.Collectors.toSet;

import io.firth.FirthException;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.Rescale;
import io.firth.lake.format.LakeLocations;
import io.firth.lake.tiering.Detachment;
import io.firth.lake.tiering.LakeRepair;
import io.firth.lake.tiering.Purge;
import io.firth.lake.tiering.TieringWorker;
import io.firth.proto.LakeMeta;
import io.firth.proto.LakeRequest;
import io.firth.proto.TableMeta;
import io.firth.proto.TierResult;
import io.firth.server.coordinator.LakeOperations;
import io.firth.server.coordinator.catalog.LakeChanges;
import io.firth.spec.Lakes;
import io.firth.spec.TableOptions;
import io.firth.wire.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.hadoop.conf.Configuration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Does what its server is asked about lakes, and the other long changes to a table that need a client. Thread-safe. */
final class NodeLakes implements LakeOperations, AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(NodeLakes.class);

    /** A store that does not answer must not hold up the catalog. The table's first round looks again. */
    private static final Duration LONGEST_LOOK = Duration.ofSeconds(10);

    private final Cluster cluster;
    private final Supplier<Configuration> hadoop;
    private final TieringWorker tiering;
    private final UnaryOperator<Throwable> explained;
    private final ExecutorService changes = Threads.pool("lake-change", 4);
    private final ExecutorService looks = Threads.pool("lake-check", 4);

    NodeLakes(
            Cluster cluster,
            Supplier<Configuration> hadoop,
            TieringWorker tiering,
            UnaryOperator<Throwable> explained) {
        this.cluster = cluster;
        this.hadoop = hadoop;
        this.tiering = tiering;
        this.explained = explained;
    }

    @Override
    public CompletableFuture<TierResult> run(LakeRequest request) {
        CompletableFuture<Long> table = CompletableFuture.completedFuture(request.getTableId());
        return (request.getKind() == LakeRequest.Kind.ROUND
                        ? table.thenCompose(tiering::tier)
                        : table.thenApplyAsync(id -> change(request), changes))
                .exceptionallyCompose(failure -> CompletableFuture.failedFuture(explained.apply(failure)));
    }

    private TierResult change(LakeRequest request) {
        long table = request.getTableId();
        Supplier<TierResult> round = () -> Threads.join(tiering.tier(table));
        try {
            return switch (request.getKind()) {
                case DETACH -> new Detachment(cluster, table, hadoop.get(), round).run();
                case PURGE -> {
                    new Purge(cluster, table, hadoop.get(), round).run();
                    yield TierResult.getDefaultInstance();
                }
                case RESCALE -> {
                    Rescale.run(cluster, table, request.getBuckets());
                    yield TierResult.getDefaultInstance();
                }
                case REPAIR -> {
                    LakeRepair.undoForeignWrites(cluster, table, hadoop.get());
                    yield round.get();
                }
                default ->
                    throw UNSUPPORTED.error("This server does not know the request. It may be older than the client.");
            };
        } catch (IOException e) {
            throw FirthException.of(e);
        }
    }

    @Override
    public void check(Proposal proposal) {
        TableMeta before = proposal.before();
        TableMeta after = proposal.after();
        Set<String> known =
                Lakes.all(before).stream().map(LakeMeta::getLocation).collect(toSet());
        Lakes.all(after).stream()
                .filter(lake -> !known.contains(lake.getLocation())
                        && !lake.hasAdoption()
                        && lake.containsOptions(TableOptions.LAKE_LOCATION.name()))
                .forEach(lake -> checkFree(lake.getLocation()));
        if (!before.getLakeLocation().isEmpty() && after.getLakeLocation().isEmpty()) {
            Cut cut = Cut.take(cluster, before.getId());
            if (cut.buckets().stream().anyMatch(entry -> entry.offsets().getEvicted())) {
                throw LakeChanges.onlyCopy(cut.table());
            }
        }
    }

    private void checkFree(String location) {
        Future<?> look = looks.submit(() -> {
            LakeLocations.checkFree(hadoop.get(), location);
            return location;
        });
        try {
            look.get(LONGEST_LOOK.toMillis(), TimeUnit.MILLISECONDS);
        } catch (ExecutionException | TimeoutException e) {
            look.cancel(true);
            if (FirthException.of(e).code() == INVALID_OPTION) {
                throw FirthException.of(e);
            }
            log.warn(
                    "Cannot tell yet whether {} is free for a lake: {}",
                    location,
                    FirthException.of(e).getMessage());
        } catch (InterruptedException e) {
            throw FirthException.interrupted(e);
        }
    }

    @Override
    public void close() {
        Threads.stop(changes);
        Threads.stop(looks);
    }
}
