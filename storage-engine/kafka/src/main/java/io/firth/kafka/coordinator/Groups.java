package io.firth.kafka.coordinator;

import com.google.common.collect.Comparators;
import io.firth.client.kafka.StoredGroup;
import io.firth.client.kafka.StoredOffset;
import io.firth.client.kafka.TopicLogs;
import io.firth.proto.Grant;
import io.firth.server.security.Caller;
import io.firth.spec.TableSpec;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.kafka.common.protocol.Errors;

/** All consumer groups, each under its own lock. Thread-safe. */
final class Groups {
    static final int MAX_ID_CHARS = 1024;
    private static final int MAX_GROUPS = 20_000;

    /** Of all members' subscriptions and assignments. */
    private static final long MAX_BYTES = 64 << 20;

    private static final Duration SWEEP = Duration.ofMinutes(10);

    private final StateStore store;
    private final Clock clock;
    private final Duration retention;
    private final Map<String, Group> byId = new ConcurrentHashMap<>();

    /** Those that have members, or expect some. */
    private final Set<Group> active = ConcurrentHashMap.newKeySet();

    private final AtomicLong bytes = new AtomicLong();
    private Instant sweptAt;

    Groups(StateStore store, Clock clock, Duration retention) {
        this.store = store;
        this.clock = clock;
        this.retention = retention;
        sweptAt = clock.instant();
        store.scan(StoredGroup.TABLE, row -> {
            Group group = new Group(StoredGroup.of(row), this::save, clock);
            byId.put(group.id(), group);
            bytes.addAndGet(group.bytes());
            if (!group.isIdle()) {
                active.add(group);
            }
        });
    }

    private void save(StoredGroup group) {
        store.write(changes -> changes.put(StoredGroup.TABLE, group.toRow()));
    }

    /** Runs the work on a group that is there, or else gives what {@code absent} does. */
    <T> T ifPresent(Caller caller, String id, Function<Group, T> work, Supplier<T> absent) {
        checkId(id);
        Group group = byId.get(id);
        return group == null
                ? absent.get()
                : locked(group, () -> {
                    if (group.isGone()) {
                        return absent.get();
                    }
                    checkMayUse(caller, group);
                    return work.apply(group);
                });
    }

    /** Makes the group if it is not there. */
    <T> T on(Caller caller, String id, Function<Group, T> work) {
        return ifPresent(caller, id, work, () -> {
            if (byId.size() >= MAX_GROUPS) {
                throw Errors.GROUP_MAX_SIZE_REACHED.exception(
                        "The cluster has its limit of %,d consumer groups.".formatted(MAX_GROUPS));
            }
            byId.computeIfAbsent(id, first -> Group.empty(id, caller.name(), this::save, clock));
            return on(caller, id, work);
        });
    }

    private static void checkId(String id) {
        if (id.isEmpty() || id.length() > MAX_ID_CHARS) {
            throw Errors.INVALID_GROUP_ID.exception();
        }
    }

    private <T> T locked(Group group, Supplier<T> work) {
        group.lock.lock();
        long before = group.bytes();
        try {
            return work.get();
        } finally {
            bytes.addAndGet(group.bytes() - before);
            if (group.isIdle() && !group.isStored()) {
                forget(group);
            }
            if (group.isIdle()) {
                active.remove(group);
            } else {
                active.add(group);
            }
            group.lock.unlock();
        }
    }

    void checkRoom(long more) {
        if (bytes.get() + more > MAX_BYTES) {
            throw Errors.GROUP_MAX_SIZE_REACHED.exception("The members of all groups have their limit of 64 MiB.");
        }
    }

    /** A group is for the principal that began it, and for those who may read all of its topics. */
    private void checkMayUse(Caller caller, Group group) {
        if (group.principal().equals(caller.name()) || caller.may(Grant.Right.READ, "", "")) {
            return;
        }
        List<TableSpec> tables = store.offsetsOf(group.id()).stream()
                .map(StoredOffset::topic)
                .distinct()
                .flatMap(topic -> TopicLogs.find(store.cluster(), topic).stream())
                .toList();
        if (tables.isEmpty() || !tables.stream().allMatch(table -> caller.may(Grant.Right.READ, table))) {
            throw Errors.GROUP_AUTHORIZATION_FAILED.exception();
        }
    }

    List<String> ids() {
        return byId.keySet().stream().sorted().toList();
    }

    /** Under its lock, with its offsets. */
    void delete(Group group) {
        List<StoredOffset> offsets = store.offsetsOf(group.id());
        store.write(changes -> {
            changes.delete(StoredGroup.TABLE, group.stored().toRow());
            offsets.forEach(offset -> changes.delete(StoredOffset.TABLE, offset.toRow()));
        });
        forget(group);
    }

    private void forget(Group group) {
        group.markGone();
        byId.remove(group.id(), group);
    }

    /** One thread calls it. */
    void tick() {
        active.forEach(group -> whenFree(group, group::tick));
        Instant now = clock.instant();
        if (now.isAfter(sweptAt.plus(SWEEP))) {
            sweptAt = now;
            sweep(now);
        }
    }

    private void sweep(Instant now) {
        Map<String, Instant> committed = new HashMap<>();
        store.scan(StoredOffset.TABLE, row -> {
            StoredOffset offset = StoredOffset.of(row);
            committed.merge(offset.group(), offset.committedAt(), Comparators::max);
        });
        byId.values()
                .forEach(group -> whenFree(group, () -> {
                    Instant lastCommit = committed.get(group.id());

                    // One without offsets has nothing to keep, once no transaction can bring it any.

                    Instant unusedSince = now.minus(lastCommit == null ? Transactions.LONGEST.plus(SWEEP) : retention);
                    if (group.isIdle()
                            && group.usedAt().isBefore(unusedSince)
                            && (lastCommit == null || lastCommit.isBefore(unusedSince))) {
                        delete(group);
                    }
                }));
    }

    private void whenFree(Group group, Runnable work) {
        if (group.lock.tryLock()) {
            try {
                boolean unused = locked(group, () -> {
                    if (!group.isGone()) {
                        work.run();
                    }
                    return true;
                });
            } finally {
                group.lock.unlock();
            }
        }
    }

    /** Tells the members that wait to look for the coordinator. */
    void abandon() {
        active.forEach(group -> whenFree(group, group::abandon));
    }
}
