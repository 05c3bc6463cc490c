package io.firth.node;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.firth.ErrorCode;
import io.firth.client.LogScanner;
import io.firth.client.write.StagedCommit;
import io.firth.filter.Filters;
import io.firth.proto.Clearing;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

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

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void timeTravelNeverLeavesOutWhatIsStampedAhead(boolean byCommit) {
        TablePath path = NODE.create(TestTables.with(TestTables.LOG, "bucket.num=1", "table.log.ttl=1h"));
        Instant created = Instant.ofEpochMilli(NODE.spec(path).meta().getCreatedAt());
        NODE.clock().advance(Duration.between(NODE.clock().instant(), created).plusMinutes(1));
        NODE.write(path, rows(0, 5, "before"));
        NODE.clock().advance(Duration.ofDays(1));
        Instant ahead = NODE.clock().instant();
        if (byCommit) {
            StagedCommit.clearNow(
                    NODE.connection().cluster(),
                    NODE.spec(path),
                    Clearing.newBuilder().setMatching(Filters.ALL));
        } else {
            NODE.write(path, rows(5, 10, "ahead"));
        }
        NODE.clock().advance(Duration.ofHours(-23).minusMinutes(30));
        Instant now = NODE.clock().instant();

        assertRefused(
                ErrorCode.INVALID_ARGUMENT,
                "clock was ahead",
                () -> NODE.scan(path).asOf(now).plan());
        assertThat(NODE.read(path, NODE.scan(path).asOf(created))).isEmpty();
        assertSameRows(NODE.read(path, NODE.scan(path).asOf(ahead.minusMillis(1))), rows(0, 5, "before"));
        assertSameRows(NODE.read(path, NODE.scan(path).asOf(ahead)), NODE.read(path));
    }

    @Test
    void recordsThatAreStampedAheadAreNeitherExpiredEarlyNorSkipped() {
        TablePath path = NODE.create(TestTables.with(TestTables.LOG, "bucket.num=1", "table.log.ttl=1h"));
        Instant created = Instant.ofEpochMilli(NODE.spec(path).meta().getCreatedAt());
        NODE.clock().advance(Duration.between(NODE.clock().instant(), created));
        NODE.write(path, rows(0, 5, "before"));
        NODE.clock().advance(Duration.ofDays(1));
        NODE.write(path, rows(5, 10, "ahead"));
        NODE.clock().advance(Duration.ofHours(-23));
        Instant now = NODE.clock().instant();
        NODE.write(path, rows(10, 11, "after"));
        NODE.clock().advance(Duration.ofHours(2));
        NODE.admin().expire(path);
        assertThat(NODE.read(path)).hasSize(6);
        try (LogScanner scanner =
                NODE.connection().table(path).scanLog().fromTime(now).open()) {
            assertThat(scanner.poll(Duration.ofMinutes(1)).get(0).offset(0)).isEqualTo(5);
        }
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
