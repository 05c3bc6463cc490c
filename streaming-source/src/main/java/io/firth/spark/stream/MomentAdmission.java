package io.firth.spark.stream;

import com.google.common.collect.Lists;
import com.google.common.primitives.Longs;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.proto.Step;
import io.firth.spec.Bucket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Chooses where a rate-limited micro-batch ends when a watermark sees its rows: at the table as it was at some moment. So no
 * commit is divided, and no bucket runs ahead of another.
 */
final class MomentAdmission {
    /**
     * What a direct writer sends together reaches its buckets one after another. Spark judges a row by the watermark of two
     * batches before, so such rows are safe if no whole batch fits between them.
     */
    static final Duration DIRECT_WRITES_TOGETHER = Duration.ofSeconds(5);

    private record Timed(long time, long bucket, long rows, Step step) {}

    private final List<PendingLog> logs;
    private final RateLimit limit;
    /** The oldest first, and in the order of their log. */
    private final List<Timed> steps = new ArrayList<>();
    /** What was written after this is not all known. */
    private long knownUntil = Long.MAX_VALUE;

    MomentAdmission(List<PendingLog> logs, RateLimit limit) {
        this.logs = logs;
        this.limit = limit;
        // A commit counts from its decision, but in a bucket it is stamped no earlier than the direct writes before it.
        Map<Long, Long> decided = logs.stream()
                .flatMap(log -> log.steps().stream())
                .filter(step -> !step.getDirect())
                .collect(Collectors.toMap(Step::getCommit, Step::getTimestamp, Math::min));
        for (PendingLog log : logs) {
            List<Timed> newestFirst = new ArrayList<>();
            long time = Long.MAX_VALUE;
            for (int i = log.steps().size() - 1; i >= 0; i--) {
                Step step = log.steps().get(i);
                long from =
                        i == 0 ? log.range().getFrom() : log.steps().get(i - 1).getEnd();
                time = Math.min(
                        time, step.getDirect() ? step.getTimestamp() : decided.getOrDefault(step.getCommit(), time));
                newestFirst.add(new Timed(time, log.range().getBucket(), step.getEnd() - from, step));
            }
            if (log.isCutShort()) {
                knownUntil = Math.min(knownUntil, newestFirst.get(0).time());
            }
            steps.addAll(Lists.reverse(newestFirst));
        }
        steps.sort(Comparator.comparingLong(Timed::time));
    }

    /** The last that fits the limit, or else the first. Empty if all fits. */
    OptionalLong moment() {
        long fitting = lastThatFits();
        if (fitting == Long.MAX_VALUE) {
            return OptionalLong.empty();
        }
        return OptionalLong.of(steps.stream()
                .filter(timed -> logs.size() > 1 && timed.step().getDirect() && timed.time() <= fitting)
                .findFirst()
                .map(first -> Math.max(fitting, first.time() + DIRECT_WRITES_TOGETHER.toMillis()))
                .orElse(fitting));
    }

    private long lastThatFits() {
        long rows = 0;
        long bytes = 0;
        for (Timed timed : steps) {
            rows += timed.rows();
            bytes += timed.step().getBytes();
            if (!limit.allows(rows, bytes)) {
                return Longs.constrainToRange(timed.time() - 1, steps.get(0).time(), knownUntil);
            }
        }
        return knownUntil;
    }

    /** By bucket id. The logs end at the cut. */
    Map<Long, Long> ends(Cluster cluster, Cut cut) {
        OptionalLong moment = moment();
        Map<Long, Long> then =
                moment.isPresent() ? endsAt(cluster, cut, moment.getAsLong()) : cut.offsets(Cut.Entry::end);
        Map<Long, Long> ends = new HashMap<>();
        logs.forEach(log -> ends.put(
                log.range().getBucket(),
                Longs.constrainToRange(
                        then.getOrDefault(log.range().getBucket(), 0L),
                        log.range().getFrom(),
                        log.range().getTo())));
        // If the coordinator's clock is ahead of a group's, a write can count as later than its timestamp.
        if (!steps.isEmpty()
                && logs.stream()
                        .allMatch(log -> ends.getOrDefault(log.range().getBucket(), 0L)
                                == log.range().getFrom())) {
            ends.put(steps.get(0).bucket(), steps.get(0).step().getEnd());
        }
        return ends;
    }

    private Map<Long, Long> endsAt(Cluster cluster, Cut cut, long moment) {
        Set<Long> pending = logs.stream().map(log -> log.range().getBucket()).collect(Collectors.toSet());
        Set<Long> due = steps.stream()
                .filter(timed -> timed.time() <= moment)
                .map(Timed::bucket)
                .collect(Collectors.toSet());
        // Retention may have passed that moment in a bucket that has nothing so old to read.
        List<Bucket> asked = cut.buckets().stream()
                .filter(entry -> due.contains(entry.id()) || (pending.contains(entry.id()) && entry.start() == 0))
                .map(Cut.Entry::bucket)
                .toList();
        return Cut.asOf(cluster, cut.view(), asked, moment).offsets(Cut.Entry::end);
    }
}
