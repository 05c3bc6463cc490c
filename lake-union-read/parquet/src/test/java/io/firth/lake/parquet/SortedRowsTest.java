package io.firth.lake.parquet;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.row.JavaRow;
import io.firth.row.JavaValues;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.Row;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.SortedMap;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class SortedRowsTest {
    @Test
    void rowsPastTheHeapCapComeBackInKeyOrderWithTheLastWriteOfEach() throws IOException {
        TableSpec table = new TableSpec(TableRules.check(TableRules.toMeta(TestTables.freshPath(), TestTables.KEYED)));
        JavaRow view = new JavaRow(table.schema().columns());
        String large = "x".repeat(1 << 20);
        List<Row> found = new ArrayList<>();
        try (SortedRows rows = new SortedRows(table)) {
            for (long key = 39; key >= 0; key--) {
                rows.put(view.of(Row.of(key, large)), ChangeType.INSERT);
            }
            for (long key = 0; key < 40; key++) {
                rows.put(view.of(Row.of(key, "last")), key < 30 ? ChangeType.UPDATE_AFTER : ChangeType.DELETE);
            }
            rows.forEachLive(
                    (row, change) -> found.add(JavaValues.toRow(table.schema().columns(), row)));
            assertThat(rows.replaced().contains(view.of(Row.of(39L, null)))).isTrue();
            assertThat(rows.replaced().contains(view.of(Row.of(40L, null)))).isFalse();
        }
        assertThat(found).isEqualTo(TestTables.rows(0, 30, "last"));
    }

    @Test
    void randomChangesOverSeveralRunsComeToWhatAMapHas() throws IOException {
        TableSpec table = new TableSpec(TableRules.check(TableRules.toMeta(TestTables.freshPath(), TestTables.KEYED)));
        JavaRow view = new JavaRow(table.schema().columns());
        Random random = new Random(5);
        SortedMap<Long, List<Object>> expected = new TreeMap<>();
        List<List<Object>> found = new ArrayList<>();
        try (SortedRows rows = new SortedRows(table)) {
            for (int step = 0; step < 12_000; step++) {
                long key = random.nextInt(2000) - 1000L;
                Row row = Row.of(key, step + "x".repeat(random.nextInt(20_000)));
                ChangeType change = random.nextInt(4) == 0 ? ChangeType.DELETE : ChangeType.INSERT;
                rows.put(view.of(row), change);
                expected.put(key, List.of(change, row));
            }
            rows.forEach((row, change) ->
                    found.add(List.of(change, JavaValues.toRow(table.schema().columns(), row))));
        }
        assertThat(found).isEqualTo(List.copyOf(expected.values()));
    }
}
