package io.firth.system.rig;

import com.google.common.collect.Iterables;
import io.firth.disk.Disk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** What the build left in this checkout. */
public final class Checkout {
    public static final Path HOME = Path.of("..").toAbsolutePath().normalize();
    public static final Path LAUNCHER = HOME.resolve("bin/firth");
    public static final Path RUNTIME_JAR = HOME.resolve("spark-catalog/target/firth-spark-runtime.jar");
    /** Only the integration profile builds it. */
    public static final Path LANCE_JAR = HOME.resolve("lake-union-read/lance/target/firth-lake-lance.jar");

    public static final Path DIST = HOME.resolve("storage-engine/dist/target");
    public static final Path TEST_SOURCES = HOME.resolve("system-tests/src/test/java");
    public static final Path TEST_CLASSES = HOME.resolve("system-tests/target/test-classes");
    /** The lake formats' own Spark connectors, which the integration profile fetches. */
    public static final Path LAKE_CONNECTORS = HOME.resolve("system-tests/target/lake-connectors");

    /** Spark's Kafka connector, which the benchmarks fetch. */
    public static final Path SPARK_KAFKA = HOME.resolve("benchmarks/target/spark-kafka");
    /** Has the Python libraries of others, which {@code .ci/full} installs. */
    public static final Path PYTHON = HOME.resolve("target/readers/bin/python");
    /** The files of a small Debian with Java and systemd, which {@code .ci/full} installs. */
    public static final Path DEBIAN = HOME.resolve("target/debian");

    /** A checkout of the last release, which {@code .ci/full} builds. */
    public static final Path RELEASED = HOME.resolve("target/released");

    private Checkout() {}

    /** The same file in another checkout. */
    public static Path in(Path checkout, Path file) {
        return checkout.resolve(HOME.relativize(file));
    }

    /** Only the integration profile builds it. */
    public static Path tarball() throws IOException {
        return Iterables.find(Disk.list(DIST), file -> file.toString().endsWith(".tar.gz"));
    }

    /** {@code server}, {@code shared} or {@code spark}. */
    public static String classPath(String name) throws IOException {
        return Files.readString(DIST.resolve(name + ".classpath")).strip();
    }

    /** For a program among the tests that runs with a server's libraries, and no Spark. */
    public static String programClassPath() throws IOException {
        return "%s:%s/lib/*:%s".formatted(TEST_CLASSES, DIST, classPath("server"));
    }

    public static String java() {
        return Path.of(System.getProperty("java.home"), "bin", "java").toString();
    }

    /** A Java of that release: this one, or one that {@code .ci/full} installs. */
    public static String java(int release) {
        return Runtime.version().feature() == release
                ? java()
                : HOME.resolve("target/java" + release + "/lib/jvm/bin/java").toString();
    }
}
