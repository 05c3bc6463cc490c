package io.firth.server.coordinator;

import static io.firth.ErrorCode.COMMIT_ABORTED;
import static io.firth.ErrorCode.DUPLICATE_KEY;

import com.google.common.base.Ascii;
import com.google.common.collect.Maps;
import io.firth.proto.CommitRequest;
import io.firth.proto.FindDuplicate;
import io.firth.proto.GroupAnswer;
import io.firth.proto.GroupOrder;
import io.firth.proto.StagedAttempt;
import io.firth.proto.Turn;
import io.firth.spec.TableSpec;
import java.util.Collection;
import java.util.Map;
import java.util.Set;

/** What the groups are asked about a commit's batches before it is decided, since publishing them cannot fail. */
final class StagedBatches {
    private StagedBatches() {}

    /** Checks that they are all there, and returns the groups that have any. */
    static Set<Integer> count(Groups groups, CommitRequest request, TableSpec table) {
        Map<Integer, GroupAnswer> answers =
                groups.askAll(GroupOrder.newBuilder().setCountStaged(request.getCommitId()));
        for (StagedAttempt attempt : request.getAttemptsList()) {
            long found = answers.values().stream()
                    .mapToLong(answer -> answer.getStagedBatchesOrDefault(attempt.getAttempt(), 0))
                    .sum();
            if (found != attempt.getBatches()) {
                throw COMMIT_ABORTED.error(
                        "Commit %d to %s is aborted: attempt %d has %d staged batches instead of %d.",
                        request.getCommitId(), table, attempt.getAttempt(), found, attempt.getBatches());
            }
        }
        return Maps.filterValues(answers, answer -> answer.getStagedBatchesCount() > 0)
                .keySet();
    }

    static void checkMovedKeys(
            Groups groups, Collection<Integer> staging, CommitRequest request, TableSpec table, Turn turn) {
        GroupOrder.Builder order = GroupOrder.newBuilder()
                .setFindDuplicate(FindDuplicate.newBuilder()
                        .setTableId(table.id())
                        .setCommitId(request.getCommitId())
                        .addAllAttempts(request.getAttemptsList())
                        .setTurnVersion(turn.getVersion()));
        for (Collection<Integer> left = staging; !left.isEmpty(); ) {
            Map<Integer, GroupAnswer> answers = groups.ask(left, group -> order);
            for (GroupAnswer answer : answers.values()) {
                if (answer.hasDuplicate()) {
                    throw DUPLICATE_KEY.error(
                            "DUPLICATE_KEY: This %s would give two rows of %s the key %s = %s, so it changed nothing. Delete or move the other row first.",
                            request.getOperation(),
                            table,
                            table.names(table.primaryKey()),
                            Ascii.truncate(answer.getDuplicate(), 200, "..."));
                }
            }
            left = Maps.filterValues(answers, GroupAnswer::getUnfinished).keySet();
        }
    }
}
