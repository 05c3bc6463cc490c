package io.firth.server;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import io.firth.disk.Disk;
import io.firth.proto.Founding;
import io.firth.proto.Greeting;
import io.firth.proto.GroupPlan;
import io.firth.proto.Identity;
import io.firth.proto.ServerMeta;
import io.firth.proto.Topology;
import io.firth.server.cluster.Enrolment;
import io.firth.server.cluster.IdentityFile;
import io.firth.server.cluster.Topologies;
import io.firth.server.raft.ReplicaFolders;
import io.firth.server.rpc.Ports;
import io.firth.server.security.Security;
import io.firth.wire.Channels;
import io.firth.wire.Credentials;
import io.firth.wire.Protocol;
import java.io.IOException;
import java.util.Objects;

/** Settles which cluster a starting server is of, and as which server. */
final class Membership {
    private static final int LEAST_GROUPS = 4;

    private final ServerConfig config;
    private final DataFolder data;
    private final IdentityFile identity;
    private final Listeners listeners;

    Membership(ServerConfig config, DataFolder data, IdentityFile identity, Listeners listeners) {
        this.config = config;
        this.data = data;
        this.identity = identity;
        this.listeners = listeners;
    }

    ServerMeta complete(ServerMeta.Builder addresses) {
        return addresses
                .setId(identity.get().getServerId())
                .setUid(identity.get().getUid())
                .setRack(ServerOptions.RACK.find(config.options()).orElse(""))
                .setRelease(Objects.requireNonNullElse(Server.class.getPackage().getImplementationVersion(), ""))
                .setProtocols(Protocol.SPOKEN)
                .build();
    }

    Greeting greeting() {
        return Greeting.newBuilder()
                .setServer(complete(listeners.describe()))
                .setIsMember(identity.isMember())
                .setFounding(identity.get().getFounding())
                .addAllPeers(config.peers())
                .setGroups(ServerOptions.GROUPS
                        .find(config.options())
                        .map(Long::intValue)
                        .orElse(Math.max(
                                LEAST_GROUPS,
                                Topologies.GROUPS_PER_SERVER * config.peers().size())))
                .setReplicationFactor(
                        ServerOptions.REPLICATION_FACTOR.get(config.options()).intValue())
                .build();
    }

    void settle(Security security) throws IOException {
        if (!config.peers().isEmpty() && !config.join().isEmpty()) {
            throw INVALID_ARGUMENT.error("Give --peers or --join, not both.");
        }
        if (identity.isMember()) {
            check(identity.get().getTopology(), complete(listeners.describe()));
            return;
        }
        // A first start that did not finish has taken part in nothing.
        Disk.deleteTree(data.raft());
        Disk.createFolder(data.raft(), Disk.PRIVATE_FOLDER);
        Identity found =
                config.peers().isEmpty() && config.join().isEmpty() ? Enrolment.alone(greeting()) : enrol(security);
        for (GroupPlan group : found.getFounding().getGroupsList()) {
            if (group.getMembersList().contains(found.getServerId())) {
                new ReplicaFolders(data.raft(), found.getTopology().getUid(), group.getId())
                        .markFounding(Founding.getDefaultInstance());
            }
        }
        identity.set(found);
    }

    private Identity enrol(Security security) throws IOException {
        if (config.listen().getPort() == 0) {
            throw INVALID_ARGUMENT.error("A member of a cluster needs a fixed port.");
        }
        try (Ports port = new Ports(security, this::greeting);
                Channels channels = new Channels(Credentials.of(security.clientOptions()))) {
            port.greetAt(Listeners.socket(config.listen()));
            Enrolment enrolment = new Enrolment(greeting(), channels);
            return config.join().isEmpty() ? enrolment.found() : enrolment.join(config.join());
        }
    }

    private void check(Topology topology, ServerMeta self) {
        ServerMeta known =
                Topologies.server(topology, self.getId()).orElseThrow(() -> Topologies.removed(self.getId()));
        Topologies.checkSpeaks(topology, self);
        // A survivor may once have joined.
        if (topology.getServersCount() == 1
                && topology.getEpoch() == 0
                && !config.join().isEmpty()
                && !config.join().contains(self.getAddress())) {
            throw INVALID_ARGUMENT.error(
                    "%s holds a cluster of its own, so it cannot --join another. Let the others join it, or use an empty folder.",
                    data.root());
        }
        if (topology.getServersCount() > 1 && !known.getAddress().equals(self.getAddress())) {
            throw INVALID_ARGUMENT.error(
                    "The cluster knows server %d at %s, not %s. Advertise that address, or join with an empty folder and drain the old one.",
                    self.getId(), known.getAddress(), self.getAddress());
        }
    }
}
