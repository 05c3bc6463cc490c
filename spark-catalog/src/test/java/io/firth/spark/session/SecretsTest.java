package io.firth.spark.session;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.connect.Endpoint;
import io.firth.spark.testing.TestSpark;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.commons.lang3.SerializationUtils;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;

class SecretsTest {
    private static Endpoint endpoint(Map<String, String> more) {
        SparkSession.setActiveSession(SPARK);
        // Or these options would start the shared node, if an earlier test has stopped it.
        TestSpark.sql("SHOW DATABASES");
        Map<String, String> options = new HashMap<>(more);
        options.put("path", TestSpark.FOLDER.resolve("data").toString());
        return Endpoints.of(Endpoints.OPTIONS.check(options));
    }

    @Test
    void theDriverFollowsAReferenceAndItsTasksNeedNoFile() throws IOException {
        Path file = Files.writeString(TestSpark.scratch().resolve("key"), "s3cret \r\n");
        Endpoint driver = endpoint(Map.of(
                "hadoop.a.Key", "secret:file:" + file, "hadoop.b", "secret:env:PATH", "hadoop.c", "file:" + file));
        Files.delete(file);

        Endpoint inTask = SerializationUtils.roundtrip(driver);
        assertThat(inTask.hadoop().get("a.Key")).isEqualTo("s3cret ");
        assertThat(inTask.hadoop().get("b")).isEqualTo(System.getenv("PATH"));
        assertThat(inTask.hadoop().get("c")).isEqualTo("file:" + file);
        assertThat(inTask.options().toString()).doesNotContain("s3cret");
    }

    @Test
    void aSecretThatASessionSetsReachesFirthAndNoJobsProperties() throws Exception {
        SparkSession session = SPARK.newSession();
        Map<String, String> settings = Map.of(
                "spark.sql.catalog.later", TestSpark.CATALOG_CLASS,
                "spark.sql.catalog.later.client.password", "s3cret",
                "spark.sql.catalog.later.hadoop.a.key", "s3cret too",
                "spark.sql.catalog.foreign", "org.example.Catalog",
                "spark.sql.catalog.foreign.hadoop.a", "its own");
        session.range(1).count();
        settings.forEach(session.conf()::set);
        // The event log writes these as they are.
        List<String> properties = new CopyOnWriteArrayList<>();
        SparkListener listener = new SparkListener() {
            @Override
            public void onJobStart(SparkListenerJobStart job) {
                properties.add(job.properties().toString());
            }
        };
        SPARK.sparkContext().addSparkListener(listener);
        try {
            session.range(1).count();
            SPARK.sparkContext().listenerBus().waitUntilEmpty(120_000);
        } finally {
            SPARK.sparkContext().removeSparkListener(listener);
        }

        assertThat(properties.toString())
                .contains("later.client.password", "its own")
                .doesNotContain("s3cret");
        String reference = session.conf().get("spark.sql.catalog.later.hadoop.a.key");
        assertThat(SerializationUtils.roundtrip(endpoint(Map.of("hadoop.a.key", reference)))
                        .hadoop()
                        .get("a.key"))
                .isEqualTo("s3cret too");
    }

    @Test
    void aReferenceToNothingIsRefusedByName() {
        assertFails(
                () -> endpoint(Map.of("client.password", "secret:env:FIRTH_ABSENT")),
                "'client.password'",
                "FIRTH_ABSENT");
        Path absent = TestSpark.FOLDER.resolve("absent");
        assertFails(() -> endpoint(Map.of("hadoop.a", "secret:file:" + absent)), "'hadoop.a'", absent.toString());
    }
}
