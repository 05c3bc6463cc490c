package io.firth.lake.parquet;

import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.firth.lake.contract.LakeFormatContract;
import io.firth.lake.contract.LocalFilesContract;
import io.firth.lake.contract.OpenFormatContract;
import io.firth.lake.contract.OrphansContract;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.Rows;
import io.firth.testing.TestTables;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Unlike Paimon's, these formats' own tools compact across Firth's buckets. */
public interface SharedFilesContract
        extends LakeFormatContract, LocalFilesContract, OrphansContract, OpenFormatContract, RoundCostContract {
    @Test
    default void keysInAFileOfManyBucketsAreUpdatedAndDeleted() throws Exception {
        TablePath path = create(TestTables.KEYED.withOption("bucket.num", "5"));
        writeAndTier(path, rows(0, 100, "old"));
        fixture().compact(CLUSTER.spec(path));
        CLUSTER.delete(path, rows(0, 1, ""));
        writeAndTier(path, rows(1, 2, "new"));
        CLUSTER.write(path, rows(2, 3, "new"));
        List<Row> expected = Stream.concat(rows(1, 3, "new").stream(), rows(3, 100, "old").stream())
                .toList();
        Rows.assertSameRows(CLUSTER.read(path), expected);
        tier(path);
        assertTiered(path, expected);
    }

    @Test
    default void aLocationThatHoldsOtherDataIsRefused() throws Exception {
        Path location = CLUSTER.scratch();
        Files.createDirectories(location.resolve("data"));
        TablePath path = create(TestTables.LOG.withOption("table.datalake.location", location.toString()));
        assertThatThrownBy(() -> writeAndTier(path, rows(0, 3, "a"))).hasMessageContaining("files of another table");
        Rows.assertSameRows(CLUSTER.read(path), rows(0, 3, "a"));
    }

    @Test
    default void aBucketsSmallFilesAreFoldedTogether() throws Exception {
        TablePath path = create(TestTables.KEYED.withOption("bucket.num", "1"));
        for (int key = 0; key < 10; key++) {
            writeAndTier(path, rows(key, key + 1, "a"));
        }
        assertTiered(path, rows(0, 10, "a"));
        assertThat(((ParquetFixture) fixture()).files(CLUSTER.spec(path))).hasSize(2);
    }
}
