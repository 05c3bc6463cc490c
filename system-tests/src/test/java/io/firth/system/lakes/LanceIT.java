package io.firth.system.lakes;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.ServerProcess;
import io.firth.system.rig.SparkProcess;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The optional jar beside a server and beside the runtime jar. */
@Tag("integration")
class LanceIT {
    private static final String CREATE = """
            CREATE TABLE firth.default.docs (id BIGINT, embedding ARRAY<FLOAT>) TBLPROPERTIES ('primary.key' = 'id',
            'embedding.arrow.fixed-size-list.size' = '2', 'table.datalake.enabled' = 'true', 'table.datalake.format' = 'lance')""";

    @TempDir
    Path folder;

    @Test
    void sparkUnionReadsWhatAServerTiers() throws IOException {
        try (ServerProcess server = new ServerProcess(folder)) {
            server.start(Map.of("FIRTH_CLASSPATH", Checkout.LANCE_JAR.toString()));
            Map<String, String> settings = Map.of(
                    "spark.sql.catalog.firth",
                    "io.firth.spark.FirthCatalog",
                    "spark.sql.catalog.firth.bootstrap.servers",
                    server.address());
            try (SparkProcess spark =
                    new SparkProcess(folder, List.of(Checkout.RUNTIME_JAR, Checkout.LANCE_JAR), settings, List.of())) {
                spark.sql(CREATE);
                spark.sql("INSERT INTO firth.default.docs SELECT id, array(float(id), 1f) FROM range(1000)");
                spark.sql("CALL firth.sys.tier('default.docs')");
                spark.sql("DELETE FROM firth.default.docs WHERE id < 500");
                spark.sql("CALL firth.sys.tier('default.docs')");
                spark.sql("INSERT INTO firth.default.docs VALUES (500, array(0f, 3f))");
                assertThat(spark.failure("INSERT INTO firth.default.docs VALUES (1, array(1f, 2f)), (2, array(1f))"))
                        .contains("takes vectors of 2 elements");
                String sums = "SELECT count(*), bigint(sum(embedding[1])) FROM firth.default.";
                assertThat(spark.sql(sums + "docs")).containsExactly("500|502");
                assertThat(spark.log()).doesNotContain("without its lake");
                spark.sql("CALL firth.sys.tier('default.docs')");
                assertThat(spark.sql(sums + "`docs$lake`")).containsExactly("500|502");
            }
        }
    }

    @Test
    void withoutTheJarTheTableIsRefused() throws Exception {
        Child.Result result = Child.firth(folder, "sql", "--data", folder.resolve("data"), "-e", CREATE)
                .finish();
        assertThat(result.status()).isNotZero();
        assertThat(result.err()).contains("firth-lake-lance.jar");
    }
}
