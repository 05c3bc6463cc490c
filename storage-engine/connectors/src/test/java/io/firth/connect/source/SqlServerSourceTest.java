package io.firth.connect.source;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import io.debezium.connector.sqlserver.SqlServerConnectorConfig;
import io.debezium.connector.sqlserver.SqlServerValueConverters;
import io.debezium.relational.Column;
import io.debezium.relational.TableId;
import io.debezium.relational.history.HistoryRecord;
import io.firth.connect.job.Database;
import io.firth.proto.ConnectorMeta;
import io.firth.proto.UpstreamTable;
import io.firth.proto.UpstreamTables;
import io.firth.spec.DatabaseUrl;
import java.io.IOException;
import java.math.BigDecimal;
import java.net.URL;
import java.sql.SQLException;
import java.sql.Types;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** What can be checked without a server: that Debezium takes the settings, and what its own converters' values become. */
class SqlServerSourceTest {
    private static final String URL = "sqlserver://app@db.example/shop";

    private static final SqlServerSource SOURCE = new SqlServerSource(
            new Database(ConnectorMeta.newBuilder().setUrl(URL).build(), DatabaseUrl.parse(URL), "secret"));
    private static final List<UpstreamTable> TABLES = List.of(UpstreamTable.newBuilder()
            .setSchema("dbo")
            .setName("Order, (lines)")
            .build());

    private static SqlServerConnectorConfig config() throws SQLException {
        return new SqlServerConnectorConfig(
                io.debezium.config.Configuration.from(Engine.settings(SOURCE, TABLES, Engine.Purpose.READ)));
    }

    @Test
    void debeziumTakesTheSettings() throws SQLException {
        SqlServerConnectorConfig config = config();
        List<String> problems = new ArrayList<>();
        boolean valid = config.validateAndRecord(SqlServerConnectorConfig.ALL_FIELDS, problems::add);

        assertThat(valid).as("%s", problems).isTrue();
        assertThat(config.getSnapshotIsolationMode())
                .isEqualTo(SqlServerConnectorConfig.SnapshotIsolationMode.SNAPSHOT);
        assertThat(config.getSnapshotLockingMode()).contains(SqlServerConnectorConfig.SnapshotLockingMode.NONE);
        assertThat(config.getDatabaseNames()).containsExactly("shop");
        assertThat(config.getJdbcConfig().asMap())
                .containsAllEntriesOf(Map.of("port", "1433", "encrypt", "true", "trustServerCertificate", "false"));
        assertThat(Stream.of("Order, (lines)", "Order, lines", "other")
                        .map(name -> config.getTableFilters()
                                .dataCollectionFilter()
                                .isIncluded(new TableId("shop", "dbo", name))))
                .containsExactly(true, false, false);
    }

    @Test
    void aCopyForgetsTheDefinitionsOfItsTablesAlone() throws IOException {
        SourcePosition position = new SourcePosition();
        List.of(definition("Order, (lines)"), definition("other")).forEach(position::record);
        Map<String, ByteString> stored = new HashMap<>(position.moveTo(Map.of(), UpstreamTables.getDefaultInstance()));

        SOURCE.forgetDefinitions(TABLES, position);
        stored.putAll(position.moveTo(Map.of(), UpstreamTables.getDefaultInstance()));

        assertThat(SourcePosition.stored(stored).orElseThrow().history()).containsExactly(definition("other"));
    }

    private static String definition(String name) {
        io.debezium.relational.Table table = io.debezium.relational.Table.editor()
                .tableId(new TableId("Shop", "dbo", name))
                .create();
        return new HistoryRecord(
                        Map.of(),
                        Map.of(),
                        "Shop",
                        "dbo",
                        null,
                        new io.debezium.relational.history.TableChanges().create(table),
                        null)
                .toString();
    }

    static Stream<Arguments> columns() {
        java.sql.Timestamp last = java.sql.Timestamp.valueOf("9999-12-31 23:59:59.9999999");
        return Stream.of(
                Arguments.of("bit", Types.BIT, 1, 0, true, "BOOLEAN true"),
                Arguments.of("tinyint", Types.TINYINT, 3, 0, (short) 255, "SMALLINT 255"),
                Arguments.of("bigint identity", Types.BIGINT, 19, 0, Long.MIN_VALUE, "BIGINT -9223372036854775808"),
                Arguments.of("numeric() identity", Types.NUMERIC, 9, 0, BigDecimal.TEN, "DECIMAL(9,0) 10"),
                Arguments.of("decimal", Types.DECIMAL, 38, 4, new BigDecimal("-1.0001"), "DECIMAL(38,4) -1.0001"),
                Arguments.of(
                        "money",
                        Types.DECIMAL,
                        19,
                        4,
                        new BigDecimal("922337203685477.5807"),
                        "DECIMAL(21,4) 922337203685477.5807"),
                Arguments.of("real", Types.REAL, 24, 0, 1.2345678f, "FLOAT 1.2345678"),
                Arguments.of("nvarchar", Types.NVARCHAR, 9, 0, "é😀", "STRING é😀"),
                Arguments.of(
                        "uniqueidentifier",
                        Types.CHAR,
                        36,
                        0,
                        "6F9619FF-8B86-D011-B42D-00C04FC964FF",
                        "STRING 6F9619FF-8B86-D011-B42D-00C04FC964FF"),
                Arguments.of("varbinary", Types.VARBINARY, 9, 0, new byte[] {0, -1}, "BINARY 00ff"),
                Arguments.of("date", Types.DATE, 10, 0, java.sql.Date.valueOf("0001-01-01"), "DATE 0001-01-01"),
                Arguments.of("time", Types.TIME, 16, 7, last, "STRING 23:59:59.9999999"),
                Arguments.of(
                        "datetime",
                        Types.TIMESTAMP,
                        23,
                        3,
                        java.sql.Timestamp.valueOf("1753-01-01 00:00:00.003"),
                        "TIMESTAMP_NTZ 1753-01-01T00:00:00.003"),
                Arguments.of("datetime2", Types.TIMESTAMP, 27, 7, last, "STRING 9999-12-31T23:59:59.9999999"),
                Arguments.of(
                        "datetimeoffset",
                        microsoft.sql.Types.DATETIMEOFFSET,
                        34,
                        7,
                        microsoft.sql.DateTimeOffset.valueOf(
                                java.sql.Timestamp.valueOf("2026-01-01 00:00:00.0000001"), 330),
                        "STRING 2026-01-01T05:30:00.0000001+05:30"));
    }

    @ParameterizedTest
    @MethodSource("columns")
    void aValueArrivesWhole(String type, int jdbcType, int length, int scale, Object read, String expected)
            throws SQLException {
        SqlServerConnectorConfig config = config();
        SqlServerValueConverters converters = new SqlServerValueConverters(
                config.getDecimalMode(), config.getTemporalPrecisionMode(), config.binaryHandlingMode());
        Column column = Column.editor()
                .name("c")
                .type(type)
                .jdbcType(jdbcType)
                .length(length)
                .scale(scale)
                .optional(true)
                .create();
        SchemaBuilder schema = converters.schemaBuilder(column).optional();
        new io.debezium.relational.mapping.PropagateSourceMetadataToSchemaParameter().alterFieldSchema(column, schema);
        ColumnType mapped = ColumnType.of(schema.build());

        Object value = mapped.convert(converters
                .converter(column, new org.apache.kafka.connect.data.Field("c", 0, schema.build()))
                .convert(read));

        assertThat(mapped.type() + " "
                        + (value instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : value))
                .isEqualTo(expected);
    }
}
