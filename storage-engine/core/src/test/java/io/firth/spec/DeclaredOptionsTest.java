package io.firth.spec;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.firth.proto.AlterTable;
import io.firth.proto.TableMeta;
import io.firth.testing.TestTables;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class DeclaredOptionsTest {
    private static final String ENABLED = "table.datalake.enabled";
    private static final String FORMAT = "table.datalake.format";

    /** With exactly these options, as the first release stored them. */
    private static TableSpec stored(Map<String, String> options) {
        TableMeta meta = TestTables.spec(TestTables.LOG).meta();
        return new TableSpec(
                TableRules.check(meta.toBuilder().putAllOptions(options).build()));
    }

    @Test
    void byDefaultOnlyHistoryEnds() {
        TableSpec log = stored(Map.of());
        TableSpec withLake =
                new TableSpec(log.meta().toBuilder().setLakeLocation("/lake").build());
        assertThat(log.logRetention()).isEmpty();
        assertThat(withLake.logRetention()).contains(Duration.ofDays(7));
        assertThat(TestTables.spec(TestTables.KEYED).logRetention()).contains(Duration.ofDays(7));
        assertThat(TestTables.spec(TestTables.KEYED.withOption("table.log.ttl", "0"))
                        .logRetention())
                .isEmpty();
        assertThat(stored(Map.of("table.log.ttl", "1h")).logRetention()).contains(Duration.ofHours(1));
    }

    @Test
    void aStoredMIsShownAsTheMinutesThatItMeans() {
        assertThat(DeclaredOptions.of(stored(Map.of("table.log.ttl", "1M")))).containsEntry("table.log.ttl", "1min");
    }

    @Test
    void aFormatTurnsTheLakeOnUnlessItIsTurnedOff() {
        assertThat(DeclaredOptions.toStore(Map.of(" Table.Datalake.Format", "delta")))
                .containsEntry(ENABLED, "true");
        TableSpec off = stored(DeclaredOptions.toStore(Map.of(FORMAT, "delta", ENABLED, "false")));
        assertThat(off.get(TableOptions.LAKE_ENABLED)).isFalse();
        assertThat(DeclaredOptions.alteration(off, Map.of(FORMAT, "iceberg"), List.of())
                        .getSetMap())
                .doesNotContainKey(ENABLED);
        AlterTable.Builder byDefault = DeclaredOptions.alteration(off, Map.of(), List.of(ENABLED));
        assertThat(byDefault.getSetMap()).containsEntry(ENABLED, "true");
        assertThat(byDefault.getUnsetList()).isEmpty();
        assertThat(DeclaredOptions.alteration(off, Map.of(), List.of(ENABLED, FORMAT))
                        .getSetMap())
                .isEmpty();
    }

    @Test
    void aTableThatWasStoredWithAFormatAndNoLakeStaysSoAndSaysSo() {
        TableSpec table = stored(Map.of(FORMAT, "delta"));
        assertThat(table.get(TableOptions.LAKE_ENABLED)).isFalse();
        assertThat(DeclaredOptions.of(table)).containsEntry(ENABLED, "false");
        assertThat(DeclaredOptions.alteration(table, Map.of("table.log.ttl", "1d"), List.of())
                        .getSetMap())
                .doesNotContainKey(ENABLED);
    }

    @Test
    void aCapitalMIsRefusedButOneThatWasStoredStillReads() {
        assertThatThrownBy(() -> DeclaredOptions.toStore(Map.of("table.datalake.snapshot.retention", "1M")))
                .hasMessageContaining("30d or 1min");
        assertThatThrownBy(() -> Option.duration("lease", "1ms").parse("1.5 M")).hasMessageContaining("30d or 1min");
        assertThat(Option.duration("lease").parse("1m")).hasMinutes(1);
        assertThat(Option.duration("lease").parse("1MIN")).hasMinutes(1);
        assertThat(stored(Map.of("table.log.ttl", "1M")).logRetention()).contains(Duration.ofMinutes(1));
    }
}
