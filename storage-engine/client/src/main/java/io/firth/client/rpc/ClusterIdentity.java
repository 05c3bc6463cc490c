package io.firth.client.rpc;

import static java.util.stream.Collectors.toSet;

import io.firth.proto.ClusterView;
import java.util.List;

/** Tells whether two connections lead to one cluster. Unless they are the same connection, it asks both coordinators. */
public final class ClusterIdentity {
    private ClusterIdentity() {}

    public static boolean sameServersAndRights(Cluster one, Cluster other) {
        return one.credentials().equals(other.credentials()) && sameServers(one, other);
    }

    public static boolean sameServers(Cluster one, Cluster other) {
        return one.equals(other) || identity(one.view()).equals(identity(other.view()));
    }

    /** A copy of a cluster has its uid, but other addresses. */
    private static List<Object> identity(ClusterView view) {
        return List.of(
                view.getUid(),
                view.getServersList().stream()
                        .map(server -> server.getAddress())
                        .collect(toSet()));
    }
}
