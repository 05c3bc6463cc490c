package io.firth.cli;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.collect.Lists;
import io.firth.client.kafka.ConsumerGroups;
import io.firth.client.rpc.Cluster;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "group",
        description = "Shows Kafka's consumer groups, and their lag.",
        scope = CommandLine.ScopeType.INHERIT,
        footer = {"  firth group list", "  firth group describe billing"})
final class GroupCommand {
    private static List<ConsumerGroups.Group> all(Target target) throws IOException {
        try (Cluster cluster = target.connect()) {
            return new ConsumerGroups(cluster).list();
        }
    }

    @Command(description = "Lists the groups, each with its members and the sum of its lag.")
    void list(@Mixin Target target) throws IOException {
        StandardOutput.printTable(
                List.of("group", "state", "members", "topics", "lag"),
                Lists.transform(
                        all(target),
                        group -> List.of(
                                group.stored().id(),
                                group.state(),
                                group.stored().members().size(),
                                String.join(", ", group.topics()),
                                group.lag())));
    }

    @Command(description = "Shows one group's offset and lag in each partition, and its members.")
    void describe(@Parameters(paramLabel = "NAME") String name, @Mixin Target target) throws IOException {
        ConsumerGroups.Group group = all(target).stream()
                .filter(one -> one.stored().id().equals(name))
                .findAny()
                .orElseThrow(() -> INVALID_ARGUMENT.error(
                        "There is no consumer group '%s'. 'firth group list' shows those that there are.", name));
        StandardOutput.printTable(
                List.of("topic", "partition", "offset", "end offset", "lag"),
                Lists.transform(
                        group.partitions(),
                        one -> List.of(
                                one.committed().topic(),
                                one.committed().partition(),
                                one.committed().offset(),
                                one.end(),
                                one.lag())));
        StandardOutput.printTable(
                List.of("member", "client", "host"),
                Lists.transform(
                        group.stored().members(), member -> List.of(member.id(), member.client(), member.host())));
    }
}
