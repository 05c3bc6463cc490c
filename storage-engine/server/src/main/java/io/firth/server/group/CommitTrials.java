package io.firth.server.group;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Ticker;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import io.firth.FirthException;
import io.firth.batch.Payload;
import io.firth.merge.RowMerger;
import io.firth.proto.GroupAnswer;
import io.firth.proto.StagedAttempt;
import io.firth.proto.TryCommit;
import io.firth.server.kv.TrialWrites;
import io.firth.server.log.Envelope;
import io.firth.server.log.SegmentReader;
import io.firth.server.scheduling.Scheduler;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * Tries the staged batches of commits, since publishing them cannot fail. A trial outlasts the calls that wait for it.
 * Thread-safe.
 */
final class CommitTrials {
    private static final Duration WAIT = Duration.ofSeconds(5);

    private final GroupLog log;
    private final Scheduler scheduler;
    private final Cache<TryCommit, CompletableFuture<GroupAnswer>> running;

    CommitTrials(GroupLog log) {
        this.log = log;
        scheduler = log.store().scheduler();
        running = CacheBuilder.newBuilder()
                .ticker(new Ticker() {
                    @Override
                    public long read() {
                        return scheduler.nanoTime();
                    }
                })
                .expireAfterAccess(Duration.ofMinutes(1))
                .build();
    }

    /** The table must be held, or the answer would be out of date. */
    GroupAnswer run(TryCommit order) {
        CompletableFuture<GroupAnswer> trial = running.asMap()
                .computeIfAbsent(
                        order,
                        absent -> CompletableFuture.supplyAsync(
                                () -> log.read(order.getTableId(), () -> tryAll(order)),
                                scheduler.sharedPool("trial", 4)));
        try {
            return scheduler.join(scheduler.completeOnTimeout(
                    trial.copy(), GroupAnswer.newBuilder().setUnfinished(true).build(), WAIT));
        } catch (FirthException e) {
            running.invalidate(order);
            throw e;
        }
    }

    private GroupAnswer tryAll(TryCommit order) throws IOException {
        GroupStore store = log.store();
        TableSpec table = store.table(order.getTableId());
        if (table == null || !table.keyed()) {
            return GroupAnswer.getDefaultInstance();
        }
        Set<Long> cleared = Set.copyOf(order.getClearedBucketsList());
        for (HostedBucket bucket : store.bucketsStaging(order.getCommitId())) {
            Map<Long, StagedRun> runs = Map.copyOf(bucket.runs(order.getCommitId()));
            List<StagedAttempt> staged = order.getAttemptsList().stream()
                    .filter(attempt -> runs.containsKey(attempt.getAttempt()))
                    .toList();
            if (!bucket.standing().getClosed()
                    && (RowMerger.mayOverflow(table) || staged.stream().anyMatch(StagedAttempt::getMoved))) {
                try (TrialWrites trial = store.newTrial(table)) {
                    for (StagedAttempt attempt : staged) {
                        add(
                                trial,
                                bucket.id(),
                                requireNonNull(runs.get(attempt.getAttempt())),
                                cleared.contains(bucket.id()),
                                attempt.getMoved());
                    }
                }
            }
        }
        return GroupAnswer.getDefaultInstance();
    }

    private static void add(TrialWrites trial, long bucket, StagedRun run, boolean cleared, boolean moved)
            throws IOException {
        try (SegmentReader reader = new SegmentReader(run.file())) {
            for (long next = 0; next < run.file().endOffset(); ) {
                long from = next;
                Envelope batch = reader.first(mark -> mark.endOffset() > from);
                Optional<FirthException> refusal =
                        trial.add(bucket, new Payload(reader.payload(batch)), cleared, moved);
                if (refusal.isPresent()) {
                    throw refusal.get();
                }
                next = batch.endOffset();
            }
        }
    }
}
