package io.firth.spark.tiering;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.UNSUPPORTED;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Maps;
import com.google.common.util.concurrent.Uninterruptibles;
import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.lake.tiering.Takeover;
import io.firth.lake.tiering.TieringWorker;
import io.firth.proto.TableMeta;
import io.firth.proto.TierResult;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.connect.SparkOptions;
import io.firth.spark.session.Endpoints;
import io.firth.table.TablePath;
import io.firth.wire.Threads;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.sql.SparkSession;
import scala.jdk.javaapi.CollectionConverters;

/** Runs a tiering worker on the driver, with its buckets in tasks. */
public final class SparkTiering {
    private static final Duration HANDOVER = Duration.ofSeconds(20);

    private SparkTiering() {}

    /** Returns when the Spark application ends, or with {@code --once} after a round of each table. */
    public static void runUntilStopped(SparkSession spark, TieringArguments given, Consumer<String> out) {
        CountDownLatch ending = new CountDownLatch(1);
        CountDownLatch handedBack = new CountDownLatch(1);
        // Before the endpoint's own listener, which closes the connection that the tables are given back on.
        spark.sparkContext().addSparkListener(new SparkListener() {
            @Override
            public void onApplicationEnd(SparkListenerApplicationEnd end) {
                ending.countDown();
                boolean unused = Uninterruptibles.awaitUninterruptibly(handedBack, HANDOVER);
            }
        });
        try {
            Endpoint endpoint = Endpoints.of(options(spark, given));
            Cluster cluster = endpoint.cluster();
            checkNames(cluster, given);
            String owner = "spark:" + spark.sparkContext().applicationId();
            Configuration hadoop = endpoint.hadoop();
            try (Takeover takeover = new Takeover(cluster, owner, given::wants);
                    TieringWorker worker = new TieringWorker(
                            cluster,
                            () -> hadoop,
                            new TaskRunner(spark, endpoint, hadoop),
                            owner,
                            0,
                            () -> true,
                            Clock.systemUTC())) {
                if (given.once()) {
                    tierOnce(worker, takeover.tables(), out);
                } else {
                    out.accept("Tiering as " + owner + " until the job is stopped.");
                    ending.await();
                }
            }
        } catch (InterruptedException e) {
            throw FirthException.interrupted(e);
        } finally {
            handedBack.countDown();
        }
    }

    private static SortedMap<String, String> options(SparkSession spark, TieringArguments given) {
        String prefix = "spark.sql.catalog." + given.catalog() + ".";
        Map<String, String> options = new HashMap<>();
        CollectionConverters.asJava(spark.conf().getAll()).forEach((name, value) -> {
            if (name.startsWith(prefix)) {
                options.put(name.substring(prefix.length()), value);
            }
        });
        given.servers().ifPresent(servers -> options.put(SparkOptions.SERVERS.name(), servers));
        if (options.isEmpty()) {
            throw INVALID_ARGUMENT.error("Give --servers HOST:PORT, or set %s%s.", prefix, SparkOptions.SERVERS.name());
        }
        return Endpoints.OPTIONS.check(options);
    }

    /** A misspelt name would otherwise give a job that never has work. */
    private static void checkNames(Cluster cluster, TieringArguments given) {
        given.databases().forEach(cluster::tables);
        for (TablePath path : given.tables()) {
            if (!cluster.table(path).hasLake()) {
                throw UNSUPPORTED.error("%s has no lake. Set table.datalake.enabled to true.", path);
            }
        }
    }

    private static void tierOnce(TieringWorker worker, List<TableMeta> tables, Consumer<String> out) {
        List<FirthException> failures = new ArrayList<>();
        Maps.toMap(tables, table -> worker.tier(table.getId())).forEach((table, round) -> {
            String name = table.getDatabase() + "." + table.getName();
            try {
                TierResult result = Threads.join(round);
                out.accept(name + ": " + result.getRows() + " rows, snapshot " + result.getSnapshotId());
            } catch (FirthException e) {
                failures.add(e.code().causedBy(e, "%s: %s", name, e.getMessage()));
            }
        });
        if (!failures.isEmpty()) {
            throw failures.get(0)
                    .code()
                    .error("%s", failures.stream().map(Throwable::getMessage).collect(joining("\n")));
        }
    }
}
