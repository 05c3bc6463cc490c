package io.firth.spark.testing;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Throwables;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.client.Connection;
import io.firth.client.rpc.Cluster;
import io.firth.node.EmbeddedNodes;
import io.firth.spark.catalog.DatabaseCatalog;
import io.firth.spark.connect.SparkReleases;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.ResourceBundle;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import scala.jdk.javaapi.CollectionConverters;

/** The one Spark session, with a node inside it, that all tests share. A failed task is tried twice. */
public final class TestSpark {
    public static final Path FOLDER = scratch(Path.of("target").toAbsolutePath());
    /** The top module names the public catalog and extensions in its own copy of this file. */
    private static final ResourceBundle CLASSES = ResourceBundle.getBundle("spark-classes");

    public static final String CATALOG_CLASS = CLASSES.getString("catalog");
    public static final SparkSession SPARK = SparkSession.builder()
            .master("local[2,2]")
            .config("spark.ui.enabled", "false")
            .config("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
            .config("spark.sql.shuffle.partitions", "2")
            .config("spark.sql.session.timeZone", "UTC")
            .config("spark.sql.warehouse.dir", FOLDER.resolve("warehouse").toString())
            .config("spark.sql.extensions", CLASSES.getString("extensions"))
            .config("spark.sql.catalog.firth", CATALOG_CLASS)
            .config("spark.sql.catalog.firth.path", FOLDER.resolve("data").toString())
            .config("spark.sql.catalog.firth.housekeeping.interval", "1d")
            .config("spark.sql.defaultCatalog", "firth")
            .getOrCreate();

    private TestSpark() {}

    public static Path scratch() {
        return scratch(FOLDER);
    }

    private static Path scratch(Path parent) {
        try {
            return Files.createTempDirectory(parent, "spark test ");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Each row as its values with bars between them, in sorted order. */
    public static List<String> rows(Dataset<Row> result) {
        return result.collectAsList().stream()
                .map(row -> row.mkString("|"))
                .sorted()
                .toList();
    }

    @CanIgnoreReturnValue
    public static List<String> sql(String text) {
        return rows(SPARK.sql(text));
    }

    /** To the session's node. It must not be closed. */
    public static Connection connection() {
        return new Connection(cluster("firth"));
    }

    public static Cluster cluster(String catalog) {
        return ((DatabaseCatalog) SparkReleases.catalog(SPARK, catalog))
                .endpoint()
                .cluster();
    }

    /** The next call starts the node again. */
    public static void restartNode() {
        EmbeddedNodes.stopAll();
    }

    public static void assertFails(org.assertj.core.api.ThrowableAssert.ThrowingCallable attempt, String... named) {
        assertThatThrownBy(attempt)
                .satisfies(failure -> assertThat(Throwables.getCausalChain(failure).stream()
                                .map(Throwable::toString)
                                .collect(joining("\n")))
                        .contains(named));
    }

    public static void withSettings(Map<String, String> settings, Runnable body) {
        settings.forEach(SPARK.conf()::set);
        try {
            body.run();
        } finally {
            settings.keySet().forEach(SPARK.conf()::unset);
        }
    }

    /** A query that has run. */
    public record Ran(List<String> rows, List<SparkPlan> nodes) {
        public static Ran of(Dataset<Row> query) {
            return new Ran(
                    TestSpark.rows(query),
                    flatten(query.queryExecution().executedPlan()).toList());
        }

        private static Stream<SparkPlan> flatten(SparkPlan plan) {
            if (plan instanceof AdaptiveSparkPlanExec adaptive) {
                return flatten(adaptive.executedPlan());
            }
            if (plan instanceof QueryStageExec stage) {
                return flatten(stage.plan());
            }
            return Stream.concat(
                    Stream.of(plan),
                    CollectionConverters.asJava(plan.children()).stream().flatMap(Ran::flatten));
        }

        public long metric(String name) {
            return nodes.stream()
                    .filter(node -> node.metrics().contains(name))
                    .mapToLong(node -> node.metrics().apply(name).value())
                    .sum();
        }

        public boolean has(String node) {
            return nodes.stream().anyMatch(plan -> plan.nodeName().startsWith(node));
        }
    }
}
