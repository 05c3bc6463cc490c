package io.firth.spark.view;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.RacingTables;
import io.firth.spark.testing.TestTable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A refresh reads all of its sources at one moment. */
@Tag("slow")
class RefreshMomentTest {
    @Test
    void noSourceRunsAheadOfAnother() {
        TestTable view = TestTable.unused();
        try (RacingTables tables = new RacingTables()) {
            view.sql("CREATE MATERIALIZED VIEW {t} AS SELECT n FROM %s UNION ALL SELECT -n FROM %s"
                    .formatted(tables.first.name(), tables.second.name()));
            for (int i = 0; i < 4; i++) {
                view.sql("REFRESH MATERIALIZED VIEW {t}");
                assertThat(view.sql("SELECT sum(int(signum(n))) FROM {t}")).containsAnyOf("0", "1");
            }
        } finally {
            view.sql("DROP MATERIALIZED VIEW IF EXISTS {t}");
        }
    }
}
