package io.firth.system.spark;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.Jars;
import io.firth.system.rig.SparkHome;
import io.firth.system.rig.SparkProcess;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The one runtime jar in several releases of Spark and Java. {@code .ci/full} installs the Javas. */
@Tag("integration")
class SparkReleasesIT {
    @TempDir
    Path folder;

    private Child.Result smoke(String artifact, String version, int java) throws Exception {
        SparkHome home = SparkHome.of(folder, artifact, version, Checkout.java(java));
        Map<String, String> settings = Map.of(
                "spark.sql.extensions", "io.firth.spark.FirthExtensions",
                "spark.sql.catalog.firth", "io.firth.spark.FirthCatalog",
                "spark.sql.catalog.firth.path", folder.resolve("data").toString());
        try (SparkProcess spark = new SparkProcess(
                home,
                List.of(Checkout.RUNTIME_JAR),
                settings,
                List.of(),
                List.of(SmokeJob.class.getName(), Jars.of(folder, SmokeJob.class)))) {
            return spark.child().finish();
        }
    }

    @ParameterizedTest
    @CsvSource({"4.0.5, 17", "4.0.5, 21", "4.1.4, 17", "4.1.4, 21", "4.3.0, 17", "4.3.0, 25"})
    void passesTheSmokeSuite(String spark, int java) throws Exception {
        assertThat(smoke("spark-sql_2.13", spark, java).success()).isEqualTo("""
                paimon: [1001|1019|499495]
                iceberg: [1001|1019|499495]
                delta: [1001|1019|499495]
                changed: [993|1100]
                leased: [1001|1019]
                feed: [1|3]
                join: [15]
                by lookups: true
                sums: incremental
                best: incremental
                view: [0, 100]
                bitmap: [3]
                stream: [10|3, 1|999]
                """);
    }

    @Test
    void spark3IsToldWhatFirthNeeds() throws Exception {
        Child.Result result = smoke("spark-sql_2.12", "3.5.10", 17);
        assertThat(result.status()).isEqualTo(1);
        assertThat(result.err()).contains("FirthException: Firth needs Spark 4, and this is Spark 3.5.10");
    }
}
