package io.firth.server.group;

import static java.util.Objects.requireNonNull;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import io.firth.FirthException;
import io.firth.batch.Payload;
import io.firth.batch.RowBatch;
import io.firth.proto.FindDuplicate;
import io.firth.proto.GroupAnswer;
import io.firth.proto.StagedAttempt;
import io.firth.row.JavaValues;
import io.firth.server.kv.KeyCollisions;
import io.firth.server.log.Envelope;
import io.firth.server.log.SegmentReader;
import io.firth.spec.TableSpec;
import io.firth.wire.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/** Looks for keys that commits move rows onto, and that other rows have. A search outlasts the calls that wait for it. Thread-safe. */
final class DuplicateSearches {
    private static final Executor THREADS = Threads.pool("duplicates", 4);
    private static final long WAIT_SECONDS = 5;

    private final GroupLog log;
    private final Cache<FindDuplicate, CompletableFuture<GroupAnswer>> running =
            CacheBuilder.newBuilder().expireAfterAccess(Duration.ofMinutes(1)).build();

    DuplicateSearches(GroupLog log) {
        this.log = log;
    }

    /** The table must be held, or the answer would be out of date. */
    GroupAnswer find(FindDuplicate order) {
        CompletableFuture<GroupAnswer> search = running.asMap()
                .computeIfAbsent(
                        order,
                        absent -> CompletableFuture.supplyAsync(
                                () -> log.read(order.getTableId(), () -> search(order)), THREADS));
        try {
            return Threads.join(search.copy()
                    .completeOnTimeout(
                            GroupAnswer.newBuilder().setUnfinished(true).build(), WAIT_SECONDS, TimeUnit.SECONDS));
        } catch (FirthException e) {
            running.invalidate(order);
            throw e;
        }
    }

    private GroupAnswer search(FindDuplicate order) throws IOException {
        GroupStore store = log.store();
        TableSpec table = store.table(order.getTableId());
        if (table == null || !table.keyed()) {
            return GroupAnswer.getDefaultInstance();
        }
        try (KeyCollisions keys = new KeyCollisions(store.kv(), table, store.newScratchFolder())) {
            for (HostedBucket bucket : store.bucketsStaging(order.getCommitId())) {
                Map<Long, StagedRun> runs = Map.copyOf(bucket.runs(order.getCommitId()));
                List<StagedAttempt> staged = order.getAttemptsList().stream()
                        .filter(attempt -> runs.containsKey(attempt.getAttempt()))
                        .toList();
                for (StagedAttempt attempt :
                        staged.stream().anyMatch(StagedAttempt::getMoved) ? staged : List.<StagedAttempt>of()) {
                    Optional<String> found = search(
                            table,
                            keys,
                            bucket.id(),
                            requireNonNull(runs.get(attempt.getAttempt())),
                            attempt.getMoved());
                    if (found.isPresent()) {
                        return GroupAnswer.newBuilder()
                                .setDuplicate(found.get())
                                .build();
                    }
                }
            }
        }
        return GroupAnswer.getDefaultInstance();
    }

    private static Optional<String> search(
            TableSpec table, KeyCollisions keys, long bucket, StagedRun run, boolean moved) throws IOException {
        int[] columns = table.primaryKey();
        try (SegmentReader reader = new SegmentReader(run.file())) {
            for (long next = 0; next < run.file().endOffset(); ) {
                long from = next;
                Envelope envelope = reader.first(mark -> mark.endOffset() > from);
                RowBatch batch = new Payload(reader.payload(envelope)).decode(table.schema(), columns);
                OptionalInt row = keys.add(bucket, batch, columns, moved);
                if (row.isPresent()) {
                    return Optional.of(JavaValues.toRow(
                                    table.fields(columns), batch.cursor().at(row.getAsInt()))
                            .toString());
                }
                next = envelope.endOffset();
            }
        }
        return Optional.empty();
    }
}
