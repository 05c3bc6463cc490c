package io.firth.lake.parquet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import io.firth.batch.ColumnData;
import io.firth.batch.Extremes;
import io.firth.lake.format.Bounds;
import io.firth.proto.ColumnBounds;
import io.firth.proto.Literal;
import io.firth.row.JavaValues;
import io.firth.row.Ordering;
import io.firth.row.Shape;
import io.firth.row.Slice;
import io.firth.table.DataType;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Finds the bounds of one scalar column of a file. Not thread-safe. */
final class BoundsCollector {
    /** Of a string's code points, or a binary value's bytes. */
    private static final int LENGTH = 32;

    /** More than any bound takes, so it shows whether a value is longer. */
    private static final int KEPT_BYTES = 4 * LENGTH + 1;

    private final DataType type;
    private long nulls;
    private @Nullable Literal min;
    private @Nullable Literal max;

    BoundsCollector(DataType type) {
        this.type = type;
    }

    /** {@code rows} is null if all are null. */
    void add(ColumnData column, @Nullable Extremes rows) {
        nulls += column.nullCount();
        if (rows != null) {
            Literal least = value(column, rows.least());
            Literal greatest = value(column, rows.greatest());
            min = min == null || compare(least, min) < 0 ? least : min;
            max = max == null || compare(greatest, max) > 0 ? greatest : max;
        }
    }

    private Literal value(ColumnData column, int row) {
        if (Shape.of(type) == Shape.NUMBER) {
            return Bounds.number(column.getLong(row));
        }
        Slice bytes = column.getBytes(row, new Slice());
        return Bounds.bytes(Arrays.copyOfRange(
                bytes.array(), bytes.offset(), bytes.offset() + Math.min(bytes.length(), KEPT_BYTES)));
    }

    private int compare(Literal a, Literal b) {
        return Ordering.compare(type, Bounds.row(type, a), Bounds.row(type, b), 0);
    }

    /** A column with a NaN has none, since engines disagree about where it sorts. */
    ColumnBounds finish() {
        ColumnBounds.Builder bounds = ColumnBounds.newBuilder().setNulls(nulls);
        if (min == null || max == null || isNaN(max)) {
            return bounds.build();
        }
        if (!ColumnData.hasOffsets(type)) {
            return bounds.setMin(min).setMax(max).build();
        }
        Optional<int[]> least = symbols(min);
        Optional<int[]> greatest = symbols(max).flatMap(this::above);
        if (least.isPresent() && greatest.isPresent()) {
            bounds.setMin(literal(Arrays.copyOf(least.get(), Math.min(LENGTH, least.get().length))))
                    .setMax(literal(greatest.get()));
        }
        return bounds.build();
    }

    private boolean isNaN(Literal value) {
        return Bounds.isFloating(type)
                && Double.isNaN(
                        ((Number) requireNonNull(JavaValues.get(type, Bounds.row(type, value), 0))).doubleValue());
    }

    /** Empty for a string that does not begin as UTF-8. */
    private Optional<int[]> symbols(Literal value) {
        ByteString bytes = value.getBytes();
        if (type.kind() == DataType.Kind.BINARY) {
            return Optional.of(IntStream.range(0, bytes.size())
                    .map(i -> Byte.toUnsignedInt(bytes.byteAt(i)))
                    .toArray());
        }
        int[] points = bytes.toStringUtf8().codePoints().toArray();
        return Optional.of(points)
                .filter(all -> bytes.startsWith(literal(Arrays.copyOf(all, Math.min(LENGTH, all.length)))
                        .getBytes()));
    }

    /** The value itself if it is short, or a short one above all that begin like it. */
    private Optional<int[]> above(int[] value) {
        if (value.length <= LENGTH) {
            return Optional.of(value);
        }
        for (int last = LENGTH - 1; last >= 0; last--) {
            if (value[last] < (type.kind() == DataType.Kind.BINARY ? 0xFF : Character.MAX_CODE_POINT)) {
                int[] bound = Arrays.copyOf(value, last + 1);
                bound[last] =
                        bound[last] + 1 == Character.MIN_SURROGATE ? Character.MAX_SURROGATE + 1 : bound[last] + 1;
                return Optional.of(bound);
            }
        }
        return Optional.empty();
    }

    private Literal literal(int[] symbols) {
        return Bounds.bytes(new String(symbols, 0, symbols.length)
                .getBytes(type.kind() == DataType.Kind.BINARY ? StandardCharsets.ISO_8859_1 : UTF_8));
    }
}
