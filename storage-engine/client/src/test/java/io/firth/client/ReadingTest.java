package io.firth.client;

import static io.firth.client.ConnectedServer.append;
import static io.firth.client.ConnectedServer.rowsOf;
import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.table.Predicate;
import io.firth.table.Row;
import io.firth.testing.TestTables;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Scanners and lookups. */
@Timeout(120)
class ReadingTest {
    @RegisterExtension
    static final ConnectedServer SERVER = new ConnectedServer();

    private final Table table =
            SERVER.create(TestTables.LOG.withOption("bucket.num", "1").withOption("table.log.ttl", "7d"));

    @Test
    void startsAtTheEarliestATimeAPositionOrTheEnd() {
        append(table, rows(0, 10, "a"));
        SERVER.clock().advance(Duration.ofMillis(1));
        append(table, rows(10, 20, "a"));
        long bucket = SERVER.admin().listBuckets(table.path()).get(0).id();
        assertThat(SERVER.log(table)).isEqualTo(rows(0, 20, "a"));
        assertThat(rowsOf(SERVER.records(
                        table, table.scanLog().fromTime(SERVER.clock().instant()))))
                .isEqualTo(rows(10, 20, "a"));
        assertThat(rowsOf(SERVER.records(table, table.scanLog().fromPositions(Map.of(bucket, 13L)))))
                .isEqualTo(rows(13, 20, "a"));
        try (LogScanner latest = table.scanLog().fromLatest().open()) {
            assertThat(latest.poll(Duration.ZERO)).isEmpty();
            append(table, rows(20, 21, "a"));
            assertThat(rowsOf(latest.poll(Duration.ofDays(1)))).isEqualTo(rows(20, 21, "a"));
        }
    }

    @Test
    void filtersByAColumnThatIsNotSelectedAndKeepsOffsets() {
        append(table, List.of(Row.of(0L, "a"), Row.of(1L, "b"), Row.of(2L, null), Row.of(3L, "c")));
        List<LogRecords> records =
                SERVER.records(table, table.scanLog().select("id").filter(Predicate.not(Predicate.eq("v", "a"))));
        assertThat(rowsOf(records)).containsExactly(Row.of(1L), Row.of(3L));
        assertThat(records.stream()
                        .flatMapToLong(batch -> IntStream.range(0, batch.size()).mapToLong(batch::offset)))
                .containsExactly(1L, 3L);
    }

    @Test
    void findsNewPartitions() {
        Table partitioned = SERVER.create(TestTables.LOG.partitionedBy("v"));
        try (LogScanner scanner = partitioned.scanLog().fromLatest().open()) {
            append(partitioned, rows(0, 5, "new"));
            assertSameRows(rowsOf(SERVER.drain(partitioned, scanner)), rows(0, 5, "new"));
        }
    }

    @Test
    void whatHasExpiredIsAnErrorAndNotSkipped() {
        Instant before = SERVER.clock().instant();
        append(table, rows(0, 10, "a"));
        SERVER.clock().advance(Duration.ofDays(7));
        append(table, rows(10, 20, "a"));
        try (LogScanner overtaken = table.scanLog().open()) {
            SERVER.admin().expire(table.path());
            assertRefused(ErrorCode.OFFSET_EXPIRED, "earliest is 10", () -> overtaken.poll(Duration.ofDays(1)));
        }
        assertRefused(
                ErrorCode.OFFSET_EXPIRED,
                "expired",
                () -> table.scanLog().fromTime(before).open());
        assertThat(SERVER.log(table)).isEqualTo(rows(10, 20, "a"));
    }

    @Test
    void aChangelogHasFullImagesAndNothingForWritesThatChangeNothing() {
        Table keyed = SERVER.create(TestTables.KEYED);
        try (UpsertWriter writer = keyed.newUpsertWriter()) {
            Stream.of("a", "a", "b").forEach(value -> writer.upsert(Row.of(1L, value)));
            writer.delete(Row.of(1L));
            writer.delete(Row.of(1L));
        }
        assertThat(SERVER.records(keyed, keyed.scanLog()).stream()
                        .flatMap(batch -> IntStream.range(0, batch.size())
                                .mapToObj(i -> batch.changeType(i) + " " + batch.row(i))))
                .containsExactly("INSERT [1, a]", "UPDATE_BEFORE [1, a]", "UPDATE_AFTER [1, b]", "DELETE [1, b]");
    }

    @Test
    void lookupsAnswerInTheOrderAskedAcrossSeveralRequests() {
        Table keyed = SERVER.create(
                TestTables.LOG.withPrimaryKey("v", "id").partitionedBy("v").withOption("bucket.num", "1"));
        KeyLookup lookup = keyed.newLookup();
        assertThat(lookup.get(Row.of("here", 1L))).isEmpty();
        try (UpsertWriter writer = keyed.newUpsertWriter()) {
            rows(0, 1000, "here").forEach(writer::upsert);
        }
        List<Row> keys = new Random(1)
                .longs(25_000, 0, 1200)
                .mapToObj(id -> Row.of(id % 7 == 0 ? "absent" : "here", id))
                .toList();
        assertThat(lookup.getAll(keys))
                .isEqualTo(keys.stream()
                        .map(key -> Optional.of(Row.of(key.get(1), key.get(0)))
                                .filter(row -> "here".equals(row.get(1)) && (Long) row.get(0) < 1000))
                        .toList());
    }
}
