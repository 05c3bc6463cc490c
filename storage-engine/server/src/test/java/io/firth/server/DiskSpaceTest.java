package io.firth.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.io.BaseEncoding;
import io.firth.proto.Change;
import io.firth.proto.TableId;
import io.firth.table.Row;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("slow")
class DiskSpaceTest {
    private final WiredServer server = new WiredServer();

    @AfterEach
    void close() throws IOException {
        server.close();
    }

    private static List<Row> fourMegabytes() {
        Random random = new Random(1);
        List<Row> rows = new ArrayList<>();
        for (long id = 0; id < 400; id++) {
            byte[] noise = new byte[7500];
            random.nextBytes(noise);
            rows.add(Row.of(id, BaseEncoding.base64().encode(noise)));
        }
        return rows;
    }

    private long storedBytes() throws IOException {
        try (Stream<Path> files = Files.walk(server.data())) {
            return files.filter(Files::isRegularFile)
                    .mapToLong(file -> file.toFile().length())
                    .sum();
        }
    }

    @ParameterizedTest
    @CsvSource({"disk.reserve, 1000000tb", "housekeeping.interval, 100ms"})
    void droppedTablesLeaveAFullOrQuietServersDisk(String option, String value) throws IOException {
        server.start();
        List<WiredServer.Target> tables = List.of(server.create(TestTables.LOG), server.create(TestTables.KEYED));
        WiredServer.Target kept = server.create(TestTables.KEYED);
        tables.forEach(table -> server.write(table, 0, fourMegabytes()));
        server.write(kept, 0, TestTables.rows(0, 5, "kept"));
        server.stop();
        server.option(option, value).start();
        assertThat(storedBytes()).isGreaterThan(8 << 20);

        for (WiredServer.Target table : tables) {
            server.change(Change.newBuilder()
                    .setDropTable(TableId.newBuilder().setId(table.table().id()))
                    .setPurge(true));
        }
        await().atMost(Duration.ofMinutes(1)).ignoreExceptions().until(this::storedBytes, bytes -> bytes < 2 << 20);

        server.stop();
        server.start();
        assertThat(server.liveRows(kept)).isEqualTo(TestTables.rows(0, 5, "kept"));
    }
}
