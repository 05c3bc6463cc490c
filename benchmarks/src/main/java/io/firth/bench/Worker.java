package io.firth.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;

/** A process that measures one system. Each has its own class path, and the machine to itself. */
enum Worker {
    FIRTH("store.FirthStore", Checkout::firth),
    FLUSS("store.FlussStore", () -> Checkout.jars("fluss-logging") + ":" + Checkout.jars("fluss-client")),
    KAFKA("store.KafkaStore", Checkout::driver),
    KAFKA_CLIENTS("store.KafkaClients", Checkout::driver),
    FIRTH_CLUSTER("store.FirthStore", Checkout::firth),
    FLUSS_CLUSTER("store.FlussStore", () -> Checkout.jars("fluss-logging") + ":" + Checkout.jars("fluss-client")),
    FORMATS("store.LogFormats", Checkout::firth),
    SIZES("store.TwoSizes", Checkout::firth),
    PARTITIONS("store.ManyPartitions", Checkout::firth),
    SCALE("scale.Scale", Checkout::firth),
    FLEET("scale.Fleet", Checkout::firth),
    UNION_READS("spark.UnionReads", Checkout::spark),
    LAKE_READS("spark.LakeReads", Checkout::spark),
    FRESH_READS("spark.FreshReads", () -> Checkout.spark() + ":" + Checkout.jars("spark-kafka")),
    TIERING("spark.TieringRates", Checkout::spark),
    STREAMS("spark.StreamReads", () -> Checkout.spark() + ":" + Checkout.jars("spark-kafka")),
    MERGE_FIRTH("spark.Merges", Checkout::spark),
    MERGE_PAIMON("spark.Merges", () -> Checkout.spark() + ":" + Checkout.jars("paimon")),
    MERGE_ICEBERG("spark.Merges", () -> Checkout.spark() + ":" + Checkout.jars("iceberg")),
    MERGE_DELTA("spark.Merges", () -> Checkout.spark() + ":" + Checkout.jars("delta")),
    VIEWS("spark.ViewRefreshes", Checkout::spark),
    GROWTH("spark.Growth", Checkout::spark),
    MICRO("micro.Micro", () -> Checkout.firth() + ":" + Checkout.driver());

    private final String mainClass;

    @SuppressWarnings("ImmutableEnumChecker") // The suppliers have no state.
    private final Supplier<String> classPath;

    Worker(String mainClass, Supplier<String> classPath) {
        this.mainClass = "io.firth.bench." + mainClass;
        this.classPath = classPath;
    }

    List<Sample> run(Path out, String jobs, int runs, double scale) throws IOException, InterruptedException {
        String name = name().toLowerCase(Locale.ROOT);
        Path work = Files.createTempDirectory(out, "work-");
        Path samples = Files.writeString(out.resolve(name + ".tsv"), "");
        Path log = out.resolve(name + ".log");
        Files.deleteIfExists(log);
        System.err.println("Running " + name + ". Its samples go to " + samples + ".");
        List<String> command = Child.java(
                Checkout.TARGET.resolve("firth-benchmarks.jar") + ":" + classPath.get(),
                "-Xms3g",
                "-Xmx3g",
                "-Xmn768m",
                "-XX:+UseParallelGC",
                "-XX:+UseTransparentHugePages",
                "-Djava.io.tmpdir=" + work,
                mainClass,
                name,
                work.toString(),
                samples.toString(),
                jobs,
                Integer.toString(runs),
                Double.toString(scale));
        try (Child child = new Child(log, command)) {
            if (child.waitFor() != 0) {
                throw new IllegalStateException("The worker " + name + " failed. See " + log + ".");
            }
        } finally {
            Folders.delete(work);
        }
        return Files.readAllLines(samples).stream().map(Sample::parse).toList();
    }
}
