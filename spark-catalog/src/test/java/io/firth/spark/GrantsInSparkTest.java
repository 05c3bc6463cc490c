package io.firth.spark;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.client.Connection;
import io.firth.client.rpc.Operations;
import io.firth.lake.format.HadoopSettings;
import io.firth.node.Node;
import io.firth.server.ServerConfig;
import io.firth.spark.testing.TestSpark;
import io.firth.spark.view.ViewRunner;
import io.firth.spark.view.ViewStatements;
import io.firth.testing.Authority;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The ways in that Spark adds to its client's: refreshers, and plans and tasks that run later than their checks. */
@Tag("slow")
class GrantsInSparkTest {
    @TempDir
    static Path folder;

    private static final Map<String, SparkSession> SESSIONS = new HashMap<>();
    private static Authority authority;
    private static Node node;
    private static Connection root;

    @BeforeAll
    static void start() throws Exception {
        authority = new Authority(folder.resolve("authority"));
        node = Node.start(
                ServerConfig.local(folder.resolve("data"), authority.serverOptions()), HadoopSettings.lazily(Map.of()));
        root = Connection.open(node.address(), authority.issue("client.tls.", "root"));
        for (String user : List.of("root", "ann", "job")) {
            SparkSession session = SPARK.newSession();
            session.conf().set("spark.sql.catalog.secured", TestSpark.CATALOG_CLASS);
            session.conf().set("spark.sql.catalog.secured.bootstrap.servers", node.address());
            authority.issue("spark.sql.catalog.secured.client.tls.", user).forEach(session.conf()::set);
            session.conf().set("spark.sql.defaultCatalog", "secured");
            SESSIONS.put(user, session);
        }
    }

    @AfterAll
    static void stop() {
        SparkSession.setActiveSession(SPARK);
        root.close();
        node.close();
    }

    private static SparkSession as(String user) {
        SparkSession.setActiveSession(SESSIONS.get(user));
        return SESSIONS.get(user);
    }

    @CanIgnoreReturnValue
    private static List<String> sql(String user, String text) {
        return TestSpark.rows(as(user).sql(text));
    }

    private static Operations operations() {
        return new Operations(root.cluster());
    }

    private static ViewRunner runner(String user, List<String> reports) {
        return new ViewRunner(ViewStatements.in(as(user), "secured"), reports::add);
    }

    @Test
    void aViewStopsWithItsOwnersGrantAndAJobWithoutOneLeavesItAlone() {
        sql("root", "CREATE TABLE pay (n INT) TBLPROPERTIES ('bucket.num' = '1')");
        operations().grant("ann", "write", "default.pay");
        operations().grant("ann", "admin", "default.copy");
        operations().grant("job", "write", "default.copy");
        sql("ann", "CREATE MATERIALIZED VIEW copy AS SELECT n FROM pay");
        sql("root", "INSERT INTO pay VALUES (1)");
        String state = "SELECT state, last_error FROM sys.views";

        List<String> reports = new ArrayList<>();
        assertThat(runner("job", reports).runOnce()).isTrue();
        assertThat(reports)
                .singleElement()
                .asString()
                .contains("default.copy is skipped", "'job' needs the read grant");
        assertFails(() -> sql("job", "REFRESH MATERIALIZED VIEW copy"), "'job' needs the read grant on default.pay");
        assertThat(sql("root", state)).containsExactly("BEHIND|null");

        operations().revoke("ann", "write", "default.pay");
        assertThat(runner("root", reports).runOnce()).isFalse();
        assertFails(() -> sql("root", "REFRESH MATERIALIZED VIEW copy FULL"), "its owner 'ann'");
        assertThat(sql("ann", "SELECT * FROM copy")).isEmpty();
        assertThat(sql("ann", state)).singleElement().asString().contains("FAILED|", "read grant on default.pay");

        operations().grant("ann", "read", "default.pay");
        assertThat(runner("root", reports).runOnce()).isTrue();
        assertThat(sql("ann", "SELECT * FROM copy")).containsExactly("1");
    }

    @Test
    void aRevokeStopsAPlannedScanAndAWriteWhoseTasksAreRunning() {
        sql("root", "CREATE TABLE facts TBLPROPERTIES ('bucket.num' = '1') AS SELECT 1L AS n");
        operations().grant("ann", "write", "default.facts");
        Dataset<Row> planned = as("ann").sql("SELECT n FROM facts");
        assertThat(planned.queryExecution().toRdd().getNumPartitions()).isPositive();
        as("ann").udf().register("revoking", (UDF1<Long, Long>) GrantsInSparkTest::revoking, DataTypes.LongType);

        assertFails(
                () -> sql("ann", "INSERT INTO facts SELECT revoking(id) FROM range(0, 2, 1, 1)"),
                "'ann' needs the",
                "default.facts");
        assertFails(planned::collectAsList, "'ann' needs the read grant", "default.facts");
        assertThat(sql("root", "SELECT n FROM facts")).containsExactly("1");
    }

    @Test
    void anAdministratorSetsAQuotaThatItsPrincipalSees() {
        sql("root", "CALL sys.set_quota('job', 'write', '100mb')");
        assertThat(sql("job", "SELECT * FROM sys.quotas")).containsExactly("job|write|104857600");
    }

    /** A task that failed is run again. */
    private static Long revoking(Long id) {
        if (id == 1 && operations().grants().toString().contains("facts")) {
            operations().revoke("ann", "write", "default.facts");
        }
        return id;
    }
}
