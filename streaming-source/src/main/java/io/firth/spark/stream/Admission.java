package io.firth.spark.stream;

import static java.util.Comparator.comparing;

import io.firth.proto.Step;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Chooses where a rate-limited micro-batch ends when the query has no watermark. It takes whole commits, oldest first, while
 * they fit. A commit is only divided when it does not fit into an empty batch, and every batch takes at least one step.
 */
final class Admission {
    /** How much of a bucket's log is taken. */
    private static final class Pending {
        private final long bucket;
        private final boolean cutShort;
        private final Deque<Step> steps;
        private long position;

        Pending(PendingLog log) {
            bucket = log.range().getBucket();
            cutShort = log.isCutShort();
            steps = new ArrayDeque<>(log.steps());
            position = log.range().getFrom();
        }

        /** The steps up to the last that a commit published, with any direct writes in between. */
        private List<Step> through(long commit) {
            List<Step> leading =
                    steps.stream().takeWhile(step -> step.getCommit() <= commit).toList();
            int end = leading.size();
            while (end > 0 && leading.get(end - 1).getDirect()) {
                end--;
            }
            return leading.subList(0, end);
        }
    }

    private static final Comparator<Step> AGE = Comparator.<Step>comparingLong(Step::getCommit)
            .thenComparing(Step::getDirect)
            .thenComparingLong(Step::getTimestamp);

    private final List<Pending> buckets;
    private final RateLimit limit;
    private long rows;
    private long bytes;

    Admission(List<PendingLog> logs, RateLimit limit) {
        this.buckets = logs.stream().map(Pending::new).toList();
        this.limit = limit;
    }

    /** By bucket id. */
    Map<Long, Long> ends() {
        boolean room = true;
        // Once a bucket's known steps run out, what it holds next may be older than the others' steps.
        while (room && buckets.stream().noneMatch(bucket -> bucket.steps.isEmpty() && bucket.cutShort)) {
            Optional<Pending> oldest = buckets.stream()
                    .filter(bucket -> !bucket.steps.isEmpty())
                    .min(comparing(bucket -> bucket.steps.getFirst(), AGE));
            room = oldest.isPresent()
                    && (oldest.get().steps.getFirst().getDirect()
                            ? takeIfRoom(oldest.get())
                            : takeCommit(oldest.get().steps.getFirst().getCommit()));
        }
        return buckets.stream().collect(Collectors.toMap(bucket -> bucket.bucket, bucket -> bucket.position));
    }

    private boolean takeCommit(long commit) {
        long commitRows = 0;
        long commitBytes = 0;
        boolean complete = true;
        for (Pending bucket : buckets) {
            List<Step> steps = bucket.through(commit);
            commitRows += steps.isEmpty() ? 0 : steps.get(steps.size() - 1).getEnd() - bucket.position;
            commitBytes += steps.stream().mapToLong(Step::getBytes).sum();
            complete &= !bucket.cutShort || bucket.steps.getLast().getCommit() > commit;
        }
        if (complete && limit.allows(rows + commitRows, bytes + commitBytes)) {
            buckets.forEach(bucket -> bucket.through(commit).forEach(step -> take(bucket)));
            return true;
        }
        for (boolean dividing = rows == 0; dividing; ) {
            dividing = false;
            for (Pending bucket : buckets) {
                dividing |= !bucket.through(commit).isEmpty() && takeIfRoom(bucket);
            }
        }
        return false;
    }

    private boolean takeIfRoom(Pending bucket) {
        Step step = bucket.steps.getFirst();
        boolean room = rows == 0 || limit.allows(rows + step.getEnd() - bucket.position, bytes + step.getBytes());
        if (room) {
            take(bucket);
        }
        return room;
    }

    private void take(Pending bucket) {
        Step step = bucket.steps.removeFirst();
        rows += step.getEnd() - bucket.position;
        bytes += step.getBytes();
        bucket.position = step.getEnd();
    }
}
