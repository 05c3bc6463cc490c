package io.firth.server.rpc;

import io.firth.proto.FetchReply;
import io.firth.proto.FetchRequest;
import io.firth.proto.WriteReply;
import io.firth.proto.WriteRequest;
import io.firth.server.security.Caller;
import io.grpc.Context;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Writes and reads this server's replicas for its own gateway, without a socket. The caller bounds its memory, and asks
 * the cluster if a call fails. Thread-safe.
 */
public final class OwnStorage {
    private final StorageRpc storage;
    private final Supplier<Caller> self;

    OwnStorage(StorageRpc storage, Supplier<Caller> self) {
        this.storage = storage;
        this.self = self;
    }

    public CompletableFuture<WriteReply> write(WriteRequest request) {
        return asServer(request, storage::write);
    }

    public CompletableFuture<FetchReply> fetch(FetchRequest request) {
        return asServer(request, storage::fetch);
    }

    private <Q, R> CompletableFuture<R> asServer(Q request, Function<Q, CompletableFuture<R>> call) {
        Context context = Context.ROOT.withValue(CallAuthenticator.CALLER, self.get());
        Context before = context.attach();
        try {
            return CompletableFuture.completedFuture(request).thenCompose(call);
        } finally {
            context.detach(before);
        }
    }
}
