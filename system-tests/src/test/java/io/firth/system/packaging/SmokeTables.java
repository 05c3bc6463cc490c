package io.firth.system.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.client.Connection;
import io.firth.client.UpsertWriter;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.util.List;

/** A keyed table for each lake format, which makes an installed server load all of its libraries. */
final class SmokeTables {
    private static final List<String> FORMATS = List.of("paimon", "iceberg", "delta");
    private static final Row ROW = Row.of(1L, "a");

    private SmokeTables() {}

    static void writeAndTier(String server) {
        try (Connection connection = Connection.open(server)) {
            for (String format : FORMATS) {
                TablePath path = TablePath.parse(format);
                TableDefinition definition = TableDefinition.of(
                                Field.of("id", DataType.BIGINT), Field.of("v", DataType.STRING))
                        .withPrimaryKey("id")
                        .withOption("table.datalake.enabled", "true")
                        .withOption("table.datalake.format", format);
                try (UpsertWriter writer =
                        connection.admin().createTable(path, definition).newUpsertWriter()) {
                    writer.upsert(ROW);
                }
                assertThat(connection.admin().tier(path).rows()).isEqualTo(1);
            }
        }
    }

    static void assertKept(String server) {
        try (Connection connection = Connection.open(server)) {
            for (String format : FORMATS) {
                assertThat(connection.table(TablePath.parse(format)).newLookup().get(Row.of(1L)))
                        .contains(ROW);
            }
        }
    }
}
