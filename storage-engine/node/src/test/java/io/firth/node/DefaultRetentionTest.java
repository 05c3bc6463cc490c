package io.firth.node;

import static io.firth.testing.Rows.assertSameRows;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.client.BucketInfo;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.time.Duration;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** With no retention given, no row goes. */
class DefaultRetentionTest {
    @RegisterExtension
    static final TestNode NODE = new TestNode();

    private static void passAYear(TablePath path) {
        NODE.clock().advance(Duration.ofDays(365));
        NODE.admin().expire(path);
    }

    @Test
    void aLogKeepsItsRowsUntilALakeHasThem() {
        TablePath path = NODE.create(TestTables.LOG.withOption("bucket.num", "1"));
        List<Row> rows = TestTables.rows(0, 10, "a");
        NODE.write(path, rows);
        passAYear(path);
        NODE.admin().alterOptions(path, Map.of("table.datalake.format", "paimon"), List.of());
        NODE.admin().expire(path);
        NODE.admin().tier(path);
        passAYear(path);
        assertThat(NODE.admin().listBuckets(path)).map(BucketInfo::startOffset).containsExactly(10L);
        assertSameRows(NODE.read(path), rows);
    }

    @Test
    void noAutomaticPartitionIsRetired() {
        TablePath path = NODE.create(TableDefinition.of(Field.of("id", DataType.BIGINT), Field.of("day", DataType.DATE))
                .partitionedBy("day")
                .withOption("table.auto-partition.enabled", "true"));
        List<Row> rows = List.of(Row.of(1L, LocalDate.of(2001, 1, 1)));
        NODE.write(path, rows);
        passAYear(path);
        assertSameRows(NODE.read(path), rows);
    }
}
