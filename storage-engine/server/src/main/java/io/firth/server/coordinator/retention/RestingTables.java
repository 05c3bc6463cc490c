package io.firth.server.coordinator.retention;

import static java.util.Objects.requireNonNull;

import com.google.common.math.LongMath;
import io.firth.proto.BucketOffsets;
import io.firth.proto.ChangeToken;
import io.firth.proto.PartitionMeta;
import io.firth.proto.RaiseFloors;
import io.firth.proto.TableView;
import io.firth.server.coordinator.catalog.ChangedTables;
import io.firth.server.coordinator.tiering.Seams;
import io.firth.server.metalog.MetadataLog;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.wire.Protocol;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/**
 * Knows the tables that retention has nothing to do for, and until when, so that no group is asked about them. Not
 * thread-safe.
 */
final class RestingTables {
    /** Forgetting and evicting partitions wait for times that are at least this far apart. */
    private static final long STEP_MILLIS = Seams.GRACE_MILLIS;

    /** {@code heldBack} are the floors that a hold or the seam kept from rising. */
    private record Rest(long until, RaiseFloors heldBack) {}

    private final MetadataLog<RetentionState> metadata;
    private final Map<Long, Rest> resting = new HashMap<>();
    private ChangeToken token = ChangeToken.getDefaultInstance();

    RestingTables(MetadataLog<RetentionState> metadata) {
        this.metadata = metadata;
    }

    /** Wakes those that have changed. Groups of the first release tell of no writes. */
    void hearOfChanges() {
        long term = metadata.raft().term();
        ChangedTables.Since changes =
                metadata.peek(state -> state.catalog().changes().since(token, term));
        token = changes.token();
        changes.tables()
                .filter(known -> metadata.protocol() > Protocol.FIRST)
                .ifPresentOrElse(changed -> changed.keySet().forEach(resting::remove), resting::clear);
    }

    boolean isResting(long tableId) {
        Rest rest = resting.remove(tableId);
        long now = metadata.clock().millis();
        boolean goesOn = rest != null
                && now < rest.until()
                && (rest.heldBack().getWantedCount() == 0
                        || metadata.peek(state -> state.floors()
                                .decideRaise(rest.heldBack(), now)
                                .floors()
                                .isEmpty()));
        if (goesOn) {
            resting.put(tableId, rest);
        }
        return goesOn;
    }

    /** After a pass that every group answered, and that trimmed nothing. {@code offsets} are by bucket id. */
    void rest(TableSpec table, TableView view, Map<Long, BucketOffsets> offsets, RaiseFloors heldBack) {
        long now = metadata.clock().millis();
        long ttl = table.logRetention().map(Duration::toMillis).orElse(Long.MAX_VALUE);
        long until = Long.MAX_VALUE;
        for (Bucket bucket : Bucket.of(view.getPartitionsList())) {
            BucketOffsets log = requireNonNull(offsets.get(bucket.id()));
            if (Math.max(log.getSought(), log.getStart()) < log.getEnd()) {
                until = Math.min(
                        until,
                        LongMath.saturatedAdd(
                                Math.max(log.getSoughtAt(), table.meta().getCreatedAt()), ttl));
            }
            if (table.keyed()
                    && bucket.partition().getState() == PartitionMeta.State.RETIRED
                    && log.getLiveKeys() > 0
                    && !log.getEvicted()
                    && log.getStart() == log.getEnd()) {
                until = Math.min(until, now + STEP_MILLIS);
            }
            long outlivedAt =
                    LongMath.saturatedAdd(bucket.partition().getClosing().getAt(), ttl);
            if (bucket.isClosed() && outlivedAt > now) {
                until = Math.min(until, outlivedAt);
            }
        }
        for (PartitionMeta spent : metadata.peek(state -> state.partitions().spent(table.id()))) {
            until = Math.min(until, spent.getSpent().getSealing() ? now : now + STEP_MILLIS);
        }
        resting.put(table.id(), new Rest(until, heldBack));
    }
}
