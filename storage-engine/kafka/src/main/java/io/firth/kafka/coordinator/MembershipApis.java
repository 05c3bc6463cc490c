package io.firth.kafka.coordinator;

import com.google.common.base.Strings;
import com.google.common.collect.Range;
import io.firth.kafka.wire.KafkaApis;
import io.firth.kafka.wire.KafkaCall;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.HeartbeatResponseData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.LeaveGroupRequestData.MemberIdentity;
import org.apache.kafka.common.message.LeaveGroupResponseData;
import org.apache.kafka.common.message.LeaveGroupResponseData.MemberResponse;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/** The calls with which consumers share a group's partitions. */
public record MembershipApis(KafkaCoordinator coordinator) {
    /** Kafka's own bounds. */
    private static final Range<Integer> SESSION_MILLIS = Range.closed(6000, 1_800_000);

    public void addTo(KafkaApis apis) {
        apis.addLater(ApiKeys.JOIN_GROUP, 9, JoinGroupRequestData.class, this::join);
        apis.addLater(ApiKeys.SYNC_GROUP, 5, SyncGroupRequestData.class, this::sync);
        apis.add(
                ApiKeys.HEARTBEAT,
                4,
                HeartbeatRequestData.class,
                call -> new HeartbeatResponseData()
                        .setErrorCode(ofMember(call, call.body().groupId(), group -> group.heartbeat(call.body()))
                                .code()));
        apis.add(ApiKeys.LEAVE_GROUP, 5, LeaveGroupRequestData.class, this::leave);
    }

    private <T> T ofMember(KafkaCall<?> call, String group, Function<Group, T> work) {
        return coordinator.with(state -> state.groups().ifPresent(call.caller(), group, work, () -> {
            throw Errors.UNKNOWN_MEMBER_ID.exception();
        }));
    }

    private CompletableFuture<JoinGroupResponseData> join(KafkaCall<JoinGroupRequestData> call) {
        JoinGroupRequestData request = call.body();
        if (!SESSION_MILLIS.contains(request.sessionTimeoutMs())) {
            throw Errors.INVALID_SESSION_TIMEOUT.exception();
        }
        if (Strings.nullToEmpty(request.groupInstanceId()).length() > Groups.MAX_ID_CHARS) {
            throw Errors.INVALID_REQUEST.exception();
        }
        return untilLeft(call, coordinator.with(state -> {
            state.groups().checkRoom(Member.bytesOf(request));
            return state.groups().on(call.caller(), request.groupId(), group -> group.join(call));
        }));
    }

    private CompletableFuture<SyncGroupResponseData> sync(KafkaCall<SyncGroupRequestData> call) {
        long bytes = call.body().assignments().stream()
                .mapToLong(given -> given.assignment().length)
                .sum();
        Groups unused = coordinator.with(state -> {
            state.groups().checkRoom(bytes);
            return state.groups();
        });
        return untilLeft(call, ofMember(call, call.body().groupId(), group -> group.sync(call.body())));
    }

    /** The member keeps its place if its connection ends. */
    private static <T> CompletableFuture<T> untilLeft(KafkaCall<?> call, CompletableFuture<T> answer) {
        return call.scope().untilLeft(answer.copy());
    }

    private LeaveGroupResponseData leave(KafkaCall<LeaveGroupRequestData> call) {
        return coordinator.with(state -> {
            List<MemberIdentity> leaving = call.version() < 3
                    ? List.of(new MemberIdentity().setMemberId(call.body().memberId()))
                    : call.body().members();
            Function<Function<MemberIdentity, Errors>, List<MemberResponse>> each = outcome -> leaving.stream()
                    .map(member -> new MemberResponse()
                            .setMemberId(member.memberId())
                            .setGroupInstanceId(member.groupInstanceId())
                            .setErrorCode(outcome.apply(member).code()))
                    .toList();
            List<MemberResponse> results = state.groups()
                    .ifPresent(
                            call.caller(),
                            call.body().groupId(),
                            group -> each.apply(member -> leave(group, member)),
                            () -> each.apply(member -> Errors.UNKNOWN_MEMBER_ID));
            return call.version() < 3
                    ? new LeaveGroupResponseData().setErrorCode(results.get(0).errorCode())
                    : new LeaveGroupResponseData().setMembers(results);
        });
    }

    private static Errors leave(Group group, MemberIdentity member) {
        try {
            group.leave(member.memberId(), member.groupInstanceId());
            return Errors.NONE;
        } catch (ApiException e) {
            return Errors.forException(e);
        }
    }
}
