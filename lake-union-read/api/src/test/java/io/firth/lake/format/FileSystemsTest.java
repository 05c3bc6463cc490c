package io.firth.lake.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Throwables;
import io.firth.FirthException;
import java.io.IOException;
import java.net.URI;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FilterFileSystem;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FileSystemsTest {
    private static final String LOCATION = "locked:///lake";

    /** Quotes a password that it refuses. */
    public static final class Locked extends RawLocalFileSystem {
        boolean closed;

        @Override
        public void initialize(URI uri, Configuration hadoop) throws IOException {
            String password = hadoop.get("fs.locked.password");
            if (!password.startsWith("good")) {
                throw new IOException("Refused", new IllegalArgumentException("Malformed: " + password));
            }
            super.initialize(uri, hadoop);
        }

        @Override
        public URI getUri() {
            return URI.create("locked:///");
        }

        @Override
        public void close() {
            closed = true;
        }
    }

    private static Configuration with(String password) {
        return HadoopSettings.over(
                new Configuration(false),
                Map.of("hadoop.fs.locked.impl", Locked.class.getName(), "HADOOP.fs.locked.password", password));
    }

    private static Locked instance(Configuration hadoop) throws IOException {
        try (FileSystem files = FileSystems.of(hadoop, LOCATION)) {
            return (Locked) ((FilterFileSystem) files).getRawFileSystem();
        }
    }

    @Test
    void onlyEqualSettingsShareAnInstance() throws IOException {
        Locked first = instance(with("good one"));
        Configuration ofAnotherQuery = with("good one");
        ofAnotherQuery.set("spark.sql.shuffle.partitions", "7");
        assertThat(instance(ofAnotherQuery)).isSameAs(first);
        assertThat(instance(FileSystems.configure(with("good one"), LOCATION))).isSameAs(first);
        assertThat(instance(with("good two"))).isNotSameAs(first);
        assertThat(first.closed).isFalse();
    }

    @Test
    void hadoopsCacheLendsNoCredentialsAndNoFailureQuotesThem() throws IOException {
        try (FileSystem cached = FileSystem.get(URI.create(LOCATION), with("good one"))) {
            assertThat(FileSystem.get(URI.create(LOCATION), with("bad secret"))).isSameAs(cached);
            assertThatThrownBy(() -> FileSystems.of(with("bad secret"), LOCATION))
                    .hasMessageContaining("Cannot reach locked://")
                    .satisfies(failure -> assertThat(Throwables.getStackTraceAsString(failure))
                            .doesNotContain("bad secret"));
        }
    }

    @ParameterizedTest
    @CsvSource({"wasb,hadoop-azure:3.4", "abfss,hadoop-azure:3.4", "s3a,hadoop-aws", "nosuch,its Hadoop file system"})
    void aMissingJarIsNamed(String scheme, String jar) {
        assertThatThrownBy(() -> FileSystems.of(new Configuration(), scheme + "://lake@localhost/t"))
                .isInstanceOf(FirthException.class)
                .hasMessageContainingAll("'" + scheme + "'", jar, "FIRTH_CLASSPATH");
    }

    @Test
    void noJarIsRecommendedThatHasNoWasb() {
        assertThat(FileSystems.advice("wasbs", "3.4.2")).contains("hadoop-azure:3.4.2");
        assertThat(FileSystems.advice("wasbs", "3.5.0")).contains("Use abfs").doesNotContain("hadoop-azure");
    }
}
