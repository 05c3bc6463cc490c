package io.firth.server.coordinator.placement;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import io.firth.proto.AdminReply;
import io.firth.proto.AdminRequest;
import io.firth.proto.CoordinatorCommand;
import io.firth.proto.Grant;
import io.firth.proto.Greeting;
import io.firth.proto.GreetingServiceGrpc;
import io.firth.proto.MoveLakes;
import io.firth.proto.Nothing;
import io.firth.proto.Rebalance;
import io.firth.proto.ServerMeta;
import io.firth.proto.Topology;
import io.firth.server.cluster.ObservedCluster;
import io.firth.server.cluster.OtherServers;
import io.firth.server.cluster.Rebalances;
import io.firth.server.cluster.Topologies;
import io.firth.server.metalog.MetadataLog;
import io.firth.server.quota.Quotas;
import io.firth.server.security.Caller;
import io.firth.server.security.Grants;
import io.firth.spec.Locations;
import io.firth.wire.Protocol;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import java.util.function.UnaryOperator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Changes the topology, for the coordinator's leader: servers, tags, grants, repairs and rebalances. Thread-safe. */
public final class TopologyController {
    private static final Logger log = LoggerFactory.getLogger(TopologyController.class);
    private static final Duration SPREADING = Duration.ofSeconds(3);

    /**
     * What a server brings to the topology while it is the coordinator.
     *
     * @param warehouse this server's, which a cluster only takes if it was set on purpose, or is the first
     * @param lostAfter how long a server may be down before others get its replicas
     */
    public record Settings(String warehouse, boolean warehouseIsSet, Duration lostAfter) {}

    private final MetadataLog<StoredTopology> metadata;
    private final OtherServers peers;
    private final Settings settings;

    public TopologyController(MetadataLog<StoredTopology> metadata, OtherServers peers, Settings settings) {
        this.metadata = metadata;
        this.peers = peers;
        this.settings = settings;
    }

    /** Repairs groups and moves a rebalance on. A follower only passes on what it has applied. */
    public void takeDueSteps() {
        Topology known = metadata.peek(StoredTopology::get);
        peers.learn(known);
        if (metadata.raft().isLeader() && !withDueSteps(known).equals(known)) {
            change(this::withDueSteps);
        }
    }

    private Topology withDueSteps(Topology stored) {
        if (stored.getVersion() == 0) {

            return withDueSteps(peers.topology());
        }
        boolean ownWarehouse =
                settings.warehouseIsSet() || stored.getWarehouse().isEmpty() || stored.getServersCount() == 1;

        Topology topology = ownWarehouse
                ? stored.toBuilder().setWarehouse(settings.warehouse()).build()
                : stored;
        topology = withOwnWarehouse(topology);
        if (topology.getSecret().isEmpty()) {
            byte[] secret = new byte[32];
            new SecureRandom().nextBytes(secret);
            topology =
                    topology.toBuilder().setSecret(ByteString.copyFrom(secret)).build();
        }
        ObservedCluster seen = peers.observed();
        IntPredicate lost = server -> seen.of(server).silent().compareTo(settings.lostAfter()) > 0;
        return Topologies.grow(
                Topologies.repair(
                        Rebalances.advance(
                                topology, seen, lost, metadata.clock().millis()),
                        seen::isAlive,
                        lost),
                seen);
    }

    /** Goes by the path, since the first release did not note whether a warehouse was set on purpose. */
    private Topology withOwnWarehouse(Topology topology) {
        String warehouse = topology.getWarehouse();
        if (!settings.warehouseIsSet() && warehouse.startsWith("/") && warehouse.endsWith("/lake")) {
            return topology.toBuilder().setOwnWarehouse(warehouse).build();
        }
        return warehouse.equals(topology.getOwnWarehouse())
                ? topology.toBuilder().clearOwnWarehouse().build()
                : topology;
    }

    /** The warehouse may be in the data folder that has moved. */
    public void follow(MoveLakes move) {
        change(topology -> topology.toBuilder()
                .setWarehouse(Locations.moved(topology.getWarehouse(), move.getFoldersMap()))
                .setOwnWarehouse(Locations.moved(topology.getOwnWarehouse(), move.getFoldersMap()))
                .build());
    }

    /** Changes how a rebalance stands, unless it has ended. */
    public void report(String rebalanceId, Consumer<Rebalance.Builder> progress) {
        change(before -> {
            Topology.Builder topology = before.toBuilder();
            if (before.getRebalance().getId().equals(rebalanceId) && Rebalances.movesBuckets(before)) {
                progress.accept(topology.getRebalanceBuilder());
            }
            return topology.build();
        });
    }

    @CanIgnoreReturnValue
    private synchronized Topology change(UnaryOperator<Topology> decision) {
        Topology before = metadata.read(StoredTopology::get);
        peers.learn(before);
        Topology after = decision.apply(before);
        if (after.equals(before)) {
            return before;
        }
        after = after.toBuilder().setVersion(after.getVersion() + 1).build();
        metadata.propose(CoordinatorCommand.newBuilder().setSetTopology(after));
        peers.learn(after);
        return after;
    }

    public Topology register(ServerMeta server) {
        if (Topologies.withUid(peers.topology(), server.getUid()).isEmpty() && server.getId() == 0) {
            checkReachable(server);
            log.info("The server at {} joins.", server.getAddress());
        }
        return change(topology -> Topologies.register(topology, server, peers.observed()::isAlive));
    }

    /** For a server that is alone, before it knows its addresses. It has no older one to wait for. */
    public void speakNewest(int self) {
        change(topology -> Topologies.register(
                topology,
                Topologies.server(topology, self).orElseThrow().toBuilder()
                        .setProtocols(Protocol.SPOKEN)
                        .build(),
                any -> true));
    }

    /** Otherwise a wrong address would take the place of the server that really has it. */
    private void checkReachable(ServerMeta server) {
        Greeting found = peers.ask(
                server.getAddress(), GreetingServiceGrpc.getGreetMethod(), Nothing.getDefaultInstance(), SPREADING);
        if (!found.getServer().getUid().equals(server.getUid())) {
            throw INVALID_ARGUMENT.error(
                    "The cluster finds another server at %s. Set --advertise to where it can reach this one.",
                    server.getAddress());
        }
    }

    public AdminReply administer(Caller caller, AdminRequest request) {
        long now = metadata.clock().millis();
        Topology topology = change(before -> switch (request.getKindCase()) {
            case GRANT -> Grants.add(before, caller, request.getGrant());
            case REVOKE -> Grants.remove(before, caller, request.getRevoke());
            case START_REBALANCE ->
                Rebalances.start(
                        Topologies.grow(asAdmin(caller, before), peers.observed()),
                        request.getStartRebalance(),
                        peers.observed(),
                        now);
            case CANCEL_REBALANCE -> Rebalances.cancel(asAdmin(caller, before), peers.observed(), now);
            case ADD_TAG -> Topologies.retag(asAdmin(caller, before), request.getAddTag(), true);
            case REMOVE_TAG -> Topologies.retag(asAdmin(caller, before), request.getRemoveTag(), false);
            case SET_QUOTA -> Quotas.set(asAdmin(caller, before), request.getSetQuota());
            case MOVE_BUCKETS, KIND_NOT_SET -> onlyReads(request, before);
        });
        if (request.hasGrant() || request.hasRevoke() || request.hasSetQuota()) {
            awaitSpread(topology.getVersion());
        }
        AdminReply.Builder reply = AdminReply.newBuilder()
                .addAllGrants(Grants.visibleTo(caller, topology))
                .addAllQuotas(Quotas.visibleTo(caller, topology));
        return (topology.hasRebalance() && caller.may(Grant.Right.READ, "", "")
                        ? reply.setRebalance(topology.getRebalance())
                        : reply)
                .build();
    }

    private static Topology onlyReads(AdminRequest request, Topology topology) {
        if (request.getSerializedSize() > 0) {
            throw UNSUPPORTED.error("This server does not know the request. It may be older than the client.");
        }
        return topology;
    }

    private static Topology asAdmin(Caller caller, Topology topology) {
        caller.check(Grant.Right.ADMIN, "", "");
        return topology;
    }

    /** So that the caller's next statement meets the new grants on every server that is up. */
    private void awaitSpread(long version) {
        long started = System.nanoTime();
        while (System.nanoTime() - started < SPREADING.toNanos()) {
            ObservedCluster seen = peers.observed();
            if (seen.servers().keySet().stream()
                    .noneMatch(server ->
                            seen.isAlive(server) && seen.of(server).report().getTopologyVersion() < version)) {
                return;
            }
            Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(20));
        }
    }
}
