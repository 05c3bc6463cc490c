package io.firth.lake.contract;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.HashMultiset;
import com.sun.management.ThreadMXBean;
import io.firth.batch.Limits;
import io.firth.batch.RowBatch;
import io.firth.lake.format.Batches;
import io.firth.lake.format.LakeTable;
import io.firth.proto.LakeFile;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a lake holds in memory is bounded in bytes, whatever the size of its rows and whoever wrote its files. */
public interface LargeRowsContract extends LakeTesting {
    private TablePath createLarge(boolean keyed, DataType type) {
        TableDefinition table = TableDefinition.of(Field.required("id", DataType.BIGINT), Field.of("v", type))
                .withOption("bucket.num", "1");
        return create(keyed ? table.withOption("primary.key", "id") : table);
    }

    /** The keyed table's value is nested, which files store in another way. The rows compress well, so that their files are merged. */
    @Tag("slow")
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    default void rowsOfEverySizeAreTieredCompactedAndReadInSmallBatches(boolean keyed) throws Exception {
        TablePath path = createLarge(keyed, keyed ? DataType.array(DataType.STRING) : DataType.STRING);
        List<Row> expected = new ArrayList<>();
        for (int id = 0; id < 2402; id++) {
            // Small ones first, from which nothing can be guessed about the others.
            int bytes = id < 2000 ? 100 : id < 2400 ? 100_000 : Limits.MAX_ROW_BYTES - 100;
            String value = id + "x".repeat(bytes);
            expected.add(Row.of((long) id, keyed ? List.of(value) : value));
        }
        writeAndTier(path, expected);
        List<LakeFile> first = liveFiles(path);
        assertSmallBatches(path);

        for (long id = -1; id >= -9; id--) {
            Row row = Row.of(id, null);
            expected.add(row);
            writeAndTier(path, List.of(row));
        }
        if (keyed) {
            List<Row> gone = expected.subList(0, 2000);
            CLUSTER.delete(path, gone);
            gone.clear();
            tier(path);
        }

        assertThat(liveFiles(path)).hasSizeBetween(1, first.size() + 7);
        assertSmallBatches(path);
        // Not by an assertion that would print the rows.
        assertThat(HashMultiset.create(lakeOnly(path)).equals(HashMultiset.create(expected)))
                .as("the lake has the rows")
                .isTrue();
    }

    private void assertSmallBatches(TablePath path) throws IOException {
        for (LakeFile file : liveFiles(path)) {
            try (Batches batches = lake(path).read(file, CLUSTER.spec(path).allColumns())) {
                for (RowBatch batch = batches.next(); batch != null; batch = batches.next()) {
                    assertThat(batch.bytesOf(0, batch.rows())).isLessThan(3L * Limits.MAX_ROW_BYTES);
                }
            }
        }
    }

    @Tag("slow")
    @Test
    default void theFirstBatchOfAFileTakesLittleMemory() throws Exception {
        TablePath path = createLarge(false, DataType.BINARY);
        Random random = new Random(1);
        List<Row> rows = new ArrayList<>();
        for (long id = 0; id < 320; id++) {
            byte[] value = new byte[100_000];
            random.nextBytes(value);
            rows.add(Row.of(id, value));
        }
        writeAndTier(path, rows);
        LakeFile file = liveFiles(path).get(0);
        // Also loads the classes.
        assertSmallBatches(path);
        LakeTable lake = lake(path);
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();

        long before = threads.getCurrentThreadAllocatedBytes();
        try (Batches batches = lake.read(file, CLUSTER.spec(path).allColumns())) {
            assertThat(batches.next().rows()).isPositive();
        }

        assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(file.getLength() * 3 / 4);
    }
}
