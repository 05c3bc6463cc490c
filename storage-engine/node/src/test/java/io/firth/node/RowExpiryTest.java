package io.firth.node;

import static io.firth.testing.Rows.assertSameRows;

import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class RowExpiryTest {
    @RegisterExtension
    static final TestNode node = new TestNode();

    @Test
    void oldRowsAreDeletedFromTheTableAndItsLake() {
        TablePath path = node.create(TestTables.with(
                TableDefinition.of(Field.of("id", DataType.BIGINT), Field.of("seen", DataType.TIMESTAMP)),
                "primary.key=id",
                "table.row.ttl=1h",
                "table.row.ttl.column=seen",
                "table.datalake.format=paimon",
                "table.datalake.freshness=1d"));
        Instant now = node.clock().instant().truncatedTo(ChronoUnit.SECONDS);
        Instant old = now.minus(Duration.ofHours(2));
        List<Row> kept = List.of(Row.of(0L, now), Row.of(-1L, null));
        node.write(
                path,
                LongStream.range(0, 30_000).mapToObj(id -> Row.of(id, old)).toList());
        node.admin().tier(path);
        node.write(path, kept);

        node.admin().expire(path);

        assertSameRows(node.read(path), kept);
        node.admin().tier(path);
        assertSameRows(node.read(path, node.scan(path).lakeOnly()), kept);
    }
}
