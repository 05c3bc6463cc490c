package io.firth.node.access;

import static io.firth.ErrorCode.CONNECTOR_NOT_FOUND;
import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.UNSUPPORTED;
import static io.firth.node.access.Need.ADMIN;
import static io.firth.node.access.Need.CLUSTER_ADMIN;
import static io.firth.node.access.Need.CLUSTER_READ;
import static io.firth.node.access.Need.LOGIN;
import static io.firth.node.access.Need.READ;
import static io.firth.node.access.Need.SERVER;
import static io.firth.node.access.Need.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.MessageLite;
import io.firth.client.write.StagedCommit;
import io.firth.proto.AdminRequest;
import io.firth.proto.BucketKeys;
import io.firth.proto.BucketOffsets;
import io.firth.proto.Change;
import io.firth.proto.ClaimReply;
import io.firth.proto.ClaimRequest;
import io.firth.proto.CommitRequest;
import io.firth.proto.ConnectorMeta;
import io.firth.proto.ConnectorServiceGrpc;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.DescribeTableRequest;
import io.firth.proto.DropConnectorRequest;
import io.firth.proto.EraseRequest;
import io.firth.proto.FetchReply;
import io.firth.proto.FetchRequest;
import io.firth.proto.GreetingServiceGrpc;
import io.firth.proto.KeyScanRequest;
import io.firth.proto.LakeRequest;
import io.firth.proto.ListCommitsRequest;
import io.firth.proto.ListConnectorsRequest;
import io.firth.proto.ListLeasesRequest;
import io.firth.proto.ListSubscriptionsRequest;
import io.firth.proto.ListTablesRequest;
import io.firth.proto.LogRange;
import io.firth.proto.LookupRequest;
import io.firth.proto.MomentRequest;
import io.firth.proto.Nothing;
import io.firth.proto.OffsetsRequest;
import io.firth.proto.PeerServiceGrpc;
import io.firth.proto.Restored;
import io.firth.proto.ScrubRequest;
import io.firth.proto.SettleRequest;
import io.firth.proto.StepsRequest;
import io.firth.proto.StorageServiceGrpc;
import io.firth.proto.SubscriptionRef;
import io.firth.proto.SubscriptionServiceGrpc;
import io.firth.proto.TableProperty;
import io.firth.proto.Turn;
import io.firth.proto.VerifyRequest;
import io.firth.proto.WriteBatch;
import io.firth.proto.WriteRequest;
import io.firth.wire.Threads;
import io.grpc.MethodDescriptor;
import io.grpc.ServiceDescriptor;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;

/** The calls that Spark and the Java client make, but for {@link ChangeWays}. */
final class NativeWays {
    private static final Nothing NOTHING = Nothing.getDefaultInstance();
    private static final SubscriptionRef SOLD =
            SubscriptionRef.newBuilder().setName("sold").build();

    private NativeWays() {}

    static List<Way> all() {
        return Stream.of(coordinator(), storage(), subscriptions(), connectors(), ofServers())
                .flatMap(List::stream)
                .toList();
    }

    static <Q extends MessageLite> Way rpc(Need need, MethodDescriptor<Q, ?> method, Function<Shop, Q> request) {
        return Way.of(method.getFullMethodName(), need, (shop, visitor) -> {
            Q made = request.apply(shop);
            return () -> visitor.ask(method, made);
        });
    }

    private static <Q extends MessageLite> Way list(MethodDescriptor<Q, ?> method, Q request, String item) {
        return Way.of(
                method.getFullMethodName(),
                READ,
                (shop, visitor) -> () -> Way.lists(visitor.ask(method, request), item));
    }

    private static List<Way> coordinator() {
        return List.of(
                rpc(LOGIN, CoordinatorServiceGrpc.getDescribeClusterMethod(), shop -> NOTHING),
                rpc(CLUSTER_READ, CoordinatorServiceGrpc.getStatusMethod(), shop -> NOTHING),
                rpc(LOGIN, CoordinatorServiceGrpc.getAdministerMethod(), shop -> AdminRequest.getDefaultInstance()),
                rpc(LOGIN, CoordinatorServiceGrpc.getListDatabasesMethod(), shop -> NOTHING),
                list(CoordinatorServiceGrpc.getListTablesMethod(), ListTablesRequest.getDefaultInstance(), "orders"),
                rpc(
                                READ,
                                CoordinatorServiceGrpc.getDescribeTableMethod(),
                                shop -> DescribeTableRequest.newBuilder()
                                        .setId(shop.id())
                                        .build())
                        .as("by id"),
                rpc(
                                READ,
                                CoordinatorServiceGrpc.getDescribeTableMethod(),
                                shop -> DescribeTableRequest.newBuilder()
                                        .setDatabase("shop")
                                        .setName("orders")
                                        .build())
                        .as("by name"),
                Way.of(CoordinatorServiceGrpc.getListLeasesMethod().getFullMethodName(), READ, (shop, visitor) -> {
                    shop.cluster().change(ChangeWays.lease(shop, "listed"));
                    return () -> Way.lists(
                            visitor.ask(
                                    CoordinatorServiceGrpc.getListLeasesMethod(),
                                    ListLeasesRequest.getDefaultInstance()),
                            "listed");
                }),
                rpc(
                        CLUSTER_ADMIN,
                        CoordinatorServiceGrpc.getListConnectorsMethod(),
                        shop -> ListConnectorsRequest.getDefaultInstance()),
                rpc(
                        WRITE,
                        CoordinatorServiceGrpc.getCommitMethod(),
                        shop -> CommitRequest.newBuilder()
                                .setCommitId(ChangeWays.openCommit(shop))
                                .build()),
                rpc(CLUSTER_ADMIN, CoordinatorServiceGrpc.getCommitMethod(), shop -> CommitRequest.getDefaultInstance())
                        .as("of no table"),
                Way.of(CoordinatorServiceGrpc.getCommitMethod().getFullMethodName(), WRITE, (shop, visitor) -> {
                            StagedCommit commit = ClientWays.staged(visitor);
                            String ahead = ChangeWays.holdTable(shop);
                            CompletableFuture<Void> published = commit.commitLater(CommitRequest.newBuilder());
                            // It follows the commit on the same connection.
                            visitor.java.cluster().describe(shop.id());
                            return () -> {
                                shop.cluster().change(Change.newBuilder().setEndTurn(ahead));
                                Threads.join(published);
                            };
                        })
                        .as("behind a statement")
                        .leftOpen(),
                Way.of(CoordinatorServiceGrpc.getTakeTurnMethod().getFullMethodName(), WRITE, (shop, visitor) -> () -> {
                    Turn own = ChangeWays.turn(shop);
                    visitor.ask(CoordinatorServiceGrpc.getTakeTurnMethod(), own);
                    shop.cluster().change(Change.newBuilder().setEndTurn(own.getId()));
                }),
                rpc(
                        READ,
                        CoordinatorServiceGrpc.getTakeMomentMethod(),
                        shop -> MomentRequest.newBuilder()
                                .addTables(MomentRequest.Table.newBuilder().setId(shop.id()))
                                .build()),
                rpc(
                        READ,
                        CoordinatorServiceGrpc.getGetPropertyMethod(),
                        shop -> TableProperty.newBuilder()
                                .setTableId(shop.id())
                                .setName("p")
                                .build()),
                rpc(
                                CLUSTER_ADMIN,
                                CoordinatorServiceGrpc.getTakeMomentMethod(),
                                shop -> MomentRequest.newBuilder()
                                        .setWithCatalog(true)
                                        .build())
                        .as("for a backup"),
                rpc(
                                SERVER,
                                CoordinatorServiceGrpc.getCommitMethod(),
                                shop -> CommitRequest.newBuilder()
                                        .setOnBehalfOf("root")
                                        .build())
                        .as("for another"),
                rpc(ADMIN, CoordinatorServiceGrpc.getExpireMethod(), ChangeWays::id),
                rpc(WRITE, CoordinatorServiceGrpc.getTierMethod(), ChangeWays::id)
                        .endingIn(UNSUPPORTED),
                rpc(
                        READ,
                        CoordinatorServiceGrpc.getListCommitsMethod(),
                        shop -> ListCommitsRequest.newBuilder()
                                .setTableId(shop.id())
                                .build()),
                rpc(
                        CLUSTER_ADMIN,
                        CoordinatorServiceGrpc.getEraseFilesMethod(),
                        shop -> EraseRequest.getDefaultInstance()),
                rpc(
                                ADMIN,
                                CoordinatorServiceGrpc.getChangeLakeMethod(),
                                shop -> LakeRequest.newBuilder()
                                        .setTableId(shop.id())
                                        .setKind(LakeRequest.Kind.PURGE)
                                        .build())
                        .as("PURGE"),
                changeLake(WRITE, LakeRequest.Kind.ROUND),
                changeLake(ADMIN, LakeRequest.Kind.REPAIR),
                changeLake(ADMIN, LakeRequest.Kind.DETACH));
    }

    private static Way changeLake(Need need, LakeRequest.Kind kind) {
        return rpc(
                        need,
                        CoordinatorServiceGrpc.getChangeLakeMethod(),
                        shop -> LakeRequest.newBuilder()
                                .setTableId(shop.id())
                                .setKind(kind)
                                .build())
                .as(kind.name())
                .endingIn(UNSUPPORTED);
    }

    private static List<Way> storage() {
        return List.of(
                rpc(
                        WRITE,
                        StorageServiceGrpc.getWriteMethod(),
                        shop -> WriteRequest.newBuilder().setRoute(shop.route()).build()),
                rpc(
                                CLUSTER_ADMIN,
                                StorageServiceGrpc.getWriteMethod(),
                                shop -> WriteRequest.newBuilder()
                                        .setRoute(shop.route())
                                        .addBatches(WriteBatch.newBuilder()
                                                .setBucket(shop.bucket())
                                                .setWriter(1)
                                                .setRestored(Restored.newBuilder()
                                                        .setBegin(BucketOffsets.getDefaultInstance())))
                                        .build())
                        .as("from a backup")
                        .endingIn(INVALID_ARGUMENT),
                rpc(
                        ADMIN,
                        StorageServiceGrpc.getScrubMethod(),
                        shop -> ScrubRequest.newBuilder()
                                .setRoute(shop.route())
                                .setBucket(shop.bucket())
                                .build()),
                rpc(READ, StorageServiceGrpc.getOffsetsMethod(), NativeWays::offsets),
                rpc(
                        READ,
                        StorageServiceGrpc.getStepsMethod(),
                        shop -> StepsRequest.newBuilder()
                                .setRoute(shop.route())
                                .addRanges(from(shop, 0).setTo(1))
                                .setMaxRows(1)
                                .setMaxBytes(1)
                                .build()),
                rpc(READ, StorageServiceGrpc.getFetchMethod(), shop -> fetch(shop, 0)),
                Way.of(StorageServiceGrpc.getFetchMethod().getFullMethodName(), READ, (shop, visitor) -> {
                            CompletableFuture<FetchReply> reply =
                                    visitor.call(StorageServiceGrpc.getFetchMethod(), fetch(shop, 1));
                            // A connection's calls to the groups are started in order.
                            visitor.ask(StorageServiceGrpc.getOffsetsMethod(), offsets(shop));
                            return () -> {
                                shop.writeLate();
                                assertThat(Threads.join(reply).getRanges(0).getBatchesList())
                                        .isNotEmpty();
                            };
                        })
                        .leftOpen(),
                rpc(
                        READ,
                        StorageServiceGrpc.getScanKeysMethod(),
                        shop -> KeyScanRequest.newBuilder()
                                .setRoute(shop.route())
                                .setBucket(shop.bucket())
                                .addColumns(0)
                                .setMaxRows(1)
                                .build()),
                rpc(
                        READ,
                        StorageServiceGrpc.getLookupMethod(),
                        shop -> LookupRequest.newBuilder()
                                .setRoute(shop.route())
                                .addBuckets(BucketKeys.newBuilder().setBucket(shop.bucket()))
                                .build()));
    }

    private static OffsetsRequest offsets(Shop shop) {
        return OffsetsRequest.newBuilder()
                .setRoute(shop.route())
                .addBuckets(shop.bucket())
                .build();
    }

    private static LogRange.Builder from(Shop shop, long offset) {
        return LogRange.newBuilder().setBucket(shop.bucket()).setFrom(offset);
    }

    private static FetchRequest fetch(Shop shop, long offset) {
        return FetchRequest.newBuilder()
                .setRoute(shop.route())
                .addRanges(from(shop, offset))
                .addColumns(1)
                .setMaxBytes(1 << 20)
                .setWaitMillis(20_000)
                .build();
    }

    private static List<Way> subscriptions() {
        ClaimRequest claim = ClaimRequest.newBuilder()
                .setSubscription(SOLD)
                .setConsumer("c")
                .setMaxRecords(1)
                .build();
        return List.of(
                list(
                        SubscriptionServiceGrpc.getListSubscriptionsMethod(),
                        ListSubscriptionsRequest.getDefaultInstance(),
                        "sold"),
                rpc(
                                READ,
                                SubscriptionServiceGrpc.getListSubscriptionsMethod(),
                                shop -> ListSubscriptionsRequest.newBuilder()
                                        .setName("sold")
                                        .build())
                        .as("by name"),
                rpc(
                        READ,
                        SubscriptionServiceGrpc.getSettleMethod(),
                        shop -> SettleRequest.newBuilder()
                                .setSubscription(SOLD)
                                .setConsumer("c")
                                .setLeave(true)
                                .build()),
                Way.of(SubscriptionServiceGrpc.getClaimMethod().getFullMethodName(), READ, (shop, visitor) -> {
                            CompletableFuture<ClaimReply> reply = visitor.call(
                                    SubscriptionServiceGrpc.getClaimMethod(),
                                    claim.toBuilder().setWaitMillis(20_000).build());
                            shop.awaitConsumer(reply);
                            return () -> {
                                shop.writeLate();
                                assertThat(Threads.join(reply).getRangesList()).isNotEmpty();
                            };
                        })
                        .leftOpen());
    }

    private static List<Way> connectors() {
        return List.of(
                rpc(
                                CLUSTER_ADMIN,
                                ConnectorServiceGrpc.getCreateConnectorMethod(),
                                shop -> ConnectorMeta.getDefaultInstance())
                        .endingIn(INVALID_ARGUMENT),
                rpc(
                                CLUSTER_ADMIN,
                                ConnectorServiceGrpc.getDropConnectorMethod(),
                                shop -> DropConnectorRequest.newBuilder()
                                        .setName("c")
                                        .setForce(true)
                                        .build())
                        .endingIn(CONNECTOR_NOT_FOUND),
                rpc(
                                CLUSTER_ADMIN,
                                ConnectorServiceGrpc.getVerifyConnectorMethod(),
                                shop -> VerifyRequest.newBuilder().setName("c").build())
                        .endingIn(CONNECTOR_NOT_FOUND));
    }

    /** No client may make any call of these services. */
    private static List<Way> ofServers() {
        return Stream.of(GreetingServiceGrpc.getServiceDescriptor(), PeerServiceGrpc.getServiceDescriptor())
                .map(ServiceDescriptor::getMethods)
                .flatMap(methods -> methods.stream().map(NativeWays::ofServer))
                .toList();
    }

    @SuppressWarnings("unchecked")
    private static Way ofServer(MethodDescriptor<?, ?> method) {
        MessageLite empty = (MessageLite)
                ((MethodDescriptor.PrototypeMarshaller<?>) method.getRequestMarshaller()).getMessagePrototype();
        return rpc(SERVER, (MethodDescriptor<MessageLite, ?>) method, shop -> empty);
    }
}
