package io.firth.server.coordinator;

import static io.firth.ErrorCode.IN_USE;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import io.firth.commit.Owners;
import io.firth.proto.BucketOffsets;
import io.firth.proto.ForgetHistory;
import io.firth.proto.FrozenTable;
import io.firth.proto.LeaseMeta;
import io.firth.proto.RaiseFloors;
import io.firth.proto.TableMeta;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.coordinator.hold.Holds;
import io.firth.spec.Purges;
import io.firth.spec.TableSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Decides whether a table's history may end. Plans of queries give way, and other holds that need the past refuse it.
 */
record PurgeDecisions(Metadata state, long now) {

    Effect decide(ForgetHistory request) {
        TableSpec table = state.catalog.table(request.getTableId());
        Set<String> views = state.views.reading(table.id()).stream()
                .map(view -> Owners.table(view.id()))
                .collect(toSet());
        List<Effect> effects = new ArrayList<>();
        List<String> obstacles = new ArrayList<>();
        for (LeaseMeta hold : state.holds.on(table.id(), now)) {
            if (Holds.isOfRead(hold) && !request.getCompacts()) {
                effects.add(Effect.of(hold, state.holds::release));
            } else if (views.contains(hold.getOwner()) && !isBehind(hold.getFrozen(), request)) {
                // Without a cut, its next refresh is a full one.
                effects.add(Effect.of(
                        LeaseMeta.newBuilder()
                                .setOwner(hold.getOwner())
                                .setTableId(table.id())
                                .build(),
                        state.holds::set));
            } else if (needsPast(hold, request)) {
                obstacles.add(describe(hold));
            }
        }
        if (!obstacles.isEmpty()) {
            throw IN_USE.error(
                    "%s cannot be purged yet, because its past is held by %s. Release a lease with sys.release_lease, and let a stream, a subscription or a view catch up.",
                    table, String.join(" and ", Iterables.limit(obstacles, 10)));
        }
        TableMeta.Builder purged = table.meta().toBuilder()
                .setRevision(table.meta().getRevision() + 1)
                .setPurgedCommit(request.getCommit())
                .setPurgedAt(now)
                .setOnlyCompacted(request.getCompacts() && !Purges.mayBeErasing(table, now))
                .clearFormerLakes();
        effects.add(Effect.of(
                new Catalog.Altered(new TableSpec(
                        purged.setPurgedRevision(purged.getRevision()).build())),
                state.catalog::apply));
        effects.add(Effect.of(() -> state.history.forgetBefore(table.id(), request.getCommit())));
        effects.add(Effect.of(() -> state.commits.abortCopying(
                table.id(), IN_USE.error("%s was purged while its buckets were copied.", table))));
        // Only once the holds have gone.
        effects.add(Effect.of(() -> state.floors.apply(state.floors.decideRaise(
                RaiseFloors.newBuilder()
                        .setTableId(table.id())
                        .putAllWanted(request.getFloorsMap())
                        .build(),
                now))));
        return Effect.together(effects);
    }

    private static boolean isBehind(FrozenTable cut, ForgetHistory request) {
        Map<Long, BucketOffsets> reached = Maps.uniqueIndex(cut.getBucketsList(), BucketOffsets::getBucket);
        return cut.getBucketsCount() > 0
                && request.getEndsMap().entrySet().stream()
                        .anyMatch(end -> reached.getOrDefault(end.getKey(), BucketOffsets.getDefaultInstance())
                                        .getEnd()
                                < end.getValue());
    }

    private static boolean needsPast(LeaseMeta hold, ForgetHistory request) {
        return (hold.hasSnapshotId() && hold.getSnapshotId() < request.getSnapshotId())
                || request.getEndsMap().entrySet().stream()
                        .anyMatch(end ->
                                hold.getPinsOrDefault(end.getKey(), hold.getHoldsOtherBuckets() ? 0 : end.getValue())
                                        < end.getValue());
    }

    private String describe(LeaseMeta hold) {
        if (!hold.getName().isEmpty()) {
            return "the lease '" + hold.getName() + "'";
        }
        return Stream.concat(
                        state.views.reading(hold.getTableId()).stream()
                                .filter(view -> Owners.table(view.id()).equals(hold.getOwner()))
                                .map(view -> "the materialized view " + view),
                        state.subscriptions.definitions().stream()
                                .filter(one -> Owners.subscription(one.getId()).equals(hold.getOwner()))
                                .map(one -> "the subscription '" + one.getName() + "'"))
                .findFirst()
                .orElse("the " + hold.getOwner());
    }
}
