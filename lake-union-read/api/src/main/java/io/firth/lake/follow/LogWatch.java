package io.firth.lake.follow;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.common.collect.Multimaps;
import io.firth.FirthException;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Placements;
import io.firth.proto.FetchReply;
import io.firth.proto.FetchRequest;
import io.firth.proto.StorageServiceGrpc;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;

/** Says when it is worth taking another cut, by long-polling the logs past the last one. Not thread-safe. */
public final class LogWatch {
    /** New partitions and overwrites end no poll, so this is how late they are noticed. */
    private static final int POLL_MILLIS = 1000;

    private static final long LONGEST_PAUSE_MILLIS = 100;

    private final Cluster cluster;
    private final List<CompletableFuture<FetchReply>> polls = new ArrayList<>();
    private CompletableFuture<?> signal = CompletableFuture.completedFuture(true);
    private long pauseMillis;

    public LogWatch(Cluster cluster) {
        this.cluster = cluster;
    }

    /** Returns false if the time ran out first. The polls then go on, for the next call. */
    public boolean await(Duration longest) {
        try {
            signal.get(NANOSECONDS.convert(longest), NANOSECONDS);
            return true;
        } catch (TimeoutException e) {
            return false;
        } catch (ExecutionException e) {
            throw FirthException.of(e);
        } catch (InterruptedException e) {
            throw FirthException.interrupted(e);
        }
    }

    /** What {@link #await} waits for. It completes on a network thread. */
    public CompletableFuture<?> signal() {
        return signal;
    }

    /** For a cut that had nothing new. */
    public void watchPast(Cut cut) {
        // Records that no cut has yet are of a commit that is being published, and would end every poll at once.
        boolean publishing = pauseMillis > 0 || polls.stream().anyMatch(LogWatch::foundRecords);
        cancelPolls();
        if (publishing) {
            pauseMillis = Math.min(LONGEST_PAUSE_MILLIS, 2 * pauseMillis + 1);
            signal = after(pauseMillis);
            return;
        }
        Multimaps.index(cut.buckets(), Cut.Entry::group).asMap().forEach((group, hosted) -> {
            FetchRequest.Builder request = FetchRequest.newBuilder()
                    .setRoute(cluster.route(cut.table(), group))
                    .setMaxBytes(1)
                    .setWaitMillis(POLL_MILLIS);
            hosted.forEach(
                    entry -> request.addRangesBuilder().setBucket(entry.id()).setFrom(entry.end()));

            polls.add(cluster.send(group, StorageServiceGrpc.getFetchMethod(), request.build()));
        });
        signal = polls.isEmpty()
                ? after(POLL_MILLIS)
                :
                // The next cut finds a bucket that has moved.
                CompletableFuture.anyOf(polls.toArray(CompletableFuture[]::new))
                        .exceptionallyCompose(failure -> Placements.isMove(failure)
                                ? CompletableFuture.completedFuture(true)
                                : CompletableFuture.failedFuture(failure));
    }

    /** For a cut that had new records: the next is taken without waiting. */
    public void reset() {
        cancelPolls();
        pauseMillis = 0;
    }

    private static boolean foundRecords(CompletableFuture<FetchReply> poll) {
        return poll.isDone()
                && !poll.isCompletedExceptionally()
                && poll.join().getRangesList().stream().anyMatch(range -> range.getBatchesCount() > 0);
    }

    private static CompletableFuture<Boolean> after(long millis) {
        return new CompletableFuture<Boolean>().completeOnTimeout(true, millis, MILLISECONDS);
    }

    private void cancelPolls() {
        polls.forEach(poll -> poll.cancel(false));
        polls.clear();
    }
}
