package io.firth.server.coordinator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.proto.AlterTable;
import io.firth.proto.CoordinatorState;
import io.firth.proto.Topology;
import io.firth.spec.TableRules;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LakeFoldersTest {
    private static final TableDefinition LAKE = TestTables.LOG.withOption("table.datalake.enabled", "true");

    private Catalog catalog = new Catalog(CoordinatorState.getDefaultInstance());

    /** From a checkpoint, as after an upgrade. */
    private void restart(int protocol) {
        CoordinatorState.Builder state = CoordinatorState.newBuilder();
        catalog.saveTo(state);
        catalog = new Catalog(state.setTopology(
                        Topology.newBuilder().setWarehouse("/data/lake").setProtocol(protocol))
                .build());
    }

    @CanIgnoreReturnValue
    private TableState create(String name, TableDefinition definition) {
        return catalog.create(TableRules.toMeta(TablePath.parse(name), definition), 1, 0);
    }

    @CanIgnoreReturnValue
    private TableState createAt(String name, String location) {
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
        TableState owner = createAt("owner", first);
        assertThatThrownBy(() -> createAt("other", second)).hasMessageContaining("overlaps the lake of default.owner");
        catalog.drop(owner);
        assertThat(createAt("other", second).spec.hasLake()).isTrue();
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
        TableState late = create("late", TestTables.LOG);
        AlterTable.Builder on = AlterTable.newBuilder().putSet("table.datalake.enabled", "true");
        assertThatThrownBy(() -> catalog.alter(
                        late, on.putSet("table.datalake.location", "/own/a/b").build()))
                .hasMessageContaining("default.first");
        catalog.alter(late, on.putSet("table.datalake.location", "/own/b").build());
        assertThatThrownBy(() -> createAt("third", "/own/b/c")).hasMessageContaining("default.late");
    }

    @Test
    void lakesThatTheFirstReleaseNestedStillLoadAndOutliveTheOuterTable() {
        restart(1);
        TableState outer = create("outer", LAKE);
        TableState alone = create("alone", LAKE);
        createAt("inner", outer.spec.meta().getLakeLocation() + "/inner");
        restart(2);
        catalog.drop(catalog.table(outer.id()));
        catalog.drop(catalog.table(alone.id()));
        assertThat(catalog.abandonedLakes()).containsExactly(alone.spec.meta().getLakeLocation());
    }
}
