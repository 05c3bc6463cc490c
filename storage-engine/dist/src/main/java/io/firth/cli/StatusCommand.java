package io.firth.cli;

import com.google.common.collect.Lists;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.ServerSummary;
import io.firth.gateway.backend.TableProblems;
import io.firth.proto.ClusterStatus;
import io.firth.wire.Router;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "status",
        description =
                "Shows the servers and groups of a cluster, and what needs attention. Exits with 3 if anything does.",
        footer = {"  firth status", "  firth status --servers firth-1:9410 --config client.yaml"},
        sortOptions = false)
final class StatusCommand implements Callable<Integer> {
    private static final int UNHEALTHY = 3;

    @Mixin
    private final Target target = new Target();

    @Override
    public Integer call() throws IOException {
        ClusterStatus status;
        try (Cluster cluster = target.connectToAnyRelease()) {
            status = TableProblems.addedTo(cluster.status(), cluster);
        }
        StandardOutput.printTable(
                List.of(
                        "server",
                        "address",
                        "state",
                        "rack",
                        "tag",
                        "replicas",
                        "leaders",
                        "stored MiB",
                        "free MiB",
                        "release"),
                Lists.transform(
                        ServerSummary.of(status),
                        server -> List.of(
                                server.meta().getId(),
                                server.meta().getAddress(),
                                server.alive() ? "up" : "down",
                                server.meta().getRack(),
                                server.tag(),
                                server.replicas(),
                                server.leaders(),
                                server.storedBytes() >> 20,
                                server.freeBytes() >> 20,
                                server.meta().getRelease())));
        StandardOutput.printTable(
                List.of("group", "leader", "members", "in sync"),
                Lists.transform(
                        status.getView().getGroupsList(),
                        group -> List.of(
                                group.getId() == Router.COORDINATOR ? "coordinator" : String.valueOf(group.getId()),
                                group.getLeader() == 0 ? "none" : String.valueOf(group.getLeader()),
                                group.getMembersList(),
                                group.getInSyncList())));
        if (status.hasRebalance()) {
            StandardOutput.print(RebalanceCommand.describe(status.getRebalance()));
        }
        for (String line :
                status.getProblemsCount() == 0 ? List.of("The cluster is healthy.") : status.getProblemsList()) {
            StandardOutput.print(line);
        }
        return status.getProblemsCount() == 0 ? 0 : UNHEALTHY;
    }
}
