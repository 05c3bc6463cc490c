package io.firth.server.coordinator;

import static io.firth.ErrorCode.BUCKET_MOVED;
import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.PERMISSION_DENIED;
import static io.firth.ErrorCode.UNSUPPORTED;
import static io.firth.proto.Grant.Right.ADMIN;
import static io.firth.proto.Grant.Right.READ;
import static io.firth.proto.Grant.Right.WRITE;

import io.firth.FirthException;
import io.firth.commit.Owners;
import io.firth.proto.AllocateIds;
import io.firth.proto.Change;
import io.firth.proto.ChangeResult;
import io.firth.proto.CommitRequest;
import io.firth.proto.CommitStatus;
import io.firth.proto.ConnectorList;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.DatabaseList;
import io.firth.proto.DescribeTableRequest;
import io.firth.proto.IdRange;
import io.firth.proto.LeaseList;
import io.firth.proto.ListConnectorsRequest;
import io.firth.proto.ListLeasesRequest;
import io.firth.proto.ListTablesRequest;
import io.firth.proto.MomentReply;
import io.firth.proto.MomentRequest;
import io.firth.proto.Property;
import io.firth.proto.ResolveRequest;
import io.firth.proto.Route;
import io.firth.proto.TableList;
import io.firth.proto.TableProperty;
import io.firth.proto.TableView;
import io.firth.proto.Turn;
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
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What can be asked of the coordinator's leader, and the work that it does by itself. Thread-safe. */
public final class Coordinator implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(Coordinator.class);

    private final MetadataLog metadata;
    private final Groups groups;
    private final Steward steward;
    private final Publisher publisher;
    private final TurnKeeper turns;
    private final Committer committer;
    private final Moments moments;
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
        turns = new TurnKeeper(metadata, groups, settings.longestTurn());
        committer = new Committer(metadata, groups, turns, publisher);
        moments = new Moments(metadata, groups);
        dispatcher = new Dispatcher(metadata, groups);
        partitioning = new AutoPartitioning(metadata, committer);
        housekeeping = new Housekeeping(metadata, groups, partitioning);
        Threads.repeat(timer, Duration.ofMillis(250), "Publishing", publisher::resume);
        Threads.repeat(timer, Duration.ofMillis(250), "Looking after turns", () -> {
            committer.renewTurns();
            turns.resume();
        });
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
                    ? readable(caller, state, request.getId())
                    : state.catalog.table(new TablePath(request.getDatabase(), request.getName()));
            caller.check(READ, table.spec);
            return state.view(table, request.getWithPartitions()).toBuilder()
                    .setTiering(TieringClaims.status(table, metadata.clock().millis()))
                    .build();
        });
    }

    private static TableState readable(Caller caller, Metadata state, long tableId) {
        TableState table = state.catalog.table(tableId);
        if (!caller.may(READ, table.spec)) {
            // Without its name, or counting through the ids would list every table.
            throw PERMISSION_DENIED.error(
                    "'%s' needs the read grant on the table with id %d.", caller.name(), table.id());
        }
        return table;
    }

    public CompletableFuture<MomentReply> takeMoment(Caller caller, MomentRequest request) {
        if (request.getTablesList().stream()
                        .map(MomentRequest.Table::getId)
                        .distinct()
                        .count()
                < request.getTablesCount()) {
            throw INVALID_ARGUMENT.error("A request names a table twice.");
        }
        authorize(
                caller,
                rights -> request.getTablesList().forEach(table -> readable(caller, rights.state(), table.getId())));
        return moments.take(request);
    }

    /** Of a table. */
    public Property property(Caller caller, TableProperty wanted) {
        return metadata.read(state -> state.properties.get(
                Owners.table(readable(caller, state, wanted.getTableId()).id()), wanted.getName()));
    }

    public LeaseList leases(Caller caller, ListLeasesRequest request) {
        long now = metadata.clock().millis();
        return metadata.read(state -> LeaseList.newBuilder()
                .addAllLeases((request.getName().isEmpty()
                                ? state.holds.leases().stream()
                                : Stream.of(state.holds.get(request.getName())))
                        .filter(lease -> !Holds.hasLapsed(lease, now)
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
                                ? state.connectors.all()
                                : List.of(state.connectors.withPosition(request.getName())))
                .build();
        return request.getMayBeStale() && isReady() ? metadata.peek(list) : metadata.read(list);
    }

    public ChangeResult apply(Caller caller, Change change) {
        if (change.getRequestId().length() > CommitRules.MAX_ID_CHARS) {
            throw LIMIT_EXCEEDED.error("A request's id may have %,d characters.", CommitRules.MAX_ID_CHARS);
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
        if (change.hasRenewTurn()) {
            turns.renew(change.getRenewTurn());
            return ChangeResult.getDefaultInstance();
        }
        if (change.hasReportSeam()) {
            SeamChecks.checkOwn(groups, change.getReportSeam());
        }
        if (change.hasDeleteSubscription() && !change.getForce()) {
            dispatcher.checkUnused(change.getDeleteSubscription());
        }
        ChangeResult result = metadata.propose(CoordinatorCommand.newBuilder().setChange(change));
        // The change is made, so it must not be reported as failed.
        try {
            if (result.hasTable()) {
                partitioning.precreate(result.getTable().getId());
            } else if (change.hasEndTurn()) {
                turns.liftFences();
            } else if (change.hasAbortCommit()) {
                housekeeping.discardOrphanedBatches();
            } else if (change.hasDropTable()
                    || change.hasDropDatabase()
                    || change.hasInstallTable()
                    || change.hasAbandonTable()) {
                housekeeping.purgeDroppedTables();
            }
        } catch (FirthException e) {
            log.warn("Housekeeping will finish {} later: {}", change.getKindCase(), e.getMessage());
        }
        return result;
    }

    /** Waits a while for the commit to be decided and published. */
    public CompletableFuture<CommitStatus> commit(Caller caller, CommitRequest request) {
        authorize(caller, rights -> rights.commit(request));
        return committer.commit(request, caller.name());
    }

    /** The answer has no number if the turn has to wait on. */
    public CompletableFuture<Turn> takeTurn(Caller caller, Turn wanted) {
        if (wanted.getId().isEmpty()
                || wanted.getId().length() > CommitRules.MAX_ID_CHARS
                || wanted.getWritesCount() != 1
                || wanted.getReadsCount() > CommitRules.MAX_ID_CHARS
                || (wanted.getMode() != Turn.Mode.HOLD && wanted.getMode() != Turn.Mode.WATCH)) {
            throw INVALID_ARGUMENT.error(
                    "A turn needs a short id, one table to write, at most 1,024 to read, and to hold or to watch.");
        }
        authorize(caller, rights -> {
            rights.turn(wanted);
            rights.state().turns.find(wanted.getId()).ifPresent(rights::turn);
        });
        TableState unused = metadata.read(state -> state.catalog.table(wanted.getWrites(0)));
        return turns.take(wanted)
                .thenApply(taken -> taken.map(TurnKeeper.Taken::turn).orElse(Turn.getDefaultInstance()));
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
        committer.close();
        turns.close();
        moments.close();
        publisher.close();
        dispatcher.close();
    }
}
