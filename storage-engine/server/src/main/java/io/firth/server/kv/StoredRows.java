package io.firth.server.kv;

import io.firth.row.ByteSink;
import io.firth.row.ByteSource;
import io.firth.row.PackedRow;
import io.firth.row.RowPacker;
import io.firth.row.RowView;
import io.firth.spec.Conversion;
import io.firth.spec.ConvertedRow;
import io.firth.spec.TableSpec;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads stored values in one version of a table's columns, whichever version they were written in. Not thread-safe. */
public final class StoredRows {
    private record Reader(PackedRow stored, Conversion conversion, ConvertedRow view) {}

    private final TableSpec table;
    private final PackedRow own;
    private final Map<Integer, Reader> readers = new HashMap<>();
    private @Nullable RowPacker packer;

    public StoredRows(TableSpec table) {
        this(table, table.schema().size());
    }

    /** For a caller that reads only so many leading columns. */
    StoredRows(TableSpec table, int width) {
        this.table = table;
        own = new PackedRow(table.schema().columns().subList(0, width));
    }

    public static int schemaId(byte[] value) {
        return value[0] >= 0
                ? value[0]
                : new ByteSource().pointTo(value, 0, value.length).getCount();
    }

    boolean isCurrent(byte[] value) {
        return table.hasVersion(schemaId(value));
    }

    private Reader reader(byte[] value) {
        return readers.computeIfAbsent(schemaId(value), id -> {
            Conversion conversion = table.conversionFrom(id);
            return new Reader(new PackedRow(conversion.from().schema().columns()), conversion, conversion.newView());
        });
    }

    /** Whether it is of a later version, which has lost one of these columns. */
    public boolean lacks(byte[] value, int[] columns) {
        return !isCurrent(value) && reader(value).conversion().losesAny(columns);
    }

    void checkHas(byte[] value, int[] columns) {
        if (!isCurrent(value)) {
            reader(value).conversion().checkLosesNone(columns);
        }
    }

    /** Valid until the next call. */
    public RowView point(byte[] value) {
        if (isCurrent(value)) {
            return KvStore.point(own, value);
        }
        Reader reader = reader(value);
        return reader.view().of(KvStore.point(reader.stored(), value));
    }

    /** The same row as a value of this version. */
    byte[] current(byte[] value) {
        if (isCurrent(value)) {
            return value;
        }
        packer = packer == null ? new RowPacker(table.schema().columns()) : packer;
        ByteSink packed = new ByteSink(value.length + 8);
        packed.putVarint(table.schemaId());
        packer.pack(point(value), packed);
        return packed.copy();
    }
}
