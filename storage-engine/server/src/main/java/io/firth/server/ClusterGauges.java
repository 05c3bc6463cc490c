package io.firth.server;

import com.google.common.base.Suppliers;
import io.firth.proto.Rebalance;
import io.firth.proto.ReplicaReport;
import io.firth.proto.ServerMeta;
import io.firth.proto.ServerReport;
import io.firth.server.cluster.ObservedCluster;
import io.firth.server.cluster.Peers;
import io.firth.server.host.Replicas;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.concurrent.TimeUnit;
import java.util.function.BiPredicate;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;

/** What a server knows of the cluster, as metrics. */
final class ClusterGauges {
    private final MeterRegistry metrics;
    private final Supplier<ObservedCluster> seen;
    private final int self;

    ClusterGauges(MeterRegistry metrics, Peers peers) {
        this.metrics = metrics;
        self = peers.self();
        // One scrape reads every gauge.
        seen = Suppliers.memoizeWithExpiration(peers::observed, 200, TimeUnit.MILLISECONDS);
    }

    void register(Replicas replicas) {
        own("firth.disk.free.bytes", "Free space under the data folder", ServerReport::getDiskFree);
        own("firth.disk.size.bytes", "Size of the disk", ServerReport::getDiskSize);
        own("firth.disk.low", "1 while writes are refused for lack of space", report -> report.getDiskLow() ? 1 : 0);
        replicas("firth.replicas", "Replicas on this server", replica -> 1);
        replicas(
                "firth.replicas.leading",
                "Groups that this server leads",
                replica -> replica.getLeader() == self ? 1 : 0);
        replicas(
                "firth.replicas.unsound",
                "Replicas here that are damaged or halted",
                replica -> replica.getDamage().isEmpty() && replica.getHalt().isEmpty() ? 0 : 1);
        replicas(
                "firth.replication.lag.entries",
                "Entries that the slowest followers of the groups led here lack",
                ReplicaReport::getLag);
        replicas("firth.stored.bytes", "Segments and key-value files on this server", ReplicaReport::getLocalBytes);
        replicas(
                "firth.remote.log.bytes",
                "The remote log of the groups led here",
                replica -> replica.getLeader() == self ? replica.getRemoteBytes() : 0);
        gauge(
                "firth.servers.up",
                "Servers that answer this one",
                now -> now.servers().keySet().stream().filter(now::isAlive).count());
        gauge(
                "firth.servers.down",
                "Servers without a tag that do not",
                now -> now.topology().getServersList().stream()
                        .filter(server -> server.getTag() == ServerMeta.Tag.NONE && !now.isAlive(server.getId()))
                        .count());
        groups("firth.groups.leaderless", "Groups without a leader", (now, group) -> group.getLeader() == 0);
        groups(
                "firth.groups.under.replicated",
                "Groups with fewer sound members in sync than planned",
                ObservedCluster::isUnderReplicated);
        groups(
                "firth.groups.diverged",
                "Groups whose replicas hold different rows",
                (now, group) -> now.hasDiverged(group.getGroup()));
        gauge("firth.rebalance.moves.left", "Moves that a running rebalance has yet to make", now -> {
            Rebalance rebalance = now.topology().getRebalance();
            return rebalance.getStatus() == Rebalance.Status.REBALANCING
                    ? rebalance.getMovesCount() - rebalance.getMovesDone()
                    : 0;
        });
        io.micrometer.core.instrument.FunctionCounter.builder(
                        "firth.checkpoint.sent.bytes",
                        replicas,
                        all -> all.offers().sentBytes())
                .description("Bytes of checkpoints that other servers copied from this one")
                .register(metrics);
    }

    private void groups(String name, String description, BiPredicate<ObservedCluster, ReplicaReport> test) {
        gauge(
                name,
                description,
                now -> now.groups().stream()
                        .filter(group -> test.test(now, group))
                        .count());
    }

    private void replicas(String name, String description, ToLongFunction<ReplicaReport> value) {
        own(
                name,
                description,
                report -> report.getReplicasList().stream().mapToLong(value).sum());
    }

    private void own(String name, String description, ToLongFunction<ServerReport> value) {
        gauge(name, description, now -> value.applyAsLong(now.of(self).report()));
    }

    private void gauge(String name, String description, ToLongFunction<ObservedCluster> value) {
        Gauge.builder(name, () -> value.applyAsLong(seen.get()))
                .description(description)
                .register(metrics);
    }
}
