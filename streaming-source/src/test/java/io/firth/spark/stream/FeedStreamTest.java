package io.firth.spark.stream;

import static io.firth.spark.testing.ChangedTable.BINLOG;
import static io.firth.spark.testing.ChangedTable.BINLOG_ROWS;
import static io.firth.spark.testing.ChangedTable.CHANGELOG;
import static io.firth.spark.testing.ChangedTable.CHANGELOG_ROWS;
import static io.firth.spark.testing.ChangedTable.withHistory;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.Checkpoint;
import io.firth.spark.testing.TestTable;
import io.firth.spark.testing.TestTable.Storage;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** {@code $changelog} and {@code $binlog} as streams. */
@Tag("slow")
class FeedStreamTest {
    @Test
    void aStreamShowsEveryChangeOnce() {
        TestTable t = withHistory(Storage.NO_LAKE);

        assertThat(new Checkpoint().drain(t.stream("$changelog").selectExpr(CHANGELOG.split(","))))
                .isEqualTo(CHANGELOG_ROWS);
        assertThat(new Checkpoint()
                        .drain(t.stream("$binlog", "maxOffsetsPerTrigger=1").selectExpr(BINLOG.split(","))))
                .isEqualTo(BINLOG_ROWS);
    }

    @ParameterizedTest
    @EnumSource(Storage.class)
    void fullModeGivesTheCurrentRowsAsInsertsFirst(Storage storage) {
        TestTable t = withHistory(storage);
        Checkpoint checkpoint = new Checkpoint();

        assertThat(checkpoint.drain(
                        t.stream("$binlog", "scan.startup.mode=full").selectExpr(BINLOG.split(","))))
                .containsExactly("null|insert|null|b|true|false");
        t.insert("VALUES (1, 'c')");
        assertThat(checkpoint.drain(t.stream("$binlog").selectExpr(BINLOG.split(","))))
                .containsExactly("6|update|b|c|false|false");
    }
}
