package io.firth.gateway.rest;

import com.google.common.collect.Lists;
import io.firth.client.kafka.ConsumerGroups;
import io.firth.client.kafka.StoredGroup;
import io.firth.gateway.http.Reply;
import io.firth.gateway.http.Routes;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/** Kafka's consumer groups. */
final class GroupRoutes {
    record Group(String name, String state, List<String> members, long lag, List<Partition> partitions) {}

    record Partition(
            String topic, String table, int partition, long offset, long endOffset, long lag, Instant committedAt) {}

    private GroupRoutes() {}

    static void addTo(Routes routes) {
        routes.add(
                "GET",
                "/v1/consumer-groups",
                call -> Reply.ok(
                        Map.of("groups", Lists.transform(call.access().consumerGroups(), GroupRoutes::describe))));
    }

    private static Group describe(ConsumerGroups.Group group) {
        return new Group(
                group.stored().id(),
                group.state(),
                Lists.transform(group.stored().members(), StoredGroup.Member::id),
                group.lag(),
                Lists.transform(
                        group.partitions(),
                        one -> new Partition(
                                one.committed().topic(),
                                one.table().toString(),
                                one.committed().partition(),
                                one.committed().offset(),
                                one.end(),
                                one.lag(),
                                one.committed().committedAt())));
    }
}
