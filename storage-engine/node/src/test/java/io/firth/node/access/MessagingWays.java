package io.firth.node.access;

import static io.firth.ErrorCode.TABLE_EXISTS;
import static io.firth.node.access.NativeWays.rpc;
import static io.firth.node.access.Need.ADMIN;
import static io.firth.node.access.Need.READ;
import static io.firth.node.access.Need.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.proto.AcknowledgeRequest;
import io.firth.proto.CreateStreamRequest;
import io.firth.proto.MessagingServiceGrpc;
import io.firth.proto.PublishRequest;
import io.firth.proto.ReceiveReply;
import io.firth.proto.ReceiveRequest;
import io.firth.proto.StreamMessage;
import io.firth.proto.SubscribeRequest;
import io.firth.wire.Threads;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The calls of messaging over gRPC. */
final class MessagingWays {
    private MessagingWays() {}

    static List<Way> all() {
        return List.of(
                rpc(
                                ADMIN,
                                MessagingServiceGrpc.getCreateStreamMethod(),
                                shop -> CreateStreamRequest.newBuilder()
                                        .setStream(Shop.ORDERS)
                                        .build())
                        .endingIn(TABLE_EXISTS),
                rpc(
                        WRITE,
                        MessagingServiceGrpc.getPublishMethod(),
                        shop -> PublishRequest.newBuilder()
                                .setTable(Shop.ORDERS)
                                .addMessages(StreamMessage.newBuilder().setRow("{\"id\": 7}"))
                                .build()),
                rpc(
                        WRITE,
                        MessagingServiceGrpc.getSubscribeMethod(),
                        shop -> SubscribeRequest.newBuilder()
                                .setSubscription("more")
                                .setSource(Shop.ORDERS)
                                .build()),
                rpc(
                        READ,
                        MessagingServiceGrpc.getAcknowledgeMethod(),
                        shop -> AcknowledgeRequest.newBuilder()
                                .setSubscription("sold")
                                .setConsumer("c")
                                .setLeave(true)
                                .build()),
                Way.of(MessagingServiceGrpc.getReceiveMethod().getFullMethodName(), READ, (shop, visitor) -> {
                            CompletableFuture<ReceiveReply> reply = visitor.call(
                                    MessagingServiceGrpc.getReceiveMethod(),
                                    ReceiveRequest.newBuilder()
                                            .setSubscription("sold")
                                            .setConsumer("c")
                                            .setWaitMillis(20_000)
                                            .build());
                            shop.awaitConsumer(reply);
                            return () -> {
                                shop.writeLate();
                                assertThat(Threads.join(reply).toString()).contains(Shop.LATE);
                            };
                        })
                        .leftOpen());
    }
}
