package io.firth.client.rpc;

import static io.firth.ErrorCode.LEASE_NOT_FOUND;
import static io.firth.ErrorCode.UNAVAILABLE;
import static io.firth.wire.Router.COORDINATOR;
import static java.util.Comparator.comparingLong;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.Maps;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.MessageLite;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.proto.Change;
import io.firth.proto.ChangeResult;
import io.firth.proto.ChangeToken;
import io.firth.proto.ClusterStatus;
import io.firth.proto.ClusterView;
import io.firth.proto.CommitRecord;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.DatabaseMeta;
import io.firth.proto.DescribeTableRequest;
import io.firth.proto.LeaseMeta;
import io.firth.proto.ListCommitsRequest;
import io.firth.proto.ListLeasesRequest;
import io.firth.proto.ListTablesRequest;
import io.firth.proto.Nothing;
import io.firth.proto.Property;
import io.firth.proto.ProtocolRange;
import io.firth.proto.Route;
import io.firth.proto.TableList;
import io.firth.proto.TableMeta;
import io.firth.proto.TableProperty;
import io.firth.proto.TableView;
import io.firth.proto.TieringStatus;
import io.firth.spec.ColumnVersions;
import io.firth.spec.Option;
import io.firth.spec.SavedQueries;
import io.firth.spec.TableSpec;
import io.firth.table.TablePath;
import io.firth.wire.Channels;
import io.firth.wire.Credentials;
import io.firth.wire.Protocol;
import io.firth.wire.Router;
import io.firth.wire.Threads;
import io.firth.wire.UnnamedTables;
import io.grpc.MethodDescriptor;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Function;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The calls to one cluster, each sent to whoever leads, and what its catalog says. Thread-safe. */
public final class Cluster implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(Cluster.class);

    private static final int RECENT_VIEW_BYTES = 16 << 20;
    private static final Duration CALL_DEADLINE = Duration.ofMinutes(2);
    private static final Duration CLEANUP_DEADLINE = Duration.ofSeconds(10);

    /** Long enough for an election. */
    private static final Duration CLEANUP_PATIENCE = Duration.ofSeconds(5);

    private final Map<String, String> options;
    private final Duration patience;
    private final Discovery discovery;
    private final Router router;
    private final ScheduledExecutorService timer = Threads.timer("client");
    private final Renewals renewals = new Renewals(change -> {
        Future<?> unused = changeIfReachableLater(change);
    });
    private final KnownTables tables = new KnownTables();
    private final Placements placements;

    /** By table id. */
    private final Cache<Long, TableView> recentViews = CacheBuilder.newBuilder()
            .maximumWeight(RECENT_VIEW_BYTES)
            .weigher((Long id, TableView view) -> view.getSerializedSize())
            .expireAfterWrite(Duration.ofSeconds(2))
            .build();

    private volatile boolean cleanupWentUnanswered;

    /** Asks {@code bootstrap} for addresses again whenever the servers that it knows stop answering. */
    public Cluster(Supplier<List<String>> bootstrap, Map<String, String> options) {
        this(bootstrap, options, Protocol.ONLY_NEWEST);
    }

    /**
     * For the parts of a node and the commands that look after servers, which must work in the middle of an upgrade.
     */
    public static Cluster ofAnyRelease(List<String> addresses, Map<String, String> options) {
        return new Cluster(() -> addresses, options, Protocol.SPOKEN);
    }

    private Cluster(Supplier<List<String>> bootstrap, Map<String, String> options, ProtocolRange spoken) {
        this.options = ClientOptions.ALL.check(options);
        patience = option(ClientOptions.RETRY_TIMEOUT);
        placements = new Placements(this::describeLater, patience);
        Credentials credentials = Credentials.of(this.options);
        Channels channels = new Channels(credentials);
        discovery = new Discovery(
                bootstrap,
                channels,
                spoken,
                new LostMajorities(ClientOptions.majorityTimeout(this.options), System::nanoTime));
        router = new Router(channels, discovery, refusal -> UnnamedTables.named(refusal, tables::find));
        try {
            Threads.join(
                    router.repeat(() -> discovery.of(Discovery.ANY_SERVER), option(ClientOptions.CONNECT_TIMEOUT)));
        } catch (FirthException e) {
            router.close();
            throw e.code() == ErrorCode.UNAVAILABLE
                    ? UNAVAILABLE.error(
                            "%s Check the address%s, or start a server with 'firth server'.",
                            e.getMessage(),
                            credentials.usesTls()
                                    ? " and the client.tls options"
                                    : " and whether it needs client.tls.ca")
                    : e;
        }
        Threads.repeat(timer, Renewals.TICK, "Renewing", renewals::tick);
    }

    public <T> T option(Option<T> option) {
        return option.get(options);
    }

    /** Only with {@link #ofAnyRelease} can it be older than the newest. */
    public int protocol() {
        return discovery.protocol();
    }

    Map<String, String> credentials() {
        return Maps.filterKeys(options, Credentials.OPTIONS::has);
    }

    /** For short tasks that never block. */
    public ScheduledExecutorService timer() {
        return timer;
    }

    public Renewals renewals() {
        return renewals;
    }

    public Placements placements() {
        return placements;
    }

    public Route route(long tableId, int group) {

        return Route.newBuilder()
                .setRevision(tables.find(tableId)
                        .map(known -> known.meta().getRevision())
                        .orElse(0))
                .setTableId(tableId)
                .setGroup(group)
                .setPlacementEpoch(discovery.placementEpoch())
                .build();
    }

    /** For a request that names columns. */
    public Route route(TableSpec table, int group) {
        return route(table.id(), group).toBuilder()
                .setSchemaId(table.schemaId())
                .build();
    }

    public <Q extends MessageLite, R> CompletableFuture<R> send(int group, MethodDescriptor<Q, R> method, Q request) {
        return router.call(group, method, request, CALL_DEADLINE, patience);
    }

    /** Calls the group that has a bucket, which was {@code group} when the caller learned of it. */
    public <Q extends MessageLite, R> CompletableFuture<R> sendToBucket(
            TableSpec table, long bucket, int group, MethodDescriptor<Q, R> method, Function<Route, Q> request) {
        return placements.follow(table.id(), () -> {
            int current = placements.groupOf(bucket, group);
            return send(current, method, request.apply(route(table, current)));
        });
    }

    /** See {@link Router#poll}. */
    public <Q extends MessageLite, R> CompletableFuture<R> poll(int group, MethodDescriptor<Q, R> method, Q request) {
        return router.poll(group, method, request, CALL_DEADLINE, patience);
    }

    /** Calls the coordinator about work that takes as long as its rows need, and waits. */
    public <Q extends MessageLite, R> R askWithoutDeadline(MethodDescriptor<Q, R> method, Q request) {
        return Threads.join(sendWithoutDeadline(method, request));
    }

    public <Q extends MessageLite, R> CompletableFuture<R> sendWithoutDeadline(
            MethodDescriptor<Q, R> method, Q request) {
        return router.call(COORDINATOR, method, request, Duration.ZERO, patience);
    }

    /** Calls the coordinator and waits. */
    @CanIgnoreReturnValue
    public <Q extends MessageLite, R> R ask(MethodDescriptor<Q, R> method, Q request) {
        return Threads.join(send(COORDINATOR, method, request));
    }

    /** For a change that does no harm when it is applied twice. */
    @CanIgnoreReturnValue
    public ChangeResult change(Change.Builder change) {
        return ask(CoordinatorServiceGrpc.getApplyMethod(), change.build());
    }

    /** For a change that a retry must not repeat. */
    @CanIgnoreReturnValue
    public ChangeResult changeOnce(Change.Builder change) {
        return change(change.setRequestId(UUID.randomUUID().toString()));
    }

    /**
     * For cleaning up: the change follows a new leader, but waits for no server to come back, and its failure does no
     * harm.
     */
    public void changeIfReachable(Change change) {
        changeIfReachableLater(change).join();
    }

    /** Says whether it was applied, and never fails. */
    public CompletableFuture<Boolean> changeIfReachableLater(Change change) {
        // So that closing many things in a cluster that is down waits only once.
        Duration brief = discovery.isLone() || cleanupWentUnanswered ? Duration.ZERO : CLEANUP_PATIENCE;
        return router.call(COORDINATOR, CoordinatorServiceGrpc.getApplyMethod(), change, CLEANUP_DEADLINE, brief)
                .handle((result, failure) -> {
                    cleanupWentUnanswered =
                            failure != null && FirthException.of(failure).code() == UNAVAILABLE;
                    if (failure != null) {
                        log.debug("{} failed: {}", change.getKindCase(), failure.getMessage());
                    }
                    return failure == null;
                });
    }

    public ClusterView view() {
        return ask(CoordinatorServiceGrpc.getDescribeClusterMethod(), Nothing.getDefaultInstance());
    }

    /** As the coordinator sees it, or any server if there is none. */
    public ClusterStatus status() {
        discovery.doubt();
        Function<Integer, CompletableFuture<ClusterStatus>> from = group -> router.call(
                group,
                CoordinatorServiceGrpc.getStatusMethod(),
                Nothing.getDefaultInstance(),
                CLEANUP_DEADLINE,
                Duration.ofSeconds(2));
        return Threads.join(from.apply(COORDINATOR).exceptionallyCompose(failure -> from.apply(Discovery.ANY_SERVER)));
    }

    public List<DatabaseMeta> databases() {
        return ask(CoordinatorServiceGrpc.getListDatabasesMethod(), Nothing.getDefaultInstance())
                .getDatabasesList();
    }

    /** Of every database, if the name is empty. */
    public TableList tables(String database) {
        return ask(
                CoordinatorServiceGrpc.getListTablesMethod(),
                ListTablesRequest.newBuilder().setDatabase(database).build());
    }

    /** The tables that have changed since an earlier answer's token, or all of them. */
    public TableList tablesSince(ChangeToken token) {
        return ask(
                CoordinatorServiceGrpc.getListTablesMethod(),
                ListTablesRequest.newBuilder().setSince(token).build());
    }

    public List<LeaseMeta> leases() {
        return ask(CoordinatorServiceGrpc.getListLeasesMethod(), ListLeasesRequest.getDefaultInstance())
                .getLeasesList();
    }

    public LeaseMeta lease(String name) {
        return ask(
                        CoordinatorServiceGrpc.getListLeasesMethod(),
                        ListLeasesRequest.newBuilder().setName(name).build())
                .getLeasesList()
                .stream()
                .filter(lease -> lease.getName().equals(name))
                .findFirst()
                .orElseThrow(() -> LEASE_NOT_FOUND.error("There is no lease '%s'. It may have lapsed.", name));
    }

    /** Empty if no commit to the table has set it. */
    public Optional<Property> property(long tableId, String name) {
        return Optional.of(ask(
                        CoordinatorServiceGrpc.getGetPropertyMethod(),
                        TableProperty.newBuilder()
                                .setTableId(tableId)
                                .setName(name)
                                .build()))
                .filter(property -> !property.getName().isEmpty());
    }

    /** It refuses a plain view, which {@link #tableOrView} gives too. */
    public TableSpec table(TablePath path) {
        TableSpec table = tableOrView(path);
        SavedQueries.checkHasRows(table);
        return table;
    }

    public TableSpec tableOrView(TablePath path) {
        return spec(describe(DescribeTableRequest.newBuilder()
                        .setDatabase(path.database())
                        .setName(path.name()))
                .getTable());
    }

    public Optional<TableSpec> findTable(TablePath path) {
        try {
            return Optional.of(tableOrView(path));
        } catch (FirthException e) {
            if (e.code() != ErrorCode.TABLE_NOT_FOUND) {
                throw e;
            }
            return Optional.empty();
        }
    }

    /**
     * The table's metadata at this revision or a later one, with the columns in the positions that they had at this
     * one.
     */
    public TableSpec table(long id, int revision) {
        return ColumnVersions.atRevision(
                tables.find(id)
                        .filter(known -> known.meta().getRevision() >= revision)
                        .orElseGet(() ->
                                spec(describe(DescribeTableRequest.newBuilder().setId(id))
                                        .getTable())),
                revision);
    }

    /** As far as this connection has heard. */
    public TableSpec latestKnown(long id) {
        return tables.find(id)
                .orElseGet(() -> spec(
                        describe(DescribeTableRequest.newBuilder().setId(id)).getTable()));
    }

    /** The table's commits from one number to another, as far as they are remembered, the oldest first. */
    public List<CommitRecord> commits(long tableId, long first, long last) {
        return ask(
                        CoordinatorServiceGrpc.getListCommitsMethod(),
                        ListCommitsRequest.newBuilder()
                                .setTableId(tableId)
                                .setFirst(first)
                                .setLast(last)
                                .build())
                .getCommitsList();
    }

    /** Those that are kept for UNDROP, the last to be dropped first. */
    public List<TableMeta> droppedTables() {
        return ask(
                        CoordinatorServiceGrpc.getListTablesMethod(),
                        ListTablesRequest.newBuilder().setDropped(true).build())
                .getTablesList()
                .stream()
                .sorted(comparingLong(TableMeta::getDroppedAt)
                        .thenComparingLong(TableMeta::getId)
                        .reversed())
                .toList();
    }

    /** With its partitions, floors and seam. */
    public TableView describe(long tableId) {
        return Threads.join(describeLater(tableId));
    }

    /** As {@link #describe}, but it may be two seconds old, if the table has not been altered or rescaled since. */
    public TableView describeRecently(TableSpec table) {
        TableView view = recentViews.getIfPresent(table.id());
        if (view == null
                || !view.getTable().getUid().equals(table.meta().getUid())
                || view.getTable().getRevision()
                        < tables.find(table.id()).orElse(table).meta().getRevision()) {
            view = describe(table.id());
            recentViews.put(table.id(), view);
        }
        return view;
    }

    public CompletableFuture<TableView> describeLater(long tableId) {
        return send(
                COORDINATOR,
                CoordinatorServiceGrpc.getDescribeTableMethod(),
                DescribeTableRequest.newBuilder()
                        .setId(tableId)
                        .setWithPartitions(true)
                        .build());
    }

    public TieringStatus tiering(long tableId) {
        return describe(DescribeTableRequest.newBuilder().setId(tableId)).getTiering();
    }

    private TableView describe(DescribeTableRequest.Builder request) {
        return ask(CoordinatorServiceGrpc.getDescribeTableMethod(), request.build());
    }

    public TableSpec spec(TableMeta meta) {
        return tables.learn(meta);
    }

    @Override
    public void close() {
        timer.shutdownNow();
        router.close();
    }
}
