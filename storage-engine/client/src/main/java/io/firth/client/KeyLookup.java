package io.firth.client;

import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.Internal;
import io.firth.client.read.KeyFetcher;
import io.firth.client.read.KeyLocator;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.RowWriter;
import io.firth.row.JavaRow;
import io.firth.row.JavaValues;
import io.firth.row.PackedRow;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads a keyed table's current rows by key. It sees every acknowledged write, and may see a commit that is still being
 * published in part. A key has its values in the order of {@code primary.key}. Thread-safe.
 */
public final class KeyLookup {
    private static final int INSERT_ATTEMPTS = 10;

    private final Cluster cluster;
    private final TableSpec table;
    private final KeyLocator locator;
    private @Nullable RowWriter inserter;

    @Internal
    public KeyLookup(Cluster cluster, TableSpec table) {
        this.cluster = cluster;
        this.table = table;
        locator = new KeyLocator(cluster, table, table.primaryKey());
    }

    /** Empty if the table has no such key. */
    public Optional<Row> get(Row key) {
        return getAll(List.of(key)).get(0);
    }

    /** The rows in the keys' order. Far faster than asking for each. */
    public List<Optional<Row>> getAll(List<Row> keys) {
        List<Field> columns = table.schema().columns();
        PackedRow packed = new PackedRow(columns);
        return locator.read(keys, locations -> KeyFetcher.fetch(cluster, table, locations)).stream()
                .map(row -> row.isEmpty()
                        ? Optional.<Row>empty()
                        : Optional.of(JavaValues.toRow(columns, packed.pointTo(row.toByteArray()))))
                .toList();
    }

    /** As {@link #getOrInsertAll}, for one key. */
    public Row getOrInsert(Row key) {
        return getOrInsertAll(List.of(key)).get(0);
    }

    /**
     * Like {@link #getAll}, but first inserts each missing key, with its auto-increment id and otherwise nulls. Callers
     * that race for a key all get the same row.
     */
    @CanIgnoreReturnValue
    public List<Row> getOrInsertAll(List<Row> keys) {
        List<Optional<Row>> rows = new ArrayList<>(getAll(keys));
        for (int attempt = 0; attempt < INSERT_ATTEMPTS; attempt++) {
            int[] missing = IntStream.range(0, keys.size())
                    .filter(i -> rows.get(i).isEmpty())
                    .toArray();
            if (missing.length == 0) {
                return rows.stream().map(Optional::orElseThrow).toList();
            }
            List<Row> absent = Arrays.stream(missing).mapToObj(keys::get).toList();
            insert(absent);
            List<Optional<Row>> inserted = getAll(absent);
            for (int i = 0; i < missing.length; i++) {
                rows.set(missing[i], inserted.get(i));
            }
        }
        throw UNAVAILABLE.error("Keys of %s are deleted as fast as this lookup inserts them.", table);
    }

    /** A write of the key alone changes nothing if another caller was first. */
    private synchronized void insert(List<Row> keys) {
        RowWriter writer = inserter != null ? inserter : RowWriter.direct(cluster, table, table.primaryKey());
        // A writer that has failed stays so, and must not be kept.
        inserter = null;
        JavaRow view = new JavaRow(table.fields(table.primaryKey()));
        keys.forEach(key -> writer.write(view.of(key), ChangeType.INSERT));
        writer.flush();
        inserter = writer;
    }
}
