package io.firth.server.rpc;

import com.google.common.util.concurrent.MoreExecutors;
import io.firth.proto.ClaimReply;
import io.firth.proto.ClaimRequest;
import io.firth.proto.ListSubscriptionsRequest;
import io.firth.proto.Nothing;
import io.firth.proto.SettleRequest;
import io.firth.proto.SubscriptionList;
import io.firth.proto.SubscriptionServiceGrpc;
import io.firth.server.host.Replicas;
import io.grpc.Context;
import io.grpc.stub.StreamObserver;
import java.util.concurrent.CompletableFuture;

/** The subscriptions' gRPC service. */
final class SubscriptionRpc extends SubscriptionServiceGrpc.SubscriptionServiceImplBase {
    private final Replicas replicas;

    SubscriptionRpc(Replicas replicas) {
        this.replicas = replicas;
    }

    @Override
    public void listSubscriptions(ListSubscriptionsRequest request, StreamObserver<SubscriptionList> call) {
        Replies.now(call, () -> replicas.coordinator().subscriptions().list(CallAuthenticator.caller(), request));
    }

    @Override
    public void claim(ClaimRequest request, StreamObserver<ClaimReply> call) {
        Replies.later(call, () -> {
            CompletableFuture<ClaimReply> reply =
                    replicas.coordinator().subscriptions().claim(CallAuthenticator.caller(), request);
            // A consumer that was killed while it waited must get no records.
            Context.current()
                    .addListener(
                            left -> reply.complete(ClaimReply.getDefaultInstance()), MoreExecutors.directExecutor());
            return reply;
        });
    }

    @Override
    public void settle(SettleRequest request, StreamObserver<Nothing> call) {
        Replies.now(call, () -> {
            replicas.coordinator().subscriptions().settle(CallAuthenticator.caller(), request);
            return Nothing.getDefaultInstance();
        });
    }
}
