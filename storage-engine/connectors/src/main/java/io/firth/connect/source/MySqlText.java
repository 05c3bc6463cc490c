package io.firth.connect.source;

import com.google.common.base.Ascii;
import io.debezium.spi.converter.CustomConverter;
import io.debezium.spi.converter.RelationalColumn;
import io.firth.table.DataType;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.jspecify.annotations.Nullable;

/** Passes on as text what Debezium would change: it gives a zero date as 1970, a year before 100 another century, and a BOOLEAN of 2 as true. */
public final class MySqlText implements CustomConverter<SchemaBuilder, RelationalColumn> {
    private static final Map<String, DataType.Kind> KINDS = Map.of(
            "DATE",
            DataType.Kind.DATE,
            "DATETIME",
            DataType.Kind.TIMESTAMP_NTZ,
            "TIMESTAMP",
            DataType.Kind.TIMESTAMP,
            "BOOLEAN",
            DataType.Kind.SMALLINT,
            "BOOL",
            DataType.Kind.SMALLINT);

    @Override
    public void configure(Properties settings) {}

    @Override
    public void converterFor(RelationalColumn column, ConverterRegistration<SchemaBuilder> registration) {
        DataType.Kind kind = KINDS.get(Ascii.toUpperCase(column.typeName()));
        if (kind != null) {
            registration.register(ColumnType.textOf(kind), value -> text(kind, value));
        }
    }

    private static @Nullable String text(DataType.Kind kind, @Nullable Object value) {
        if (value instanceof Timestamp time) {
            return time.toLocalDateTime() + (kind == DataType.Kind.TIMESTAMP ? "Z" : "");
        }
        if (value instanceof ZonedDateTime time) {
            // The zero of a TIMESTAMP, whose range begins a second later.
            return time.toInstant().equals(Instant.EPOCH)
                    ? null
                    : time.toInstant().toString();
        }
        return value == null ? null : value.toString();
    }
}
