package io.firth.spec;

import static io.firth.testing.Refusals.assertRefused;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import io.firth.ErrorCode;
import io.firth.proto.PartitionMeta;
import io.firth.row.JavaRow;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.testing.TestTables;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TimePartitionsTest {
    /** In Tokyo the next year has begun. */
    private static final Instant NOW = Instant.parse("2025-12-31T23:30:00Z");

    private static TableSpec table(String kind, String unit, String zone) {
        DataType type = TestTables.PARTITION_TYPES.stream()
                .filter(t -> t.toString().equals(kind))
                .findFirst()
                .orElseThrow();
        return TestTables.spec(TestTables.with(
                TableDefinition.of(Field.of("p", type), Field.of("v", DataType.INT))
                        .partitionedBy("p"),
                "table.auto-partition.enabled=true",
                "table.auto-partition.time-unit=" + unit,
                "table.auto-partition.time-zone=" + zone,
                "table.auto-partition.num-retention=1"));
    }

    private static TimePartitions times(TableSpec table) {
        return TimePartitions.of(table).orElseThrow();
    }

    private static boolean isExpired(TableSpec table, ByteString key, Instant now) {
        return times(table).isExpired(PartitionMeta.newBuilder().setKey(key).build(), now);
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            STRING,        hour,    UTC,        2025123123 2026010100
            STRING,        day,     UTC,        20251231 20260101
            STRING,        day,     asia/tokyo, 20260101 20260102
            STRING,        month,   UTC,        202512 202601
            STRING,        quarter, UTC,        20254 20261
            STRING,        year,    +09:00,     2026 2027
            INT,           hour,    -01:00,     2025123122 2025123123
            BIGINT,        quarter, UTC,        20254 20261
            DATE,          quarter, UTC,        2025-10-01 2026-01-01
            TIMESTAMP,     day,     Asia/Tokyo, 2025-12-31T15:00:00Z 2026-01-01T15:00:00Z
            TIMESTAMP_NTZ, month,   Asia/Tokyo, 2026-01-01T00:00 2026-02-01T00:00
            """)
    void theCurrentPeriodAndTheNextAreMadeAhead(String type, String unit, String zone, String expected) {
        TableSpec table = table(type, unit, zone);

        assertThat(times(table).upcoming(NOW).stream()
                        .map(key -> String.valueOf(Partitions.row(table, key).get(0)))
                        .collect(joining(" ")))
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource({
        "hour,2026-01-01T10:00",
        "day,2026-01-03T00:00",
        "month,2026-03-01T00:00",
        "quarter,2026-07-01T00:00",
        "year,2028-01-01T00:00"
    })
    void aPartitionExpiresWhenTheKeptPeriodsHavePassed(String unit, LocalDateTime local) {
        Instant end = local.toInstant(ZoneOffset.ofHours(9));
        for (String type : List.of(
                "STRING", "INT", "BIGINT", "TIMESTAMP", "TIMESTAMP_NTZ", unit.equals("hour") ? "INT" : "DATE")) {
            TableSpec table = table(type, unit, "Asia/Tokyo");
            ByteString current = times(table).upcoming(NOW).get(0);

            assertThat(isExpired(table, current, end.minusMillis(1))).as(type).isFalse();
            assertThat(isExpired(table, current, end)).as(type).isTrue();
        }
    }

    @Test
    void aValueThatIsNoTimeNeverExpires() {
        TableSpec table = table("STRING", "day", "UTC");
        for (String value : Arrays.asList(null, "", "old", "20200230", "2020-01-01", "202001")) {
            ByteString key =
                    Partitions.key(table, new JavaRow(table.fields(table.partitionColumns())).of(Row.of(value)));
            assertThat(isExpired(table, key, NOW)).as(value).isFalse();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "BOOLEAN,day,UTC,'p'",
        "SMALLINT,year,UTC,'p'",
        "DATE,hour,UTC,'p'",
        "DATE,week,UTC,time-unit",
        "DATE,day,Mars,time-zone"
    })
    void whatCannotHoldATimeIsRefused(String type, String unit, String zone, String named) {
        assertRefused(
                ErrorCode.INVALID_OPTION, named.equals("p") ? "column 'p'" : named, () -> table(type, unit, zone));
    }

    @Test
    void severalPartitionColumnsNeedAKeyAndAreNotMadeAhead() {
        TableDefinition two = TableDefinition.of(TestTables.fields("c", Collections.nCopies(3, DataType.STRING)))
                .partitionedBy("c0", "c1")
                .withOption("table.auto-partition.enabled", "true")
                .withOption("table.auto-partition.num-retention", "7");
        assertRefused(ErrorCode.INVALID_OPTION, "table.auto-partition.key", () -> TestTables.spec(two));

        TableSpec table = TestTables.spec(two.withOption("table.auto-partition.key", "c1"));
        JavaRow view = new JavaRow(table.fields(table.partitionColumns()));
        assertThat(times(table).upcoming(NOW)).isEmpty();
        assertThat(isExpired(table, Partitions.key(table, view.of(Row.of("eu", "20200101"))), NOW))
                .isTrue();
        assertThat(isExpired(table, Partitions.key(table, view.of(Row.of("20200101", "eu"))), NOW))
                .isFalse();
    }
}
