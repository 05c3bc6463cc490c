package io.firth.client.write;

import static io.firth.ErrorCode.COMMIT_ABORTED;
import static io.firth.ErrorCode.OUTCOME_UNKNOWN;

import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Renewals;
import io.firth.proto.Change;
import io.firth.proto.Clearing;
import io.firth.proto.CommitRequest;
import io.firth.proto.CommitStatus;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.TableId;
import io.firth.spec.TableSpec;
import io.firth.wire.Router;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/** A commit that is open: writers stage into it, and then all of their rows appear at once, or none ever does. */
public final class StagedCommit {
    /** The coordinator waits twice as long. */
    private static final Duration LIFETIME = Duration.ofMinutes(5);

    private final Cluster cluster;
    private final TableSpec table;
    private final long id;
    private final Renewals.Hold hold;

    public StagedCommit(Cluster cluster, TableSpec table) {
        this.cluster = cluster;
        this.table = table;
        id = cluster.changeOnce(
                        Change.newBuilder().setBeginCommit(TableId.newBuilder().setId(table.id())))
                .getCommit()
                .getCommitId();
        hold = cluster.renewals().hold(Change.newBuilder().setRenewCommit(id).build(), LIFETIME, true);
    }

    /** Empties partitions in a commit of its own. */
    public static void clear(Cluster cluster, TableSpec table, Clearing.Builder clearing) {
        StagedCommit commit = new StagedCommit(cluster, table);
        try {
            commit.commit(CommitRequest.newBuilder().setOperation("DELETE").setClearing(clearing));
        } catch (FirthException e) {
            commit.abort();
            throw e;
        }
    }

    public long id() {
        return id;
    }

    /** Returns once every scan that is planned from then on sees the commit. */
    public void commit(CommitRequest.Builder content) {
        CompletableFuture<?> published = commitLater(content);
        try {
            Threads.join(published);
        } finally {
            published.cancel(false);
        }
    }

    /** It may have to wait for another statement, for as long as that runs. Cancelling it only stops the waiting. */
    public CompletableFuture<?> commitLater(CommitRequest.Builder content) {
        CompletableFuture<Boolean> published = new CompletableFuture<>();
        ask(content.setCommitId(id).build(), false, published);
        Future<?> unused = published.whenComplete((done, failure) -> hold.close());
        return published;
    }

    private void ask(CommitRequest request, boolean decided, CompletableFuture<Boolean> published) {
        Future<?> unused = cluster.send(Router.COORDINATOR, CoordinatorServiceGrpc.getCommitMethod(), request)
                .whenComplete((status, failure) -> {
                    if (failure != null) {
                        published.completeExceptionally(explain(FirthException.of(failure), decided));
                    } else if (status.getState() == CommitStatus.State.ABORTED) {
                        published.completeExceptionally(COMMIT_ABORTED.error(
                                "Commit %d to %s was aborted: it timed out, or the table was dropped. It wrote nothing.",
                                id, table));
                    } else if (status.getState() == CommitStatus.State.PUBLISHED) {
                        published.complete(true);
                    } else if (!published.isDone()) {
                        ask(request, status.getState() == CommitStatus.State.DECIDED, published);
                    }
                });
    }

    private FirthException explain(FirthException failure, boolean decided) {
        return failure.code() == ErrorCode.UNAVAILABLE || failure.code() == ErrorCode.IO_ERROR || decided
                ? OUTCOME_UNKNOWN.causedBy(
                        failure,
                        "Commit %d to %s: outcome unknown. Either all of it appears or none does; check the table before writing again. %s",
                        id,
                        table,
                        failure.getMessage())
                : failure;
    }

    /** For one that was committed together with another table's. */
    public void forget() {
        hold.close();
    }

    /** Has no effect once the commit is decided. If the server is away, the commit times out there instead. */
    public void abort() {
        hold.close();
        cluster.changeIfReachable(Change.newBuilder().setAbortCommit(id).build());
    }
}
