package io.firth.gateway.write;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.hash.HashCode;
import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import io.firth.aggregate.Aggregate;
import io.firth.batch.ColumnBuilder;
import io.firth.batch.ColumnData;
import io.firth.batch.RowBatch;
import io.firth.client.write.RowChecks;
import io.firth.client.write.StagedCommit;
import io.firth.commit.Conditions;
import io.firth.gateway.backend.Access;
import io.firth.proto.CommitRequest;
import io.firth.row.JavaRow;
import io.firth.row.JavaValues;
import io.firth.row.Projection;
import io.firth.row.RowView;
import io.firth.spec.TableSpec;
import io.firth.spec.ValueRules;
import io.firth.table.ChangeType;
import io.firth.table.Row;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** The rows that a caller sends for one table. It checks and counts them on their way into a commit. Not thread-safe. */
public final class IncomingRows {
    private static final int MAX_KEY_CHARS = 256;

    private final StagedCommit commit;
    private final TableSpec table;
    private final int[] columns;
    private final ChangeType change;
    private final JavaRow view;

    /** A keyed table's servers give a new key its defaults, and a log table's rows must come with theirs. */
    private final int[] defaulted;

    private final RowView defaults;
    private long count;

    /** {@code change} is an insert, or a delete of keys. */
    public IncomingRows(StagedCommit commit, TableSpec table, int[] columns, ChangeType change) {
        if (change == ChangeType.DELETE) {
            checkKeyed(table);
        }
        defaulted = table.keyed() ? new int[0] : ValueRules.defaulted(table, columns);
        defaults = new Projection(defaulted).of(ValueRules.defaults(table));
        this.columns = TableSpec.union(columns, defaulted);
        RowChecks.checkColumns(table, this.columns);
        this.commit = commit;
        this.table = table;

        this.change = change;
        view = new JavaRow(table.fields(this.columns));
        commit.begin(table);
    }

    public static void checkKeyed(TableSpec table) {
        if (!table.keyed()) {
            throw UNSUPPORTED.error("%s has no primary.key, so its rows cannot be looked up or deleted.", table);
        }
    }

    public void add(Row given) {
        Row row = defaulted.length == 0
                ? given
                : Row.of(IntStream.range(0, columns.length)
                        .mapToObj(i -> i < given.size()
                                ? given.get(i)
                                : JavaValues.get(
                                        table.schema().column(columns[i]).type(), defaults, i - given.size()))
                        .toArray());
        view.of(row);
        checkBitmaps(row);
        commit.writer(table, columns).write(view, change);
        count++;
    }

    /** The server checks them too, but only once it is no longer known which row was at fault. */
    private void checkBitmaps(Row row) {
        for (int i = 0; i < columns.length; i++) {
            if (row.get(i) instanceof byte[] bytes) {
                String source = "The value of column '"
                        + table.schema().column(columns[i]).name() + "'";
                table.merging()
                        .aggregate(columns[i])
                        .flatMap(Aggregate::bitmaps)
                        .ifPresent(format -> format.check(bytes, 0, bytes.length, source));
            }
        }
    }

    public void add(RowBatch batch) {
        if (batch.rows() > 0) {
            commit.writer(table, columns).write(withDefaults(batch), change);
            count += batch.rows();
        }
    }

    private RowBatch withDefaults(RowBatch batch) {
        List<ColumnData> all = new ArrayList<>(batch.columns());
        for (int i = 0; i < defaulted.length; i++) {
            ColumnBuilder column =
                    new ColumnBuilder(table.schema().column(defaulted[i]).type());
            for (int row = 0; row < batch.rows(); row++) {
                column.append(defaults, i);
            }
            all.add(column.view());
        }
        return new RowBatch(batch.rows(), all, batch.changes());
    }

    public long count() {
        return count;
    }

    /** The terms of a commit that has no effect if this caller has written the same content under the key. An empty key is none. */
    public CommitRequest.Builder onlyOnce(Access access, String key, HashCode content) {
        if (key.length() > MAX_KEY_CHARS) {
            throw INVALID_ARGUMENT.error("An idempotency key may have %d characters.", MAX_KEY_CHARS);
        }
        CommitRequest.Builder terms = access.onBehalf();
        if (!key.isEmpty()) {
            String principal = access.caller().name();
            HashCode scoped = Hashing.sha256()
                    .newHasher()
                    .putLong(table.id())
                    .putInt(principal.length())
                    .putUnencodedChars(principal + key)
                    .hash();
            terms.addProperties(Conditions.idempotencyKey(
                    ByteString.copyFrom(scoped.asBytes(), 0, 16), content.asLong() + change.code()));
        }
        return terms;
    }
}
