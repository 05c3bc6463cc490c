package io.firth.row;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.key.BucketHasher;
import io.firth.key.KeyEncoder;
import io.firth.proto.PartitionMeta;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.testing.Predicates;
import io.firth.testing.RandomValues;
import io.firth.testing.TestTables;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class RowFormatsTest {
    private final RandomValues values = new RandomValues(new Random(1));

    static List<DataType> keyTypes() {
        return TestTables.KEY_TYPES;
    }

    @Test
    void packedRowsOfEveryTypeComeBack() {
        List<Field> fields = TestTables.EVERY_TYPE.schema().columns();
        RowPacker packer = new RowPacker(fields);
        PackedRow packed = new PackedRow(fields);
        for (Row row : values.rows(fields, 300)) {
            assertSameRows(
                    List.of(JavaValues.toRow(fields, packed.pointTo(packer.pack(new JavaRow(fields).of(row))))),
                    List.of(row));
        }
    }

    @Test
    void aPackedRowIsTheSameUnderAnAddedColumn() {
        List<Field> wide = TestTables.LOG.schema().columns();
        List<Field> narrow = wide.subList(0, 1);
        byte[] old = new RowPacker(narrow).pack(new JavaRow(narrow).of(Row.of(7L)));
        assertThat(JavaValues.toRow(wide, new PackedRow(wide).pointTo(old))).isEqualTo(Row.of(7L, null));
        assertThat(new RowPacker(wide).pack(new JavaRow(wide).of(Row.of(7L, null))))
                .isEqualTo(old);
    }

    @ParameterizedTest
    @MethodSource("keyTypes")
    void keysSortAsTheirValuesAndShareOnlyTruePrefixes(DataType type) {
        List<Field> fields = List.of(Field.required("a", type), Field.required("b", type));
        for (int i = 0; i < 3000; i++) {
            Row left = values.row(fields);
            Row right = values.row(fields);
            int first = Predicates.compare(left.get(0), right.get(0));
            int order = first != 0 ? first : Predicates.compare(left.get(1), right.get(1));
            byte[] whole = key(fields, right, 2);
            assertThat(Integer.signum(Arrays.compareUnsigned(key(fields, left, 2), whole)))
                    .as("%s, %s", left, right)
                    .isEqualTo(Integer.signum(order));
            byte[] prefix = key(fields, left, 1);
            assertThat(Arrays.mismatch(prefix, whole) == prefix.length)
                    .as("%s, %s", left, right)
                    .isEqualTo(first == 0);
        }
    }

    private static byte[] key(List<Field> fields, Row row, int length) {
        return new KeyEncoder(fields.subList(0, length), new int[] {0, 1})
                .encode(new JavaRow(fields).of(row))
                .copy();
    }

    @ParameterizedTest
    @CsvSource({"0,0", "1431655765,0", "1431655766,1", "-1431655766,1", "-1431655765,2", "-1,2"})
    void aLogTablesBucketsAreEqualRangesOfTheHash(int hash, int bucket) {
        PartitionMeta partition = PartitionMeta.newBuilder()
                .setHashFunction(BucketHasher.RANGE)
                .addAllBucketPlacements(List.of(1, 1, 1))
                .build();
        assertThat(BucketHasher.bucket(hash, partition)).isEqualTo(bucket);
        assertRefused(
                ErrorCode.UNKNOWN_VERSION,
                "99",
                () -> BucketHasher.bucket(
                        hash, partition.toBuilder().setHashFunction(99).build()));
    }
}
