package io.firth.server.recovery;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Sets;
import io.firth.proto.BucketMeta;
import io.firth.proto.CommitRecord;
import io.firth.proto.CoordinatorState;
import io.firth.proto.DecidedCommit;
import io.firth.proto.StoredTable;
import io.firth.spec.Bucket;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;

/**
 * Says what a table may lack, from what the survivor held before anything was mended.
 *
 * @param alone whether the cluster had no other server, so that every acknowledged write is in this one's Raft logs
 */
record TableLosses(CoordinatorState coordinator, Holdings held, Set<Integer> cutShort, boolean alone) {
    /** A sentence for each kind of loss. */
    List<String> of(StoredTable table) {
        List<String> losses = new ArrayList<>();
        List<Bucket> buckets = Bucket.of(table.getPartitionsList()).stream()
                .filter(bucket -> bucket.partition().getPreparedBy() == 0)
                .toList();
        long id = table.getMeta().getId();
        if (table.getAbandonedAt() != 0) {
            return List.of("It was still being created, and will be dropped.");
        }
        addLostBuckets(table, buckets, losses);
        addUnlistedBuckets(table, losses);
        addPartialCommits(table, losses);
        if (!alone || buckets.stream().anyMatch(bucket -> cutShort.contains(bucket.group()))) {
            addUnreceivedWrites(id, losses);
        }
        return losses;
    }

    private void addLostBuckets(StoredTable table, List<Bucket> buckets, List<String> losses) {
        long id = table.getMeta().getId();

        // A rescale that is still being published is finished first.
        List<Bucket> lost = buckets.stream()
                .filter(bucket -> held.isLost(table.getMeta(), bucket)
                        && (bucket.partition().getOpenedBy() <= table.getLastPublished()
                                || held.isMissing(bucket.group())))
                .toList();
        if (!lost.isEmpty()) {
            String why = lost.stream().anyMatch(bucket -> held.hasDropped(bucket.group(), id))
                    ? "it was being dropped"
                    : "this server has no copy of them in groups "
                            + new TreeSet<>(lost.stream().map(Bucket::group).toList());
            losses.add("%d of its %d buckets are lost: %s. Whatever needs them will fail."
                    .formatted(lost.size(), buckets.size(), why));
        }
    }

    private void addUnlistedBuckets(StoredTable table, List<String> losses) {
        Set<Long> unopened = Bucket.of(table.getPartitionsList()).stream()
                .filter(bucket -> bucket.partition().getPreparedBy() != 0)
                .map(Bucket::id)
                .collect(toSet());
        long records = held.bucketsOf(table.getMeta().getId()).stream()
                .filter(bucket -> bucket.getId() > coordinator.getLastId() || unopened.contains(bucket.getId()))
                .mapToLong(BucketMeta::getEnd)
                .sum();
        if (records > 0) {
            losses.add("%d records are lost, since this server's catalog has not heard of their partitions."
                    .formatted(records));
        }
    }

    private void addPartialCommits(StoredTable table, List<String> losses) {
        long id = table.getMeta().getId();
        for (CommitRecord commit : table.getRecentCommitsList()) {
            SortedSet<Integer> behind = behind(id, commit.getNumber(), commit.getGroupsList());
            if (commit.getNumber() <= table.getLastPublished() && !behind.isEmpty()) {
                losses.add("Commit %d (%s at %s) is half there or lost: groups %s lack it."
                        .formatted(
                                commit.getNumber(),
                                commit.getOperation(),
                                Instant.ofEpochMilli(commit.getDecidedAt()),
                                behind));
            }
        }
        for (DecidedCommit commit : coordinator.getDecidedCommitsList()) {
            SortedSet<Integer> behind = commit.getTableId() == id
                    ? behind(id, commit.getNumber(), commit.getGroupsList())
                    : new TreeSet<>();
            if (!behind.isEmpty()
                    && (!alone || !Sets.intersection(behind, cutShort).isEmpty())) {
                losses.add("Commit %d may be half there: it is finished with the rows that groups %s have received."
                        .formatted(commit.getNumber(), behind));
            }
        }
        if (held.lastCommit(id) > table.getLastDecided()) {
            losses.add("The commits from %d to %d may be half there: this server's catalog has not heard of them."
                    .formatted(table.getLastDecided() + 1, held.lastCommit(id)));
        }
    }

    private SortedSet<Integer> behind(long id, long commit, List<Integer> groups) {
        return new TreeSet<>(groups.stream()
                .filter(group -> !held.isMissing(group) && held.published(group, id) < commit)
                .toList());
    }

    private void addUnreceivedWrites(long id, List<String> losses) {
        long last = held.bucketsOf(id).stream()
                .mapToLong(BucketMeta::getLastTimestamp)
                .max()
                .orElse(0);
        losses.add(
                last == 0
                        ? "This server has no write to it. Any that it did not receive is lost."
                        : "Its last write on this server is from %s. Any that this server did not receive is lost."
                                .formatted(Instant.ofEpochMilli(last)));
    }
}
