package io.firth.server.group;

import static java.util.Comparator.comparingInt;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.proto.GroupOutcome;
import io.firth.proto.Publish;
import io.firth.server.log.Envelope;
import io.firth.server.log.SegmentReader;
import io.firth.server.log.Stamp;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * One bounded step of making a table's decided commits part of a group's buckets: for each its clearing, and then its
 * staged batches.
 */
final class PublishStep {
    private static final int MAX_BATCHES = 256;
    private static final long MAX_WORK_BYTES = 8 << 20;
    /** A smaller staged file is copied, so that small commits do not leave a file each. */
    private static final long MIN_ADOPTED_BYTES = 2 << 20;

    private final GroupStore store;
    private final BucketWrites writes;
    private final TableSpec table;
    private Publish commit = Publish.getDefaultInstance();
    private final long workLimit;
    private int batchesLeft = MAX_BATCHES;
    private long idsWanted;

    PublishStep(GroupStore store, BucketWrites writes, TableSpec table) {
        this.store = store;
        this.writes = writes;
        this.table = table;

        workLimit = writes.work() + MAX_WORK_BYTES;
    }

    GroupOutcome run(Iterable<Publish> commits) throws IOException {
        int done = 0;
        for (Publish next : commits) {
            commit = next;
            if (store.published(table.id()) < commit.getNumber()) {
                if (!clear() || !publishRuns()) {
                    return GroupOutcome.newBuilder()
                            .setUnfinished(true)
                            .setCommitsDone(done)
                            .setIdsWanted(idsWanted)
                            .build();
                }
                BucketChanges.publish(store, writes, table, commit);
                store.markPublished(table.id(), commit.getNumber());
            }

            // Only now: while its run is remembered, a late copy of a staged batch is known as a copy.
            store.discard(commit.getCommitId());
            done++;
        }
        return GroupOutcome.getDefaultInstance();
    }

    private boolean takeTurn() {
        return batchesLeft-- > 0 && writes.work() < workLimit;
    }

    private Stamp stamp(HostedBucket bucket) {
        return bucket.log().stampPublished(commit.getNumber(), commit.getDecidedAt());
    }

    private boolean clear() throws IOException {
        for (long id : commit.getClearedBucketsList()) {
            // A commit meets an evicted bucket only in a recovery, whose replica of the group is older than the
            // decision.
            if (store.seals().isRemoved(table.id(), id)
                    || store.bucketForRead(table.id(), id).isEvicted()) {
                continue;
            }
            // An empty bucket takes the commit's number too, or a cut before it could include a write that came after
            // it.
            HostedBucket bucket = store.bucketForWrite(table.id(), id);
            while (!bucket.isClearedBy(commit.getNumber())) {
                if (!takeTurn()) {
                    return false;
                }
                if (bucket.runs(commit.getCommitId()).isEmpty()) {
                    store.incarnations().beginWriting(bucket);
                }
                Stamp stamp = stamp(bucket);
                ByteString next = null;
                if (table.keyed()) {
                    next = bucket.keyWriter(store.kv(), table)
                            .deleteFrom(bucket.clearingCursor(), changes -> writes.apply(bucket, changes, stamp));
                } else {
                    bucket.hideRows(commit);
                }
                bucket.advanceClearing(commit.getNumber(), next);
            }
        }
        return true;
    }

    private boolean publishRuns() throws IOException {
        Map<Long, Integer> order = new HashMap<>();
        commit.getAttemptsList().forEach(attempt -> order.putIfAbsent(attempt, order.size()));
        for (HostedBucket bucket : store.bucketsStaging(commit.getCommitId())) {
            List<StagedRun> winners = bucket.runs(commit.getCommitId()).values().stream()
                    .filter(run -> !run.isPublished() && order.containsKey(run.attempt()))
                    // The coordinator has staged the others again, in the next generation.
                    .filter(run -> run.onlyDeletes() || !bucket.standing().getClosed())
                    .sorted(comparingInt(run -> order.getOrDefault(run.attempt(), 0)))
                    .toList();
            for (StagedRun run : winners) {
                if (!publish(bucket, run)) {
                    return false;
                }
            }
        }
        return true;
    }

    private boolean publish(HostedBucket bucket, StagedRun run) throws IOException {
        if (run.deletesSchemaId() > 0) {
            long end = bucket.log().end();
            bucket.deletions()
                    .note(
                            end,
                            end + run.file().endOffset() - run.publishedRows(),
                            run.deletesSchemaId(),
                            commit.getUneven());
        }
        if (!table.keyed() && run.publishedRows() == 0 && run.file().length() >= MIN_ADOPTED_BYTES) {
            writes.adopt(bucket, run, stamp(bucket));
            return true;
        }
        try (SegmentReader reader = new SegmentReader(run.file())) {
            while (!run.isPublished()) {
                if (!takeTurn()) {
                    return false;
                }
                Envelope batch = reader.first(mark -> mark.endOffset() > run.publishedRows());
                ByteString payload = UnsafeByteOperations.unsafeWrap(reader.payload(batch));
                idsWanted = writes.idsWanted(table, bucket, payload);
                if (idsWanted > 0) {
                    return false;
                }
                writes.append(table, bucket, payload, stamp(bucket), commit.getWatchedBy(), commit.getYields());
                run.markPublished(batch.endOffset());
            }
        }
        return true;
    }
}
