package io.firth.server.coordinator;

import static io.firth.ErrorCode.TABLE_BUSY;
import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.common.collect.Lists;
import com.google.common.collect.Multimaps;
import io.firth.proto.Filter;
import io.firth.proto.GroupAnswer;
import io.firth.proto.GroupOrder;
import io.firth.proto.LogMark;
import io.firth.proto.MomentReply;
import io.firth.proto.MomentRequest;
import io.firth.proto.OffsetsRequest;
import io.firth.proto.Pause;
import io.firth.proto.Route;
import io.firth.proto.TableView;
import io.firth.spec.Bucket;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;

/**
 * Cuts several tables at one moment, for the coordinator's leader. Commits are in order by their numbers. Direct writes are not, so
 * if there were any while the groups were asked, they are paused, and the groups are asked again. Thread-safe.
 */
final class Moments implements AutoCloseable {
    /** Less than a pause lasts. */
    private static final Duration PUBLICATION_WAIT = Duration.ofSeconds(1);

    private final MetadataLog metadata;
    private final Groups groups;
    private final ExecutorService threads = Threads.pool("moment", 16);

    /** {@code directAfter} is by table id: the last commit that a direct write came after in its bucket. */
    private record Collected(MomentReply reply, boolean quiet, Map<Long, Long> directAfter) {
        /** A cut ends before a commit that is not published everywhere, and so before the direct writes that came after it. */
        boolean hidesWrites() {
            return reply.getTablesList().stream()
                    .map(MomentReply.Table::getView)
                    .anyMatch(view -> directAfter.getOrDefault(view.getTable().getId(), 0L) > view.getCommit());
        }
    }

    Moments(MetadataLog metadata, Groups groups) {
        this.metadata = metadata;
        this.groups = groups;
    }

    /** Of the partitions that match any of the filters. */
    static List<Bucket> buckets(TableView view, List<Filter> filters) {
        return Bucket.of(Partitions.matching(
                new TableSpec(view.getTable()),
                view.getPartitionsList(),
                Filter.newBuilder().setOp(Filter.Op.OR).addAllChildren(filters).build()));
    }

    CompletableFuture<MomentReply> take(MomentRequest request) {
        Collected first = collect(request);
        return first.quiet() && !first.hidesWrites()
                ? CompletableFuture.completedFuture(first.reply())
                : CompletableFuture.supplyAsync(() -> takePaused(request), threads);
    }

    private MomentReply takePaused(MomentRequest request) {
        long id = ThreadLocalRandom.current().nextLong();
        groups.askAll(GroupOrder.newBuilder()
                .setPause(Pause.newBuilder()
                        .setId(id)
                        .addAllTables(Lists.transform(request.getTablesList(), MomentRequest.Table::getId))));
        Optional<MomentReply> reply;
        boolean lapsed;
        try {
            Collected paused = collect(request);
            // No write is acknowledged during the pause, so the ones that are hidden a second time do not count.
            reply = paused.hidesWrites()
                    ? Optional.of(paused)
                            .filter(this::awaitPublication)
                            .map(hidden -> collect(request).reply())
                    : Optional.of(paused.reply());
        } finally {
            lapsed = groups.askAll(GroupOrder.newBuilder().setResume(id)).values().stream()
                    .anyMatch(GroupAnswer::getLapsed);
        }
        if (lapsed) {
            throw UNAVAILABLE.error("A group did not keep its direct writers still while a query's moment was taken.");
        }
        return reply.orElseThrow(() -> TABLE_BUSY.error("A large commit is being published."));
    }

    private boolean awaitPublication(Collected hidden) {
        return Threads.join(metadata.when(
                state -> hidden.directAfter().entrySet().stream()
                        .allMatch(table -> !state.catalog.exists(table.getKey())
                                || state.catalog.table(table.getKey()).lastPublished >= table.getValue()),
                PUBLICATION_WAIT,
                Groups.LOCAL));
    }

    private Collected collect(MomentRequest request) {
        long began = System.nanoTime();
        List<TableView> views = metadata.read(state -> request.getTablesList().stream()
                .map(table -> state.view(state.catalog.table(table.getId()), true))
                .toList());
        List<List<CompletableFuture<GroupAnswer>>> asked = IntStream.range(0, views.size())
                .mapToObj(i -> ask(views.get(i), request.getTables(i).getFiltersList()))
                .toList();
        MomentReply.Builder reply = MomentReply.newBuilder();
        Map<Long, Long> directAfter = new HashMap<>();
        long quietNanos = Long.MAX_VALUE;
        for (int i = 0; i < views.size(); i++) {
            MomentReply.Table.Builder table = reply.addTablesBuilder().setView(views.get(i));
            for (GroupAnswer answer : Lists.transform(asked.get(i), Threads::join)) {
                table.addAllBuckets(answer.getOffsets().getBucketsList());
                directAfter.merge(views.get(i).getTable().getId(), answer.getDirectAfter(), Math::max);
                quietNanos = Math.min(quietNanos, answer.getQuietNanos());
            }
        }
        // Only durations are compared, and twice is more than clocks drift.
        return new Collected(reply.build(), quietNanos > 2 * (System.nanoTime() - began), directAfter);
    }

    private List<CompletableFuture<GroupAnswer>> ask(TableView view, List<Filter> filters) {
        return Multimaps.index(buckets(view, filters), Bucket::group).asMap().entrySet().stream()
                .map(hosted -> groups.send(GroupOrder.newBuilder()
                        .setGroup(hosted.getKey())
                        .setMoment(OffsetsRequest.newBuilder()
                                .setRoute(Route.newBuilder()
                                        .setTableId(view.getTable().getId()))
                                .setCommit(view.getCommit())
                                .setClaimed(
                                        view.getSeam().getMarksOrDefault(hosted.getKey(), LogMark.getDefaultInstance()))
                                .addAllBuckets(hosted.getValue().stream()
                                        .map(Bucket::id)
                                        .toList()))
                        .build()))
                .toList();
    }

    @Override
    public void close() {
        Threads.stop(threads);
    }
}
