package io.firth.server.host;

import io.firth.proto.ReplicaReport;
import io.firth.proto.ServerMeta;
import io.firth.proto.ServerReport;
import io.firth.server.cluster.ObservedCluster;
import io.firth.server.cluster.Peers;
import io.firth.server.cluster.Topologies;
import io.firth.wire.Protocol;
import java.util.Optional;

/** Whether a server can serve reads and writes. Thread-safe. */
public final class Health {
    private final Peers peers;

    /** Once it has, a replica that it takes later does not make it unfit. */
    private volatile boolean caughtUp;

    public Health(Peers peers) {
        this.peers = peers;
    }

    /** Why it cannot, if it cannot. */
    public Optional<String> problem() {
        ObservedCluster seen = peers.observed();
        int self = peers.self();
        Optional<ServerMeta> known = Topologies.server(seen.topology(), self);
        if (known.isEmpty()) {
            return Optional.ofNullable(Topologies.removed(self).getMessage());
        }
        ServerReport own = seen.of(self).report();
        if (own.getStopping() || own.getDiskLow()) {
            return Optional.of(
                    own.getStopping() ? "The server is stopping." : "Less of the disk is free than its reserve.");
        }
        for (ReplicaReport group : seen.groupsInUse()) {
            int id = group.getGroup();
            if (group.getLeader() == 0) {
                return Optional.of("Group " + id + " has no leader. "
                        + seen.replica(self, id).map(ReplicaReport::getHalt).orElse(""));
            }
            // The answer is public, so it leaves the table's name to the status.
            if (seen.isBeyondRepair(id)) {
                return Optional.of("Group " + id + " has a damaged file, and no sound copy. 'firth status' names it.");
            }
            if (!caughtUp
                    && seen.topology().getGroups(id).getMembersList().contains(self)
                    && !(group.getSettled() && group.getInSyncList().contains(self) && seen.isSound(self, id))) {
                return Optional.of("The server is catching up with group " + id + ".");
            }
        }
        if (seen.topology().getWarehouse().isEmpty()) {
            return Optional.of("The cluster is being founded.");
        }
        // So that an upgrade is over once its last server is healthy.
        if (!known.get().getProtocols().equals(Protocol.SPOKEN)) {
            return Optional.of("The cluster has yet to hear that this server is upgraded.");
        }
        caughtUp = true;
        return Optional.empty();
    }
}
