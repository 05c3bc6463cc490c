package io.firth.lake.iceberg;

import static io.firth.testing.Refusals.assertRefused;

import io.firth.ErrorCode;
import io.firth.lake.contract.LakeFixture;
import io.firth.lake.parquet.SharedFilesContract;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class IcebergFormatTest implements SharedFilesContract {
    @Override
    public LakeFixture fixture() {
        return new IcebergFixture();
    }

    @Test
    void namesThatAvroWouldNotTakeSurviveACompaction() throws Exception {
        TablePath path = create(
                TableDefinition.of(Field.required("order-id", DataType.BIGINT)).withOption("primary.key", "order-id"));
        writeAndTier(path, List.of(Row.of(1L)));
        fixture().compact(CLUSTER.spec(path));
        writeAndTier(path, List.of(Row.of(1L), Row.of(2L)));
        assertTiered(path, List.of(Row.of(1L), Row.of(2L)));
    }

    @Test
    void namesThatIcebergsFilesCannotTellApartAreRefused() {
        TablePath path = create(TableDefinition.of(Field.of("a-b", DataType.INT), Field.of("a_x2Db", DataType.INT)));
        assertRefused(ErrorCode.INVALID_SCHEMA, "a-b", () -> tier(path));
    }
}
