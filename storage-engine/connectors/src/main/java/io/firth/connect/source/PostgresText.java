package io.firth.connect.source;

import static io.firth.ErrorCode.UNAVAILABLE;

import io.debezium.connector.postgresql.UnchangedToastedReplicationMessageColumn;
import io.debezium.spi.converter.CustomConverter;
import io.debezium.spi.converter.RelationalColumn;
import io.firth.table.DataType;
import java.sql.Array;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.jspecify.annotations.Nullable;

/** Passes arrays on as lists of text. Debezium's own conversions fail on most of them when they are large and unchanged. */
public final class PostgresText implements CustomConverter<SchemaBuilder, RelationalColumn> {
    @Override
    public void configure(Properties settings) {}

    @Override
    public void converterFor(RelationalColumn column, ConverterRegistration<SchemaBuilder> registration) {
        if (column.jdbcType() == Types.ARRAY) {
            registration.register(
                    SchemaBuilder.array(ColumnType.textOf(element(column)).build())
                            .optional(),
                    PostgresText::elements);
        }
    }

    private static DataType.Kind element(RelationalColumn column) {
        return switch (column.typeName()) {
            case "_bool" -> DataType.Kind.BOOLEAN;
            case "_int2" -> DataType.Kind.SMALLINT;
            case "_int4" -> DataType.Kind.INT;
            case "_int8", "_oid" -> DataType.Kind.BIGINT;
            case "_float4" -> DataType.Kind.FLOAT;
            case "_float8" -> DataType.Kind.DOUBLE;
            case "_numeric" -> DataType.Kind.DECIMAL;
            case "_bytea" -> DataType.Kind.BINARY;
            case "_date" -> DataType.Kind.DATE;
            case "_timestamp" -> DataType.Kind.TIMESTAMP_NTZ;
            case "_timestamptz" -> DataType.Kind.TIMESTAMP;
            default -> DataType.Kind.STRING;
        };
    }

    private static @Nullable Object elements(@Nullable Object value) {
        if (!(value instanceof Array array)) {
            return value == null
                    ? null
                    : List.of(
                            UnchangedToastedReplicationMessageColumn.isUnchangedToastedValue(value)
                                    ? OmittedValues.MARK
                                    : ColumnType.UNFIT);
        }
        if (array.toString().matches("(?s)(\\{\\{|\\[).*")) {
            return List.of(ColumnType.UNFIT);
        }
        try (ResultSet rows = array.getResultSet()) {
            List<@Nullable String> elements = new ArrayList<>();
            while (rows.next()) {
                elements.add(rows.getString(2));
            }
            return elements;
        } catch (SQLException e) {
            throw UNAVAILABLE.causedBy(e, "An array's type could not be looked up: %s", e.getMessage());
        }
    }
}
