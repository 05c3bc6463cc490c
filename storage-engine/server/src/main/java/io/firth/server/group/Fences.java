package io.firth.server.group;

import io.firth.batch.RowBatch;
import io.firth.proto.Fence;
import io.firth.proto.Turn;
import io.firth.server.kv.KvStore;
import io.firth.server.kv.WatchedKeys;
import io.firth.spec.MergeSpec;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.NavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.IntStream;

/** What statements' turns mean for a group's tables. The apply thread changes it; any thread may read it. */
final class Fences {
    private final KvStore kv;

    /** By table id. One whose turn is over stays, so that a late copy of an earlier one is known as that. */
    private final NavigableMap<Long, Fence> fences = new ConcurrentSkipListMap<>();

    Fences(KvStore kv) {
        this.kv = kv;
    }

    void restore(List<Fence> saved) {
        saved.forEach(fence -> fences.put(fence.getTableId(), fence));
    }

    Collection<Fence> save() {
        return fences.values();
    }

    private Fence of(long tableId) {
        Fence fence = fences.get(tableId);
        return fence != null
                ? fence
                : Fence.newBuilder().setMode(Turn.Mode.OVER).build();
    }

    boolean isAt(Fence wanted) {
        return of(wanted.getTableId()).getVersion() >= wanted.getVersion();
    }

    void set(Fence next) throws IOException {
        Fence last = of(next.getTableId());
        if (isAt(next)) {
            return;
        }
        if (last.getTurn() == next.getTurn() && next.getMode() != Turn.Mode.OVER) {
            fences.put(
                    next.getTableId(),
                    last.toBuilder()
                            .setVersion(next.getVersion())
                            .setMode(next.getMode())
                            .build());
        } else {
            forget(next.getTableId());
            fences.put(next.getTableId(), next);
        }
    }

    void forget(long tableId) throws IOException {
        for (long bucket : of(tableId).getWatchedBucketsList()) {
            WatchedKeys.forget(kv, bucket);
        }
        fences.remove(tableId);
    }

    boolean holds(long tableId) {
        Fence fence = fences.get(tableId);
        return fence != null && fence.getMode() == Turn.Mode.HOLD;
    }

    /** The number of the turn that holds a table, or 0. */
    long holding(long tableId) {
        Fence fence = of(tableId);
        return fence.getMode() == Turn.Mode.HOLD ? fence.getTurn() : 0;
    }

    /** The number of the turn that watches direct writes to a table, or 0. */
    long watching(long tableId) {
        Fence fence = fences.get(tableId);
        return fence != null && fence.getMode() == Turn.Mode.WATCH ? fence.getTurn() : 0;
    }

    boolean isSpoiled(long tableId) {
        return of(tableId).getSpoiled();
    }

    /** Notes a batch of a keyed table, if the turn that it was written under still lasts. */
    void watch(long turn, TableSpec table, long bucket, RowBatch batch, int[] columns) throws IOException {
        Fence fence = of(table.id());
        if (fence.getTurn() != turn || fence.getMode() == Turn.Mode.OVER || fence.getSpoiled()) {
            return;
        }
        if (!replacesWholeRows(table, batch, columns)) {
            fences.put(table.id(), fence.toBuilder().setSpoiled(true).build());
            return;
        }
        if (!fence.getWatchedBucketsList().contains(bucket)) {
            fences.put(table.id(), fence.toBuilder().addWatchedBuckets(bucket).build());
        }
        new WatchedKeys(kv, table, bucket).add(batch, columns);
    }

    /** Whether each key ends up the same whatever row it had before. */
    private static boolean replacesWholeRows(TableSpec table, RowBatch batch, int[] columns) {
        MergeSpec merging = table.merging();
        return merging.engine() == null
                && merging.autoIncrement() < 0
                && merging.deletes() == TableOptions.DeleteBehavior.ALLOW
                && (columns.length == table.schema().size()
                        || IntStream.range(0, batch.rows()).allMatch(row -> batch.change(row) == ChangeType.DELETE));
    }

    /** The rows of a statement's batch that no watched write has replaced. */
    RowBatch unreplaced(TableSpec table, long bucket, RowBatch batch, int[] columns) throws IOException {
        return of(table.id()).getWatchedBucketsList().contains(bucket)
                ? new WatchedKeys(kv, table, bucket).others(batch, columns)
                : batch;
    }
}
