package io.firth.client.arrow;

import static io.firth.ErrorCode.INVALID_ROW;

import io.firth.batch.ColumnData;
import io.firth.batch.RowBatch;
import io.firth.row.LittleEndian;
import io.firth.row.Shape;
import io.firth.row.Slice;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorLoader;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.pojo.ArrowType;

/** Copies whole buffers between batches and Arrow's vectors, which have the same layout. */
public final class ArrowBatches {
    private ArrowBatches() {}

    /** Replaces the content of a root that has the batch's schema. */
    public static void load(RowBatch batch, VectorSchemaRoot root, BufferAllocator allocator) {
        List<ArrowFieldNode> nodes = new ArrayList<>();
        List<ArrowBuf> buffers = new ArrayList<>();
        try {
            batch.columns().forEach(column -> flatten(column, allocator, nodes, buffers));
            try (ArrowRecordBatch record = new ArrowRecordBatch(batch.rows(), nodes, buffers)) {
                new VectorLoader(root).load(record);
            }
        } finally {
            buffers.forEach(ArrowBuf::close);
        }
    }

    private static void flatten(
            ColumnData column, BufferAllocator allocator, List<ArrowFieldNode> nodes, List<ArrowBuf> buffers) {
        nodes.add(new ArrowFieldNode(column.length(), column.nullCount()));
        buffers.add(copy(column.validity(), column.validityBytes(), allocator));
        if (ColumnData.hasOffsets(column.type())) {
            buffers.add(copy(column.offsets(), column.offsetBytes(), allocator));
        }
        if (column.children().isEmpty()) {
            buffers.add(copy(column.values(), column.valueBytes(), allocator));
        }
        column.children().forEach(child -> flatten(child, allocator, nodes, buffers));
    }

    private static ArrowBuf copy(byte[] bytes, int length, BufferAllocator allocator) {
        ArrowBuf buffer = allocator.buffer(length);
        buffer.writeBytes(bytes, 0, length);
        return buffer;
    }

    /** Reads the vectors that are named like these columns, in any order and letter case. */
    public static RowBatch read(VectorSchemaRoot root, List<Field> columns) {
        return new RowBatch(root.getRowCount(), read(root.getFieldVectors(), columns, "", 0, root.getRowCount()));
    }

    private static List<ColumnData> read(
            List<FieldVector> vectors, List<Field> fields, String parent, int from, int length) {
        Map<String, FieldVector> named = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        for (FieldVector vector : vectors) {
            if (named.put(vector.getName(), vector) != null) {
                throw INVALID_ROW.error("The Arrow batch has the column '%s%s' twice.", parent, vector.getName());
            }
        }
        List<ColumnData> columns = new ArrayList<>();
        for (Field field : fields) {
            FieldVector vector = named.remove(field.name());
            if (vector == null) {
                throw INVALID_ROW.error("The Arrow batch lacks the column '%s%s'.", parent, field.name());
            }
            columns.add(read(vector, field.type(), parent + field.name(), from, length));
        }
        if (!named.isEmpty()) {
            throw INVALID_ROW.error(
                    "The Arrow batch has the column '%s%s', which the writer does not have.",
                    parent, named.keySet().iterator().next());
        }
        return columns;
    }

    private static ColumnData read(FieldVector vector, DataType type, String name, int from, int length) {
        ArrowType given = vector.getField().getType();
        boolean plain = vector.getField().getDictionary() == null;
        if (given instanceof ArrowType.Null && from + (long) length <= vector.getValueCount()) {
            return ColumnData.nulls(type, length);
        }
        if (plain && !ArrowTypes.fits(given, type) && ArrowCasts.mayCast(given, type)) {
            return ArrowCasts.read(vector, type, name, from, length);
        }
        if (!plain || !ArrowTypes.fits(given, type)) {
            throw INVALID_ROW.error(
                    "Column '%s' is %s and needs the Arrow type %s, not %s.", name, type, ArrowTypes.type(type), given);
        }
        if (length == 0) {
            return ColumnData.nulls(type, 0);
        }
        byte[] validity = bits(vector.getValidityBuffer(), from, length);
        int nulls = length - BitSet.valueOf(validity).cardinality();
        byte[] none = new byte[0];
        if (Shape.of(type) == Shape.STRUCT) {
            return new ColumnData(
                    type,
                    length,
                    nulls,
                    validity,
                    none,
                    none,
                    read(vector.getChildrenFromFields(), type.children(), name + ".", from, length));
        }
        if (!ColumnData.hasOffsets(type)) {
            byte[] values = type.kind() == DataType.Kind.BOOLEAN
                    ? bits(vector.getDataBuffer(), from, length)
                    : bytes(
                            vector.getDataBuffer(),
                            ColumnData.fixedBytes(type, from),
                            ColumnData.fixedBytes(type, length));
            ColumnData column = new ColumnData(type, length, nulls, validity, none, values, List.of());
            if (type.kind() == DataType.Kind.DECIMAL) {
                checkPrecision(column, name);
            }
            return column;
        }
        byte[] offsets = offsets(vector, from, length);
        int first = LittleEndian.getInt(offsets, 0);
        int count = rebase(offsets, name);
        if (type.children().isEmpty()) {
            return new ColumnData(
                    type, length, nulls, validity, offsets, bytes(vector.getDataBuffer(), first, count), List.of());
        }
        return new ColumnData(
                type,
                length,
                nulls,
                validity,
                offsets,
                none,
                List.of(read(vector.getChildrenFromFields().get(0), type.child(0), name, first, count)));
    }

    private static byte[] offsets(FieldVector vector, int from, int length) {
        if (ArrowTypes.isLarge(vector.getField().getType())) {
            byte[] wide = bytes(vector.getOffsetBuffer(), 8L * from, 8 * (length + 1L));
            byte[] offsets = new byte[wide.length / 2];
            for (int row = 0; row <= length; row++) {
                LittleEndian.setInt(offsets, 4 * row, Math.toIntExact(LittleEndian.getLong(wide, 8 * row)));
            }
            return offsets;
        }
        if (!(vector instanceof FixedSizeListVector lists)) {
            return bytes(vector.getOffsetBuffer(), 4L * from, 4 * (length + 1L));
        }
        byte[] offsets = new byte[4 * (length + 1)];
        for (int row = 0; row <= length; row++) {
            LittleEndian.setInt(offsets, 4 * row, (from + row) * lists.getListSize());
        }
        return offsets;
    }

    private static void checkPrecision(ColumnData column, String name) {
        BigInteger bound = BigInteger.TEN.pow(column.type().precision());
        Slice wide = new Slice();
        for (int row = 0; row < column.length(); row++) {
            if (!column.isNull(row)
                    && column.getBytes(row, wide).toBigInteger().abs().compareTo(bound) >= 0) {
                throw INVALID_ROW.error(
                        "Column '%s' is %s, and row %d of the Arrow batch has more digits.", name, column.type(), row);
            }
        }
    }

    /** Makes offsets start at 0, and returns the last. */
    private static int rebase(byte[] offsets, String name) {
        int first = LittleEndian.getInt(offsets, 0);
        int previous = 0;
        for (int at = 0; at < offsets.length; at += 4) {
            int offset = LittleEndian.getInt(offsets, at) - first;
            if (offset < previous) {
                throw INVALID_ROW.error(
                        "The offsets of the Arrow column '%s' fall. Call setRowCount after filling the batch.", name);
            }
            LittleEndian.setInt(offsets, at, offset);
            previous = offset;
        }
        return previous;
    }

    private static byte[] bytes(ArrowBuf buffer, long from, long length) {
        // Before the array is made, since a batch from the network may claim any length.
        if (from < 0 || from + length > buffer.capacity()) {
            throw INVALID_ROW.error(
                    "A buffer of the Arrow batch is shorter than its rows need. Call setRowCount after filling the batch.");
        }
        byte[] bytes = new byte[Math.toIntExact(length)];
        buffer.getBytes(from, bytes);
        return bytes;
    }

    private static byte[] bits(ArrowBuf buffer, int from, int length) {
        BitSet all = BitSet.valueOf(bytes(buffer, 0, ColumnData.bitmapBytes(from + length)));
        return Arrays.copyOf(all.get(from, from + length).toByteArray(), ColumnData.bitmapBytes(length));
    }
}
