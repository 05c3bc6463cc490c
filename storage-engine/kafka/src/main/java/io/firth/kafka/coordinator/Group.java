package io.firth.kafka.coordinator;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableMultiset;
import com.google.common.collect.Multisets;
import io.firth.client.kafka.StoredGroup;
import io.firth.kafka.wire.KafkaCall;
import java.time.Clock;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.JoinGroupResponseData.JoinGroupResponseMember;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData.SyncGroupRequestAssignment;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * One consumer group under Kafka's classic protocol: all members join, their leader assigns the partitions, and all
 * sync. Callers hold its lock.
 */
final class Group {
    private static final int MAX_MEMBERS = 2000;

    /** So that it fits into one row. */
    private static final long MAX_BYTES = 6 << 20;

    /** With Kafka's names. */
    enum State {
        EMPTY("Empty"),
        JOINING("PreparingRebalance"),
        SYNCING("CompletingRebalance"),
        STABLE("Stable");
        final String shown;

        State(String shown) {
            this.shown = shown;
        }
    }

    final Lock lock = new ReentrantLock();
    private final String id;
    private final String principal;
    private final Consumer<StoredGroup> saving;
    private final Clock clock;
    private final Map<String, Member> members = new LinkedHashMap<>();

    /**
     * The ids that were given out and have not joined yet, each with the {@link System#nanoTime} at which it lapses.
     */
    private final Map<String, Long> invited = new HashMap<>();

    private State state;
    private int generation;
    private String protocolType;
    private String protocol;
    private String leader;
    private Instant usedAt;

    /** For the step of the rebalance that is under way, as {@link System#nanoTime}. */
    private long deadline;

    private boolean stored = true;
    private boolean gone;

    Group(StoredGroup saved, Consumer<StoredGroup> saving, Clock clock) {
        id = saved.id();
        principal = saved.principal();
        this.saving = saving;
        this.clock = clock;
        generation = saved.generation();
        protocolType = saved.protocolType();
        protocol = saved.protocol();
        leader = saved.leader();
        usedAt = saved.changedAt();
        saved.members().forEach(member -> members.put(member.id(), Member.of(member, protocol)));
        state = members.isEmpty() ? State.EMPTY : State.STABLE;
    }

    static Group empty(String id, String principal, Consumer<StoredGroup> saving, Clock clock) {
        Group group =
                new Group(new StoredGroup(id, principal, "", "", 0, "", clock.instant(), List.of()), saving, clock);
        group.stored = false;
        return group;
    }

    String id() {
        return id;
    }

    String principal() {
        return principal;
    }

    State state() {
        return state;
    }

    Instant usedAt() {
        return usedAt;
    }

    boolean isIdle() {
        return state == State.EMPTY && invited.isEmpty();
    }

    boolean isStored() {
        return stored;
    }

    boolean isGone() {
        return gone;
    }

    void markGone() {
        gone = true;
    }

    long bytes() {
        return members.values().stream().mapToLong(Member::bytes).sum() + (long) Groups.MAX_ID_CHARS * invited.size();
    }

    StoredGroup stored() {
        return new StoredGroup(
                id,
                principal,
                protocolType,
                protocol,
                generation,
                leader,
                usedAt.truncatedTo(ChronoUnit.MILLIS),
                members.values().stream().map(member -> member.stored(protocol)).toList());
    }

    private void save() {
        usedAt = clock.instant();
        saving.accept(stored());
        stored = true;
    }

    CompletableFuture<JoinGroupResponseData> join(KafkaCall<JoinGroupRequestData> call) {
        JoinGroupRequestData request = call.body();
        Optional<Member> known = request.memberId().isEmpty() || invited.containsKey(request.memberId())
                ? withInstance(request.groupInstanceId())
                : Optional.of(member(request.memberId(), request.groupInstanceId()));
        checkFits(request, known);
        String freshId = Ascii.truncate(
                        Objects.requireNonNullElse(request.groupInstanceId(), call.clientId()),
                        Groups.MAX_ID_CHARS / 2,
                        "")
                + "-" + UUID.randomUUID();
        if (request.memberId().isEmpty() && request.groupInstanceId() == null && call.version() >= 4) {

            // A client that never hears its id would otherwise leave a member behind with each try.

            invited.put(freshId, System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(request.sessionTimeoutMs()));
            return CompletableFuture.completedFuture(new JoinGroupResponseData()
                    .setErrorCode(Errors.MEMBER_ID_REQUIRED.code())
                    .setMemberId(freshId));
        }
        invited.remove(request.memberId());
        Member member = known.orElseGet(() ->
                new Member(request.memberId().isEmpty() ? freshId : request.memberId(), request.groupInstanceId()));
        String formerLeader = leader;
        boolean restarted = known.isPresent() && request.memberId().isEmpty();
        if (restarted) {
            rename(member, freshId);
        }
        members.put(member.id, member);
        protocolType = request.protocolType();
        boolean changed = member.update(call);
        if (restarted && state == State.STABLE && chooseProtocol().equals(protocol)) {
            save();

            // It keeps its assignment, so it must not make new ones.

            return CompletableFuture.completedFuture(
                    call.version() >= 9
                            ? joined(member).setSkipAssignment(member.id.equals(leader))
                            : joined(member).setLeader(formerLeader).setMembers(List.of()));
        }
        if (!changed
                && !restarted
                && (state == State.SYNCING || (state == State.STABLE && !member.id.equals(leader)))) {
            return CompletableFuture.completedFuture(joined(member));
        }
        member.refuse(Errors.REBALANCE_IN_PROGRESS);
        CompletableFuture<JoinGroupResponseData> answer = new CompletableFuture<>();
        member.joining = answer;
        rebalance();
        return answer;
    }

    private Optional<Member> withInstance(@Nullable String instance) {
        return instance == null
                ? Optional.empty()
                : members.values().stream()
                        .filter(member -> instance.equals(member.instance))
                        .findAny();
    }

    private Member member(String memberId, @Nullable String instance) {
        Member member = instance == null
                ? members.get(memberId)
                : withInstance(instance).orElse(null);
        if (member == null || !member.id.equals(memberId)) {
            throw (member == null ? Errors.UNKNOWN_MEMBER_ID : Errors.FENCED_INSTANCE_ID).exception();
        }
        return member;
    }

    private void checkFits(JoinGroupRequestData request, Optional<Member> known) {
        List<Member> others = members.values().stream()
                .filter(member -> !known.equals(Optional.of(member)))
                .toList();
        if (request.protocolType().isEmpty()
                || (!others.isEmpty() && !request.protocolType().equals(protocolType))
                || request.protocols().stream()
                        .noneMatch(offered ->
                                others.stream().allMatch(member -> member.protocols.containsKey(offered.name())))) {
            throw Errors.INCONSISTENT_GROUP_PROTOCOL.exception();
        }
        if (others.size() + invited.size() >= MAX_MEMBERS || bytes() + Member.bytesOf(request) > MAX_BYTES) {
            throw Errors.GROUP_MAX_SIZE_REACHED.exception();
        }
    }

    /** A static member that starts again gets a new id, which fences its former self. */
    private void rename(Member member, String newId) {
        member.refuse(Errors.FENCED_INSTANCE_ID);
        members.remove(member.id);
        leader = leader.equals(member.id) ? newId : leader;
        member.id = newId;
    }

    private JoinGroupResponseData joined(Member member) {
        return new JoinGroupResponseData()
                .setGenerationId(generation)
                .setProtocolType(protocolType)
                .setProtocolName(protocol)
                .setLeader(leader)
                .setMemberId(member.id)
                .setMembers(
                        member.id.equals(leader)
                                ? members.values().stream()
                                        .map(one -> new JoinGroupResponseMember()
                                                .setMemberId(one.id)
                                                .setGroupInstanceId(one.instance)
                                                .setMetadata(one.metadata(protocol)))
                                        .toList()
                                : List.of());
    }

    private void rebalance() {
        if (state != State.JOINING) {
            members.values()
                    .forEach(member -> member.answerSync(
                            new SyncGroupResponseData().setErrorCode(Errors.REBALANCE_IN_PROGRESS.code())));
            begin(State.JOINING);
        }
        if (invited.isEmpty() && members.values().stream().allMatch(member -> member.joining != null)) {
            nextGeneration();
        }
    }

    private void begin(State step) {
        state = step;
        deadline = System.nanoTime()
                + TimeUnit.MILLISECONDS.toNanos(members.values().stream()
                        .mapToInt(member -> member.rebalanceMillis)
                        .max()
                        .orElse(0));
    }

    private void nextGeneration() {
        generation++;
        if (members.isEmpty()) {
            state = State.EMPTY;
            protocol = "";
            leader = "";
            save();
            return;
        }
        protocol = chooseProtocol();
        List<String> present = members.values().stream()
                .filter(member -> member.joining != null)
                .map(member -> member.id)
                .toList();
        leader = present.contains(leader) ? leader : present.get(0);
        begin(State.SYNCING);
        members.values().forEach(member -> member.answerJoin(joined(member)));
    }

    /** Each member votes for its favourite among those that all of them know. */
    private String chooseProtocol() {
        Set<String> common =
                new HashSet<>(members.values().iterator().next().protocols.keySet());
        members.values().forEach(member -> common.retainAll(member.protocols.keySet()));
        return Multisets.copyHighestCountFirst(ImmutableMultiset.copyOf(members.values().stream()
                        .map(member -> member.protocols.keySet().stream()
                                .filter(common::contains)
                                .findFirst()
                                .orElseThrow())
                        .toList()))
                .iterator()
                .next();
    }

    private Member current(String memberId, @Nullable String instance, int givenGeneration) {
        Member member = member(memberId, instance);
        if (givenGeneration != generation) {
            throw Errors.ILLEGAL_GENERATION.exception();
        }
        member.heardAt = System.nanoTime();
        return member;
    }

    CompletableFuture<SyncGroupResponseData> sync(SyncGroupRequestData request) {
        Member member = current(request.memberId(), request.groupInstanceId(), request.generationId());
        if (!Objects.requireNonNullElse(request.protocolType(), protocolType).equals(protocolType)
                || !Objects.requireNonNullElse(request.protocolName(), protocol).equals(protocol)) {
            throw Errors.INCONSISTENT_GROUP_PROTOCOL.exception();
        }
        if (state == State.JOINING) {
            throw Errors.REBALANCE_IN_PROGRESS.exception();
        }
        if (state == State.SYNCING && member.id.equals(leader)) {
            assign(request.assignments());
        }
        if (state == State.STABLE) {
            return CompletableFuture.completedFuture(synced(member));
        }
        member.refuse(Errors.REBALANCE_IN_PROGRESS);
        member.syncing = new CompletableFuture<>();
        return member.syncing;
    }

    private void assign(List<SyncGroupRequestAssignment> assignments) {
        members.values().forEach(member -> member.assignment = new byte[0]);
        if (bytes()
                        + assignments.stream()
                                .mapToLong(given -> given.assignment().length)
                                .sum()
                > MAX_BYTES) {
            throw Errors.GROUP_MAX_SIZE_REACHED.exception();
        }
        assignments.forEach(given -> Optional.ofNullable(members.get(given.memberId()))
                .ifPresent(member -> member.assignment = given.assignment()));
        save();
        state = State.STABLE;
        members.values().forEach(member -> member.answerSync(synced(member)));
    }

    private SyncGroupResponseData synced(Member member) {
        return new SyncGroupResponseData()
                .setProtocolType(protocolType)
                .setProtocolName(protocol)
                .setAssignment(member.assignment);
    }

    Errors heartbeat(HeartbeatRequestData request) {
        Member unused = current(request.memberId(), request.groupInstanceId(), request.generationId());
        return state == State.JOINING ? Errors.REBALANCE_IN_PROGRESS : Errors.NONE;
    }

    /** An administrator names a static member by its instance alone. */
    void leave(String memberId, @Nullable String instance) {
        if (invited.remove(memberId) == null) {
            remove(List.of(
                    memberId.isEmpty()
                            ? withInstance(instance).orElseThrow(Errors.UNKNOWN_MEMBER_ID::exception)
                            : member(memberId, instance)));
        }
    }

    private void remove(List<Member> leaving) {
        leaving.forEach(member -> {
            member.refuse(Errors.UNKNOWN_MEMBER_ID);
            members.remove(member.id);
        });
        if (!leaving.isEmpty() || state == State.JOINING) {
            rebalance();
        }
    }

    /** Refuses the offsets of a member that may have lost its partitions. A producer of an old version names none. */
    void checkMayCommit(String memberId, @Nullable String instance, int givenGeneration, boolean inTransaction) {
        if (givenGeneration >= 0 || !memberId.isEmpty() || instance != null) {
            Member unused = current(memberId, instance, givenGeneration);
        } else if (state != State.EMPTY && !inTransaction) {
            throw Errors.UNKNOWN_MEMBER_ID.exception();
        }
        if (state == State.SYNCING && !inTransaction) {
            throw Errors.REBALANCE_IN_PROGRESS.exception();
        }
        usedAt = clock.instant();
    }

    /** For a group that has offsets before it has had members. */
    void ensureStored() {
        if (!stored && state == State.EMPTY) {
            save();
        }
    }

    void tick() {
        long now = System.nanoTime();
        invited.values().removeIf(lapse -> now - lapse > 0);
        boolean overdue = (state == State.JOINING || state == State.SYNCING) && now - deadline > 0;

        // A static member that is away keeps its place until its session ends.

        remove(members.values().stream()
                .filter(member -> member.hasExpired(now)
                        || (overdue
                                && (state == State.SYNCING
                                        ? member.syncing == null
                                        : member.joining == null && member.instance == null)))
                .toList());
        if (state == State.JOINING
                && now - deadline > 0
                && (members.isEmpty() || members.values().stream().anyMatch(member -> member.joining != null))) {
            nextGeneration();
        }
    }

    void abandon() {
        members.values().forEach(member -> member.refuse(Errors.NOT_COORDINATOR));
    }
}
