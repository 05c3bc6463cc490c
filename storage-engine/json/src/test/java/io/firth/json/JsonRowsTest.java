package io.firth.json;

import static io.firth.testing.Refusals.assertRefused;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.batch.BatchBuilder;
import io.firth.row.JavaRow;
import io.firth.spec.TableSpec;
import io.firth.spec.TypeNames;
import io.firth.table.ChangeType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.testing.RandomValues;
import io.firth.testing.Refusals;
import io.firth.testing.Rows;
import io.firth.testing.TestTables;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class JsonRowsTest {
    private static List<Row> read(TableSpec table, byte[] body) throws IOException {
        BatchBuilder batch = BatchBuilder.strict(table.schema().columns());
        JavaRow view = new JavaRow(table.schema().columns());
        new JsonRows(table, table.allColumns(), row -> batch.appendWrite(view.of(row), ChangeType.INSERT))
                .readAll(new ByteArrayInputStream(body));
        return Rows.of(table.schema().columns(), batch.view());
    }

    private static List<Row> read(String columns, String body) throws IOException {
        return read(table(columns), body.getBytes(UTF_8));
    }

    private static TableSpec table(String columns) {
        return TestTables.spec(TableDefinition.of(TypeNames.columns(columns).toArray(Field[]::new)));
    }

    @Test
    void everyValueReadsBackAsItWasWritten() throws IOException {
        List<Field> columns = new ArrayList<>(TestTables.EVERY_TYPE.schema().columns());
        columns.addAll(TypeNames.columns("days MAP<DATE, BOOLEAN>, by_list MAP<ARRAY<INT>, STRING>"));
        TableSpec table = TestTables.spec(TableDefinition.of(columns.toArray(Field[]::new)));
        List<Row> rows = new RandomValues(new Random(1)).numberedRows(columns, 200);

        String lines = rows.stream().map(row -> ValueWriter.toText(table, row)).collect(joining("\n"));
        Rows.assertSameRows(read(table, lines.getBytes(UTF_8)), rows);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "[{\"k\":1,\"v\":\"é\"},{\"k\":2}]",
                "\uFEFF{\"K\": 1, \"V\": \"\\u00e9\"}\r\n\r\n{\"v\": null, \"k\": \"2\"}\r\n",
                "{\n \"k\": 1.0,\n \"v\": \"é\"\n}{\"k\": 2e0}"
            })
    void bodiesReadAsPeopleSaveThem(String body) throws IOException {
        List<Row> expected = List.of(Row.of(1L, "é"), Row.of(2L, null));
        assertThat(read("k BIGINT, v STRING", body)).isEqualTo(expected);
        assertThat(read(table("k BIGINT, v STRING"), body.replace("\uFEFF", "").getBytes(UTF_16)))
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            BIGINT             | "five"                     | Field 'c' is BIGINT and cannot take "five"
            BIGINT             | 1.5                        | cannot take 1.5
            BIGINT             | 9223372036854775808        | cannot take 9223372036854775808
            BIGINT             | 1e999999999                | cannot take 1e999999999
            INT                | ""                         | cannot take ""
            INT NOT NULL       | null                       | 'c'
            BOOLEAN            | 1                          | cannot take 1
            FLOAT              | 1e39                       | cannot take 1e39
            DOUBLE             | "1,5"                      | cannot take "1,5"
            DOUBLE             | NaN                        | not JSON
            DECIMAL(5,2)       | 1.234                      | 'c' is DECIMAL(5,2), which cannot hold 1.234
            DECIMAL(5,2)       | 1e999999999                | cannot hold
            STRING             | 5                          | quotes
            STRING             | "\\ud800"                  | surrogate
            BINARY             | "not base 64"              | Base64
            DATE               | "01/02/2026"               | 2026-01-31
            TIMESTAMP          | "2026-01-31T12:00:00"      | offset
            TIMESTAMP          | 1769860800                 | offset
            TIMESTAMP_NTZ      | "2026-01-31T12:00:00Z"     | TIMESTAMP_NTZ
            ARRAY<INT>         | {}                         | cannot take an object
            MAP<INT, INT>      | {"1": 1, "01": 2}          | key twice
            STRUCT<size: INT>  | {"sise": 1}                | 'c.sise' is not one of the columns. Did you mean 'size'?
            STRUCT<size: INT>  | {"size": []}               | 'c.size' is INT
            VARIANT            | {"a": 1, "a": 2}           | does not fit a VARIANT
            INT                | 1, "C": 2                  | twice
            """)
    void aRefusalNamesTheRowAndTheField(String type, String value, String named) {
        Refusals.Attempt attempt =
                () -> read("c " + type, (type.endsWith("NULL") ? "{\"c\": 1}" : "{}") + "\n\n{\"c\": " + value + "}");
        assertRefused(ErrorCode.INVALID_ROW, "Row 2, line 3: ", attempt);
        assertRefused(ErrorCode.INVALID_ROW, named, attempt);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "[{\"c\":1}",
                "{\"c\":1",
                "[{\"c\":1}] {\"c\":2}",
                "{\"c\":1}]",
                "{\"c\":1},{\"c\":2}",
                "[[1]]",
                "[null]",
                "7"
            })
    void aBodyThatIsNotWholeRowsIsRefused(String body) {
        assertRefused(ErrorCode.INVALID_ROW, "Row ", () -> read("c INT", body));
    }

    @Test
    void limitsAndEncodingsAreNamed() {
        for (String type : List.of("VARIANT", "STRING")) {
            assertRefused(
                    ErrorCode.INVALID_ROW, "nesting depth", () -> read("c " + type, "{\"c\":" + "[".repeat(100_000)));
        }
        assertRefused(
                ErrorCode.LIMIT_EXCEEDED,
                "million values",
                () -> read("c ARRAY<INT>", "{\"c\":[" + "0,".repeat(2_000_000)));
        assertRefused(ErrorCode.INVALID_ARGUMENT, "empty", () -> read("c INT", " \n"));
        assertRefused(
                ErrorCode.INVALID_ARGUMENT,
                "UTF-8",
                () -> read(table("c STRING"), "{\"c\":\"é\"}".getBytes(StandardCharsets.ISO_8859_1)));
    }

    @Test
    void aJsonStreamKeepsItsValuesDigits() throws IOException {
        TableSpec stream = TestTables.spec(io.firth.client.Streams.JSON);
        Row row = read(stream, "{\"value\": {\"n\": 0.10000000000000000001, \"s\": [\"a\"]}}".getBytes(UTF_8))
                .get(0);
        assertThat(row).isEqualTo(Row.of(null, "{\"n\":0.10000000000000000001,\"s\":[\"a\"]}"));
        assertThat(ValueWriter.toText(stream, Row.of("k", "[\n1]"))).isEqualTo("{\"key\":\"k\",\"value\":[ 1]}");
    }
}
