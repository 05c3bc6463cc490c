package io.firth.gateway.csv;

import static io.firth.testing.TestTables.rows;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.firth.FirthException;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.spec.TypeNames;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CsvFileTest {
    private static final TableSpec ORDERS = table("order_id INT, city STRING, total DECIMAL(9,2), day DATE");
    private static final List<Row> CLEAN = List.of(
            Row.of(1, "Århus", new BigDecimal("1234.5"), LocalDate.of(2026, 2, 1)),
            Row.of(2, null, new BigDecimal("-0.25"), LocalDate.of(2026, 1, 31)));

    private static TableSpec table(String columns) {
        return new TableSpec(TableRules.check(TableRules.toMeta(
                TablePath.parse("t"),
                TableDefinition.of(TypeNames.columns(columns).toArray(Field[]::new)))));
    }

    private static CsvFile open(byte[] bytes, TableSpec table, String... options) throws IOException {
        Map<String, String> given = new HashMap<>();
        for (int i = 0; i < options.length; i += 2) {
            given.put(options[i], options[i + 1]);
        }
        return new CsvFile(
                () -> new ByteArrayInputStream(bytes),
                new CsvOptions(given, name -> "--" + name),
                Optional.ofNullable(table));
    }

    private static List<Row> rows(CsvFile file) throws IOException {
        List<Row> rows = new ArrayList<>();
        file.forEach(rows::add);
        return rows;
    }

    private static List<Row> rows(String text, TableSpec table, String... options) throws IOException {
        return rows(open(text.getBytes(UTF_8), table, options));
    }

    private static String types(String text, String... options) throws IOException {
        return open(text.getBytes(UTF_8), null, options).columns().stream()
                .map(column -> column.name() + " " + column.type())
                .collect(joining(", "));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "order_id,city,total,day\n1,Århus,1234.5,2026-02-01\n2,,-0.25,2026-01-31\n",
                "\uFEFFOrder ID;CITY;Total;Day\r\n1;Århus;1.234,5;01.02.2026\r\n\r\n;;;\r\n2;;-0,25;31.01.2026",
                "Orders of 2026,,,\nExported by,Ann,,\n,,,\norder_id,city,total,day,,\n1,Århus,\"1,234.5\",2/1/2026,,\n2,,-.25,1/31/2026,,\n",
                "sep=|\norder_id|city|total|day\r1|Århus|1 234,5|1 Feb 2026\r2||−0,25|January 31, 2026\r",
                "order_id\tcity\ttotal\tday\n1\tÅrhus\t1234.5\t01/02/2026\norder_id\tcity\ttotal\tday\n2\t\t-0.25\t31/01/2026\n",
                "order_id, city, total, day\n1, \"Århus\", 1234.5, 2026/02/01\n2, , -0.25, 31-Jan-2026\n"
            })
    void aFileAsPeopleSaveItGivesTheSameRowsAndTheSameTable(String text) throws IOException {
        assertThat(rows(text, ORDERS)).isEqualTo(CLEAN);
        assertThat(rows(open(text.replace("\uFEFF", "").getBytes(StandardCharsets.UTF_16), ORDERS)))
                .isEqualTo(CLEAN);
        assertThat(types(text).replace("Order ID", "order_id"))
                .isEqualToIgnoringCase("order_id BIGINT, city STRING, total DOUBLE, day DATE");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "order_id,day/1,01~02~2026 | \"01/02/2026\" in line 2 could have the day first or the month first, and no other value tells. Set --date_order",
                "order_id,day/1,13~02~2026/2,02~13~2026 | throughout, but has \"13/02/2026\" in line 2 and \"02/13/2026\" in line 3",
                "order_id;total/1;1.230 | Set --decimal",
                "order_id,total/1,\"1,230\" | Set --decimal",
                "order_id,day/1,01~02~26 | four digits",
                "order_id,day/1,2026-01-31 12:00 | would be lost",
                "order_id,day/1,2026-02-30 | Line 2: Column 'day' is DATE",
                "order_id,city/1.5,a | cannot take \"1.5\"",
                "order_id,city/1.2E+5,a | cannot take",
                "order_id,city/3000000000,a | cannot take",
                "order_id,city/1,\"a/2,b | Line 2 opens a quote",
                "order_id,city/1,\"a\"b | Line 2 has a quote",
                "order_id,city/1,a,b | Line 2 has 3 fields",
                "order_id,city/1 | Line 2 has 1 fields",
                "order_id,,city/1,x,a | no name in the header",
                "order_id,cty/1,a | cty",
                "order_id,city,CITY/1,a,b | twice",
                "1,a | has no header"
            })
    void whatIsWrongOrAmbiguousIsNamed(String text, String words) {
        assertThatThrownBy(() -> rows(text.replace('/', '\n').replace('~', '/'), ORDERS))
                .isInstanceOf(FirthException.class)
                .hasMessageContaining(words);
    }

    @Test
    void optionsSettleWhatTheFileDoesNot() throws IOException {
        assertThat(rows(
                        "total;day;city\n1.230;01/02/2026;NULL",
                        ORDERS,
                        "decimal",
                        "comma",
                        "date_order",
                        "mdy",
                        "null",
                        "NULL"))
                .containsExactly(Row.of(new BigDecimal(1230), LocalDate.of(2026, 1, 2), null));
        TableSpec times = table("at TIMESTAMP");
        Row noon = Row.of(Instant.parse("2026-01-31T12:00:00Z"));
        assertThat(rows("at\n2026-01-31 1:00 PM\n2026-01-31T12:00:00+0000", times, "time_zone", "Europe/Oslo"))
                .containsExactly(noon, noon);
        assertThatThrownBy(() -> rows("at\n2026-01-31 13:00", times)).hasMessageContaining("--time_zone");
        assertThatThrownBy(() -> rows("at\n2026-10-25 02:30", times, "time_zone", "Europe/Oslo"))
                .hasMessageContaining("clocks change");
    }

    @Test
    void textStaysAsItIs() throws IOException {
        assertThat(rows("city,order_id\n\"\",NA\nNA,\"1,000\"\n\" a,\"\"b\"\"\r\nc\",7.0", ORDERS))
                .containsExactly(Row.of("", null), Row.of("NA", 1000), Row.of(" a,\"b\"\r\nc", 7));
    }

    @Test
    void aNewColumnsTypeLosesNothing() throws IOException {
        assertThat(
                        types(
                                "zip,huge,exact,flag,mixed,none,at,local\n01234,123456789012345678901,1234567890123456.78,TRUE,1,,2026-01-31T12:00:00Z,2026-01-31 12:00\n99999,1,1,false,x,,NA,2026-01-31"))
                .isEqualTo(
                        "zip STRING, huge DECIMAL(38,0), exact DECIMAL(38,2), flag BOOLEAN, mixed STRING, none STRING, at TIMESTAMP, local TIMESTAMP_NTZ");
        assertThat(types("name\nDoe, Jane\nAnn\nBo")).isEqualTo("name STRING");
        assertThatThrownBy(() -> types("1,a\n2,b")).hasMessageContaining("Line 1 should name the columns");
        assertThatThrownBy(() -> types("a;b,c\nd;e,f")).hasMessageContaining("--separator");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "name,city,\nAnn,Oslo,\nBob,Rome,note\nCy,Bern,",
                "name,city\nAnn,Oslo,x\nBob,Rome,y\nCy,Bern,z",
                "name\nSmith, John\nDoe, Jane\nRoe, Richard",
                "name,\nAnn,\nBob,note\nCy,"
            })
    void aRowIsNeverTakenForTheHeader(String text) {
        assertThatThrownBy(() -> rows(text, null)).hasMessageFindingMatch("no name in the header|the header in line 1");
    }

    @Test
    void whatPandasWritesKeepsItsRows() throws IOException {
        assertThat(rows("city\na\n\"\"\n\nc", ORDERS)).containsExactly(Row.of("a"), Row.of(""), Row.of("c"));
        assertThat(rows(",order_id\n0,7\n1,8", null)).containsExactly(Row.of(7L), Row.of(8L));
        assertThatThrownBy(() -> rows(",order_id\n0,7\n5,8", null)).hasMessageContaining("no name in the header");
    }

    @Test
    void noValueIsChangedByAGuess() throws IOException {
        assertThat(types("code,small\n12E3,1e-05\n45E1,2.5e3")).isEqualTo("code STRING, small DOUBLE");
        assertThatThrownBy(() -> types("a,b\n\"1,5\",1.234")).hasMessageContaining("--decimal");
    }
}
