package io.firth.kafka.topic;

import com.google.common.net.HostAndPort;
import io.firth.kafka.wire.KafkaPort;
import io.firth.server.Server;
import io.firth.server.cluster.ObservedCluster;
import io.firth.wire.Router;
import java.util.List;
import org.apache.kafka.common.Uuid;

/**
 * The cluster's servers as Kafka's brokers. Any of them serves any partition, and its bucket's leader does so without
 * another hop.
 */
public record Brokers(Server server) {
    record Broker(int id, HostAndPort address, String rack) {}

    /** Those that are up, at their addresses for a listener. */
    List<Broker> list(String listener) {
        ObservedCluster seen = server.observed();
        return seen.topology().getServersList().stream()
                .filter(one -> seen.isAlive(one.getId()))
                .map(one -> {
                    HostAndPort main = HostAndPort.fromString(one.getListenersOrDefault(listener, one.getAddress()));
                    return new Broker(
                            one.getId(),
                            HostAndPort.fromParts(main.getHost(), main.getPort() + KafkaPort.DISTANCE),
                            one.getRack());
                })
                .toList();
    }

    /** The one that has the consumer groups and the transactions, or 0. */
    int coordinator() {
        return server.observed().group(Router.COORDINATOR).getLeader();
    }

    String clusterId() {
        return new Uuid(0, server.observed().topology().getUid()).toString();
    }

    int replicationFactor() {
        return server.observed().topology().getGroups(Router.COORDINATOR).getMembersCount();
    }
}
