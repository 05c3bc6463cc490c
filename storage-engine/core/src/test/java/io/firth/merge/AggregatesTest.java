package io.firth.merge;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.aggregate.Aggregate;
import io.firth.row.JavaValues;
import io.firth.row.PackedRow;
import io.firth.row.RowPacker;
import io.firth.row.RowView;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.testing.Predicates;
import io.firth.testing.RandomValues;
import io.firth.testing.Rows;
import io.firth.testing.TestTables;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class AggregatesTest {
    private static final Set<Aggregate> PICKING =
            EnumSet.range(Aggregate.LAST_VALUE, Aggregate.FIRST_VALUE_IGNORE_NULLS);

    private final RandomValues values = new RandomValues(new Random(1));

    private static TableSpec table(Aggregate function, DataType type, String... options) {
        return TestTables.spec(TestTables.with(
                TableDefinition.of(Field.of("id", DataType.INT), Field.of("v", type))
                        .withPrimaryKey("id")
                        .withOption("table.merge-engine", "aggregation")
                        .withOption("fields.v.agg", function.toString()),
                options));
    }

    private static RowView row(TableSpec table, Object value) {
        return Rows.batch(table.schema().columns(), List.of(Row.of(1, value)))
                .cursor()
                .at(0);
    }

    /** Writes values to one key, packing the row in between as a server does. */
    static Object fold(Aggregate function, DataType type, List<?> written, String... options) {
        TableSpec table = table(function, type, options);
        List<Field> fields = table.schema().columns();
        RowMerger merger = new RowMerger(table, table.allColumns(), () -> 0);
        RowView stored = null;
        for (Object value : written) {
            RowView row = row(table, value);
            stored = new PackedRow(fields)
                    .pointTo(new RowPacker(fields).pack(merger.merge(stored, row, ChangeType.INSERT)));
        }
        return JavaValues.toRow(fields, stored).get(1);
    }

    private static boolean fits(Aggregate function, DataType type) {
        return switch (function) {
            case SUM, PRODUCT -> type.toString().matches("\\w*INT|FLOAT|DOUBLE|DECIMAL.*");
            case MIN, MAX -> type.children().isEmpty();
            case LISTAGG, STRING_AGG -> type.equals(DataType.STRING);
            case BOOL_AND, BOOL_OR -> type.equals(DataType.BOOLEAN);
            case RBM32, RBM64 -> type.equals(DataType.BINARY);
            default -> PICKING.contains(function);
        };
    }

    @ParameterizedTest
    @EnumSource
    void everyTypeIsAggregatedOrRefused(Aggregate function) {
        for (Field column : TestTables.EVERY_TYPE.schema().columns()) {
            DataType type = column.type();
            if (!fits(function, type)) {
                assertRefused(ErrorCode.INVALID_OPTION, "fields.v.agg", () -> fold(function, type, List.of()));
            } else if (function.bitmaps().isEmpty()) {
                for (int round = 0; round < 40; round++) {
                    List<Object> written = Stream.generate(() -> values.cell(column))
                            .limit(1 + round % 5)
                            .toList();
                    Object expected = written.get(0);
                    for (Object value : written.subList(1, written.size())) {
                        expected = step(function, type, expected, value);
                    }
                    assertThat(Rows.comparable(Collections.singleton(fold(function, type, written))))
                            .as("%s of %s", type, written)
                            .isEqualTo(Rows.comparable(Collections.singleton(expected)));
                }
            }
        }
    }

    private static Object step(Aggregate function, DataType type, Object old, Object value) {
        if (function == Aggregate.FIRST_VALUE || function == Aggregate.LAST_VALUE) {
            return function == Aggregate.FIRST_VALUE ? old : value;
        }
        if (old == null || value == null) {
            return old == null ? value : old;
        }
        return switch (function) {
            case SUM, PRODUCT -> calculate(function == Aggregate.SUM, type, (Number) old, (Number) value);
            case MIN -> Predicates.compare(value, old) < 0 ? value : old;
            case MAX -> Predicates.compare(value, old) > 0 ? value : old;
            case LISTAGG, STRING_AGG -> old + "," + value;
            case BOOL_AND -> (Boolean) old && (Boolean) value;
            case BOOL_OR -> (Boolean) old || (Boolean) value;
            case FIRST_VALUE_IGNORE_NULLS -> old;
            default -> value;
        };
    }

    private static Object calculate(boolean sum, DataType type, Number a, Number b) {
        long whole = sum ? a.longValue() + b.longValue() : a.longValue() * b.longValue();
        return switch (type.kind()) {
            case TINYINT -> (byte) whole;
            case SMALLINT -> (short) whole;
            case INT -> (int) whole;
            case BIGINT -> whole;
            case FLOAT -> sum ? a.floatValue() + b.floatValue() : a.floatValue() * b.floatValue();
            case DOUBLE -> sum ? a.doubleValue() + b.doubleValue() : a.doubleValue() * b.doubleValue();
            default -> {
                BigDecimal exact =
                        sum ? ((BigDecimal) a).add((BigDecimal) b) : ((BigDecimal) a).multiply((BigDecimal) b);
                BigDecimal rounded = exact.setScale(type.scale(), RoundingMode.HALF_UP);
                yield rounded.abs().compareTo(BigDecimal.TEN.pow(type.precision() - type.scale())) < 0 ? rounded : null;
            }
        };
    }

    @Test
    void integersWrapDecimalsOverflowToNullAndNanIsHighest() {
        assertThat(fold(Aggregate.SUM, DataType.TINYINT, List.of((byte) 127, (byte) 1)))
                .isEqualTo((byte) -128);
        assertThat(fold(Aggregate.SUM, DataType.decimal(3, 1), List.of(new BigDecimal("99.9"), new BigDecimal("0.1"))))
                .isNull();
        assertThat(fold(Aggregate.MAX, DataType.DOUBLE, List.of(Double.NaN, Double.POSITIVE_INFINITY)))
                .isEqualTo(Double.NaN);
        assertThat(fold(Aggregate.MIN, DataType.FLOAT, List.of(Float.NaN, 1f))).isEqualTo(1f);
    }

    @Test
    void anOverflowIsToldFromTheLargestValueThatFits() {
        String half = "x".repeat(4 << 20);
        Map<Aggregate, List<List<?>>> fittingThenNot = Map.of(
                Aggregate.SUM,
                List.of(
                        List.of(DataType.TINYINT, (byte) 126, (byte) 1, (byte) 2),
                        List.of(DataType.BIGINT, Long.MIN_VALUE + 1, -1L, -2L),
                        List.of(
                                DataType.decimal(3, 1),
                                new BigDecimal("99.8"),
                                new BigDecimal("0.1"),
                                new BigDecimal("0.2"))),
                Aggregate.PRODUCT,
                List.of(List.of(DataType.INT, 1 << 30, -2, 2), List.of(DataType.BIGINT, 1L << 62, -2L, 4L)),
                Aggregate.LISTAGG,
                List.of(List.of(DataType.STRING, half, half.substring(1), half)));
        fittingThenNot.forEach((function, cases) -> cases.forEach(one -> {
            TableSpec table = table(function, (DataType) one.get(0));
            assertThat(RowMerger.mayOverflow(table)).isTrue();
            for (int input : List.of(2, 3)) {
                RowMerger merger = new RowMerger(table, table.allColumns(), () -> 0);
                RowView unused = merger.merge(row(table, one.get(1)), row(table, one.get(input)), ChangeType.INSERT);
                assertThat(merger.overflowedColumn()).isEqualTo(input == 2 ? -1 : 1);
            }
        }));
    }

    @Test
    void aListKeepsItsDelimitersSpacesAndStopsGrowing() {
        assertThat(fold(Aggregate.LISTAGG, DataType.STRING, List.of("a", "", "b"), "fields.v.listagg.delimiter= "))
                .isEqualTo("a  b");
        assertThat((String) fold(Aggregate.LISTAGG, DataType.STRING, Collections.nCopies(4, "x".repeat(3 << 20))))
                .hasSize((6 << 20) + 1);
    }
}
