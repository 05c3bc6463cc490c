package io.firth.aggregate;

import io.firth.row.Shape;
import io.firth.table.DataType;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Optional;

/** The functions of the aggregation merge engine. */
public enum Aggregate {
    SUM,
    PRODUCT,
    MIN,
    MAX,
    LAST_VALUE,
    LAST_VALUE_IGNORE_NULLS,
    FIRST_VALUE,
    FIRST_VALUE_IGNORE_NULLS,
    LISTAGG,
    STRING_AGG,
    BOOL_AND,
    BOOL_OR,
    RBM32,
    RBM64;

    public boolean takes(DataType type) {
        return switch (this) {
            case SUM, PRODUCT ->
                EnumSet.range(DataType.Kind.TINYINT, DataType.Kind.DECIMAL).contains(type.kind());
            case MIN, MAX -> Shape.of(type).isScalar() && !type.collated();
            // A length limit would not hold for long.
            case LISTAGG, STRING_AGG ->
                type.kind() == DataType.Kind.STRING && !type.annotation().contains("char(");
            case BOOL_AND, BOOL_OR -> type.kind() == DataType.Kind.BOOLEAN;
            case RBM32, RBM64 -> type.kind() == DataType.Kind.BINARY;
            case LAST_VALUE, LAST_VALUE_IGNORE_NULLS, FIRST_VALUE, FIRST_VALUE_IGNORE_NULLS -> true;
        };
    }

    /** The kind of bitmap that the function merges, if it merges any. */
    public Optional<BitmapFormat> bitmaps() {
        return this == RBM32
                ? Optional.of(BitmapFormat.RBM32)
                : this == RBM64 ? Optional.of(BitmapFormat.RBM64) : Optional.empty();
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
