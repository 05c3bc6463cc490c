package io.firth.system.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.Child.Result;
import io.firth.system.rig.ServerProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class CommandLineIT {
    @TempDir
    Path folder;

    @Test
    void aServerOfAClusterWithoutAWarehouseSaysWhereTheLakesGo() throws Exception {
        try (ServerProcess server = new ServerProcess(folder)) {
            server.launch(Map.of(), List.of("--peers", server.address()));
            server.child().awaitThat(() -> server.child().err().contains("Serving"));

            assertThat(server.child().err()).contains("No warehouse is set");
        }
    }

    @Test
    void aSecondProcessJoinsTheNodeOfTheFirst() throws Exception {
        Path data = folder.resolve("my data");
        try (Child first = Child.firth(folder, "sql", "--data", data, "--format", "csv")) {
            first.type("""
                    CREATE TABLE t (id INT, name STRING) TBLPROPERTIES ('primary.key' = 'id');
                    INSERT INTO t VALUES (1, 'a;b'), (2, NULL); -- it's two
                    SELECT 'ready' AS state;
                    """);
            first.awaitThat(() -> first.out().contains("ready"));

            // Through a relative link, and under a locale that is not UTF-8.
            Path link = Files.createSymbolicLink(
                    folder.resolve("a link"), folder.toRealPath().relativize(Checkout.LAUNCHER));
            String sql =
                    "INSERT INTO t VALUES (3, '東京'); SELECT *, array(id) AS a FROM t ORDER BY id DESC; SELECT nope FROM t";
            Result second = new Child(
                            folder,
                            Map.of("LC_ALL", "C"),
                            List.of(link, "sql", "--data", data, "--format", "json", "-e", sql))
                    .finish();
            assertThat(second.out()).as(second.err()).isEqualTo("""
                    {"id":3,"name":"東京","a":[3]}
                    {"id":2,"name":null,"a":[2]}
                    {"id":1,"name":"a;b","a":[1]}
                    """);
            assertThat(second.status()).isEqualTo(1);
            assertThat(second.err()).startsWith("firth: [UNRESOLVED_COLUMN").hasLineCount(1);

            Result result = first.type("SELECT name FROM t WHERE id = 3").finish();
            assertThat(result.success()).isEqualTo("state\r\nready\r\nname\r\n東京\r\n");
            assertThat(result.err()).isEmpty();
        }
        assertNoLitter();
    }

    @Test
    void aResultLargerThanTheHeapStreamsUntilItsReaderLeaves() throws Exception {
        String pipeline =
                "set -o pipefail; \"$0\" sql --data data --format csv -e 'SELECT id FROM range(1000000000000)' | head -n 3";
        Result result = new Child(folder, Map.of(), List.of("bash", "-c", pipeline, Checkout.LAUNCHER)).finish();
        assertThat(result).isEqualTo(new Result(141, "id\r\n0\r\n1\r\n", ""));
    }

    @Test
    void theDemoReadsEveryFlightOnceFromLakeOrLog() throws Exception {
        String out = Child.firth(folder, "demo").finish().success();
        assertThat(out).contains("200,000 flights with a total delay of");
        for (String table : List.of("flights", "routes")) {
            Matcher line = Pattern.compile(table + " +(\\d+) rows: +(\\d+) from the lake, +(\\d+) from the log")
                    .matcher(out.replaceAll("(?<=\\d),", ""));
            assertThat(line.find()).as(out).isTrue();
            long lake = Long.parseLong(line.group(2));
            long log = Long.parseLong(line.group(3));
            assertThat(List.of(lake, log)).as(out).doesNotContain(0L);
            assertThat(lake + log).as(out).isEqualTo(Long.parseLong(line.group(1)));
        }
        assertNoLitter();
    }

    @Test
    void aServerStopsCleanlyOnSigterm() throws Exception {
        try (ServerProcess server = new ServerProcess(folder)) {
            server.start();

            server.child().process().destroy();
            Result stopped = server.child().finish();
            assertThat(stopped.err()).endsWith("Stopped.\n");
            assertThat(stopped.out()).isEmpty();
        }
    }

    private void assertNoLitter() {
        assertThat(folder.resolve("cwd")).isEmptyDirectory();
        assertThat(folder.resolve("tmp")).isEmptyDirectory();
    }
}
