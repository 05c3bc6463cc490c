package io.firth.lake.paimon;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.key.BucketHasher;
import io.firth.proto.PartitionMeta;
import io.firth.row.JavaRow;
import io.firth.row.RowView;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.testing.RandomValues;
import io.firth.testing.TestTables;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.paimon.bucket.DefaultBucketFunction;
import org.apache.paimon.data.serializer.InternalRowSerializer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Paimon's own pruning is right only if Firth places keys as Paimon would. */
class BucketFunctionTest {
    static Stream<List<DataType>> keys() {
        return Stream.concat(
                TestTables.KEY_TYPES.stream().map(List::of),
                Stream.of(
                        TestTables.KEY_TYPES,
                        Collections.nCopies(56, DataType.INT),
                        Collections.nCopies(57, DataType.STRING)));
    }

    @ParameterizedTest
    @MethodSource("keys")
    void firthsBucketIsPaimons(List<DataType> types) {
        TableDefinition columns = TableDefinition.of(TestTables.fields("k", types));
        TableSpec table =
                TestTables.spec(columns.withPrimaryKey(columns.schema().names().toArray(String[]::new)));
        List<Field> key = table.schema().columns();
        InternalRowSerializer binary = new InternalRowSerializer(
                key.stream().map(PaimonTypes::of).toArray(org.apache.paimon.types.DataType[]::new));
        BucketHasher hasher = new BucketHasher(table, table.allColumns());
        PartitionMeta partition = PartitionMeta.newBuilder()
                .setHashFunction(BucketHasher.MODULO)
                .addAllBucketPlacements(Collections.nCopies(4093, 1))
                .build();
        for (Row row : new RandomValues(new Random(1)).rows(key, 500)) {
            RowView view = new JavaRow(key).of(row);
            assertThat(hasher.bucket(view, partition))
                    .as("%s", row)
                    .isEqualTo(new DefaultBucketFunction()
                            .bucket(binary.toBinaryRow(PaimonValues.copyOf(key, view)), 4093));
        }
    }
}
