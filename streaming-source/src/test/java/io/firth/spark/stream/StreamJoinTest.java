package io.firth.spark.stream;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestTable.KEYED;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.Checkpoint;
import io.firth.spark.testing.TestTable;
import java.util.List;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A stream joined with a keyed table. */
@Tag("slow")
class StreamJoinTest {
    @Test
    void aStreamIsEnrichedWithTheCurrentRowsAndNoState() {
        TestTable names = TestTable.create("k BIGINT, name STRING", KEYED);
        TestTable events = TestTable.create("k BIGINT");
        TestTable enriched = TestTable.create("k BIGINT, name STRING");
        Checkpoint checkpoint = new Checkpoint();
        for (String name : List.of("old", "new")) {
            names.insert("VALUES (1, '" + name + "')");
            events.insert("VALUES (1), (2)");
            StreamingQuery query = checkpoint.run(
                    events.stream("")
                            .join(SPARK.table(names.name()), "k", "left")
                            .writeStream(),
                    enriched);
            assertThat(query.lastProgress().stateOperators()).isEmpty();
            assertThat(((org.apache.spark.sql.execution.streaming.StreamingQueryWrapper) query).explainInternal(false))
                    .contains("FirthLookupJoin")
                    .doesNotContain(" BatchScan");
        }
        assertThat(enriched.rows()).containsExactly("1|new", "1|old", "2|null", "2|null");
    }
}
