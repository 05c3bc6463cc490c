package io.firth.system.rig;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A {@code spark-submit} of a stock Spark, which takes one SQL statement at a time. */
public final class SparkProcess implements AutoCloseable {

    private final Path answers;
    private final Path work;
    private final Child child;
    private int statements;

    public SparkProcess(Path folder, List<Path> jars, Map<String, String> settings, List<String> javaOptions)
            throws IOException {
        this(folder, jars, settings, javaOptions, List.of());
    }

    /** Submits another application: its class, jar and arguments. It then takes no statements. */
    public SparkProcess(
            Path folder, List<Path> jars, Map<String, String> settings, List<String> javaOptions, List<?> application)
            throws IOException {
        this(SparkHome.createIn(folder), jars, settings, javaOptions, application);
    }

    public SparkProcess(
            SparkHome spark,
            List<Path> jars,
            Map<String, String> settings,
            List<String> javaOptions,
            List<?> application)
            throws IOException {
        Path home = spark.folder();
        answers = Files.createDirectory(home.resolve("answers"));
        work = Files.createDirectory(home.resolve("work"));
        List<String> options = new ArrayList<>(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
        options.addAll(javaOptions);
        List<Object> command = new ArrayList<>();
        if (!jars.isEmpty()) {
            command.addAll(List.of("--jars", jars.stream().map(Path::toString).collect(joining(","))));
        }
        // In a file, as secrets would be.
        List<String> lines = new ArrayList<>(List.of(
                "spark.master local[2]",
                "spark.driver.host 127.0.0.1",
                "spark.ui.enabled false",
                "spark.sql.shuffle.partitions 2",
                "spark.sql.session.timeZone UTC",
                "spark.sql.artifact.isolation.enabled false",
                "spark.executor.extraJavaOptions " + String.join(" ", options)));
        settings.forEach((name, value) -> lines.add(name + " " + value));
        command.addAll(List.of("--properties-file", Files.write(home.resolve("spark.conf"), lines)));
        command.add("--class");
        command.addAll(
                application.isEmpty()
                        ? List.of(SqlJob.class.getName(), Jars.of(home, SqlJob.class), answers)
                        : application);
        child = spark.start(options, "SparkSubmit", command);
    }

    public Child child() {
        return child;
    }

    /** Each row as its values with bars between them, in sorted order. */
    @CanIgnoreReturnValue
    public List<String> sql(String statement) throws IOException {
        Path answer = run(statement);
        assertThat(answer.toString())
                .as("%s%n%s", statement, Files.readString(answer))
                .endsWith(".rows");
        return Files.readAllLines(answer).stream().sorted().toList();
    }

    /** The stack trace of a statement that must fail. */
    public String failure(String statement) throws IOException {
        Path answer = run(statement);
        assertThat(answer.toString()).as(statement).endsWith(".failure");
        return Files.readString(answer);
    }

    private Path run(String statement) throws IOException {
        Path rows = answers.resolve(++statements + ".rows");
        Path failure = answers.resolve(statements + ".failure");
        child.type(statement.replace('\n', ' ') + "\n");
        await().atMost(Child.PATIENCE)
                .pollInterval(Duration.ofMillis(20))
                .until(() -> Files.exists(rows)
                        || Files.exists(failure)
                        || !child.process().isAlive());
        assertThat(child.process().isAlive()).as(this::log).isTrue();
        return Files.exists(rows) ? rows : failure;
    }

    /** Of the driver, and of the executors if they are processes. */
    public String log() {
        try (Stream<Path> files = Files.find(work, 3, (file, attributes) -> file.endsWith("stderr"))) {
            StringBuilder log = new StringBuilder(child.out() + child.err());
            for (Path file : files.toList()) {
                log.append(Files.readString(file));
            }
            return log.toString();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        child.close();
    }
}
