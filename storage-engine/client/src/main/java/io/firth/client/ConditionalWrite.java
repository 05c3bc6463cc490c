package io.firth.client;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import com.google.common.primitives.Ints;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.RowWriter;
import io.firth.client.write.StagedCommit;
import io.firth.client.write.StatementTurn;
import io.firth.commit.KeyHasher;
import io.firth.proto.CommitRequest;
import io.firth.proto.Selection;
import io.firth.row.JavaRow;
import io.firth.row.Projection;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.Row;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Reads some keys of a keyed table, and then writes rows in one commit, but only if none of those keys has changed. All reads come
 * before the first write. Keys have their values in the order of {@code primary.key}. Not thread-safe.
 */
public final class ConditionalWrite implements AutoCloseable {

    private final Cluster cluster;
    private final TableSpec table;
    private final @Nullable StatementTurn turn;
    private final KeyLookup lookup;
    private final JavaRow view;
    private final JavaRow keyView;
    private final KeyHasher hasher;
    private final Set<Long> readKeys = new HashSet<>();
    private final StagedCommit commit;
    private @Nullable Cut cut;
    private boolean over;

    ConditionalWrite(Cluster cluster, TableSpec table, @Nullable StatementTurn turn) {
        this.cluster = cluster;
        this.table = table;
        this.turn = turn;
        commit = new StagedCommit(cluster);
        lookup = new KeyLookup(cluster, table);
        view = new JavaRow(table.schema().columns());
        keyView = new JavaRow(table.fields(table.primaryKey()));
        hasher = new KeyHasher(table, table.primaryKey(), table.primaryKey());
    }

    static <T extends @Nullable Object> T untilCommitted(
            Cluster cluster, TableSpec table, Function<ConditionalWrite, T> work) {
        try (StatementTurn turn = new StatementTurn(cluster, table.id(), List.of(table.id()))) {
            for (int lost = 0; ; lost++) {
                if (lost > 0) {
                    turn.hold();
                }
                try (ConditionalWrite write = new ConditionalWrite(cluster, table, lost > 0 ? turn : null)) {
                    T result = work.apply(write);
                    try {
                        write.commit();
                        return result;
                    } catch (FirthException e) {
                        if (e.code() != ErrorCode.WRITE_CONFLICT || lost == StatementTurn.MAX_HOLDING_ATTEMPTS) {
                            throw e;
                        }
                    }
                }
            }
        }
    }

    /** Empty if the table has no such key. The write then depends on its staying absent. */
    public Optional<Row> get(Row key) {
        return getAll(List.of(key)).get(0);
    }

    /** The rows in the keys' order. They are only known to be of one moment once {@link #commit} has returned. */
    public List<Optional<Row>> getAll(List<Row> keys) {
        checkOpen();
        if (commit.hasChanges()) {
            throw INVALID_ARGUMENT.error(
                    "A conditional write to %s cannot read after it has written. Read all of its keys first.", table);
        }
        if (readKeys.size() + keys.size() > KeyHasher.MAX_KEYS) {
            throw LIMIT_EXCEEDED.error("A conditional write may read %,d keys.", KeyHasher.MAX_KEYS);
        }
        // Before the lookup, so that any write which it may have missed is after the cut.
        cut = cut == null ? Cut.take(cluster, table.id()) : cut;
        List<Optional<Row>> rows = lookup.getAll(keys);
        keys.forEach(key -> readKeys.add(hasher.hash(keyView.of(key))));
        return rows;
    }

    /** Takes a value for each column. The row replaces the key's, whatever the table's merge engine, as SQL's UPDATE does. */
    public void put(Row row) {
        writer().write(view.of(row), ChangeType.UPDATE_AFTER);
    }

    /** An absent key is no error. */
    public void delete(Row key) {
        writer().write(
                        new Projection(TableSpec.positions(table.allColumns(), table.primaryKey())).of(keyView.of(key)),
                        ChangeType.DELETE);
    }

    private void checkOpen() {
        if (over) {
            throw INVALID_ARGUMENT.error("This conditional write to %s is over. Begin another.", table);
        }
    }

    private RowWriter writer() {
        checkOpen();
        return commit.writer(table);
    }

    /** Returns once every later read sees the rows. It fails with {@code WRITE_CONFLICT}, and writes nothing, if a key that was read has changed. */
    public void commit() {
        checkOpen();
        over = true;
        CommitRequest.Builder request = CommitRequest.newBuilder().setOperation("CONDITIONAL WRITE");
        if (cut != null) {
            request.addReads(cut.read(List.of(Selection.newBuilder()
                    .addAllKeyColumns(Ints.asList(table.primaryKey()))
                    .addAllKeyHashes(readKeys)
                    .build())));
        }
        if (turn != null) {
            turn.addTo(request, false);
        }
        commit.begin(table);
        commit.commit(request);
    }

    /** Gives up a write that is not committed. */
    @Override
    public void close() {
        over = true;
        commit.close();
    }
}
