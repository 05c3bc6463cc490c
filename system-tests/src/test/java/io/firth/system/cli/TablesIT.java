package io.firth.system.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.system.rig.Child;
import io.firth.system.rig.ServerProcess;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code firth table}, against a server. */
@Tag("integration")
class TablesIT {
    @TempDir
    static Path folder;

    private static ServerProcess server;

    @BeforeAll
    static void start() throws IOException {
        server = new ServerProcess(folder);
        server.start();
    }

    @AfterAll
    static void stop() {
        server.close();
    }

    private static Child.Result table(Object... arguments) throws Exception {
        return Child.firth(
                        folder,
                        Stream.of(new Object[] {"table"}, arguments, new Object[] {"--servers", server.address()})
                                .flatMap(Stream::of)
                                .toArray())
                .finish();
    }

    private static Path file(String name, String text) throws IOException {
        return Files.writeString(folder.resolve(name), text);
    }

    @Test
    void aCsvMakesATableThatScansBackAsItself() throws Exception {
        Path csv = file("Our Orders.csv", "Orders\n\nid;city;total\n1;Århus;20,5\n2;\"a;b\";3\n3;;7\n");
        assertThat(table("load", csv, "--key", "id", "-o", "table.datalake.format=delta")
                        .success())
                .contains("DOUBLE", "Loaded 3 rows into the new table default.our_orders.");
        Child.firth(folder, "tier", "our_orders", "--servers", server.address())
                .finish()
                .success();
        assertThat(table("load", file("more.csv", "ID,total\n3,70"), "--table", "our_orders")
                        .success())
                .contains("Loaded 1 row into");
        assertThat(table("list").success()).containsPattern("default.our_orders +\\| id +\\| delta");
        assertThat(table("describe", "our_orders").success())
                .containsPattern("id +\\| BIGINT NOT NULL")
                .contains("primary.key");
        assertThat(table(
                                "scan",
                                "our_orders",
                                "--where",
                                "total >= 5",
                                "--where",
                                "city is null",
                                "--columns",
                                "total,id",
                                "--format",
                                "json")
                        .success()
                        .lines())
                .containsExactly("{\"total\":70.0,\"id\":3}");
        assertThat(table("scan", "our_orders", "--lake-only", "--where", "city = 'a;b'", "--limit", "1")
                        .success())
                .contains("a;b", "(1 row)");
        String all = table("scan", "our_orders", "--format", "csv").success();
        table("load", file("copy.csv", all)).success();
        assertThat(table("scan", "copy", "--format", "csv").success().lines())
                .hasSize(4)
                .containsExactlyInAnyOrderElementsOf(all.lines().toList());
    }

    @Test
    void jsonGivesNestedColumns() throws Exception {
        Path json = folder.resolve("events.ndjson.gz");
        try (OutputStream out = new GZIPOutputStream(Files.newOutputStream(json))) {
            out.write(
                    "{'n': 1, 'at': '2026-01-31T12:00:00+0000', 'who': {'tags': ['a']}, 'any': 1}\r{'N': 2.5, 'any': 'x'}"
                            .replace('\'', '"')
                            .getBytes(UTF_8));
        }
        assertThat(table("load", json).success())
                .containsSubsequence("DOUBLE", "TIMESTAMP", "STRUCT<tags", "ARRAY<STRING>", "VARIANT", "Loaded 2 rows");
    }

    @Test
    void aLoadThatFailsLeavesNothing() throws Exception {
        Path bad = file("bad.csv", "id,v\n" + "1,a\n".repeat(300_000) + ",b\n");
        assertThat(table("load", bad, "--key", "id").err()).contains("Line 300002");
        assertThat(table("load", bad, "--table", "bad").err()).contains("There is no table default.bad. Add --create");
        table("load", file("bad.jsonl", "{\"id\": 0, \"v\": \"z\"}"), "--key", "id")
                .success();
        assertThat(table("load", bad).status()).isEqualTo(1);
        assertThat(table("scan", "bad").success()).contains("(1 row)");
    }
}
