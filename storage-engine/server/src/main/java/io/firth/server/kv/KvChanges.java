package io.firth.server.kv;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.batch.BatchBuilder;
import io.firth.batch.Limits;
import io.firth.batch.PayloadWriter;
import io.firth.row.PackedRow;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** What some writes do to one bucket, worked out but not stored yet. */
public final class KvChanges {
    /** An encoded batch of the changelog. */
    public record Logged(ByteString payload, int rows) {}

    private final BatchBuilder changelog;
    private final PayloadWriter encoder;
    private final PackedRow image;
    private final List<Logged> logged = new ArrayList<>();
    private final List<byte[]> keys = new ArrayList<>();
    private final List<byte @Nullable []> values = new ArrayList<>();
    private final CRC32C checksum = new CRC32C();
    private long addedKeys;
    private long bytes;
    private int largestValue;

    KvChanges(TableSpec table) {

        changelog = BatchBuilder.lenient(table.schema().columns());
        encoder = PayloadWriter.forLog(table, table.allColumns());
        image = new PackedRow(table.schema().columns());
    }

    /** Logs that a key went from one stored value to another. At most one is null. */
    void log(byte @Nullable [] before, byte @Nullable [] after) {
        if (before != null) {
            changelog.append(
                    KvStore.point(image, before), after == null ? ChangeType.DELETE : ChangeType.UPDATE_BEFORE);
        }
        if (after != null) {
            changelog.append(KvStore.point(image, after), before == null ? ChangeType.INSERT : ChangeType.UPDATE_AFTER);
        }
        count(before, after);
        if (changelog.bytes() >= Limits.BATCH_BYTES) {
            closeBatch();
        }
    }

    /** Like {@link #log}, without a record of it. */
    void count(byte @Nullable [] before, byte @Nullable [] after) {
        addedKeys += (before == null ? 1 : 0) - (after == null ? 1 : 0);
    }

    void store(byte[] key, byte @Nullable [] value) {
        keys.add(key);
        values.add(value);
        checksum.update(key);
        if (value != null) {
            checksum.update(value);
        }
        largestValue = Math.max(largestValue, value == null ? 0 : value.length);
        bytes += key.length + (value == null ? 0 : value.length);
    }

    private void closeBatch() {
        if (changelog.rows() > 0) {
            logged.add(new Logged(UnsafeByteOperations.unsafeWrap(encoder.encode(changelog.view())), changelog.rows()));
            bytes += changelog.bytes();
            changelog.clear();
        }
    }

    public List<Logged> changelog() {
        closeBatch();
        return logged;
    }

    /** Of the keys and values. */
    public long checksum() {
        return checksum.getValue();
    }

    public int largestValue() {
        return largestValue;
    }

    public long addedKeys() {
        return addedKeys;
    }

    /** About how much is written, before compression. */
    public long bytes() {
        return bytes + changelog.bytes();
    }

    public void writeTo(KvStore store) throws IOException {
        if (!keys.isEmpty()) {
            store.write(keys, values);
        }
    }
}
