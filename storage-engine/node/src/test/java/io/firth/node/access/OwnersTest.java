package io.firth.node.access;

import static io.firth.ErrorCode.IN_USE;
import static io.firth.ErrorCode.PERMISSION_DENIED;
import static io.firth.ErrorCode.TABLE_NOT_FOUND;
import static io.firth.ErrorCode.UNSUPPORTED;
import static io.firth.testing.Refusals.assertRefused;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.firth.client.Admin;
import io.firth.client.KeyLookup;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Connectors;
import io.firth.client.subscribe.SubscriptionCalls;
import io.firth.client.write.StagedCommit;
import io.firth.commit.Conditions;
import io.firth.disk.Disk;
import io.firth.lake.Plan;
import io.firth.lake.SplitReader;
import io.firth.lake.UnionTable;
import io.firth.proto.AdminRequest;
import io.firth.proto.Change;
import io.firth.proto.CommitRequest;
import io.firth.proto.CommitStatus;
import io.firth.proto.ConnectorChange;
import io.firth.proto.ConnectorMeta;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.CreateTable;
import io.firth.proto.Grant;
import io.firth.proto.LeaseMeta;
import io.firth.proto.MarkView;
import io.firth.proto.MomentRequest;
import io.firth.proto.SubscriptionMeta;
import io.firth.proto.TableMeta;
import io.firth.proto.ViewMeta;
import io.firth.proto.ViewSource;
import io.firth.proto.ViewState;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.spec.ViewColumns;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.Refusals.Attempt;
import io.firth.testing.TestCluster;
import io.firth.testing.TestTables;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What outlasts the call that made it: views, subscriptions, connectors, commits, handles and lakes. */
@Tag("slow")
class OwnersTest {
    @TempDir
    static Path folder;

    private static Shop shop;

    @BeforeAll
    static void open() throws Exception {
        shop = new Shop(folder, List.of("ann", "bob"));
    }

    @AfterAll
    static void close() {
        shop.close();
    }

    @BeforeEach
    void startAnew() {
        shop.root.admin().listTables("default").forEach(shop.root.admin()::dropTable);
        shop.restock();
        // The widest first, or the revoke of a narrower one is refused.
        shop.operations().grants().stream()
                .sorted(Comparator.comparing(Grant::getRight).reversed())
                .forEach(grant -> shop.cluster()
                        .ask(
                                CoordinatorServiceGrpc.getAdministerMethod(),
                                AdminRequest.newBuilder().setRevoke(grant).build()));
    }

    private static Cluster as(String user) {
        return shop.visitor(user).java.cluster();
    }

    private static TableSpec createView(Cluster maker, String claimedOwner) {
        TableDefinition columns = TableDefinition.of(ViewColumns.ALL.toArray(Field[]::new))
                .withPrimaryKey(ViewColumns.KEY, ViewColumns.COPY);
        TableMeta.Builder view = TableRules.toMeta(TablePath.parse("totals"), columns).toBuilder()
                .setView(ViewMeta.newBuilder()
                        .setOwner(claimedOwner)
                        .addSources(ViewSource.newBuilder().setTableId(shop.id())));
        return maker.spec(maker.changeOnce(Change.newBuilder()
                        .setCreateTable(CreateTable.newBuilder().setTable(view)))
                .getTable());
    }

    private static TableSpec annsView() {
        shop.operations().grant("ann", "write", Shop.ORDERS);
        shop.operations().grant("ann", "admin", "default.totals");
        return createView(as("ann"), "root");
    }

    private static CommitRequest.Builder firstRefresh(TableSpec view) {
        CommitRequest.Builder terms = CommitRequest.newBuilder();
        Conditions.refresh(
                view,
                ViewState.newBuilder()
                        .setRefresh(1)
                        .addCuts(LeaseMeta.newBuilder().setTableId(shop.id()))
                        .build(),
                terms);
        return terms;
    }

    @Test
    void notEvenAnAdministratorRefreshesAViewWhoseOwnerHasLostItsSource() {
        TableSpec view = annsView();
        assertThat(view.meta().getView().getOwner()).isEqualTo("ann");
        StagedCommit underWay = new StagedCommit(shop.cluster());
        underWay.begin(view);

        shop.operations().revoke("ann", "write", Shop.ORDERS);
        String cause = "owner 'ann', who needs the read grant on shop.orders";
        assertRefused(PERMISSION_DENIED, cause, () -> underWay.commit(firstRefresh(view)));
        assertRefused(PERMISSION_DENIED, cause, () -> new StagedCommit(shop.cluster()).begin(view));
        assertThat(shop.cluster().describe(view.id()).getView().getError()).contains(cause);

        shop.operations().grant("ann", "read", Shop.ORDERS);
        assertThat(shop.cluster().describe(view.id()).getView().getError()).isEmpty();
        StagedCommit later = new StagedCommit(shop.cluster());
        later.begin(view);
        later.commit(firstRefresh(view));
        assertThat(shop.cluster().describe(view.id()).getView().getRefresh()).isEqualTo(1);
    }

    @Test
    void anAdministratorMayNameAnotherOwner() {
        assertThat(createView(shop.cluster(), "ann").meta().getView().getOwner())
                .isEqualTo("ann");
    }

    @Test
    void onlyWhoMayReadAViewsSourcesReportsAndSeesItsErrors() {
        TableSpec view = annsView();
        shop.operations().grant("bob", "write", "default.totals");
        Change.Builder mark = Change.newBuilder()
                .setMarkView(MarkView.newBuilder().setTableId(view.id()).setError("Cannot cast 'confidential'"));
        assertRefused(
                PERMISSION_DENIED,
                "every source of default.totals",
                () -> as("bob").change(mark));
        as("ann").change(mark);

        assertThat(as("ann").describe(view.id()).getView().getError()).contains("confidential");
        assertThat(as("bob").describe(view.id()).getView().getError())
                .isNotEmpty()
                .doesNotContain("confidential");
        MomentRequest moment = MomentRequest.newBuilder()
                .addTables(MomentRequest.Table.newBuilder().setId(view.id()))
                .build();
        assertThat(as("bob")
                        .ask(CoordinatorServiceGrpc.getTakeMomentMethod(), moment)
                        .toString())
                .doesNotContain("confidential");
    }

    @Test
    void aSourcesAdministratorDoesNotLearnTheNameOfAViewThatItMayNotRead() {
        TableSpec unused = annsView();
        shop.operations().grant("bob", "admin", "shop");
        Admin bob = shop.visitor("bob").java.admin();
        for (Runnable attempt : List.<Runnable>of(
                () -> bob.dropTable(Shop.PATH, true),
                () -> bob.renameTable(Shop.PATH, TablePath.parse("shop.other")),
                () -> bob.dropDatabase("shop", true))) {
            assertThatThrownBy(attempt::run)
                    .hasMessageContaining("its owner 'ann'")
                    .hasMessageNotContaining("totals");
        }
        shop.operations().grant("bob", "read", "default.totals");
        assertRefused(IN_USE, "default.totals", () -> bob.dropTable(Shop.PATH, true));
    }

    private static List<Row> rowsOf(TablePath path) {
        UnionTable table = UnionTable.open(shop.root, path);
        try (Plan plan = table.scan().plan();
                BufferAllocator memory = new RootAllocator()) {
            return TestCluster.read(table.schema(), plan.splits(), new SplitReader(shop.root, memory));
        }
    }

    @ParameterizedTest
    @CsvSource({
        "write, shop.orders, the read grant on shop.orders",
        "admin, shop.failed, the admin grant on shop.failed"
    })
    void deadLettersWaitWhileWhoMadeTheirSubscriptionLacksAGrant(String privilege, String scope, String cause)
            throws Exception {
        shop.operations().grant("ann", "write", Shop.ORDERS);
        shop.operations().grant("ann", "admin", "shop.failed");
        // The gateway makes it with a server's connection.
        Visitor.bodyOf(shop.visitor("ann")
                .send(
                        "POST /v1/subscriptions",
                        new ObjectMapper()
                                .writeValueAsString(Map.of(
                                        "name",
                                        Shop.PICKY,
                                        "source",
                                        Shop.ORDERS,
                                        "options",
                                        Shop.WITH_DEAD_LETTERS))));
        TablePath failed = TablePath.parse("shop.failed");

        shop.operations().revoke("ann", privilege, scope);
        assertRefused(PERMISSION_DENIED, "'ann', who made the subscription and needs " + cause, shop::setAsideALateRow);
        assertThat(rowsOf(failed)).isEmpty();

        shop.operations().grant("ann", privilege, scope);
        Shop.eventually(() -> shop.root.subscriptions().describe(Shop.PICKY).backlog() == 0);
        assertThat(rowsOf(failed)).singleElement().asString().contains(Shop.LATE);
    }

    @Test
    void nobodyMakesASubscriptionInAnothersName() {
        shop.operations().grant("ann", "admin", "*");
        SubscriptionCalls.create(as("ann"), "forged", shop.orders(), SubscriptionMeta.Feed.TABLE, Map.of(), "root");
        assertThat(SubscriptionCalls.describe(shop.cluster(), "forged", false)
                        .getSubscription()
                        .getPrincipal())
                .isEqualTo("ann");
    }

    @Test
    void aConnectorStopsWithItsPrincipalsGrantAndWhoResumesItTakesItOver() throws Exception {
        ConnectorMeta mirror = ConnectorMeta.newBuilder()
                .setName("mirror")
                .setUid("0".repeat(32))
                .setUrl("postgresql://app@127.0.0.1/shop")
                .addTables("*")
                .setPrincipal("root")
                .build();
        shop.operations().grant("ann", "admin", "*");
        new Connectors(as("ann")).change(ConnectorChange.newBuilder().setCreate(mirror));
        // This node runs no process for it, so the test plays that.
        Connectors connectors = new Connectors(shop.cluster());
        long epoch =
                connectors.change(ConnectorChange.newBuilder().setName("mirror").setClaim("test"));
        Attempt commit = () -> {
            try (StagedCommit empty = new StagedCommit(shop.cluster())) {
                empty.commit(CommitRequest.newBuilder().addProperties(Conditions.claim(mirror, epoch)));
            }
        };
        commit.run();

        shop.operations().revoke("ann", "admin", "*");
        assertRefused(IN_USE, "rights of 'ann', who needs the admin grant", commit);
        assertThat(connectors.list()).singleElement().satisfies(listed -> {
            assertThat(listed.state()).isEqualTo("FAILED");
            assertThat(listed.lastError()).contains("rights of 'ann'");
        });

        shop.operations().grant("bob", "admin", "*");
        Visitor.bodyOf(shop.visitor("bob").send("POST /v1/connectors/mirror/resume", ""));
        commit.run();
        assertThat(connectors.describe("mirror").lastError()).isNull();
        shop.operations().revoke("bob", "admin", "*");
        assertRefused(IN_USE, "rights of 'bob'", commit);
    }

    @Test
    void aHandleCallsItsTableByTheNameThatOpenedIt() {
        shop.operations().grant("ann", "read", Shop.ORDERS);
        KeyLookup lookup = shop.visitor("ann").java.table(Shop.PATH).newLookup();
        shop.root.admin().renameTable(Shop.PATH, TablePath.parse("shop.secret"));
        assertRefused(PERMISSION_DENIED, "read grant on the table shop.orders.", () -> lookup.get(Row.of(1L)));
        shop.root.admin().dropTable(TablePath.parse("shop.secret"), true);
        assertRefused(TABLE_NOT_FOUND, "The table shop.orders was dropped", () -> lookup.get(Row.of(1L)));
    }

    @Test
    void aCommitThatWasMadeBeforeARevokeIsNotReportedAsRefused() {
        shop.operations().grant("ann", "write", Shop.ORDERS);
        CommitRequest commit = CommitRequest.newBuilder()
                .setCommitId(ChangeWays.openCommit(shop))
                .build();
        as("ann").ask(CoordinatorServiceGrpc.getCommitMethod(), commit);
        shop.operations().revoke("ann", "write", Shop.ORDERS);
        assertThat(as("ann")
                        .ask(CoordinatorServiceGrpc.getCommitMethod(), commit)
                        .getState())
                .isEqualTo(CommitStatus.State.PUBLISHED);
    }

    @Test
    void aTableWithALakeStaysInItsDatabase() {
        TablePath tiered = TablePath.parse("shop.tiered");
        shop.root.admin().createTable(tiered, TestTables.LOG.withOption("table.datalake.enabled", "true"));
        assertRefused(
                UNSUPPORTED,
                "shop.db/tiered-",
                () -> shop.root.admin().renameTable(tiered, TablePath.parse("default.tiered")));
        shop.root.admin().renameTable(tiered, TablePath.parse("SHOP.renamed"));
        shop.root.admin().renameTable(Shop.PATH, TablePath.parse("default.orders"));
        shop.root.admin().dropTable(TablePath.parse("default.orders"), true);
    }

    @Test
    void theDefaultWarehouseIsClosedToOtherUsersOfTheMachine() throws Exception {
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(folder.resolve("data/lake"))))
                .endsWith("---");
    }

    @Test
    void healthNamesABadLineOfThePasswordFileUntilItIsMended() throws Exception {
        Visitor ann = shop.visitor("ann");
        String sound = Files.readString(shop.passwords);
        Files.writeString(shop.passwords, "carol:plain\n", StandardOpenOption.APPEND);
        Shop.eventually(() -> ann.send("GET /health", "").get().statusCode() == 503);
        assertThat(ann.send("GET /health", "").get().body())
                .contains("Line 3 of the password file")
                .doesNotContain("carol");
        assertThat(ann.java.admin().listDatabases()).contains("default");
        Disk.replace(shop.passwords, sound.getBytes(UTF_8));
        Shop.eventually(() -> ann.send("GET /health", "").get().statusCode() == 200);
    }
}
