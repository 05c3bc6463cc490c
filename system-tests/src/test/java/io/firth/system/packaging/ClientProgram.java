package io.firth.system.packaging;

import io.firth.client.Connection;
import io.firth.client.LogScanner;
import io.firth.client.Table;
import io.firth.client.TypedWriter;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.time.Duration;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;

/** What {@link PackagingIT} builds on the client alone: it fills a table in each lake, and prints what it reads back. */
public final class ClientProgram {
    private ClientProgram() {}

    record Reading(long id, long n) {}

    public static void main(String[] arguments) {
        try (Connection connection = Connection.open(arguments[0]);
                BufferAllocator allocator = new RootAllocator()) {
            for (String format : List.of("paimon", "iceberg", "delta")) {
                TableDefinition definition = TableDefinition.of(
                                Field.of("id", DataType.BIGINT), Field.of("n", DataType.BIGINT))
                        .withPrimaryKey("id")
                        .withOption("bucket.num", "1")
                        .withOption("table.datalake.enabled", "true")
                        .withOption("table.datalake.format", format)
                        .withOption("table.datalake.freshness", "1d");
                Table table = connection.admin().createTable(TablePath.parse(format), definition);
                try (TypedWriter<Reading> writer = table.as(Reading.class).newWriter()) {
                    LongStream.range(0, 100).forEach(id -> writer.write(new Reading(id, 1)));
                    writer.flush();
                    connection.admin().tier(table.path());
                    writer.write(new Reading(7, 50));
                }
                try (LogScanner scanner = table.scanLog().open();
                        VectorSchemaRoot first =
                                scanner.poll(Duration.ofMinutes(1)).get(0).toArrow(allocator)) {
                    System.out.println(
                            table.newLookup().get(Row.of(7L)).orElseThrow().get(1) + " after "
                                    + first.getVector("n").getObject(0));
                }
            }
        }
    }
}
