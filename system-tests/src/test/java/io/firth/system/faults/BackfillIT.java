package io.firth.system.faults;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Stopwatch;
import com.google.common.primitives.Longs;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.ServerProcess;
import io.firth.system.rig.UnionScan;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Neither a server's memory nor a reader's grows with the table. */
@Tag("soak")
@EnabledOnOs(value = OS.LINUX, disabledReason = "It reads peak memory from /proc.")
class BackfillIT {
    private static final long ROWS = Long.getLong("firth.soak.rows", 50_000_000);
    private static final long ID_SUM = ROWS * (ROWS - 1) / 2;
    private static final long SERVER_BYTES = 2_000_000_000;
    private static final Duration PATIENCE = Duration.ofHours(2);
    private static final String LAKE = "'table.datalake.enabled' = 'true', 'table.datalake.freshness' = '1d'";

    @TempDir
    Path folder;

    private ServerProcess server;

    @BeforeEach
    void startServer() throws IOException {
        server = new ServerProcess(folder);
        server.start(Map.of("FIRTH_JAVA_OPTS", "-XX:TieredStopAtLevel=4"));
    }

    @AfterEach
    void stopServer() {
        server.close();
    }

    @Test
    void aBackfillFitsTwoGigabytes() throws Exception {
        // The text makes the rows about 50 bytes, and does not compress away.
        String rows = "SELECT id, 1L AS n, md5(string(id)) AS text FROM range(" + ROWS + ")";
        sql("log backfill", "CREATE TABLE events TBLPROPERTIES (" + LAKE + ") AS " + rows);
        sql("keyed backfill", "CREATE TABLE latest TBLPROPERTIES ('primary.key' = 'id', " + LAKE + ") AS " + rows);
        assertThat(scan("keyed scan of the server")).isEqualTo(Longs.join(",", ROWS, ID_SUM, ROWS));

        sql("tiering", "CALL firth.sys.tier('default.events'); CALL firth.sys.tier('default.latest')");
        sql("update of a tenth", "INSERT INTO latest SELECT id, 2L, 'changed' FROM range(0, " + ROWS + ", 10)");
        assertThat(scan("keyed scan of lake and log")).isEqualTo(Longs.join(",", ROWS, ID_SUM, ROWS + (ROWS + 9) / 10));
        assertThat(sql("log scan", "SELECT count(*), sum(id) FROM events")).endsWith("\n" + ROWS + "," + ID_SUM);
    }

    private String sql(String phase, String text) throws Exception {
        return measure(phase, Child.firth(folder, "sql", "--servers", server.address(), "--format", "csv", "-e", text));
    }

    private String scan(String phase) throws Exception {
        List<String> command = List.of(
                Checkout.java(),
                "-Xmx256m",
                "-XX:MaxDirectMemorySize=128m",
                "--add-opens=java.base/java.nio=ALL-UNNAMED",
                "-Djava.io.tmpdir=" + folder.resolve("tmp"),
                "-cp",
                Checkout.programClassPath(),
                UnionScan.class.getName(),
                server.address(),
                "default.latest");
        return measure(phase, new Child(folder, Map.of(), command));
    }

    private String measure(String phase, Child client) throws Exception {
        Stopwatch watch = Stopwatch.createStarted();
        Child.Result result = client.finish(PATIENCE);
        assertThat(server.child().process().isAlive())
                .as("the server runs, after: %s", server.child().err())
                .isTrue();
        String out = result.success().strip();
        System.out.printf(
                "%s, %,d rows: %s; the server's peak so far is %,d MB%n",
                phase, ROWS, watch, server.peakBytes() / 1_000_000);
        assertThat(server.peakBytes())
                .as("the server's peak after the %s", phase)
                .isLessThan(SERVER_BYTES);
        return out;
    }
}
