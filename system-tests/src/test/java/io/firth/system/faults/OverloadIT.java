package io.firth.system.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.common.io.Closer;
import io.firth.FirthException;
import io.firth.client.AppendWriter;
import io.firth.client.Connection;
import io.firth.client.LogRecords;
import io.firth.client.LogScanner;
import io.firth.client.Table;
import io.firth.client.UpsertWriter;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.ServerProcess;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** A real server with too little disk, and with too many clients. */
@Tag("integration")
@EnabledOnOs(OS.LINUX)
class OverloadIT {
    private static final TableDefinition BLOBS = TableDefinition.of(
                    Field.of("id", DataType.BIGINT), Field.of("noise", DataType.BINARY))
            .withOption("table.log.arrow.compression.type", "none");

    @TempDir
    Path folder;

    private static Row row(long id) {
        byte[] noise = new byte[10_000];
        new SplittableRandom(id).nextBytes(noise);
        return Row.of(id, noise);
    }

    private static void upsert(Table table, long from, long to) {
        try (UpsertWriter writer = table.newUpsertWriter()) {
            LongStream.range(from, to).forEach(id -> writer.upsert(row(id)));
        }
    }

    private static void assertHas(Table table, long from, long to) {
        assertThat(table.newLookup()
                        .getAll(LongStream.range(from, to).mapToObj(Row::of).toList()))
                .containsExactlyElementsOf(LongStream.range(from, to)
                        .mapToObj(id -> Optional.of(row(id)))
                        .toList());
    }

    /** The disk is a file system that only the server's process has. Returns where this one reaches it. */
    private Path startOnSmallDisk(ServerProcess server, int megabytes) throws Exception {
        Path launcher = Files.writeString(folder.resolve("on-small-disk"), """
                #!/bin/sh
                exec unshare --map-root-user --mount sh -c 'mount -t tmpfs -o size=$SIZE none "$DISK" && exec "$@"' sh "$FIRTH" "$@"
                """);
        assertThat(launcher.toFile().setExecutable(true)).isTrue();
        server.useLauncher(launcher);
        Path disk = Files.createDirectory(server.data());
        server.start(Map.of("DISK", disk.toString(), "SIZE", megabytes + "m", "FIRTH", Checkout.LAUNCHER.toString()));
        return Path.of("/proc/" + server.child().process().pid() + "/root" + disk);
    }

    @Test
    void aDiskThatIsFullToItsReserveIsFreedByDroppingTheTables() throws Exception {
        try (ServerProcess server = new ServerProcess(folder)) {
            Path disk = startOnSmallDisk(server, 400);
            try (Connection connection = Connection.open(server.address())) {
                TableDefinition spread = BLOBS.withPrimaryKey("id").withOption("bucket.num", "4");
                Table full = connection.admin().createTable(TablePath.parse("full"), spread);
                assertThatThrownBy(() -> upsert(full, 0, 40_000)).hasMessageContaining("reserve");
                // It leaves too little for even the unfinished files of the Raft logs.
                Files.write(disk.resolve("filler"), new byte[134 << 20]);
                connection.admin().dropTableForGood(full.path());

                Table next = connection.admin().createTable(TablePath.parse("next"), spread);
                await().atMost(Child.PATIENCE)
                        .ignoreExceptionsInstanceOf(FirthException.class)
                        .untilAsserted(() -> upsert(next, 0, 100));
                assertHas(next, 0, 100);
            }
            server.awaitHealthy();
        }
    }

    /** With no reserve, so that the writes themselves fail. */
    @Test
    void aDiskThatIsReallyFullRefusesWritesAndLosesNothing() throws Exception {
        try (ServerProcess server = new ServerProcess(folder, "disk.reserve: 1b", "checkpoint.size: 1mb")) {
            Path filler = startOnSmallDisk(server, 200).resolve("filler");

            try (Connection connection = Connection.open(server.address(), Map.of("client.retry.timeout", "10s"))) {
                Table table = connection.admin().createTable(TablePath.parse("t"), BLOBS.withPrimaryKey("id"));
                for (long from = 0; from < 3000; from += 1000) {
                    long first = from;
                    upsert(table, first, first + 300);
                    assertThatThrownBy(() -> Files.write(filler, new byte[200 << 20]))
                            .hasMessageContaining("No space");
                    assertThatThrownBy(() -> upsert(table, first + 300, first + 600))
                            .hasMessageContaining("disk");
                    Files.delete(filler);
                    await().atMost(Child.PATIENCE)
                            .ignoreExceptionsInstanceOf(FirthException.class)
                            .untilAsserted(() -> upsert(table, first + 600, first + 700));
                    assertHas(table, first, first + 300);
                    assertHas(table, first + 600, first + 700);
                }
            }
            server.awaitHealthy();
        }
    }

    /** They offer more than the server's heap at once. It ends itself if it runs out of memory. */
    @Test
    void manyFastWritersAndReadersThatStopAreAllServed() throws Exception {
        int writers = 40;
        int rows = 2000;
        ExecutorService threads = Executors.newCachedThreadPool();
        try (ServerProcess server = new ServerProcess(folder);
                Closer open = Closer.create()) {
            server.start();
            Connection shared = Connection.open(server.address());
            open.register(shared::close);
            TablePath path =
                    shared.admin().createTable(TablePath.parse("t"), BLOBS).path();

            List<Callable<Void>> writing = new ArrayList<>();
            for (int number = 0; number < writers; number++) {
                Connection own = Connection.open(server.address());
                open.register(own::close);
                long first = (long) number * rows;
                writing.add(() -> {
                    try (LogScanner idle = own.table(path).scanLog().open();
                            AppendWriter writer = own.table(path).newAppendWriter()) {
                        idle.poll(Duration.ZERO);
                        LongStream.range(first, first + rows).forEach(id -> writer.append(row(id)));
                    }
                    return null;
                });
            }
            for (Future<Void> done : threads.invokeAll(writing)) {
                done.get();
            }

            List<Object> ids = new ArrayList<>();
            try (LogScanner scanner = shared.table(path).scanLog().select("id").open()) {
                await().atMost(Child.PATIENCE).pollInSameThread().until(() -> {
                    for (LogRecords records : scanner.poll(Duration.ofSeconds(1))) {
                        IntStream.range(0, records.size())
                                .forEach(i -> ids.add(records.row(i).get(0)));
                    }
                    return ids.size() >= writers * rows;
                });
            }
            assertThat(ids.stream().sorted().toList())
                    .isEqualTo(
                            LongStream.range(0, (long) writers * rows).boxed().toList());
            server.kill();
        } finally {
            threads.shutdownNow();
        }
    }
}
