package io.firth.key;

import io.firth.row.ByteSink;
import io.firth.row.Ordering;
import io.firth.row.RowView;
import io.firth.row.Slice;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.List;

/**
 * Writes keys whose bytes sort as their values do. The key of some leading columns is a prefix of the whole key, and of
 * no other. Not thread-safe.
 */
public final class KeyEncoder {
    private final DataType[] types;
    private final int[] positions;
    private final ByteSink scratch = new ByteSink(64);

    /** {@code positions} says where each of the key's fields is in the rows to come. */
    public KeyEncoder(List<Field> fields, int[] positions) {
        this.types = fields.stream().map(Field::type).toArray(DataType[]::new);
        this.positions = positions;
    }

    /** For the stored key of rows that have these columns. */
    public static KeyEncoder of(TableSpec table, int[] rowColumns) {
        return new KeyEncoder(table.fields(table.storedKey()), TableSpec.positions(table.storedKey(), rowColumns));
    }

    /** Where the rows have the key's first field. */
    public int firstPosition() {
        return positions[0];
    }

    /** The result is valid until the next call. */
    public ByteSink encode(RowView row) {
        scratch.resize(0);
        encode(row, scratch);
        return scratch;
    }

    public void encode(RowView row, ByteSink out) {
        for (int i = 0; i < types.length; i++) {
            DataType.Kind kind = types[i].kind();
            if (kind == DataType.Kind.STRING || kind == DataType.Kind.BINARY) {
                putTerminated(row.getBytes(positions[i]), out);
            } else {
                Ordering.put(types[i], row, positions[i], out);
            }
        }
    }

    private static void putTerminated(Slice value, ByteSink out) {
        byte[] source = value.array();
        byte[] target = out.reserve(2 * value.length() + 2);
        int at = out.size();
        for (int i = value.offset(), end = i + value.length(); i < end; i++) {
            target[at++] = source[i];
            if (source[i] == 0) {
                target[at++] = (byte) 0xFF;
            }
        }
        target[at++] = 0;
        target[at++] = 0;
        out.resize(at);
    }
}
