package io.firth.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** What the build left in this checkout. */
final class Checkout {
    static final Path HOME =
            Path.of(System.getProperty("firth.home")).toAbsolutePath().normalize();
    static final Path LAUNCHER = HOME.resolve("bin/firth");
    static final Path RUNTIME_JAR = HOME.resolve("spark-catalog/target/firth-spark-runtime.jar");
    /** Only the integration profile builds it. */
    static final Path LANCE_JAR = HOME.resolve("lake-union-read/lance/target/firth-lake-lance.jar");

    static final Path TARGET = HOME.resolve("storage-engine/dist/target");

    private Checkout() {}

    /** {@code server}, {@code shared} or {@code spark}. */
    static String classPath(String name) throws IOException {
        return Files.readString(TARGET.resolve(name + ".classpath")).strip();
    }

    static String java() {
        return Path.of(System.getProperty("java.home"), "bin", "java").toString();
    }

    /** A Java of that release: this one, or one that {@code .ci/full} installs. */
    static String java(int release) {
        return Runtime.version().feature() == release
                ? java()
                : HOME.resolve("target/java" + release + "/lib/jvm/bin/java").toString();
    }
}
