package io.firth.merge;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Sets;
import io.firth.ErrorCode;
import io.firth.aggregate.Aggregate;
import io.firth.aggregate.Bitmap;
import io.firth.aggregate.BitmapFormat;
import io.firth.table.DataType;
import java.util.Arrays;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class BitmapsTest {
    private static final HexFormat HEX = HexFormat.of();
    /** By Roaring's specification: a cookie, one container with the key 0 and two values, its position, then 1 and 2. */
    private static final String ONE_AND_TWO = "3a300000" + "01000000" + "00000100" + "10000000" + "01000200";

    private static Bitmap of(BitmapFormat format, Collection<Long> values) {
        Bitmap bitmap = format.empty();
        values.forEach(bitmap::add);
        return bitmap;
    }

    private static Bitmap read(BitmapFormat format, byte[] bytes) {
        format.check(bytes, 0, bytes.length, "The value");
        return format.read(bytes, 0, bytes.length, "The value");
    }

    @Test
    void theBytesAreThePortableFormat() {
        assertThat(HEX.formatHex(of(BitmapFormat.RBM32, List.of(2L, 1L)).toBytes()))
                .isEqualTo(ONE_AND_TWO);
        assertThat(HEX.formatHex(of(BitmapFormat.RBM64, List.of(Long.MIN_VALUE + 1, Long.MIN_VALUE + 2, 1L, 2L))
                        .toBytes()))
                .isEqualTo("0200000000000000" + "00000000" + ONE_AND_TWO + "00000080" + ONE_AND_TWO);
    }

    @ParameterizedTest
    @EnumSource
    void operationsAgreeWithSets(BitmapFormat format) {
        Random random = new Random(1);
        int shift = format == BitmapFormat.RBM32 ? 28 : 60;
        for (int round = 0; round < 500; round++) {
            List<Set<Long>> sets = Stream.generate(() -> Stream.generate(
                                    () -> (random.nextLong(-3, 3) << shift) + random.nextInt(30))
                            .limit(random.nextInt(1 << random.nextInt(8)))
                            .collect(Collectors.toSet()))
                    .limit(2)
                    .toList();
            List<byte[]> bytes =
                    sets.stream().map(set -> of(format, set).toBytes()).toList();
            Bitmap union = read(format, (byte[]) AggregatesTest.fold(
                    Aggregate.valueOf(format.name()),
                    DataType.BINARY,
                    Arrays.asList(null, bytes.get(0), null, bytes.get(1))));
            Bitmap both = read(format, bytes.get(0));
            both.and(read(format, bytes.get(1)));
            Bitmap first = read(format, bytes.get(0));
            first.andNot(read(format, bytes.get(1)));

            assertHolds(format, union, Sets.union(sets.get(0), sets.get(1)));
            assertHolds(format, both, Sets.intersection(sets.get(0), sets.get(1)));
            assertHolds(format, first, Sets.difference(sets.get(0), sets.get(1)));
            both.or(first);
            assertHolds(format, both, sets.get(0));
        }
    }

    private static void assertHolds(BitmapFormat format, Bitmap bitmap, Set<Long> values) {
        assertThat(bitmap.cardinality()).isEqualTo(values.size());
        Bitmap copy = read(format, bitmap.toBytes());
        copy.and(of(format, values));
        assertThat(copy.cardinality()).isEqualTo(values.size());
    }

    @ParameterizedTest
    @EnumSource
    void onlyOneWholeBitmapIsRead(BitmapFormat format) {
        byte[] whole = of(format, List.of(1L, 70_000L)).toBytes();
        for (int length = 0; length <= whole.length + 1; length++) {
            byte[] other = Arrays.copyOf(whole, length);
            if (length != whole.length) {
                assertRefused(ErrorCode.INVALID_ROW, "v is not", () -> format.read(other, 0, other.length, "v"));
                assertRefused(ErrorCode.INVALID_ROW, "v is not", () -> format.check(other, 0, other.length, "v"));
            }
        }
        BitmapFormat otherFormat = format == BitmapFormat.RBM32 ? BitmapFormat.RBM64 : BitmapFormat.RBM32;
        assertRefused(ErrorCode.INVALID_ROW, "portable", () -> read(otherFormat, whole));
    }

    @Test
    void aNumberThatNeeds64BitsIsRefusedIn32() {
        assertRefused(
                ErrorCode.INVALID_ARGUMENT,
                "rbm64",
                () -> BitmapFormat.RBM32.empty().add(1L << 32));
    }

    @ParameterizedTest
    @CsvSource({
        "RBM32, values that fall,  3a300000 01000000 00000100 10000000 02000100",
        "RBM32, a key twice,       3a300000 02000000 00000000 00000000 18000000 1a000000 0100 0200",
        "RBM32, a run past its end, 3b300000 01 00000100 0100 ffff0100",
        "RBM64, a high half twice, 0200000000000000 00000000 3a30000000000000 00000000 3a30000000000000"
    })
    void aBitmapThatIsOutOfOrderInsideIsRefused(BitmapFormat format, String fault, String hex) {
        byte[] bytes = HEX.parseHex(hex.replace(" ", ""));

        assertRefused(ErrorCode.INVALID_ROW, fault, () -> format.check(bytes, 0, bytes.length, fault));
    }

    @ParameterizedTest
    @EnumSource
    void denseValuesAndLongRunsPassTheCheck(BitmapFormat format) {
        List<Long> values = LongStream.range(0, 200_000)
                .filter(i -> i > 70_000 || i % 3 == 0)
                .boxed()
                .toList();

        assertThat(read(format, of(format, values).toBytes()).cardinality()).isEqualTo(values.size());
    }
}
