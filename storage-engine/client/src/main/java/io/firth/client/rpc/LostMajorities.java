package io.firth.client.rpc;

import io.firth.proto.GroupView;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongSupplier;

/** Tells, from what the servers say, the groups whose leader is not worth waiting for. Thread-safe. */
final class LostMajorities {
    /** One server may only be cut off itself. In this time the others are asked too, and would contradict it. */
    private static final Duration HEARING = Duration.ofSeconds(2);

    /** A run of reports, none contradicted and none long after the one before. Times are in nanoseconds. */
    private record Reports(long firstAt, long lastAt, GroupView last) {}

    private final Optional<Duration> patience;
    private final LongSupplier nanos;
    private final Map<Integer, Reports> byGroup = new HashMap<>();

    /** {@code patience} is how long a group may lack its majority. If it is empty, none ever counts as lost. */
    LostMajorities(Optional<Duration> patience, LongSupplier nanos) {
        this.patience = patience;
        this.nanos = nanos;
    }

    synchronized void hear(GroupView group) {
        long now = nanos.getAsLong();
        if (group.getMajorityLostMillis() == 0) {
            byGroup.remove(group.getId());
        } else {
            long firstAt = recent(group.getId()).map(Reports::firstAt).orElse(now);
            byGroup.put(group.getId(), new Reports(firstAt, now, group));
        }
    }

    /** The latest account of the group, if it has lacked its majority for too long. */
    synchronized Optional<GroupView> lost(int group) {
        return recent(group)
                .filter(reports -> reports.lastAt() - reports.firstAt() >= HEARING.toNanos())
                .map(Reports::last)
                .filter(view -> patience.isPresent()
                        && view.getMajorityLostMillis() >= patience.get().toMillis());
    }

    private Optional<Reports> recent(int group) {
        return Optional.ofNullable(byGroup.get(group))
                .filter(reports -> nanos.getAsLong() - reports.lastAt() < HEARING.toNanos());
    }
}
