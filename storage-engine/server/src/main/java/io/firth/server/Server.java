package io.firth.server;

import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Suppliers;
import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import com.google.common.io.Closer;
import com.google.common.util.concurrent.Uninterruptibles;
import com.google.protobuf.ByteString;
import io.firth.FirthException;
import io.firth.proto.LakeRequest;
import io.firth.proto.ServerMeta;
import io.firth.proto.TableMeta;
import io.firth.proto.TierResult;
import io.firth.server.cluster.IdentityFile;
import io.firth.server.cluster.ObservedCluster;
import io.firth.server.cluster.Peers;
import io.firth.server.coordinator.CoordinatorSettings;
import io.firth.server.coordinator.LakeOperations;
import io.firth.server.coordinator.placement.TopologyController;
import io.firth.server.group.LakeRows;
import io.firth.server.host.DiskReserve;
import io.firth.server.host.FileEraser;
import io.firth.server.host.FileScrubber;
import io.firth.server.host.Health;
import io.firth.server.host.PlanReconciler;
import io.firth.server.host.ReplicaFactory;
import io.firth.server.host.ReplicaSupervisor;
import io.firth.server.host.Replicas;
import io.firth.server.host.SegmentUploader;
import io.firth.server.host.SpaceReclaimer;
import io.firth.server.kv.KvMemory;
import io.firth.server.log.RemoteCache;
import io.firth.server.log.RemoteFiles;
import io.firth.server.quota.Budgets;
import io.firth.server.raft.RaftNode;
import io.firth.server.raft.RaftSettings;
import io.firth.server.rpc.OwnStorage;
import io.firth.server.rpc.Ports;
import io.firth.server.security.Caller;
import io.firth.server.security.Security;
import io.firth.server.security.SecurityOptions;
import io.firth.server.subscription.DeadLetterSink;
import io.firth.spec.Option;
import io.firth.wire.Credentials;
import io.firth.wire.Protocol;
import io.firth.wire.Threads;
import io.grpc.BindableService;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Predicate;
import java.util.function.Supplier;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/** A running storage server. It knows no lake format and no file system but its own: a node attaches those. */
public final class Server implements Closeable {
    private static final Duration PASSWORD_RELOAD = Duration.ofSeconds(1);

    private final ServerConfig config;
    private final Closer parts;
    private final MeterRegistry metrics;
    private final Security security;
    private final Peers peers;
    private final Replicas replicas;
    private final ReplicaSupervisor supervisor;
    private final FileEraser eraser;
    private final Budgets budgets;
    private final Ports ports;
    private final Health health;
    private final FolderMove move;
    private final CompletableFuture<List<TableMeta>> moved = new CompletableFuture<>();
    private final String address;
    private final String localAddress;
    private final Map<String, InetSocketAddress> sockets;
    private final CompletableFuture<LakeOperations> lakes = new CompletableFuture<>();
    private final Supplier<ObservedCluster> observedLately =
            Suppliers.memoizeWithExpiration(this::observed, Duration.ofMillis(250));

    private Server(ServerConfig config, RemoteFiles remote, MeterRegistry metrics, Closer parts) throws IOException {
        this.config = config;
        this.parts = parts;
        this.metrics = metrics;
        security = new Security(config.options());
        DataFolder data = parts.register(DataFolder.lock(config.data()));
        Listeners listeners = new Listeners(config, security);
        IdentityFile identity = new IdentityFile(data.identity());
        Membership membership = new Membership(config, data, identity, listeners);
        membership.settle(security);
        data.createFolders(security.authenticates()
                && ServerOptions.WAREHOUSE.find(config.options()).isEmpty());

        peers = new Peers(identity, Credentials.of(security.clientOptions()));
        parts.register(peers::close);
        peers.checkNotReplaced();
        boolean alone = peers.isAlone();
        move = new FolderMove(data.root(), identity.get(), config.options());
        move.checkMayOpen();
        KvMemory memory = parts.register(new KvMemory(option(ServerOptions.KV_MEMORY)));
        RaftNode raft = parts.register(
                new RaftNode(data.raft(), identity.get(), raftSettings(), option(ServerOptions.COPY_RATE)));
        DiskReserve disk = new DiskReserve(data.root(), option(ServerOptions.DISK_RESERVE));
        replicas = new Replicas(peers, disk, raft.offers());
        RemoteCache cache = new RemoteCache(data.root().resolve("cache"), remote, option(ServerOptions.REMOTE_CACHE));
        eraser = new FileEraser(replicas, peers, cache);
        supervisor = parts.register(new ReplicaSupervisor(replicas, factory(raft, data, memory, cache), peers, disk));
        peers.start(supervisor::report);
        raft.electAtOnce(alone);
        supervisor.openAll();
        if (alone) {
            replicas.awaitLeading();
            raft.electAtOnce(false);
            replicas.coordinator().topology().speakNewest(peers.self());
            // Before anyone can ask where a lake is.
            moved.complete(move.follow(replicas.coordinator()));
        }

        budgets = new Budgets(peers::topology, config.clock(), metrics);
        ports = parts.register(new Ports(security, membership::greeting));
        sockets = Map.copyOf(listeners.sockets());
        Map<String, Integer> bound = ports.serveAt(
                listeners.sockets(),
                new Ports.Services(
                        replicas,
                        supervisor,
                        peers,
                        new AttachedLakes(),
                        eraser,
                        option(ServerOptions.REQUEST_MEMORY),
                        budgets,
                        config.clock(),
                        metrics));
        ServerMeta self = membership.complete(listeners.describe(bound, raft.port()));
        if (alone) {
            peers.learn(replicas.coordinator().topology().register(self));
        }
        ports.open();
        address = self.getAddress();
        // A certificate names the advertised host.
        localAddress = security.tls().isPresent() ? address : listeners.local(bound);
        health = new Health(peers);
        new ClusterGauges(metrics, peers).register(replicas);
        startBackgroundWork(self, remote, data);
        parts.register(new SpaceReclaimer(replicas, peers, disk, option(ServerOptions.HOUSEKEEPING))::close);
        data.announce(localAddress);
    }

    /** Stands for what the node will attach. */
    private final class AttachedLakes implements LakeOperations {
        @Override
        public CompletableFuture<TierResult> run(LakeRequest request) {
            if (isBeingUpgraded()) {
                throw UNAVAILABLE.error("Tiering waits until every server is upgraded.");
            }
            return lakes.thenCompose(attached -> attached.run(request));
        }

        @Override
        public void check(Proposal proposal) {
            if (lakes.isDone()) {
                lakes.join().check(proposal);
            }
        }
    }

    private <T> T option(Option<T> option) {
        return option.get(config.options());
    }

    private RaftSettings raftSettings() {
        return new RaftSettings(
                config.portAfter(1),
                option(ServerOptions.ELECTION_TIMEOUT),
                security.tls().map(tls -> new RaftSettings.Tls(tls.keys(), tls.servers())));
    }

    private ReplicaFactory factory(RaftNode raft, DataFolder data, KvMemory memory, RemoteCache cache)
            throws IOException {
        Optional<String> warehouse = ServerOptions.WAREHOUSE.find(config.options());
        return new ReplicaFactory(
                raft,
                data.live(),
                memory,
                option(ServerOptions.SEGMENT_SIZE),
                option(ServerOptions.CHECKPOINT_SIZE),
                cache,
                new CoordinatorSettings(
                        new TopologyController.Settings(
                                warehouse.orElse(
                                        FolderMove.defaultWarehouse(data.root()).toString()),
                                warehouse.isPresent(),
                                option(ServerOptions.LOST_AFTER)),
                        option(ServerOptions.HOUSEKEEPING),
                        option(ServerOptions.LONGEST_TURN),
                        option(ServerOptions.DROP_RETENTION)),
                config.clock());
    }

    private void startBackgroundWork(ServerMeta self, RemoteFiles remote, DataFolder data) {
        parts.register(new FileScrubber(replicas, option(ServerOptions.SCRUB))::close);
        ServerOptions.REMOTE_LOG.find(config.options()).ifPresent(location -> {
            String folder = SegmentUploader.folderIn(location, peers.topology());
            SegmentUploader uploader = new SegmentUploader(
                    replicas,
                    peers,
                    new SegmentUploader.Target(remote, folder, data.format()),
                    option(ServerOptions.REMOTE_AFTER),
                    option(ServerOptions.HOUSEKEEPING));
            parts.register(uploader::close);
            eraser.useRemoteLog(uploader);
        });
        if (SecurityOptions.PASSWORDS.find(config.options()).isPresent()) {
            ScheduledExecutorService timer = Threads.timer("passwords");
            parts.register(() -> Threads.stop(timer));
            Threads.repeat(timer, PASSWORD_RELOAD, "Reading the passwords", security::reloadPasswords);
        }
        if (!moved.isDone()) {
            ScheduledExecutorService timer = Threads.timer("move");
            parts.register(() -> Threads.stop(timer));
            Threads.repeat(timer, Duration.ofSeconds(1), "Noting where the data folder is", () -> {
                if (problem().isEmpty() && !isBeingUpgraded()) {
                    moved.complete(move.follow(peers));
                    timer.shutdown();
                }
            });
        }
        parts.register(new PlanReconciler(replicas, supervisor, peers, self)::close);
    }

    /** For tests and benchmarks: with no metrics, and no way to reach a remote log. */
    public static Server start(ServerConfig config) {
        return start(config, RemoteFiles.NONE, new CompositeMeterRegistry());
    }

    /**
     * Returns once the server is a member of a cluster and has opened its replicas. One that is alone then takes
     * writes.
     */
    public static Server start(ServerConfig config, RemoteFiles remote, MeterRegistry metrics) {
        // Ratis's threads take after the one that starts them, and must not keep a Spark driver alive.
        FutureTask<Server> starting = new FutureTask<>(() -> {
            Closer parts = Closer.create();
            try {
                return new Server(config, remote, metrics, parts);
            } catch (IOException | RuntimeException e) {
                parts.close();
                throw e;
            }
        });
        Threads.named("start").newThread(starting).start();
        try {
            return requireNonNull(Uninterruptibles.getUninterruptibly(starting));
        } catch (ExecutionException e) {
            throw FirthException.of(e);
        }
    }

    /** Gives the server something to run tiering rounds with. Requests for a round wait until it has. */
    public void attachTiering(LakeOperations operations) {
        lakes.complete(operations);
    }

    /**
     * Gives the server something that mends the lake of a table whose folder has moved, and says whether it could.
     * Those that it could not are tried again at the next start. A server that is alone has called it for each when
     * this returns.
     */
    public void attachRelocation(Predicate<TableMeta> relocate) {
        Future<?> unused = moved.thenAccept(tables -> {
            if (tables.stream().filter(relocate.negate()).toList().isEmpty()) {
                move.finish();
            }
        });
    }

    /** Gives the server something to load the rows of retired partitions with. */
    public void attachLakes(LakeRows rows) {
        supervisor.attach(rows);
    }

    /** See {@link Ports#attach}. */
    public void attach(BindableService service) {
        ports.attach(service);
    }

    /** If it leads the coordinator: moves the records that have had their last attempt. One thread at a time. */
    public void moveDeadLetters(DeadLetterSink sink) {
        if (replicas.isCoordinator()) {
            replicas.coordinator().subscriptions().moveDeadLetters(sink, security.rights(peers::topology));
        }
    }

    /** Signs in a way that only the cluster's servers can, and that all of them agree on. */
    public HashFunction signer() {
        ByteString secret = peers.topology().getSecret();
        if (secret.isEmpty()) {
            throw UNAVAILABLE.error("The cluster is being founded.");
        }
        return Hashing.hmacSha256(secret.toByteArray());
    }

    /** Where clients reach this server. */
    public String address() {
        return address;
    }

    /** Where a process on this machine reaches it. */
    public String localAddress() {
        return localAddress;
    }

    /** Where it was asked to listen, by listener. The main one has the empty name. */
    public Map<String, InetSocketAddress> sockets() {
        return sockets;
    }

    /** As its own polls show it. */
    public ObservedCluster observed() {
        return peers.observed();
    }

    /** Empty unless it has last seen itself lead the group. */
    public Optional<OwnStorage> storageOf(int group) {
        return observedLately.get().group(group).getLeader() == id()
                ? Optional.of(ports.ownStorage())
                : Optional.empty();
    }

    /** Whether it leads the coordinator now. */
    public boolean isCoordinator() {
        return replicas.isCoordinator();
    }

    public int id() {
        return peers.self();
    }

    /** Whether its cluster still has a server of an earlier release. */
    public boolean isBeingUpgraded() {
        return peers.topology().getProtocol() < Protocol.NEWEST;
    }

    public Budgets budgets() {
        return budgets;
    }

    public MeterRegistry metrics() {
        return metrics;
    }

    public Security security() {
        return security;
    }

    /** Who makes a call on a port that is not the server's own. */
    public Caller identify(@Nullable SSLSession session, @Nullable String authorization) {
        return security.identify(session, authorization, peers::topology);
    }

    /** Completes, with the reason, if its cluster has been recovered without it. It must then be closed. */
    public CompletableFuture<FirthException> whenReplaced() {
        return peers.whenReplaced();
    }

    /** Why the server cannot take writes, if it cannot. */
    public Optional<String> problem() {
        return health.problem().or(security::problem);
    }

    /** Hands over the groups that it leads, and takes checkpoints. */
    @Override
    public void close() {
        try {
            parts.close();
        } catch (IOException e) {
            throw FirthException.of(e);
        }
    }
}
