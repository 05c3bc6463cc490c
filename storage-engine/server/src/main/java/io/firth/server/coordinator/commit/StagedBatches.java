package io.firth.server.coordinator.commit;

import static io.firth.ErrorCode.COMMIT_ABORTED;
import static java.util.Comparator.comparingLong;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import io.firth.merge.RowMerger;
import io.firth.proto.ClosedRun;
import io.firth.proto.CommitRequest;
import io.firth.proto.GroupAnswer;
import io.firth.proto.GroupOrder;
import io.firth.proto.PartitionMeta;
import io.firth.proto.StagedAttempt;
import io.firth.proto.TableBuckets;
import io.firth.proto.TryCommit;
import io.firth.proto.Turn;
import io.firth.server.group.GroupAnswers;
import io.firth.server.group.GroupClient;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.IntFunction;

/** What the groups are asked about a commit's batches before it is decided, since publishing them cannot fail. */
final class StagedBatches {
    private StagedBatches() {}

    /**
     * {@code closed} are the runs of the commit's attempts that have new rows for buckets which a rescale has closed
     * since.
     */
    record Counted(Set<Integer> groups, List<ClosedRun> closed, long rows) {}

    /**
     * Checks that they are all there. It asks all the table's {@code hosts} only if the groups that the writers name
     * lack some. One that does not answer has none that count if the others have them all.
     */
    static Counted count(GroupClient groups, Collection<Integer> hosts, CommitRequest request, TableSpec table) {
        IntFunction<GroupOrder.Builder> question =
                group -> GroupOrder.newBuilder().setCountStaged(request.getCommitId());
        SortedSet<Integer> named = new TreeSet<>();
        request.getAttemptsList().forEach(attempt -> named.addAll(attempt.getGroupsList()));
        named.retainAll(hosts);
        boolean uncounted = request.getAttemptsList().stream().anyMatch(StagedAttempt::getUncounted);
        GroupAnswers asked = groups.tryEach(uncounted ? hosts : named, question);
        if (uncounted) {
            asked.all();
        }
        if (shortfall(request, asked).isPresent()) {
            asked = groups.tryEach(hosts, question);
        }
        Optional<StagedAttempt> lacking = shortfall(request, asked);
        if (lacking.isPresent()) {
            // The rest may only be out of reach.
            asked.all();
            throw COMMIT_ABORTED.error(
                    "Commit %d to %s is aborted: attempt %d has %d staged batches instead of %d.",
                    request.getCommitId(),
                    table,
                    lacking.get().getAttempt(),
                    found(lacking.get(), asked),
                    lacking.get().getBatches());
        }
        Set<Long> winners = Set.copyOf(Lists.transform(request.getAttemptsList(), StagedAttempt::getAttempt));
        return new Counted(
                Maps.filterValues(asked.given(), answer -> answer.getStagedBatchesCount() > 0)
                        .keySet(),
                asked.given().values().stream()
                        .flatMap(answer -> answer.getClosedRunsList().stream())
                        .filter(run -> winners.contains(run.getRun().getAttempt()))
                        .sorted(comparingLong(ClosedRun::getBucket))
                        .toList(),
                asked.given().values().stream()
                        .mapToLong(GroupAnswer::getStagedRows)
                        .sum());
    }

    private static Optional<StagedAttempt> shortfall(CommitRequest request, GroupAnswers asked) {
        return request.getAttemptsList().stream()
                .filter(attempt -> !attempt.getUncounted() && found(attempt, asked) != attempt.getBatches())
                .findFirst();
    }

    private static long found(StagedAttempt attempt, GroupAnswers asked) {
        return asked.given().values().stream()
                .mapToLong(answer -> answer.getStagedBatchesOrDefault(attempt.getAttempt(), 0))
                .sum();
    }

    /**
     * Deletes are made from the stored rows, so those must not be evicted. None is while the commit's turn holds the
     * table.
     */
    static void checkMayClear(GroupClient groups, TableSpec table, Collection<PartitionMeta> cleared) {
        if (table.keyed() && table.hasLake()) {
            ListMultimap<Integer, Bucket> buckets = Multimaps.index(Bucket.of(cleared), Bucket::group);
            groups.ask(
                    buckets.keySet(),
                    group -> GroupOrder.newBuilder()
                            .setCheckResident(TableBuckets.newBuilder()
                                    .setTableId(table.id())
                                    .addAllBuckets(Lists.transform(buckets.get(group), Bucket::id))));
        }
    }

    /** Whether the commit could be refused for what its rows do to those that are there. */
    static boolean needTrial(CommitRequest request, TableSpec table) {
        return request.getAttemptsList().stream()
                .anyMatch(attempt -> attempt.getMoved() || RowMerger.mayOverflow(table));
    }

    /** It must be made in the commit's turn. */
    static void tryOut(
            GroupClient groups,
            Collection<Integer> staging,
            CommitRequest request,
            long tableId,
            Collection<PartitionMeta> cleared,
            Turn turn) {
        GroupOrder.Builder order = GroupOrder.newBuilder()
                .setTryCommit(TryCommit.newBuilder()
                        .setTableId(tableId)
                        .setCommitId(request.getCommitId())
                        .addAllAttempts(request.getAttemptsList())
                        .addAllClearedBuckets(Lists.transform(Bucket.of(cleared), Bucket::id))
                        .setTurnVersion(turn.getVersion()));
        for (Collection<Integer> left = staging; !left.isEmpty(); ) {
            left = Maps.filterValues(groups.ask(left, group -> order), GroupAnswer::getUnfinished)
                    .keySet();
        }
    }
}
