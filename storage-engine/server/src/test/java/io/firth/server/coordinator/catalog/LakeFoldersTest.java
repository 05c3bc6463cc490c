package io.firth.server.coordinator.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.proto.AlterTable;
import io.firth.proto.CoordinatorState;
import io.firth.proto.CreateTable;
import io.firth.proto.DatabaseMeta;
import io.firth.proto.TableMeta;
import io.firth.proto.Topology;
import io.firth.server.metalog.IdSequence;
import io.firth.spec.TableOptions;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LakeFoldersTest {
    private static final TableDefinition LAKE = TestTables.LOG.withOption("table.datalake.enabled", "true");

    private IdSequence ids;
    private Catalog catalog;
    private LakeFolders lakes;
    private LakeChanges changes;
    private long oldestHeld = Long.MAX_VALUE;
    private CatalogDecisions decisions;

    LakeFoldersTest() {
        load(CoordinatorState.getDefaultInstance(), 2);
    }

    private void load(CoordinatorState saved, int protocol) {
        Topology topology = Topology.newBuilder()
                .setWarehouse("/data/lake")
                .setProtocol(protocol)
                .build();
        ids = new IdSequence(saved);
        catalog = new Catalog(ids, saved);
        lakes = new LakeFolders(catalog, () -> topology, saved);
        changes = new LakeChanges(catalog, lakes, new LakeChanges.Readers() {
            @Override
            public boolean hasSeam(long tableId) {
                return true;
            }

            @Override
            public boolean isOnlyCopy(TableSpec table) {
                return false;
            }

            @Override
            public long oldestHeld(long tableId, long now) {
                return oldestHeld;
            }
        });
        decisions = new CatalogDecisions(catalog, lakes, changes, ids, List.of());
    }

    /** From a checkpoint, as after an upgrade. */
    private void restart(int protocol) {
        CoordinatorState.Builder state = CoordinatorState.newBuilder();
        ids.saveTo(state);
        catalog.saveTo(state);
        lakes.saveTo(state);
        load(state.build(), protocol);
    }

    @CanIgnoreReturnValue
    private TableSpec create(String name, TableDefinition definition) {
        CreateTable request = CreateTable.newBuilder()
                .setTable(TableRules.toMeta(TablePath.parse(name), definition))
                .build();
        Catalog.Created created = decisions.decideCreate(decisions.numbered(request, 1), false);
        catalog.apply(created);
        return created.table();
    }

    private void drop(TableSpec table) {
        catalog.apply(decisions.decideDrop(table.id(), false));
    }

    private void alter(TableSpec table, AlterTable change) {
        catalog.apply(
                decisions.decideAlter(change.toBuilder().setTableId(table.id()).build(), 0));
    }

    @CanIgnoreReturnValue
    private TableSpec createAt(String name, String location) {
        return create(name, LAKE.withOption("table.datalake.location", location));
    }

    @ParameterizedTest
    @CsvSource({
        "/own/a, /own/a/b",
        "/own/a/b, /own/a/",
        "/own/a, file:///own//x/../a/.",
        "s3a://bucket/a, S3://Bucket/a/b",
        "abfss://c@acct.dfs.core.windows.net/a/b, wasbs://c@acct.blob.core.windows.net/"
    })
    void aLakeIsNotInsideOrAroundAnotherHoweverItIsSpelled(String first, String second) {
        restart(2);
        TableSpec owner = createAt("owner", first);
        assertThatThrownBy(() -> createAt("other", second)).hasMessageContaining("overlaps the lake of default.owner");
        drop(owner);
        assertThat(createAt("other", second).hasLake()).isTrue();
    }

    @Test
    void foldersWhoseNamesOnlyBeginAlikeAreApart() {
        restart(2);
        createAt("a", "/own/a");
        createAt("b", "/own/a-b");
        createAt("c", "s3a://own/a");
        createAt("d", "/data/lake/sales.db/orders");
        assertThat(catalog.tables()).hasSize(4);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/data", "file:/data/lake/", "/data/lake/later.db", "/data/lake/later.db/t-77/inner"})
    void theFoldersOfLaterTablesAreKeptFree(String location) {
        restart(2);
        assertThatThrownBy(() -> createAt("t", location)).hasMessageContaining("outside the warehouse");
    }

    @Test
    void aLakeThatIsTurnedOnLaterIsCheckedAndThenGuarded() {
        restart(2);
        createAt("first", "/own/a");
        TableSpec late = create("late", TestTables.LOG);
        AlterTable.Builder on = AlterTable.newBuilder().putSet("table.datalake.enabled", "true");
        assertThatThrownBy(() -> alter(
                        late, on.putSet("table.datalake.location", "/own/a/b").build()))
                .hasMessageContaining("default.first");
        alter(late, on.putSet("table.datalake.location", "/own/b").build());
        assertThatThrownBy(() -> createAt("third", "/own/b/c")).hasMessageContaining("default.late");
    }

    private String lakeIn(String database) {
        catalog.apply(decisions.decideCreateDatabase(
                DatabaseMeta.newBuilder().setName(database).build()));
        return create(database + ".t", LAKE).meta().getLakeLocation();
    }

    @ParameterizedTest
    @CsvSource({
        "CAFÉ, caf_.850f7dc43910ff89.db",
        "cafè, caf_.08dcdafde9046804.db",
        "caf_, caf_.db",
        "销售, __.f04b061471b1fd16.db"
    })
    void eachDatabaseHasAFolderOfItsOwn(String database, String folder) {
        assertThat(lakeIn(database)).startsWith("/data/lake/" + folder + "/t-");
    }

    @Test
    void aLogOfTheFirstReleaseReplaysIntoTheFoldersThatItUsed() {
        restart(1);
        String lake = lakeIn("café");
        assertThat(lake).startsWith("/data/lake/caf_.db/t-");
        restart(2);
        TableSpec old = catalog.table(TablePath.parse("café.t"));
        alter(old, AlterTable.newBuilder().setComment("later").build());
        assertThat(catalog.table(old.id()).meta().getLakeLocation()).isEqualTo(lake);
    }

    @Test
    void lakesThatTheFirstReleaseNestedStillLoadAndOutliveTheOuterTable() {
        restart(1);
        TableSpec outer = create("outer", LAKE);
        TableSpec alone = create("alone", LAKE);
        createAt("inner", outer.meta().getLakeLocation() + "/inner");
        restart(2);
        drop(outer);
        drop(alone);
        assertThat(lakes.abandoned()).containsExactly(alone.meta().getLakeLocation());
    }

    @Test
    void aFormerLakeIsDeletedOnlyWhenItsTimeIsUpAndNoHoldNeedsIt() {
        TableSpec table = create("t", LAKE.withOption("table.log.ttl", "0"));
        alter(
                table,
                AlterTable.newBuilder()
                        .putSet("table.datalake.enabled", "false")
                        .build());
        long later = table.get(TableOptions.LAKE_RETENTION).plusHours(1).toMillis();
        assertThat(changes.withoutLapsed(1_000)).isEmpty();
        oldestHeld = 3;
        assertThat(changes.withoutLapsed(later)).isEmpty();
        assertThat(lakes.abandoned()).isEmpty();
        oldestHeld = Long.MAX_VALUE;
        changes.withoutLapsed(later).forEach(catalog::apply);
        assertThat(lakes.abandoned()).containsExactly(table.meta().getLakeLocation());
    }

    @Test
    void eachLakeKeepsItsOwnOptionsWhileItIsCopiedAndSettingTheFormatBackGivesUp() {
        TableSpec table = create(
                "t",
                LAKE.withOption("table.datalake.format", "delta")
                        .withOption("table.datalake.delta.deletion-vectors", "false"));
        alter(
                table,
                AlterTable.newBuilder()
                        .putSet("table.datalake.format", "iceberg")
                        .putSet("table.datalake.location", "/own/next")
                        .build());
        alter(
                table,
                AlterTable.newBuilder()
                        .putSet("table.datalake.iceberg.format-version", "3")
                        .build());
        TableMeta copied = catalog.table(table.id()).meta();
        assertThat(copied.getOptionsMap()).isEqualTo(table.meta().getOptionsMap());
        assertThat(copied.getNextLake().getOptionsMap())
                .containsEntry("table.datalake.iceberg.format-version", "3")
                .doesNotContainKey("table.datalake.delta.deletion-vectors");
        alter(
                table,
                AlterTable.newBuilder().putSet("table.datalake.format", "delta").build());
        assertThat(catalog.table(table.id()).meta().toBuilder()
                        .setRevision(table.meta().getRevision())
                        .build())
                .isEqualTo(table.meta());
    }
}
