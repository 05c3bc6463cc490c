package io.firth.server.kv;

import io.firth.batch.RowBatch;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The keys of one bucket that were written while a turn watched. They are stored under the bucket's negated id. */
public final class WatchedKeys {
    private static final byte[] PRESENT = new byte[1];

    private final KvStore store;
    private final TableSpec table;
    private final long bucket;

    public WatchedKeys(KvStore store, TableSpec table, long bucket) {
        this.store = store;
        this.table = table;
        this.bucket = bucket;
    }

    public static void forget(KvStore store, long bucket) throws IOException {
        store.deleteBucket(-bucket);
    }

    /** Also those of rows that change nothing, which the changelog does not show. */
    public void add(RowBatch batch, int[] columns) throws IOException {
        store.write(KvStore.keys(-bucket, table, batch, columns), Collections.nCopies(batch.rows(), PRESENT));
    }

    /** The rows whose keys are not among them. */
    public RowBatch others(RowBatch batch, int[] columns) throws IOException {
        List<byte @Nullable []> found = store.get(KvStore.keys(-bucket, table, batch, columns));
        return batch.filter(row -> found.get(row) == null);
    }
}
