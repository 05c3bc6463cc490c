package io.firth.kafka.coordinator;

import io.firth.client.kafka.StoredGroup;
import io.firth.kafka.wire.KafkaApis;
import io.firth.kafka.wire.KafkaCall;
import io.firth.kafka.wire.KafkaErrors;
import java.util.LinkedHashSet;
import java.util.List;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DeleteGroupsResponseData;
import org.apache.kafka.common.message.DeleteGroupsResponseData.DeletableGroupResult;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.DescribeGroupsResponseData;
import org.apache.kafka.common.message.DescribeGroupsResponseData.DescribedGroup;
import org.apache.kafka.common.message.DescribeGroupsResponseData.DescribedGroupMember;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.ListGroupsResponseData;
import org.apache.kafka.common.message.ListGroupsResponseData.ListedGroup;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;

/** Lists, describes and deletes consumer groups. */
public record GroupApis(KafkaCoordinator coordinator) {
    private static final String TYPE = "classic";

    public void addTo(KafkaApis apis) {
        apis.add(ApiKeys.LIST_GROUPS, 5, ListGroupsRequestData.class, this::list);
        apis.add(ApiKeys.DESCRIBE_GROUPS, 6, DescribeGroupsRequestData.class, this::describe);
        apis.add(ApiKeys.DELETE_GROUPS, 2, DeleteGroupsRequestData.class, this::delete);
    }

    /** Clients ask every broker, and each lists the groups that it has. */
    private ListGroupsResponseData list(KafkaCall<ListGroupsRequestData> call) {
        ListGroupsResponseData response = new ListGroupsResponseData();
        if (!coordinator.hasState() || !admits(call.body().typesFilter(), TYPE)) {
            return response;
        }
        Groups groups = coordinator.with(KafkaCoordinator.Loaded::groups);
        for (String id : groups.ids()) {

            // Those that the caller may not use are left out.

            ApiError unused = KafkaErrors.attempt(() -> groups.ifPresent(
                    call.caller(),
                    id,
                    group -> admits(call.body().statesFilter(), group.state().shown)
                            && response.groups()
                                    .add(new ListedGroup()
                                            .setGroupId(id)
                                            .setProtocolType(group.stored().protocolType())
                                            .setGroupState(group.state().shown)
                                            .setGroupType(TYPE)),
                    () -> false));
        }
        return response;
    }

    private static boolean admits(List<String> filter, String value) {
        return filter.isEmpty() || filter.stream().anyMatch(value::equalsIgnoreCase);
    }

    private DescribeGroupsResponseData describe(KafkaCall<DescribeGroupsRequestData> call) {
        DescribeGroupsResponseData response = new DescribeGroupsResponseData();
        for (String id : new LinkedHashSet<>(call.body().groups())) {
            DescribedGroup described = new DescribedGroup().setGroupId(id).setGroupState("Dead");
            ApiError error = KafkaErrors.attempt(() -> {
                if (!coordinator.with(state -> state.groups()
                                .ifPresent(call.caller(), id, group -> describe(group, described), () -> false))
                        && call.version() >= 6) {
                    throw Errors.GROUP_ID_NOT_FOUND.exception();
                }
            });
            response.groups().add(described.setErrorCode(error.error().code()));
        }
        return response;
    }

    private static boolean describe(Group group, DescribedGroup described) {
        StoredGroup stored = group.stored();
        boolean stable = group.state() == Group.State.STABLE;
        described
                .setGroupState(group.state().shown)
                .setProtocolType(stored.protocolType())
                .setProtocolData(stable ? stored.protocol() : "");
        stored.members()
                .forEach(member -> described
                        .members()
                        .add(new DescribedGroupMember()
                                .setMemberId(member.id())
                                .setGroupInstanceId(member.instance())
                                .setClientId(member.client())
                                .setClientHost(member.host())
                                .setMemberMetadata(stable ? member.metadata() : new byte[0])
                                .setMemberAssignment(stable ? member.assignment() : new byte[0])));
        return true;
    }

    private DeleteGroupsResponseData delete(KafkaCall<DeleteGroupsRequestData> call) {
        DeleteGroupsResponseData response = new DeleteGroupsResponseData();
        for (String id : new LinkedHashSet<>(call.body().groupsNames())) {
            ApiError error = KafkaErrors.attempt(() -> {
                Errors outcome = coordinator.with(state -> state.groups()
                        .ifPresent(
                                call.caller(),
                                id,
                                group -> {
                                    if (!group.isIdle()) {
                                        return Errors.NON_EMPTY_GROUP;
                                    }
                                    state.groups().delete(group);
                                    return Errors.NONE;
                                },
                                () -> Errors.GROUP_ID_NOT_FOUND));
                outcome.maybeThrow();
            });
            response.results()
                    .add(new DeletableGroupResult()
                            .setGroupId(id)
                            .setErrorCode(error.error().code()));
        }
        return response;
    }
}
