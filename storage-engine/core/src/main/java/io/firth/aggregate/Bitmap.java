package io.firth.aggregate;

/** A mutable set of integers. The operands of an operation must be of one {@link BitmapFormat}. */
public interface Bitmap {
    void add(long value);

    long cardinality();

    void or(Bitmap other);

    void and(Bitmap other);

    void andNot(Bitmap other);

    /** In Roaring's portable format. */
    byte[] toBytes();
}
