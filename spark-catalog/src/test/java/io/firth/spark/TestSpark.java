package io.firth.spark;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Throwables;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.client.Connection;
import io.firth.node.EmbeddedNodes;
import io.firth.spark.view.Views;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import scala.jdk.javaapi.CollectionConverters;

/** The one Spark session, with a node inside it, that all tests share. A failed task is tried twice. */
final class TestSpark {
    static final Path FOLDER = scratch(Path.of("target").toAbsolutePath());
    static final SparkSession SPARK = SparkSession.builder()
            .master("local[2,2]")
            .config("spark.ui.enabled", "false")
            .config("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
            .config("spark.sql.shuffle.partitions", "2")
            .config("spark.sql.session.timeZone", "UTC")
            .config("spark.sql.warehouse.dir", FOLDER.resolve("warehouse").toString())
            .config("spark.sql.extensions", FirthExtensions.class.getName())
            .config("spark.sql.catalog.firth", FirthCatalog.class.getName())
            .config("spark.sql.catalog.firth.path", FOLDER.resolve("data").toString())
            .config("spark.sql.catalog.firth.housekeeping.interval", "1d")
            .config("spark.sql.defaultCatalog", "firth")
            .getOrCreate();

    private TestSpark() {}

    static Path scratch() {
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
    static List<String> rows(Dataset<Row> result) {
        return result.collectAsList().stream()
                .map(row -> row.mkString("|"))
                .sorted()
                .toList();
    }

    @CanIgnoreReturnValue
    static List<String> sql(String text) {
        return rows(SPARK.sql(text));
    }

    /** To the session's node. It must not be closed. */
    static Connection connection() {
        return new Connection(Views.in(SPARK, "firth").endpoint().cluster());
    }

    /** The next call starts the node again. */
    static void restartNode() {
        EmbeddedNodes.stopAll();
    }

    static void assertFails(org.assertj.core.api.ThrowableAssert.ThrowingCallable attempt, String... named) {
        assertThatThrownBy(attempt)
                .satisfies(failure -> assertThat(Throwables.getCausalChain(failure).stream()
                                .map(Throwable::toString)
                                .collect(joining("\n")))
                        .contains(named));
    }

    static void withSettings(Map<String, String> settings, Runnable body) {
        settings.forEach(SPARK.conf()::set);
        try {
            body.run();
        } finally {
            settings.keySet().forEach(SPARK.conf()::unset);
        }
    }

    /** A query that has run. */
    record Ran(List<String> rows, List<SparkPlan> nodes) {
        static Ran of(Dataset<Row> query) {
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

        long metric(String name) {
            return nodes.stream()
                    .filter(node -> node.metrics().contains(name))
                    .mapToLong(node -> node.metrics().apply(name).value())
                    .sum();
        }

        boolean has(String node) {
            return nodes.stream().anyMatch(plan -> plan.nodeName().startsWith(node));
        }
    }
}
