package io.firth.node.access;

import static io.firth.ErrorCode.CONNECTOR_NOT_FOUND;
import static io.firth.ErrorCode.DATABASE_EXISTS;
import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.TABLE_EXISTS;
import static io.firth.node.access.Need.ADMIN;
import static io.firth.node.access.Need.CLUSTER_ADMIN;
import static io.firth.node.access.Need.DATABASE_ADMIN;
import static io.firth.node.access.Need.READ;
import static io.firth.node.access.Need.WRITE;

import io.firth.ErrorCode;
import io.firth.proto.AdminRequest;
import io.firth.proto.AllocateIds;
import io.firth.proto.AlterDatabase;
import io.firth.proto.AlterTable;
import io.firth.proto.Change;
import io.firth.proto.ClaimTiering;
import io.firth.proto.ConnectorChange;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.CreateSubscription;
import io.firth.proto.CreateTable;
import io.firth.proto.DatabaseMeta;
import io.firth.proto.DetachTable;
import io.firth.proto.DropDatabase;
import io.firth.proto.EnsurePartitions;
import io.firth.proto.ForgetHistory;
import io.firth.proto.FrozenTable;
import io.firth.proto.Grant;
import io.firth.proto.InstallTable;
import io.firth.proto.LeaseMeta;
import io.firth.proto.MarkView;
import io.firth.proto.MoveBuckets;
import io.firth.proto.MoveLakes;
import io.firth.proto.PrepareLayout;
import io.firth.proto.Quota;
import io.firth.proto.RaiseFloors;
import io.firth.proto.Rebalance;
import io.firth.proto.RenameTable;
import io.firth.proto.RestoreStep;
import io.firth.proto.SeamReport;
import io.firth.proto.ServerMeta;
import io.firth.proto.SubscriptionMeta;
import io.firth.proto.TableId;
import io.firth.proto.TableMeta;
import io.firth.proto.TagServers;
import io.firth.proto.TieringReport;
import io.firth.proto.Turn;
import io.firth.spec.TableRules;
import io.firth.testing.TestTables;
import java.util.List;
import java.util.UUID;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;

/** Each kind of change to the catalog and to the cluster. */
final class ChangeWays {
    /** Who has the leases that are not the visitor's. */
    static final String BYSTANDER = "bystander";

    private ChangeWays() {}

    static List<Way> all() {
        return Stream.of(catalog(), leases(), commits(), jobs(), cluster())
                .flatMap(List::stream)
                .toList();
    }

    private static Way change(
            Need need, Change.KindCase kind, BiFunction<Shop, Change.Builder, Change.Builder> change) {
        return Way.of(kind.name(), need, (shop, visitor) -> {
            Change made = change.apply(shop, Change.newBuilder()).build();
            return () -> visitor.ask(CoordinatorServiceGrpc.getApplyMethod(), made);
        });
    }

    static TableId id(Shop shop) {
        return TableId.newBuilder().setId(shop.id()).build();
    }

    private static List<Way> catalog() {
        TableMeta orders = TableRules.toMeta(Shop.PATH, TestTables.LOG);
        return List.of(
                change(
                                DATABASE_ADMIN,
                                Change.KindCase.CREATE_DATABASE,
                                (shop, change) -> change.setCreateDatabase(
                                        DatabaseMeta.newBuilder().setName("shop")))
                        .endingIn(DATABASE_EXISTS),
                change(
                        DATABASE_ADMIN,
                        Change.KindCase.ALTER_DATABASE,
                        (shop, change) -> change.setAlterDatabase(
                                AlterDatabase.newBuilder().setName("shop").putSet("a", "b"))),
                change(
                        DATABASE_ADMIN,
                        Change.KindCase.DROP_DATABASE,
                        (shop, change) -> change.setDropDatabase(
                                DropDatabase.newBuilder().setName("shop").setCascade(true))),
                change(
                                ADMIN,
                                Change.KindCase.CREATE_TABLE,
                                (shop, change) -> change.setCreateTable(
                                        CreateTable.newBuilder().setTable(orders)))
                        .endingIn(TABLE_EXISTS),
                change(
                                CLUSTER_ADMIN,
                                Change.KindCase.CREATE_TABLE,
                                (shop, change) -> change.setCreateTable(CreateTable.newBuilder()
                                        .setTable(orders.toBuilder()
                                                .putOptions(
                                                        "table.datalake.location",
                                                        shop.passwords
                                                                .resolveSibling("own")
                                                                .toString()))))
                        .as("with a location")
                        .endingIn(TABLE_EXISTS),
                change(
                        ADMIN,
                        Change.KindCase.INSTALL_TABLE,
                        (shop, change) ->
                                change.setInstallTable(InstallTable.newBuilder().setTableId(shop.id()))),
                change(ADMIN, Change.KindCase.ABANDON_TABLE, (shop, change) -> change.setAbandonTable(id(shop))),
                change(
                        ADMIN,
                        Change.KindCase.ALTER_TABLE,
                        (shop, change) -> change.setAlterTable(
                                AlterTable.newBuilder().setTableId(shop.id()).setComment("c"))),
                change(
                        DATABASE_ADMIN,
                        Change.KindCase.RENAME_TABLE,
                        (shop, change) -> change.setRenameTable(RenameTable.newBuilder()
                                .setTableId(shop.id())
                                .setDatabase("shop")
                                .setName("other"))),
                change(
                        ADMIN,
                        Change.KindCase.DROP_TABLE,
                        (shop, change) -> change.setDropTable(id(shop)).setForce(true)),
                change(
                                ADMIN,
                                Change.KindCase.UNDROP_TABLE,
                                (shop, change) -> change.setUndropTable(RenameTable.newBuilder()
                                        .setTableId(shop.id())
                                        .setDatabase("shop")
                                        .setName("orders")))
                        .endingIn(ErrorCode.TABLE_NOT_FOUND),
                change(
                        WRITE,
                        Change.KindCase.TAKE_IDS,
                        (shop, change) -> change.setTakeIds(
                                AllocateIds.newBuilder().setTableId(shop.id()).setCount(1))),
                change(
                        CLUSTER_ADMIN,
                        Change.KindCase.FORGET_HISTORY,
                        (shop, change) -> change.setForgetHistory(
                                ForgetHistory.newBuilder().setTableId(shop.id()))),
                change(
                        WRITE,
                        Change.KindCase.ENSURE_PARTITIONS,
                        (shop, change) -> change.setEnsurePartitions(
                                EnsurePartitions.newBuilder().setTableId(shop.id()))),
                change(
                        WRITE,
                        Change.KindCase.CREATE_SUBSCRIPTION,
                        (shop, change) -> change.setCreateSubscription(subscription(shop))),
                change(DATABASE_ADMIN, Change.KindCase.CREATE_SUBSCRIPTION, (shop, change) -> {
                            CreateSubscription.Builder subscription = subscription(shop);
                            subscription.getSubscriptionBuilder().putOptions("deadLetterTable", "shop.failed");
                            return change.setCreateSubscription(subscription);
                        })
                        .as("with dead letters"),
                change(
                        WRITE,
                        Change.KindCase.DELETE_SUBSCRIPTION,
                        (shop, change) -> change.setDeleteSubscription("sold").setForce(true)));
    }

    private static CreateSubscription.Builder subscription(Shop shop) {
        return CreateSubscription.newBuilder()
                .setSubscription(SubscriptionMeta.newBuilder().setName("more").setTableId(shop.id()));
    }

    static Change.Builder lease(Shop shop, String name) {
        return Change.newBuilder()
                .setPutLease(LeaseMeta.newBuilder()
                        .setName(name)
                        .setTableId(shop.id())
                        .setDuration(600_000));
    }

    private static List<Way> leases() {
        return List.of(
                change(
                        READ,
                        Change.KindCase.PUT_LEASE,
                        (shop, change) -> lease(shop, UUID.randomUUID().toString())),
                change(WRITE, Change.KindCase.PUT_LEASE, (shop, change) -> {
                            Change.Builder named = lease(shop, UUID.randomUUID().toString());
                            named.getPutLeaseBuilder().setFrozen(FrozenTable.getDefaultInstance());
                            return named;
                        })
                        .as("that users read by name"),
                ofOwnLease(
                        Change.KindCase.RENEW_LEASE, name -> Change.newBuilder().setRenewLease(name)),
                ofOwnLease(
                        Change.KindCase.RELEASE_LEASE,
                        name -> Change.newBuilder().setReleaseLease(name)),
                change(ADMIN, Change.KindCase.PUT_LEASE, (shop, change) -> lease(shop, othersLease(shop)))
                        .as("of another"),
                change(ADMIN, Change.KindCase.RENEW_LEASE, (shop, change) -> change.setRenewLease(othersLease(shop)))
                        .as("of another"),
                change(
                                ADMIN,
                                Change.KindCase.RELEASE_LEASE,
                                (shop, change) -> change.setReleaseLease(othersLease(shop)))
                        .as("of another"));
    }

    private static Way ofOwnLease(Change.KindCase kind, Function<String, Change.Builder> change) {
        return Way.of(kind.name(), READ, (shop, visitor) -> {
            String name = takeLease(shop, visitor);
            return () -> visitor.ask(
                    CoordinatorServiceGrpc.getApplyMethod(), change.apply(name).build());
        });
    }

    private static String othersLease(Shop shop) {
        return takeLease(shop, shop.visitor(BYSTANDER));
    }

    private static String takeLease(Shop shop, Visitor visitor) {
        String name = UUID.randomUUID().toString();
        visitor.ask(CoordinatorServiceGrpc.getApplyMethod(), lease(shop, name).build());
        return name;
    }

    static long openCommit(Shop shop) {
        return shop.cluster()
                .change(Change.newBuilder().setBeginCommit(id(shop)))
                .getCommit()
                .getCommitId();
    }

    static Turn turn(Shop shop) {
        return Turn.newBuilder()
                .setId(UUID.randomUUID().toString())
                .addWrites(shop.id())
                .build();
    }

    /** As a statement does. Returns the turn's id. */
    static String holdTable(Shop shop) {
        Turn turn = turn(shop);
        Shop.eventually(() -> shop.cluster()
                        .ask(CoordinatorServiceGrpc.getTakeTurnMethod(), turn)
                        .getNumber()
                > 0);
        return turn.getId();
    }

    private static List<Way> commits() {
        return List.of(
                change(WRITE, Change.KindCase.BEGIN_COMMIT, (shop, change) -> change.setBeginCommit(id(shop))),
                change(WRITE, Change.KindCase.RENEW_COMMIT, (shop, change) -> change.setRenewCommit(openCommit(shop))),
                change(WRITE, Change.KindCase.ABORT_COMMIT, (shop, change) -> change.setAbortCommit(openCommit(shop))),
                ofTurn(Change.KindCase.RENEW_TURN, Change.Builder::setRenewTurn),
                ofTurn(Change.KindCase.END_TURN, Change.Builder::setEndTurn));
    }

    private static Way ofTurn(Change.KindCase kind, BiFunction<Change.Builder, String, Change.Builder> change) {
        return Way.of(kind.name(), WRITE, (shop, visitor) -> () -> {
            String turn = holdTable(shop);
            try {
                visitor.ask(
                        CoordinatorServiceGrpc.getApplyMethod(),
                        change.apply(Change.newBuilder(), turn).build());
            } finally {
                shop.cluster().change(Change.newBuilder().setEndTurn(turn));
            }
        });
    }

    private static List<Way> jobs() {
        return List.of(
                change(
                        CLUSTER_ADMIN,
                        Change.KindCase.RESTORE,
                        (shop, change) ->
                                change.setRestore(RestoreStep.newBuilder().setSkipIds(1))),
                change(WRITE, Change.KindCase.REQUEST_TIERING, (shop, change) -> change.setRequestTiering(id(shop))),
                change(
                        ADMIN,
                        Change.KindCase.CLAIM_TIERING,
                        (shop, change) -> change.setClaimTiering(ClaimTiering.newBuilder()
                                .setOwner("job")
                                .addTableIds(shop.id())
                                .setDuration(1))),
                change(
                                ADMIN,
                                Change.KindCase.REPORT_TIERING,
                                (shop, change) -> change.setReportTiering(
                                        TieringReport.newBuilder().setTableId(shop.id())))
                        .endingIn(INVALID_ARGUMENT),
                change(
                        ADMIN,
                        Change.KindCase.REPORT_SEAM,
                        (shop, change) ->
                                change.setReportSeam(SeamReport.newBuilder().setTableId(shop.id()))),
                change(
                                ADMIN,
                                Change.KindCase.SWITCH_LAKE,
                                (shop, change) -> change.setSwitchLake(
                                        SeamReport.newBuilder().setTableId(shop.id())))
                        .endingIn(ErrorCode.LAKE_CONFLICT),
                change(
                                CLUSTER_ADMIN,
                                Change.KindCase.DETACH_TABLE,
                                (shop, change) -> change.setDetachTable(
                                        DetachTable.newBuilder().setTableId(shop.id())))
                        .endingIn(ErrorCode.IN_USE),
                change(
                        CLUSTER_ADMIN,
                        Change.KindCase.MOVE_LAKES,
                        (shop, change) -> change.setMoveLakes(MoveLakes.getDefaultInstance())),
                change(
                        CLUSTER_ADMIN,
                        Change.KindCase.CHECK_SEAM,
                        (shop, change) -> change.setCheckSeam(SeamReport.getDefaultInstance())),
                change(
                        CLUSTER_ADMIN,
                        Change.KindCase.PREPARE_LAYOUT,
                        (shop, change) -> change.setPrepareLayout(
                                PrepareLayout.newBuilder().setCommitId(openCommit(shop)))),
                change(
                        ADMIN,
                        Change.KindCase.TRIM_LOG,
                        (shop, change) ->
                                change.setTrimLog(RaiseFloors.newBuilder().setTableId(id(shop).getId()))),
                change(CLUSTER_ADMIN, Change.KindCase.FORGET_LAKE, (shop, change) -> change.setForgetLake("none")),
                change(
                                WRITE,
                                Change.KindCase.MARK_VIEW,
                                (shop, change) -> change.setMarkView(MarkView.newBuilder()
                                        .setTableId(shop.id())
                                        .setPaused(true)))
                        .endingIn(INVALID_ARGUMENT),
                change(
                                CLUSTER_ADMIN,
                                Change.KindCase.CONNECTOR,
                                (shop, change) -> change.setConnector(ConnectorChange.newBuilder()
                                        .setName("c")
                                        .setSetPaused(true)))
                        .endingIn(CONNECTOR_NOT_FOUND));
    }

    private static Way administer(Need need, AdminRequest.Builder request) {
        return Way.of(
                request.getKindCase().name(),
                need,
                (shop, visitor) -> () -> visitor.ask(CoordinatorServiceGrpc.getAdministerMethod(), request.build()));
    }

    private static List<Way> cluster() {
        Grant onCluster = Grant.newBuilder()
                .setPrincipal("guest")
                .setRight(Grant.Right.READ)
                .build();
        Grant onDatabase = onCluster.toBuilder().setDatabase("shop").build();
        Grant onTable = onDatabase.toBuilder().setTable("orders").build();
        TagServers absent = TagServers.newBuilder()
                .addIds(99)
                .setTag(ServerMeta.Tag.TEMPORARY_OFFLINE)
                .build();
        return List.of(
                administer(ADMIN, AdminRequest.newBuilder().setGrant(onTable)).as("on the table"),
                administer(DATABASE_ADMIN, AdminRequest.newBuilder().setGrant(onDatabase))
                        .as("on the database"),
                administer(CLUSTER_ADMIN, AdminRequest.newBuilder().setGrant(onCluster))
                        .as("on the cluster"),
                administer(
                                ADMIN,
                                AdminRequest.newBuilder()
                                        .setRevoke(onTable.toBuilder().setPrincipal("nobody")))
                        .endingIn(INVALID_ARGUMENT),
                administer(CLUSTER_ADMIN, AdminRequest.newBuilder().setStartRebalance(Rebalance.getDefaultInstance()))
                        .endingIn(INVALID_ARGUMENT),
                administer(CLUSTER_ADMIN, AdminRequest.newBuilder().setMoveBuckets(MoveBuckets.getDefaultInstance()))
                        .endingIn(ErrorCode.TABLE_NOT_FOUND),
                administer(CLUSTER_ADMIN, AdminRequest.newBuilder().setCancelRebalance(true)),
                administer(
                        CLUSTER_ADMIN,
                        AdminRequest.newBuilder()
                                .setSetQuota(Quota.newBuilder()
                                        .setPrincipal("guest")
                                        .setTraffic(Quota.Traffic.READ)
                                        .setBytesPerSecond(1 << 20))),
                administer(CLUSTER_ADMIN, AdminRequest.newBuilder().setAddTag(absent))
                        .endingIn(INVALID_ARGUMENT),
                administer(CLUSTER_ADMIN, AdminRequest.newBuilder().setRemoveTag(absent))
                        .endingIn(INVALID_ARGUMENT));
    }
}
