package io.firth.row;

import io.firth.table.DataType;

/** Which getter of a {@link RowView} serves a type. */
public enum Shape {
    NUMBER,
    BYTES,
    LIST,
    STRUCT;

    public static final int MAX_NARROW_PRECISION = 18;

    public static Shape of(DataType type) {
        return switch (type.kind()) {
            case STRING, BINARY -> BYTES;
            case DECIMAL -> type.precision() > MAX_NARROW_PRECISION ? BYTES : NUMBER;
            case ARRAY, MAP -> LIST;
            case STRUCT, VARIANT -> STRUCT;
            default -> NUMBER;
        };
    }

    /** Whether its values are quantities, unlike flags, dates and times. */
    public static boolean isNumeric(DataType type) {
        return switch (type.kind()) {
            case TINYINT, SMALLINT, INT, BIGINT, FLOAT, DOUBLE, DECIMAL -> true;
            default -> false;
        };
    }

    /** How many bytes a number of this type needs. */
    public static int width(DataType type) {
        return switch (type.kind()) {
            case BOOLEAN, TINYINT -> 1;
            case SMALLINT -> 2;
            case INT, DATE, FLOAT -> 4;
            default -> 8;
        };
    }

    /** Whether a number has no more bits than the type. */
    public static boolean holds(DataType type, long number) {
        int unused = 64 - 8 * width(type);
        return ((number << unused) >> unused) == number;
    }

    public boolean isScalar() {
        return this == NUMBER || this == BYTES;
    }
}
