package io.firth.gateway.work;

import static io.firth.ErrorCode.COMMIT_ABORTED;
import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.UNAVAILABLE;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.hash.HashCode;
import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.batch.RowBatch;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.RowWriter;
import io.firth.client.write.StagedCommit;
import io.firth.commit.Conditions;
import io.firth.merge.Aggregate;
import io.firth.proto.CommitRequest;
import io.firth.row.JavaRow;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.Row;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;

/** Rows that appear together when it is committed, and never if it is closed before. Not thread-safe. */
public final class WholeWrite implements AutoCloseable {
    private static final int MAX_KEY_CHARS = 256;
    private static final long ATTEMPT = 1;
    private static final Duration BRIEF = Duration.ofSeconds(2);
    private static final Executor ABORTS = Threads.pool("abort", 2);

    private final TableSpec table;
    private final int[] columns;
    private final ChangeType change;
    private final JavaRow view;
    private final StagedCommit commit;
    private final RowWriter writer;
    private final CommitRequest.Builder request = CommitRequest.newBuilder();
    private long rows;
    private boolean committed;

    /** {@code change} is an insert, or a delete of keys. */
    public WholeWrite(Cluster cluster, TableSpec table, int[] columns, ChangeType change) {
        if (change == ChangeType.DELETE) {
            checkKeyed(table);
        }
        RowWriter.checkColumns(table, columns);
        this.table = table;
        this.columns = columns;
        this.change = change;
        view = new JavaRow(table.fields(columns));
        commit = new StagedCommit(cluster, table);
        writer = RowWriter.staged(
                cluster,
                table,
                columns,
                commit.id(),
                ATTEMPT,
                ThreadLocalRandom.current().nextInt());
    }

    public static void checkKeyed(TableSpec table) {
        if (!table.keyed()) {
            throw UNSUPPORTED.error("%s has no primary.key, so its rows cannot be looked up or deleted.", table);
        }
    }

    public void add(Row row) {
        view.of(row);
        checkBitmaps(row);
        writer.write(view, change);
        rows++;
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
            writer.write(batch, change);
            rows += batch.rows();
        }
    }

    public long rows() {
        return rows;
    }

    /** Makes the commit one without effect if this principal has written the same content under the key. An empty key is none. */
    public void onlyOnce(String principal, String key, HashCode content) {
        if (key.length() > MAX_KEY_CHARS) {
            throw INVALID_ARGUMENT.error("An idempotency key may have %d characters.", MAX_KEY_CHARS);
        }
        if (!key.isEmpty()) {
            HashCode scoped = Hashing.sha256()
                    .newHasher()
                    .putLong(table.id())
                    .putInt(principal.length())
                    .putUnencodedChars(principal + key)
                    .hash();
            request.addProperties(Conditions.idempotencyKey(
                    ByteString.copyFrom(scoped.asBytes(), 0, 16), content.asLong() + change.code()));
        }
    }

    /** Gives the number of rows, once every later read sees them. It returns when they are staged, and needs no memory from then on. */
    public CompletableFuture<Long> commit() {
        writer.flush();
        request.addAllWrittenPartitions(writer.partitionIds())
                .addAttemptsBuilder()
                .setAttempt(ATTEMPT)
                .setBatches(writer.batchesSent());
        committed = true;
        return finish(commit, request, rows);
    }

    /** For a caller that must answer in time. A commit that still waits for a statement then is given up, and writes nothing. */
    public long await(CompletableFuture<Long> written, Turns waiting, Duration longest) {
        if (!isDoneWithin(written, BRIEF) && !waits(written, waiting, longest)) {
            commit.abort();
            try {
                return Threads.join(written);
            } catch (FirthException e) {
                throw e.code() == ErrorCode.COMMIT_ABORTED
                        ? UNAVAILABLE.error("%s is held by a long statement. Nothing was written; try again.", table)
                        : e;
            }
        }
        return Threads.join(written);
    }

    private static boolean waits(CompletableFuture<Long> written, Turns waiting, Duration longest) {
        try (Turns.Turn place = waiting.take(Duration.ZERO)) {
            return isDoneWithin(written, longest);
        } catch (FirthException full) {
            return false;
        }
    }

    private static boolean isDoneWithin(CompletableFuture<Long> written, Duration time) {
        return Threads.join(written.handle((rows, failure) -> true)
                .completeOnTimeout(false, time.toMillis(), TimeUnit.MILLISECONDS));
    }

    private static CompletableFuture<Long> finish(StagedCommit commit, CommitRequest.Builder request, long rows) {
        return commit.commitLater(request)
                .thenApply(published -> rows)
                .exceptionallyComposeAsync(
                        failure -> {
                            commit.abort();
                            return CompletableFuture.failedFuture(failure);
                        },
                        ABORTS);
    }

    @Override
    public void close() {
        if (!committed) {
            writer.abandon(COMMIT_ABORTED.error("The write was given up."));
            commit.abort();
        }
    }
}
