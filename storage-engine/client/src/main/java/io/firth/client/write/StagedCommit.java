package io.firth.client.write;

import static com.google.common.base.Preconditions.checkState;
import static io.firth.ErrorCode.COMMIT_ABORTED;
import static io.firth.ErrorCode.OUTCOME_UNKNOWN;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Renewals;
import io.firth.commit.Conditions;
import io.firth.proto.Change;
import io.firth.proto.Clearing;
import io.firth.proto.CommitRequest;
import io.firth.proto.CommitStatus;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.StagedAttempt;
import io.firth.proto.TableId;
import io.firth.spec.TableSpec;
import io.firth.wire.Protocol;
import io.firth.wire.Router;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * One commit, from its first staged row to its outcome. All of its changes, in any number of tables, appear at once, or
 * none ever does.
 *
 * <p>A table's rows come either from a {@link #writer} in this process, or from tasks elsewhere, which are given the id
 * from {@link #begin} and whose attempts are then {@linkplain #accept accepted}. The commit is renewed while it is
 * open, and is aborted if it fails or is closed before it was committed. Not thread-safe, except for {@link #giveUp}.
 */
public final class StagedCommit implements AutoCloseable {
    /** The coordinator waits twice as long. */
    private static final Duration LIFETIME = Duration.ofMinutes(5);

    /** A writer, with the revision of the table and the columns that its rows have. */
    private record LocalAttempt(long number, TableSpec table, int[] columns, RowWriter writer) {}

    /** The changes to one table. The coordinator gives each table's part an id of its own. */
    private final class Part {
        final TableSpec table;
        final long id;
        final Renewals.Hold renewal;
        final CommitRequest.Builder changes = CommitRequest.newBuilder();
        final Set<Long> partitions = new LinkedHashSet<>();

        @Nullable
        LocalAttempt writing;

        Part(TableSpec table) {
            this.table = table;
            id = cluster.changeOnce(Change.newBuilder()
                            .setBeginCommit(TableId.newBuilder().setId(table.id())))
                    .getCommit()
                    .getCommitId();
            renewal = cluster.renewals()
                    .holdAlone(Change.newBuilder().setRenewCommit(id).build(), LIFETIME);
        }

        void endAttempt() {
            if (writing != null) {
                writing.writer().flush();
                changes.addAttempts(writing.writer().staged().setAttempt(writing.number()));
                partitions.addAll(writing.writer().partitionIds());
                writing = null;
            }
        }

        CommitRequest request() {
            endAttempt();
            return changes.setCommitId(id).addAllWrittenPartitions(partitions).build();
        }

        CompletableFuture<?> abort() {
            renewal.close();
            if (writing != null) {
                writing.writer().abandon(COMMIT_ABORTED.error("The write was given up."));
            }
            // If the coordinator is away, the commit times out there instead.
            return cluster.changeIfReachableLater(
                    Change.newBuilder().setAbortCommit(id).build());
        }
    }

    private final Cluster cluster;

    /** By table id. */
    private final Map<Long, Part> parts = new LinkedHashMap<>();

    private long localAttempts;
    private boolean staging = true;

    /** The cluster hears of it when its first table is named. */
    public StagedCommit(Cluster cluster) {
        this.cluster = cluster;
    }

    /** Empties partitions in a commit of its own. */
    public static void clearNow(Cluster cluster, TableSpec table, Clearing.Builder clearing) {
        try (StagedCommit commit = new StagedCommit(cluster)) {
            commit.clear(table, clearing);
            commit.commit(CommitRequest.newBuilder().setOperation("DELETE"));
        }
    }

    private void checkStaging() {
        checkState(staging, "The commit is over.");
    }

    private Part part(TableSpec table) {
        checkStaging();
        return parts.computeIfAbsent(table.id(), absent -> new Part(table));
    }

    /** Includes the table, even if it gets no rows. Returns the id that tasks give to {@link RowWriter#staged}. */
    @CanIgnoreReturnValue
    public long begin(TableSpec table) {
        return part(table).id;
    }

    /** For rows that have every column. */
    public RowWriter writer(TableSpec table) {
        return writer(table, table.allColumns());
    }

    /**
     * The writer for the table's next rows, which the commit flushes. It is the same one until other columns or another
     * revision of the table are asked for. The earlier writer must then no longer be used, and its rows are published
     * first.
     */
    public RowWriter writer(TableSpec table, int[] columns) {
        Part part = part(table);
        LocalAttempt attempt = part.writing;
        if (attempt == null
                || !attempt.table().meta().equals(table.meta())
                || !Arrays.equals(attempt.columns(), columns)) {
            part.endAttempt();
            long number = ++localAttempts;
            // At random, so that small commits do not all fill the same bucket.
            int firstBucket = ThreadLocalRandom.current().nextInt();
            attempt = new LocalAttempt(
                    number, table, columns, RowWriter.staged(cluster, table, columns, part.id, number, firstBucket));
            part.writing = attempt;
        }
        return attempt.writer();
    }

    /**
     * Names an attempt that a task has flushed. Only such attempts are published, in the order in which they were
     * accepted.
     */
    public void accept(TableSpec table, StagedAttempt.Builder attempt, Collection<Long> writtenPartitions) {
        Part part = part(table);
        part.changes.addAttempts(attempt);
        part.partitions.addAll(writtenPartitions);
    }

    /** Empties partitions before the table's staged rows are published. It replaces an earlier clearing. */
    public void clear(TableSpec table, Clearing.Builder clearing) {
        part(table).changes.setClearing(clearing.setSchemaId(table.schemaId()));
    }

    /** Leaves out the rows that were staged for the table so far. */
    public void discardRows(TableSpec table) {
        Part part = part(table);
        part.endAttempt();
        part.changes.clearAttempts();
    }

    /** Whether it has a writer, an accepted attempt or a clearing. */
    public boolean hasChanges() {
        return parts.values().stream()
                .anyMatch(part ->
                        part.writing != null || part.changes.getAttemptsCount() > 0 || part.changes.hasClearing());
    }

    /** Sends the rows so far, which frees their memory. */
    public void flush() {
        for (Part part : parts.values()) {
            if (part.writing != null) {
                part.writing.writer().flush();
            }
        }
    }

    /** As {@link #flush}, and frees the writers' own buffers too. They must then no longer be used. */
    public void closeWriters() {
        parts.values().forEach(Part::endAttempt);
    }

    /**
     * Returns once every scan that is planned from then on sees the commit. It may have to wait for a statement, for as
     * long as that runs.
     *
     * @param terms what concerns the whole commit: its operation, reads, properties, holds and turn
     */
    public void commit(CommitRequest.Builder terms) {
        CompletableFuture<Void> published = decide(terms);
        try {
            Threads.join(published);
        } catch (FirthException e) {
            // An interrupted caller stops asking.
            published.cancel(false);
            abort().join();
            throw e;
        }
    }

    /**
     * Like {@link #commit}, but it only waits until the rows are staged. From then on the commit needs no thread and no
     * memory for rows, and neither {@link #close} nor cancelling the result stops it. The result completes on a network
     * thread.
     */
    public CompletableFuture<Void> commitLater(CommitRequest.Builder terms) {
        return decide(terms)
                .exceptionallyCompose(
                        failure -> abort().thenCompose(aborted -> CompletableFuture.failedFuture(failure)));
    }

    /**
     * Asks the coordinator to abort after {@link #commitLater}, and does not wait. The commit may have been decided
     * already, so only its result says what happened: {@code COMMIT_ABORTED} if nothing was written. For any thread.
     */
    public void giveUp() {
        Future<?> unused = abort();
    }

    private CompletableFuture<Void> decide(CommitRequest.Builder terms) {
        checkStaging();
        CommitRequest request;
        try {
            CommitRequest whole = Conditions.together(
                            parts.values().stream().map(Part::request).toList())
                    .mergeFrom(terms.build())
                    .build();
            request = cluster.protocol() == Protocol.FIRST ? FirstProtocolCommits.of(whole) : whole;
        } catch (RuntimeException e) {
            close();
            throw e;
        }
        staging = false;
        CompletableFuture<Void> published = new CompletableFuture<>();
        ask(request, false, published);
        Future<?> unused =
                published.whenComplete((done, failure) -> parts.values().forEach(part -> part.renewal.close()));
        return published;
    }

    /** The coordinator answers after some seconds with how far the commit has come, and asking again is harmless. */
    private void ask(CommitRequest request, boolean decided, CompletableFuture<Void> published) {
        Future<?> unused = cluster.send(Router.COORDINATOR, CoordinatorServiceGrpc.getCommitMethod(), request)
                .whenComplete((status, failure) -> {
                    if (failure != null) {
                        published.completeExceptionally(explain(FirthException.of(failure), decided));
                    } else if (status.getState() == CommitStatus.State.ABORTED) {
                        published.completeExceptionally(COMMIT_ABORTED.error(
                                "%s was aborted: it timed out, or the table was dropped. It wrote nothing.", name()));
                    } else if (status.getState() == CommitStatus.State.PUBLISHED) {
                        published.complete(null);
                    } else if (!published.isDone()) {
                        ask(request, status.getState() == CommitStatus.State.DECIDED, published);
                    }
                });
    }

    private FirthException explain(FirthException failure, boolean decided) {
        return failure.code() == ErrorCode.UNAVAILABLE || failure.code() == ErrorCode.IO_ERROR || decided
                ? OUTCOME_UNKNOWN.causedBy(
                        failure,
                        "%s: outcome unknown. Either all of it appears or none does; check the table before writing again. %s",
                        name(),
                        failure.getMessage())
                : failure;
    }

    private String name() {
        return parts.values().stream()
                .findFirst()
                .map(part -> "Commit " + part.id + " to " + part.table)
                .orElse("A commit without rows");
    }

    /** Has no effect once the commit is decided, and never fails. */
    private CompletableFuture<Void> abort() {
        return CompletableFuture.allOf(parts.values().stream().map(Part::abort).toArray(CompletableFuture<?>[]::new));
    }

    /** Aborts it, unless {@link #commit} or {@link #commitLater} has been called. */
    @Override
    public void close() {
        if (staging) {
            staging = false;
            abort().join();
        }
    }
}
