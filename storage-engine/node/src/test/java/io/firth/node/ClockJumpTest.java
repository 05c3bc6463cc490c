package io.firth.node;

import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.awaitility.Awaitility.await;

import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** It has a node of its own, since the coordinator's time never falls again. */
@Tag("slow")
class ClockJumpTest {
    @RegisterExtension
    static final TestNode NODE = new TestNode();

    private static void awaitInLake(TablePath path, List<Row> rows) {
        await().atMost(Duration.ofMinutes(1)).untilAsserted(() -> {
            NODE.clock().advance(Duration.ofMinutes(1));
            assertSameRows(NODE.read(path, NODE.scan(path).lakeOnly()), rows);
        });
    }

    @Test
    void tieringGoesOnAfterTheClockWasAhead() {
        TablePath path = NODE.create(
                TestTables.KEYED.withOption("table.datalake.enabled", "true").withOption("bucket.num", "1"));
        NODE.clock().advance(Duration.ofDays(30));
        NODE.write(path, rows(0, 10, "a"));
        awaitInLake(path, rows(0, 10, "a"));
        NODE.clock().advance(Duration.ofDays(-30));
        NODE.write(path, rows(10, 20, "a"));
        awaitInLake(path, rows(0, 20, "a"));
    }
}
