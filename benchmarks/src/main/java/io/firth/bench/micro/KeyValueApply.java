package io.firth.bench.micro;

import io.firth.batch.Payload;
import io.firth.batch.PayloadWriter;
import io.firth.bench.Folders;
import io.firth.bench.store.FirthStore;
import io.firth.server.ServerOptions;
import io.firth.server.kv.KvMemory;
import io.firth.server.kv.KvStore;
import io.firth.server.kv.KvWriter;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** Updates of random keys in RocksDB, with their changelog. */
@State(Scope.Thread)
public class KeyValueApply {
    private static final int KEYS = 64 * Micro.BATCH_ROWS;

    private final TableSpec table = Micro.spec(FirthStore.EVENTS.withPrimaryKey("id"));
    private final KvMemory memory = new KvMemory(ServerOptions.KV_MEMORY.get(Map.of()));
    private final Path folder;
    private final KvStore store;
    private final Iterator<Payload> updates;

    public KeyValueApply() {
        try {
            folder = Files.createTempDirectory("kv");
            store = new KvStore(folder, memory);
            for (long first = 0; first < KEYS; first += Micro.BATCH_ROWS) {
                apply(payload(LongStream.range(first, first + Micro.BATCH_ROWS), 0));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        // Each set of keys comes in two versions, so that every write changes its row.
        updates = com.google.common.collect.Iterators.cycle(IntStream.range(0, 64)
                .mapToObj(i -> payload(new SplittableRandom(i % 32).longs(Micro.BATCH_ROWS, 0, KEYS), 1 + i))
                .toList());
    }

    private Payload payload(LongStream ids, int version) {
        return new Payload(PayloadWriter.forTransfer(table, table.allColumns()).encode(Micro.batch(ids, version)));
    }

    private void apply(Payload payload) throws IOException {
        new KvWriter(store, table, 1, () -> 128)
                .write(payload.decode(table.schema(), table.allColumns()), table.allColumns(), () -> 0, changes -> {
                    changes.changelog();
                    changes.writeTo(store);
                });
    }

    @Benchmark
    @OperationsPerInvocation(Micro.BATCH_ROWS)
    public void update() throws IOException {
        apply(updates.next());
    }

    @TearDown
    public void close() throws IOException {
        store.close();
        memory.close();
        Folders.delete(folder);
    }
}
