package io.firth.bench.micro;

import com.google.common.net.HostAndPort;
import io.firth.bench.Folders;
import io.firth.bench.store.Event;
import io.firth.bench.store.FirthStore;
import io.firth.client.Connection;
import io.firth.client.UpsertWriter;
import io.firth.client.read.Cut;
import io.firth.client.read.ReadCounters;
import io.firth.key.KeyEncoder;
import io.firth.lake.format.HadoopSettings;
import io.firth.lake.read.Overlay;
import io.firth.lake.read.ReadContext;
import io.firth.lake.read.SplitParts;
import io.firth.proto.SplitMeta;
import io.firth.row.Cells;
import io.firth.server.Server;
import io.firth.server.ServerConfig;
import io.firth.table.TablePath;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** Loads the keys of a tail from a server in this process, and tests a hundred times as many base rows against them. */
@State(Scope.Thread)
public class OverlayKeys {
    private static final int CHANGED = 25_000;
    private static final int BASE = 100 * CHANGED;

    private final Path folder;
    private final Server server;
    private final Connection connection;
    private final SplitMeta split;
    private final SplitParts loaded;

    public OverlayKeys() {
        try {
            folder = Files.createTempDirectory("overlay");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        server = Server.start(new ServerConfig(
                folder, HostAndPort.fromParts("127.0.0.1", 0), Optional.empty(), Map.of(), Clock.systemUTC()));
        connection = Connection.open(server.address());
        TablePath path = TablePath.parse("events");
        try (UpsertWriter writer = connection
                .admin()
                .createTable(path, FirthStore.EVENTS.withPrimaryKey("id").withOption("bucket.num", "1"))
                .newUpsertWriter()) {
            new SplittableRandom(1)
                    .longs(CHANGED, 0, BASE)
                    .forEach(id -> writer.upsert(FirthStore.row(Event.of(id, 0))));
        }
        long id = connection.cluster().table(path).id();
        Cut.Entry bucket = Cut.take(connection.cluster(), id).buckets().get(0);
        split = SplitMeta.newBuilder()
                .setTableId(id)
                .setLease("none")
                .setLeaseDuration(Duration.ofDays(1).toMillis())
                .addTails(bucket.bucket().range(0, bucket.end()))
                .build();
        loaded = open();
    }

    private SplitParts open() {
        return new SplitParts(
                connection.cluster(),
                split,
                HadoopSettings.lazily(Map.of()),
                ReadContext.OVERLAY_MEMORY.get(Map.of()),
                new ReadCounters());
    }

    @Benchmark
    @OperationsPerInvocation(CHANGED)
    public boolean load() throws IOException {
        try (SplitParts parts = open()) {
            return parts.overlay().isEmpty();
        }
    }

    @Benchmark
    @OperationsPerInvocation(BASE)
    public int mask() throws IOException {
        Overlay overlay = loaded.overlay();
        KeyEncoder keys = KeyEncoder.of(loaded.table(), new int[] {0});
        Cells row = new Cells(1);
        int masked = 0;
        for (long id = 0; id < BASE; id++) {
            if (overlay.mayContain(id)) {
                row.setLong(0, id);
                masked += overlay.isExact() || overlay.contains(row, keys) ? 1 : 0;
            }
        }
        return masked;
    }

    @TearDown
    public void close() throws IOException {
        loaded.close();
        connection.close();
        server.close();
        Folders.delete(folder);
    }
}
