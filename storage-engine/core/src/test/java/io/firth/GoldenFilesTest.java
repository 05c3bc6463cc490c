package io.firth;

import static io.firth.testing.Rows.assertSameRows;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import com.google.common.io.Resources;
import io.firth.batch.Codec;
import io.firth.key.BucketHasher;
import io.firth.key.KeyEncoder;
import io.firth.row.JavaRow;
import io.firth.row.RowPacker;
import io.firth.row.RowView;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.testing.Rows;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Stored data depends on these bytes. A change that fails here needs a new format version, not a new golden file. */
class GoldenFilesTest {
    private static final HexFormat HEX = HexFormat.of();
    private static final List<Row> KEYS = List.of(
            Row.of(
                    true,
                    (byte) -1,
                    (short) 2,
                    -3,
                    4L,
                    "a\0é",
                    LocalDate.of(2026, 1, 31),
                    Instant.parse("2026-01-31T12:00:00.000001Z"),
                    LocalDateTime.parse("1969-12-31T23:59:59.999999"),
                    new byte[] {0, -1},
                    new BigDecimal("-1.25"),
                    new BigDecimal("999999999999999999"),
                    new BigDecimal("-0.0000000001")),
            Row.of(
                    false,
                    Byte.MIN_VALUE,
                    Short.MAX_VALUE,
                    Integer.MIN_VALUE,
                    Long.MAX_VALUE,
                    "eight ch",
                    LocalDate.of(1, 1, 1),
                    Instant.EPOCH,
                    LocalDateTime.parse("9999-12-31T00:00:00"),
                    new byte[0],
                    new BigDecimal("999.99"),
                    BigDecimal.ZERO,
                    new BigDecimal("9999999999999999999999999999.9999999999")));
    private static final TableDefinition NESTED = TableDefinition.of(TestTables.fields(
            "c",
            List.of(
                    DataType.BOOLEAN,
                    DataType.FLOAT,
                    DataType.DOUBLE,
                    DataType.decimal(20, 1),
                    DataType.array(DataType.INT),
                    DataType.map(DataType.STRING, DataType.BIGINT),
                    DataType.struct(Field.of("f", DataType.DATE)),
                    DataType.VARIANT,
                    DataType.STRING)));
    private static final List<Row> NESTED_ROWS = List.of(
            Row.of(
                    true,
                    1.5f,
                    -0.0,
                    new BigDecimal("-2.5"),
                    Arrays.asList(1, null, -1),
                    Map.of("k", 300L),
                    Row.of(LocalDate.EPOCH),
                    Row.of(new byte[] {0x0C, 7}, new byte[] {1, 0, 0}),
                    "long enough to be compressed ".repeat(6)),
            Row.of(null, null, Double.NaN, null, List.of(), null, Row.of((Object) null), null, null));

    private static List<String> golden(String name) throws IOException {
        return Resources.readLines(Resources.getResource("golden/" + name + ".txt"), UTF_8);
    }

    @Test
    void keysAndHashes() throws IOException {
        TableDefinition columns = TableDefinition.of(TestTables.fields("k", TestTables.KEY_TYPES));
        List<String> lines = new ArrayList<>();
        for (String key : Iterables.concat(
                columns.schema().names(),
                List.of(String.join(",", columns.schema().names())))) {
            TableSpec table = TestTables.spec(columns.withPrimaryKey(key));
            for (Row row : KEYS) {
                RowView view = new JavaRow(table.schema().columns()).of(row);
                lines.add((table.primaryKey().length == 1
                                ? table.fields(table.primaryKey()).get(0).type().toString()
                                : "all")
                        + " key "
                        + HEX.formatHex(KeyEncoder.of(table, table.allColumns())
                                .encode(view)
                                .copy())
                        + " hash " + HEX.toHexDigits(new BucketHasher(table, table.allColumns()).hash(view)));
            }
        }
        assertThat(lines).isEqualTo(golden("keys"));
    }

    private static String packed(List<Field> fields, Row row) {
        return HEX.formatHex(new RowPacker(fields).pack(new JavaRow(fields).of(row)));
    }

    @Test
    void packedRows() throws IOException {
        List<String> lines = Stream.concat(
                        KEYS.stream().map(row -> packed(List.of(TestTables.fields("k", TestTables.KEY_TYPES)), row)),
                        NESTED_ROWS.stream().map(row -> packed(NESTED.schema().columns(), row)))
                .toList();
        assertThat(lines).isEqualTo(golden("packed-rows"));
    }

    /** A compressor may change its output, so compressed payloads only have to stay readable. */
    @ParameterizedTest
    @EnumSource
    void payloads(Codec codec) throws IOException {
        TableSpec table = TestTables.spec(NESTED.withOption(TableOptions.COMPRESSION.name(), codec.name()));
        byte[] stored =
                HEX.parseHex(String.join("", golden("payload-" + codec.name().toLowerCase(Locale.ROOT))));
        assertSameRows(Rows.decode(table, stored), NESTED_ROWS);
        if (codec == Codec.NONE) {
            assertThat(Rows.encode(table, NESTED_ROWS)).isEqualTo(stored);
        }
    }

    @Test
    void compactedPayloads() throws IOException {
        TableSpec table = TestTables.spec(
                TestTables.with(NESTED, "table.log.format=compacted", "table.log.arrow.compression.type=none"));
        byte[] stored = HEX.parseHex(String.join("", golden("payload-compacted")));
        assertSameRows(Rows.decode(table, stored), NESTED_ROWS);
        assertThat(Rows.encode(table, NESTED_ROWS)).isEqualTo(stored);
    }
}
