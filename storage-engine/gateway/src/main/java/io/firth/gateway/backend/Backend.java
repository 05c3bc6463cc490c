package io.firth.gateway.backend;

import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.common.base.Suppliers;
import io.firth.client.rpc.ClientOptions;
import io.firth.client.rpc.Cluster;
import io.firth.client.subscribe.RecordFetcher;
import io.firth.server.Server;
import io.firth.server.rpc.BufferedBytes;
import io.firth.server.rpc.OwnStorage;
import io.firth.server.security.Caller;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What all of a node's gateway shares. It connects when it is first used, which keeps the start short. Thread-safe. */
public final class Backend implements AutoCloseable {
    /** A larger request may have a row of 8 MiB, which takes about 60 MB on its way. */
    public static final int SMALL_BYTES = 1 << 20;

    /** What the writer of one request may buffer. */
    public static final int WRITER_BYTES = 8 << 20;

    private static final int READS = 8;
    private static final int SMALL_WRITES = 8;
    private static final int LARGE_WRITES = 2;
    private static final int OWN_SECONDS = 10;

    /** Of all kinds together. */
    public static final int SLOTS = READS + SMALL_WRITES + LARGE_WRITES;

    private final Server server;
    private final Supplier<RecordFetcher> fetcher = Suppliers.memoize(() -> new RecordFetcher(cluster()));
    private final Slots reads = new Slots(READS);
    private final Slots smallWrites = new Slots(SMALL_WRITES);
    private final Slots largeWrites = new Slots(LARGE_WRITES);
    private @Nullable Cluster cluster;
    private boolean closed;

    public Backend(Server server) {
        this.server = server;
    }

    public Server server() {
        return server;
    }

    /** It has a server's rights. */
    public synchronized Cluster cluster() {
        if (closed) {
            throw UNAVAILABLE.error("The node is stopping.");
        }
        if (cluster == null) {
            Map<String, String> options = new HashMap<>(server.security().clientOptions());
            options.put(ClientOptions.WRITER_MEMORY.name(), Integer.toString(WRITER_BYTES));
            options.put(ClientOptions.RETRY_TIMEOUT.name(), "30s");
            options.put(ClientOptions.MAJORITY_TIMEOUT.name(), ClientOptions.USUAL_MAJORITY_TIMEOUT);
            cluster = Cluster.ofAnyRelease(List.of(server.localAddress()), options);
        }
        return cluster;
    }

    public Access access(Caller caller, RequestScope request) {
        return new Access(cluster(), server.budgets(), caller, request);
    }

    /**
     * Tries this server first if it leads the group, which saves a socket and several copies. The call must be safe to
     * repeat.
     */
    public <R> CompletableFuture<R> nearby(
            int group, Function<OwnStorage, CompletableFuture<R>> here, Supplier<CompletableFuture<R>> anywhere) {
        return server.storageOf(group)
                .map(own -> here.apply(own)
                        .copy()
                        .orTimeout(OWN_SECONDS, TimeUnit.SECONDS)
                        .exceptionallyCompose(failure -> anywhere.get()))
                .orElseGet(anywhere);
    }

    public RecordFetcher fetcher() {
        return fetcher.get();
    }

    public Signatures signatures() {
        return new Signatures(server.signer());
    }

    public void showInMetrics(String service, Room requests, Room replies) {
        BufferedBytes.show(server.metrics(), service, requests::takenBytes, replies::takenBytes);
    }

    /** For building an answer that has rows. */
    public Slots reads() {
        return reads;
    }

    /** For parsing rows, and writing them. */
    public Slots writes(boolean small) {
        return small ? smallWrites : largeWrites;
    }

    @Override
    public synchronized void close() {
        closed = true;
        if (cluster != null) {
            cluster.close();
        }
    }
}
