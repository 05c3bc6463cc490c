package io.firth.spark.feed;

import static io.firth.spark.testing.ChangedTable.BINLOG;
import static io.firth.spark.testing.ChangedTable.BINLOG_ROWS;
import static io.firth.spark.testing.ChangedTable.CHANGELOG;
import static io.firth.spark.testing.ChangedTable.CHANGELOG_ROWS;
import static io.firth.spark.testing.ChangedTable.withHistory;
import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestTable.KEYED;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.TestSpark.Ran;
import io.firth.spark.testing.TestTable;
import io.firth.spark.testing.TestTable.Storage;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class FeedTest {

    @Test
    void aBatchShowsEveryChangeOnce() {
        TestTable t = withHistory(Storage.NO_LAKE);

        assertThat(t.sql("SELECT " + CHANGELOG + " FROM {t$changelog}")).isEqualTo(CHANGELOG_ROWS);
        assertThat(t.sql("SELECT " + BINLOG + " FROM {t$binlog}")).isEqualTo(BINLOG_ROWS);
        assertThat(t.sql("SELECT _bucket, before, after FROM {t$binlog} WHERE _log_offset = 3"))
                .containsExactly("0|[1,a]|[1,b]");
        assertThat(t.sql("SELECT count(*) FROM {t$binlog} WHERE after.k IS NULL"))
                .containsExactly("1");
    }

    @ParameterizedTest
    @EnumSource(Storage.class)
    void fullModeGivesTheCurrentRowsAsInsertsFirst(Storage storage) {
        TestTable t = withHistory(storage);
        assertThat(t.sql("SELECT * FROM {t$changelog} WITH ('scan.startup.mode' = 'full')"))
                .containsExactly("insert|null|null|1|b");
    }

    @Test
    void columnsPartitionsOffsetsAndTimesArePushedDown() {
        TestTable t = TestTable.create("k BIGINT, n INT, note STRING, p INT / p", "primary.key=k,p", "bucket.num=1");
        for (int round = 0; round < 3; round++) {
            t.insert("SELECT id, " + round + ", uuid(), id % 2 FROM range(0, 2000, 1, 1)");
        }
        long everything =
                t.run("SELECT max(before.note), max(after.n) FROM {t$binlog}").metric("bytesFetched");
        assertThat(t.run("SELECT max(before.n), max(after.n) FROM {t$binlog}").metric("bytesFetched"))
                .isLessThan(everything / 20);
        assertThat(t.run("SELECT max(after.n) FROM {t$binlog} WHERE after.p = 1")
                        .metric("logRows"))
                .isEqualTo(3000);
        assertThat(t.run("SELECT max(n) FROM {t$changelog} WHERE p = 1 AND _log_offset BETWEEN 10 AND 19")
                        .metric("logRows"))
                .isEqualTo(10);
        List<String> times = t.sql("SELECT DISTINCT unix_millis(_commit_timestamp) FROM {t$changelog}");
        Ran middle =
                t.run("SELECT min(after.n), max(after.n) FROM {t$binlog} WHERE _commit_timestamp > timestamp_millis("
                        + times.get(0) + ") AND _commit_timestamp < timestamp_millis(" + times.get(2) + ")");
        assertThat(middle.rows()).containsExactly("1|1");
        assertThat(middle.metric("logRows")).isEqualTo(2000);
        assertThat(t.sql(
                        "SELECT DISTINCT after.n FROM {t$binlog} WITH ('scan.startup.mode' = 'timestamp', 'scan.startup.timestamp' = '"
                                + times.get(2) + "')"))
                .containsExactly("2");
    }

    @Test
    void askingForExpiredChangesIsAnError() {
        TestTable t = TestTable.create("k INT", KEYED, "bucket.num=1", "table.log.ttl=1ms");
        t.insert("VALUES (1)");
        t.expire();
        t.insert("VALUES (2)");
        assertThat(t.sql("SELECT k FROM {t$changelog}")).containsExactly("2");
        assertFails(() -> t.sql("SELECT k FROM {t$changelog} WHERE _log_offset >= 0"), "expired");
        assertFails(() -> t.sql("SELECT k FROM {t$changelog} WHERE _commit_timestamp > '2000-01-01'"), "expired");
    }
}
