package io.firth.node;

import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Ascii;
import com.google.common.base.Suppliers;
import com.google.common.io.Closer;
import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.gateway.Gateway;
import io.firth.lake.format.HadoopSettings;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.format.StoreRequest;
import io.firth.lake.tiering.BucketRunner;
import io.firth.lake.tiering.TieringWorker;
import io.firth.node.connect.ConnectorHost;
import io.firth.server.Server;
import io.firth.server.ServerConfig;
import io.firth.server.ServerOptions;
import io.firth.server.group.LakeRows;
import io.firth.server.subscription.DeadLetterSink;
import io.firth.spec.OptionSet;
import io.firth.spec.TableSpec;
import io.firth.wire.Threads;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A server with a tiering worker, a gateway and a share of the connectors. The node that leads the coordinator moves
 * dead letters.
 */
public final class Node implements AutoCloseable {
    public static final OptionSet OPTIONS = ServerOptions.ALL
            .and(OptionSet.of(TieringWorker.THREADS, HadoopSettings.OPTION))
            .and(Gateway.OPTIONS)
            .and(ConnectorHost.OPTIONS);

    private static final Logger log = LoggerFactory.getLogger(Node.class);
    private static final Duration DEAD_LETTER_PAUSE = Duration.ofMillis(250);

    private final Closer parts = Closer.create();
    private volatile @Nullable Server server;
    private volatile boolean closing;

    private Node() {}

    /** Returns once the node is a member of a cluster. One that is alone then takes writes. */
    public static Node start(ServerConfig given, Supplier<org.apache.hadoop.conf.Configuration> hadoop) {
        ServerConfig config = given.withOptions(OPTIONS.check(given.options()));
        RatisLogs.install();
        Node node = new Node();
        try {
            node.startParts(config, () -> HadoopSettings.over(hadoop.get(), config.options()));
            Future<?> unused = node.whenReplaced()
                    .thenAcceptAsync(
                            node::retire,
                            task -> Threads.named("retire").newThread(task).start());
            return node;
        } catch (IOException | RuntimeException e) {
            node.close();
            throw FirthException.of(e);
        }
    }

    private void startParts(ServerConfig config, Supplier<org.apache.hadoop.conf.Configuration> hadoop)
            throws IOException {
        CompositeMeterRegistry metrics = new CompositeMeterRegistry();
        Server started = parts.register(Server.start(config, new HadoopRemoteFiles(hadoop), metrics));
        started.attachRelocation(table -> relocate(new TableSpec(table), hadoop));
        Cluster cluster = Cluster.ofAnyRelease(
                List.of(started.localAddress()), started.security().clientOptions());
        parts.register(cluster::close);
        ExecutorService writers = Threads.pool(
                "tiering-writer", TieringWorker.THREADS.get(config.options()).intValue());
        parts.register(() -> Threads.stop(writers));
        TieringWorker tiering = new TieringWorker(
                cluster,
                hadoop,
                BucketRunner.on(writers, cluster),
                TieringWorker.NODES,
                started.id(),
                () -> !started.isBeingUpgraded(),
                config.clock());
        parts.register(tiering::close);
        NodeLakes operations = new NodeLakes(cluster, hadoop, tiering, this::explained);
        parts.register(operations::close);
        started.attachTiering(operations);
        for (StoreRequest kind : StoreRequest.values()) {
            FunctionCounter.builder("firth.s3.requests", kind, StoreRequest::sent)
                    .tag("kind", Ascii.toLowerCase(kind.name()))
                    .description("Requests that this process has sent to S3")
                    .register(metrics);
        }
        LakeRows lakes = new EvictedRows(cluster, hadoop);
        started.attachLakes((table, bucket, end, payloads) -> {
            try {
                lakes.read(table, bucket, end, payloads);
            } catch (IOException | RuntimeException e) {
                throw explained(e);
            }
        });
        ScheduledExecutorService deadLetters = Threads.timer("dead-letters");
        parts.register(() -> Threads.stop(deadLetters));
        DeadLetterSink sink = new DeadLetterWriter(cluster, config.clock());
        Threads.repeat(deadLetters, DEAD_LETTER_PAUSE, "Moving dead letters", () -> started.moveDeadLetters(sink));

        ConnectorHost connectors = new ConnectorHost(started, cluster, config.options());
        parts.register(connectors::close);
        Scrapes scrapes = new Scrapes(metrics, cluster, started::isCoordinator, config.clock());
        parts.register(scrapes::close);
        Gateway.start(started, config, Suppliers.memoize(hadoop::get), scrapes::scrape, parts);
        server = started;
    }

    /**
     * The server answers calls for a while after the parts that it calls have closed. The next leader will do their
     * work.
     */
    private FirthException explained(Throwable failure) {
        return closing ? UNAVAILABLE.causedBy(failure, "The node is stopping.") : FirthException.of(failure);
    }

    private static boolean relocate(TableSpec table, Supplier<org.apache.hadoop.conf.Configuration> hadoop) {
        try {
            LakeFormat.openLakeOf(table, hadoop.get()).relocate();
            return true;
        } catch (IOException | RuntimeException e) {
            log.warn("The lake of {} still names its old folder: {}", table, e.getMessage());
            return false;
        }
    }

    private void retire(FirthException reason) {
        log.error("The node stops. {}", reason.getMessage());
        close();
    }

    /** Completes, with the reason, if its cluster has been recovered without it. The node then closes itself. */
    public CompletableFuture<FirthException> whenReplaced() {
        return requireNonNull(server).whenReplaced();
    }

    /** Where clients reach the node. */
    public String address() {
        return requireNonNull(server).address();
    }

    /** Hands over the groups that it leads, and takes a checkpoint, so that the next start has nothing to replay. */
    @Override
    public synchronized void close() {
        closing = true;
        try {
            parts.close();
        } catch (IOException e) {
            throw FirthException.of(e);
        }
    }
}
