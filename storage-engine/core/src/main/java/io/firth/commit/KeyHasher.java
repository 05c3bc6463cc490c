package io.firth.commit;

import com.google.common.hash.Hashing;
import io.firth.key.KeyEncoder;
import io.firth.row.ByteSink;
import io.firth.row.RowView;
import io.firth.spec.TableSpec;

/** Hashes keys that were looked up, and the keys of later writes, which conflict if the hashes are equal. Not thread-safe. */
public final class KeyHasher {
    /** A read of more keys than this counts as one of all rows that its filter has. */
    public static final int MAX_KEYS = 100_000;

    private final KeyEncoder encoder;

    /** The rows to come have {@code rowColumns}. */
    public KeyHasher(TableSpec table, int[] keyColumns, int[] rowColumns) {
        encoder = new KeyEncoder(table.fields(keyColumns), TableSpec.positions(keyColumns, rowColumns));
    }

    public long hash(RowView row) {
        ByteSink key = encoder.encode(row);
        return Hashing.farmHashFingerprint64()
                .hashBytes(key.array(), 0, key.size())
                .asLong();
    }
}
