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
import java.time.Duration;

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
        CommitRequest request = content.setCommitId(id).build();
        CommitStatus.State state = CommitStatus.State.OPEN;
        try (hold) {
            while (state != CommitStatus.State.PUBLISHED) {
                state = cluster.ask(CoordinatorServiceGrpc.getCommitMethod(), request)
                        .getState();
                if (state == CommitStatus.State.ABORTED) {
                    throw COMMIT_ABORTED.error(
                            "Commit %d to %s was aborted: it timed out, or the table was dropped. It wrote nothing.",
                            id, table);
                }
            }
        } catch (FirthException e) {
            if (e.code() == ErrorCode.UNAVAILABLE
                    || e.code() == ErrorCode.IO_ERROR
                    || state == CommitStatus.State.DECIDED) {
                throw OUTCOME_UNKNOWN.causedBy(
                        e,
                        "Commit %d to %s: outcome unknown. Either all of it appears or none does; check the table before writing again. %s",
                        id,
                        table,
                        e.getMessage());
            }
            throw e;
        }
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
