package io.firth.server.coordinator;

import static io.firth.ErrorCode.BUCKET_MOVED;
import static io.firth.ErrorCode.COMMIT_ABORTED;
import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.PERMISSION_DENIED;
import static io.firth.ErrorCode.UNSUPPORTED;
import static io.firth.proto.Grant.Right.ADMIN;
import static io.firth.proto.Grant.Right.READ;
import static io.firth.proto.Grant.Right.WRITE;

import com.google.common.primitives.Ints;
import io.firth.FirthException;
import io.firth.filter.Filters;
import io.firth.proto.AllocateIds;
import io.firth.proto.Change;
import io.firth.proto.ChangeResult;
import io.firth.proto.CommitRequest;
import io.firth.proto.CommitStatus;
import io.firth.proto.ConnectorList;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.DatabaseList;
import io.firth.proto.DescribeTableRequest;
import io.firth.proto.GroupOrder;
import io.firth.proto.IdRange;
import io.firth.proto.LeaseList;
import io.firth.proto.ListConnectorsRequest;
import io.firth.proto.ListLeasesRequest;
import io.firth.proto.ListTablesRequest;
import io.firth.proto.ResolveRequest;
import io.firth.proto.Route;
import io.firth.proto.StagedAttempt;
import io.firth.proto.TableList;
import io.firth.proto.TableView;
import io.firth.server.cluster.Peers;
import io.firth.server.raft.RaftGroupHandle;
import io.firth.server.security.Caller;
import io.firth.spec.Bucket;
import io.firth.spec.MergeSpec;
import io.firth.spec.TableSpec;
import io.firth.table.TablePath;
import io.firth.wire.Threads;
import java.time.Clock;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What can be asked of the coordinator's leader, and the work that it does by itself. Thread-safe. */
public final class Coordinator implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(Coordinator.class);
    private static final long COMMIT_WAIT_SECONDS = 10;
    private static final int MAX_ID_CHARS = 1024;

    private final MetadataLog metadata;
    private final Groups groups;
    private final Steward steward;
    private final Publisher publisher;
    private final AutoPartitioning partitioning;
    private final Housekeeping housekeeping;
    private final Dispatcher dispatcher;
    private final ScheduledExecutorService timer = Threads.timer("coordinator");

    /** Apart, since housekeeping may wait for a commit to be published. */
    private final ScheduledExecutorService chores = Threads.timer("housekeeping");

    /** Its background work rests while the replica does not lead. */
    public Coordinator(
            RaftGroupHandle raft,
            CoordinatorMachine machine,
            Peers peers,
            Groups groups,
            Steward.Settings settings,
            Clock clock) {
        this.metadata =
                new MetadataLog(raft, machine, clock, () -> peers.topology().getProtocol());
        this.groups = groups;
        steward = new Steward(metadata, peers, settings);
        publisher = new Publisher(metadata, groups);
        dispatcher = new Dispatcher(metadata, groups);
        partitioning = new AutoPartitioning(metadata, publisher);
        housekeeping = new Housekeeping(metadata, groups, partitioning);
        Threads.repeat(timer, Duration.ofMillis(250), "Publishing", publisher::resume);
        Threads.repeat(timer, Duration.ofMillis(250), "Looking after the cluster", steward::run);
        Threads.repeat(chores, settings.housekeeping(), "Housekeeping", () -> {
            if (isReady()) {
                housekeeping.run();
            }
        });
    }

    public Steward steward() {
        return steward;
    }

    public Dispatcher dispatcher() {
        return dispatcher;
    }

    /** Whether it leads, and has stored the cluster's first topology. */
    public boolean isReady() {
        return metadata.raft().isLeader()
                && metadata.peek(state -> state.catalog.topology().getVersion() > 0);
    }

    private void authorize(Caller caller, Consumer<ChangeRights> check) {
        if (!caller.unrestricted()) {
            Metadata unused = metadata.read(state -> {
                check.accept(new ChangeRights(caller, state));
                return state;
            });
        }
    }

    /** Those in which the caller may see something. */
    public DatabaseList databases(Caller caller) {
        return metadata.read(state -> DatabaseList.newBuilder()
                .addAllDatabases(state.catalog.databases().stream()
                        .filter(database -> database.getName().equals(Catalog.DEFAULT_DATABASE)
                                || caller.seesInto(database.getName()))
                        .toList())
                .build());
    }

    public TableList tables(Caller caller, ListTablesRequest request) {
        return metadata.read(state -> {
            String database = request.getDatabase().isEmpty()
                    ? ""
                    : state.catalog.database(request.getDatabase()).getName();
            TableList.Builder list = TableList.newBuilder();
            if (caller.may(ADMIN, "", "")) {
                list.addAllAbandonedLakes(state.catalog.abandonedLakes());
            }
            state.catalog.tables().stream()
                    .filter(table -> !table.isStaged()
                            && caller.may(READ, table.spec)
                            && (database.isEmpty()
                                    || database.equals(table.spec.meta().getDatabase())))
                    .forEach(table -> {
                        list.addTables(table.spec.meta());

                        if (table.spec.hasLake()) {
                            list.putTiering(
                                    table.id(),
                                    TieringClaims.status(table, metadata.clock().millis()));
                        }
                    });
            return list.build();
        });
    }

    public TableView describe(Caller caller, DescribeTableRequest request) {
        return metadata.read(state -> {
            TableState table = request.getId() != 0
                    ? state.catalog.table(request.getId())
                    : state.catalog.table(new TablePath(request.getDatabase(), request.getName()));
            if (request.getId() != 0 && !caller.may(READ, table.spec)) {
                // Without its name, or counting through the ids would list every table.
                throw PERMISSION_DENIED.error(
                        "'%s' needs the read grant on the table with id %d.", caller.name(), table.id());
            }
            caller.check(READ, table.spec);
            return table.view(request.getWithPartitions()).toBuilder()
                    .setTiering(TieringClaims.status(table, metadata.clock().millis()))
                    .build();
        });
    }

    public LeaseList leases(Caller caller, ListLeasesRequest request) {
        long now = metadata.clock().millis();
        return metadata.read(state -> LeaseList.newBuilder()
                .addAllLeases((request.getName().isEmpty()
                                ? state.leases.all().stream()
                                : Stream.of(state.leases.get(request.getName())))
                        .filter(lease -> lease.getExpiresAt() > now
                                && caller.may(READ, state.catalog.table(lease.getTableId()).spec))
                        .toList())
                .build());
    }

    public ConnectorList connectors(Caller caller, ListConnectorsRequest request) {
        caller.check(ADMIN, "", "");
        Function<Metadata, ConnectorList> list = state -> ConnectorList.newBuilder()
                .setNow(metadata.clock().millis())
                .addAllConnectors(
                        request.getName().isEmpty()
                                ? state.connectors.all().stream()
                                        .map(connector -> connector.toBuilder()
                                                .clearPosition()
                                                .build())
                                        .toList()
                                : List.of(state.connectors.get(request.getName())))
                .build();
        return request.getMayBeStale() && isReady() ? metadata.peek(list) : metadata.read(list);
    }

    public ChangeResult apply(Caller caller, Change change) {
        if (change.getRequestId().length() > MAX_ID_CHARS) {
            throw LIMIT_EXCEEDED.error("A request's id may have %,d characters.", MAX_ID_CHARS);
        }
        if (caller.unrestricted()) {
            return apply(change);
        }
        return metadata.read(state -> {
                    // A change that is repeated was allowed the first time, and may have dropped what it names.
                    Optional<ChangeResult> earlier = state.answer(change);
                    if (earlier.isEmpty()) {
                        new ChangeRights(caller, state).check(change);
                    }
                    return earlier;
                })
                .orElseGet(() -> apply(change));
    }

    private ChangeResult apply(Change change) {
        if (change.getKindCase() == Change.KindCase.KIND_NOT_SET) {
            throw UNSUPPORTED.error("This server does not know the requested change. It may be older than the client.");
        }
        if (change.hasReportSeam()) {
            SeamChecks.checkOwn(groups, change.getReportSeam());
        }
        if (change.hasDeleteSubscription() && !change.getForce()) {
            dispatcher.checkUnused(change.getDeleteSubscription());
        }
        for (CommitRequest commit : change.getCommitsList()) {
            CommitStatus status = metadata.read(state -> state.commits.status(commit.getCommitId()));
            if (status.getState() == CommitStatus.State.OPEN) {
                check(commit, status.getTableId());
            }
        }
        ChangeResult result = metadata.propose(CoordinatorCommand.newBuilder().setChange(change));
        if (result.hasTable()) {
            partitioning.precreate(result.getTable().getId());
        }
        try {
            if (change.hasAbortCommit()) {
                housekeeping.discardOrphanedBatches();
            } else if (change.hasDropTable()
                    || change.hasDropDatabase()
                    || change.hasInstallTable()
                    || change.hasAbandonTable()) {
                housekeeping.purgeDroppedTables();
            }
        } catch (FirthException e) {
            log.warn("Housekeeping will clean up after {} later: {}", change.getKindCase(), e.getMessage());
        }
        return result;
    }

    /** Decides the commit if it is open, and waits a while for its publication. */
    public CompletableFuture<CommitStatus> commit(Caller caller, CommitRequest request) {
        long id = request.getCommitId();
        authorize(caller, rights -> rights.commit(id));
        CommitStatus status = metadata.read(state -> state.commits.status(id));
        if (status.getState() == CommitStatus.State.OPEN) {
            check(request, status.getTableId());
            status = metadata.propose(CoordinatorCommand.newBuilder().setDecide(request))
                    .getCommit();
        }
        return publisher
                .whenFinished(status)
                .completeOnTimeout(null, COMMIT_WAIT_SECONDS, TimeUnit.SECONDS)
                .thenApply(waited -> metadata.peek(state -> state.commits.status(id)));
    }

    private void check(CommitRequest request, long tableId) {
        TableSpec table = metadata.peek(state -> state.catalog.table(tableId).spec);
        if (request.getQueryId().length() > MAX_ID_CHARS) {
            throw LIMIT_EXCEEDED.error("A txnAppId may have %,d characters.", MAX_ID_CHARS);
        }
        for (int column : Filters.columns(request.getClearing().getMatching())) {
            if (!Ints.contains(table.partitionColumns(), column)) {
                throw INVALID_ARGUMENT.error("Only whole partitions of %s can be overwritten.", table);
            }
        }
        Map<Long, Long> staged = new HashMap<>();
        groups.askAll(GroupOrder.newBuilder().setCountStaged(request.getCommitId()))
                .values()
                .forEach(answer -> answer.getStagedBatchesMap()
                        .forEach((attempt, batches) -> staged.merge(attempt, batches, Long::sum)));
        for (StagedAttempt attempt : request.getAttemptsList()) {
            long found = staged.getOrDefault(attempt.getAttempt(), 0L);
            // The counts also vanish once a repeated request has published the commit; then the decision stands.
            if (found != attempt.getBatches()
                    && apply(Change.newBuilder()
                                            .setAbortCommit(request.getCommitId())
                                            .build())
                                    .getCommit()
                                    .getState()
                            == CommitStatus.State.ABORTED) {
                throw COMMIT_ABORTED.error(
                        "Commit %d to %s is aborted: attempt %d has %d staged batches instead of %d.",
                        request.getCommitId(), table, attempt.getAttempt(), found, attempt.getBatches());
            }
        }
    }

    public IdRange takeIds(AllocateIds request) {
        long first = metadata.propose(CoordinatorCommand.newBuilder().setAllocateIds(request))
                .getFirstId();
        return IdRange.newBuilder()
                .setTableId(request.getTableId())
                .setFirst(first)
                .setEnd(first + request.getCount())
                .build();
    }

    /** Applies retention now, with no grace period. */
    public void expire(Caller caller, long tableId) {
        authorize(caller, rights -> rights.table(ADMIN, tableId));
        housekeeping.expire(tableId, 0);
    }

    public void checkMayTier(Caller caller, long tableId) {
        authorize(caller, rights -> rights.table(WRITE, tableId));
    }

    /** A table as a replica group needs to know it. */
    public record Resolved(TableSpec table, boolean idsUsedUp) {}

    /** Like {@link #peek}, but linearizable. */
    public Resolved resolve(ResolveRequest request) {
        metadata.raft().catchUp();
        return peek(request.getRoute(), request.getBucketsList(), request.getCommitId());
    }

    /** Checks that the routed group hosts these buckets of the table, and that the commit, unless it is 0, is open. */
    public Resolved peek(Route route, List<Long> buckets, long commitId) {
        return metadata.peek(state -> {
            TableState table = state.catalog.table(route.getTableId());
            if (commitId != 0) {
                state.commits.checkOpen(commitId, table.id());
            }
            for (long id : buckets) {
                Bucket bucket = table.bucket(id)
                        .orElseThrow(() -> INVALID_ARGUMENT.error("%s has no bucket with id %d.", table.spec, id));
                if (bucket.group() != route.getGroup()) {
                    throw BUCKET_MOVED.error(
                            "Bucket %d of %s is in group %d, not %d.",
                            id, table.spec, bucket.group(), route.getGroup());
                }
            }
            MergeSpec merging = table.spec.merging();
            return new Resolved(table.spec, merging.autoIncrement() >= 0 && table.lastAutoId >= merging.maxId());
        });
    }

    @Override
    public void close() {
        Threads.stop(timer);
        Threads.stop(chores);
        publisher.close();
        dispatcher.close();
    }
}
