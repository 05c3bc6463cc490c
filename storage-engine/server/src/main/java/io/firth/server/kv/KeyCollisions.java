package io.firth.server.kv;

import com.google.protobuf.ByteString;
import io.firth.batch.RowBatch;
import io.firth.disk.Disk;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Follows a commit's rows into a bucket, to find one that is moved onto a key that another row has afterwards. Not thread-safe. */
public final class KeyCollisions implements Closeable {
    private static final byte[] FREED = {0};
    private static final byte[] TAKEN = {1};

    private final KvStore stored;
    private final TableSpec table;
    private final Path folder;

    /** On disk, since a statement may move every row of a table. */
    private final KvStore written;

    /** The folder is its own. */
    public KeyCollisions(KvStore stored, TableSpec table, Path folder) {
        this.stored = stored;
        this.table = table;
        this.folder = folder;
        written = stored.emptyLike(folder);
    }

    /** Takes the batches in the order of their publication. Returns a row of a moved batch that collides, if there is one. */
    public OptionalInt add(long bucket, RowBatch batch, int[] columns, boolean moved) throws IOException {
        List<byte[]> keys = KvStore.keys(bucket, table, batch, columns);
        if (moved) {
            List<byte @Nullable []> before = stored.get(keys);
            List<byte @Nullable []> marks = written.get(keys);
            Set<ByteString> inBatch = new HashSet<>();
            for (int row = 0; row < keys.size(); row++) {
                byte[] mark = marks.get(row);
                if (!inBatch.add(KvStore.rowKey(keys.get(row)))
                        || (mark == null ? before.get(row) != null : Arrays.equals(mark, TAKEN))) {
                    return OptionalInt.of(row);
                }
            }
        }
        written.write(
                keys,
                IntStream.range(0, keys.size())
                        .mapToObj(row -> batch.change(row) == ChangeType.DELETE ? FREED : TAKEN)
                        .toList());
        return OptionalInt.empty();
    }

    @Override
    public void close() throws IOException {
        written.close();
        Disk.deleteTree(folder);
    }
}
