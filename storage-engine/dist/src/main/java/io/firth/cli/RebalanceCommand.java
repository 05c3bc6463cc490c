package io.firth.cli;

import com.google.common.util.concurrent.Uninterruptibles;
import io.firth.ErrorCode;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Operations;
import io.firth.proto.Rebalance;
import java.io.IOException;
import java.time.Duration;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "rebalance",
        description = "Moves replicas and leaders among the servers.",
        scope = CommandLine.ScopeType.INHERIT,
        footer = {
            "  firth rebalance start --wait",
            "  firth rebalance start LEADER_DISTRIBUTION",
            "  firth rebalance list",
            "  firth rebalance cancel",
            "  firth rebalance tag 3 PERMANENT_OFFLINE",
            "  firth rebalance untag 3 PERMANENT_OFFLINE"
        })
final class RebalanceCommand {
    private static final Duration POLL = Duration.ofMillis(500);
    private static final String NONE = "There has been no rebalance.";

    @Command(description = "Starts a rebalance.", sortOptions = false)
    void start(
            @Parameters(
                            paramLabel = "GOAL,...",
                            arity = "0..1",
                            defaultValue = "RACK_AWARE,REPLICA_DISTRIBUTION,LEADER_DISTRIBUTION",
                            description = "The most important first. Default: ${DEFAULT-VALUE}.")
                    String goals,
            @Option(names = "--wait", description = "Shows its progress until it ends, and fails unless it completes.")
                    boolean wait,
            @Mixin Target target)
            throws IOException {
        try (Cluster cluster = target.connectToAnyRelease()) {
            Operations operations = new Operations(cluster);
            Rebalance run = operations.rebalance(goals);
            StandardOutput.print(describe(run));
            while (wait && run.getStatus() == Rebalance.Status.REBALANCING) {
                Uninterruptibles.sleepUninterruptibly(POLL);
                Rebalance now = operations.latestRebalance().orElseThrow();
                if (!now.equals(run)) {
                    StandardOutput.print(describe(now));
                }
                run = now;
            }
            if (wait && run.getStatus() != Rebalance.Status.COMPLETED) {
                throw ErrorCode.INTERRUPTED.error("The rebalance did not complete.");
            }
        }
    }

    @Command(aliases = "status", description = "Shows the latest rebalance.")
    void list(@Mixin Target target) throws IOException {
        try (Cluster cluster = target.connectToAnyRelease()) {
            StandardOutput.print(new Operations(cluster)
                    .latestRebalance()
                    .map(RebalanceCommand::describe)
                    .orElse(NONE));
        }
    }

    @Command(description = "Stops the rebalance that is running. What has moved stays.")
    void cancel(@Mixin Target target) throws IOException {
        try (Cluster cluster = target.connectToAnyRelease()) {
            StandardOutput.print(new Operations(cluster)
                    .cancelRebalance()
                    .map(RebalanceCommand::describe)
                    .orElse(NONE));
        }
    }

    @Command(description = "Marks servers PERMANENT_OFFLINE, for a rebalance to drain, or TEMPORARY_OFFLINE.")
    void tag(
            @Parameters(paramLabel = "ID,...") String ids,
            @Parameters(paramLabel = "TAG") String tag,
            @Mixin Target target)
            throws IOException {
        try (Cluster cluster = target.connectToAnyRelease()) {
            new Operations(cluster).addTag(ids, tag);
        }
    }

    @Command(description = "Takes that mark off.")
    void untag(
            @Parameters(paramLabel = "ID,...") String ids,
            @Parameters(paramLabel = "TAG") String tag,
            @Mixin Target target)
            throws IOException {
        try (Cluster cluster = target.connectToAnyRelease()) {
            new Operations(cluster).removeTag(ids, tag);
        }
    }

    static String describe(Rebalance run) {
        return "Rebalance %s: %s, %d of %d moves done. %s"
                .formatted(
                        run.getId(), run.getStatus(), Operations.movesDone(run), Operations.moves(run), run.getError())
                .strip();
    }
}
