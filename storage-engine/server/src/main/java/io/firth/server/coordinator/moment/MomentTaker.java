package io.firth.server.coordinator.moment;

import static io.firth.ErrorCode.TABLE_BUSY;
import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Iterables;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import io.firth.FirthException;
import io.firth.proto.CatalogExport;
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
import io.firth.server.coordinator.commit.CommitHistory;
import io.firth.server.coordinator.placement.TablePartitions;
import io.firth.server.group.GroupClient;
import io.firth.server.metalog.MetadataLog;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.wire.Threads;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Cuts several tables at one moment, for the coordinator's leader. Commits are in order by their numbers. Direct writes are not, so
 * if there were any while the groups were asked, they are paused, and the groups are asked again. Thread-safe.
 */
public final class MomentTaker implements AutoCloseable {
    /** Less than a pause lasts. */
    private static final Duration PUBLICATION_WAIT = Duration.ofSeconds(1);

    private final MetadataLog<State> metadata;
    private final GroupClient groups;
    private final ExecutorService threads;

    /** {@code directAfter} is by table id: the last commit that a direct write came after in its bucket. */
    private record Collected(MomentReply reply, Set<Integer> groups, boolean quiet, Map<Long, Long> directAfter) {
        /** A cut ends before a commit that is not published everywhere, and so before the direct writes that came after it. */
        boolean hidesWrites() {
            return reply.getTablesList().stream()
                    .map(MomentReply.Table::getView)
                    .anyMatch(view -> directAfter.getOrDefault(view.getTable().getId(), 0L) > view.getCommit());
        }
    }

    /** What it reads. {@code views} gives a table with its partitions, by id. */
    public record State(LongFunction<TableView> views, CommitHistory history, Supplier<CatalogExport> catalog) {}

    public MomentTaker(MetadataLog<State> metadata, GroupClient groups) {
        this.metadata = metadata;
        this.groups = groups;
        threads = metadata.scheduler().pool("moment", 16);
    }

    public CompletableFuture<MomentReply> take(MomentRequest request) {
        Collected first = collect(request);
        if (first.quiet() && !first.hidesWrites()) {
            return CompletableFuture.completedFuture(first.reply());
        }
        // Writers go on while a long publication is waited for.
        return whenPublished(first, threads).thenApply(published -> {
            if (!published) {
                throw busy();
            }
            return takePaused(request, first.groups());
        });
    }

    private static FirthException busy() {
        return TABLE_BUSY.error("A query's moment has to wait for a commit to be published.");
    }

    private MomentReply takePaused(MomentRequest request, Set<Integer> hosts) {
        long id = metadata.scheduler().randomId();
        Pause.Builder pause = Pause.newBuilder()
                .setId(id)
                .addAllTables(Lists.transform(request.getTablesList(), MomentRequest.Table::getId));
        Optional<Collected> paused;
        boolean lapsed;
        try {
            groups.ask(hosts, group -> GroupOrder.newBuilder().setPause(pause));
            paused = Optional.of(collect(request));
            if (paused.get().hidesWrites()) {
                // No write is acknowledged during the pause, so the ones that are hidden a second time do not count.
                paused = paused.filter(hidden -> metadata.scheduler().join(whenPublished(hidden, groups.local())))
                        .map(hidden -> collect(request));
            }
        } finally {
            lapsed = groups.ask(hosts, group -> GroupOrder.newBuilder().setResume(id)).values().stream()
                    .anyMatch(GroupAnswer::getLapsed);
        }
        if (lapsed) {
            throw UNAVAILABLE.error("A group did not keep its direct writers still while a query's moment was taken.");
        }
        // A partition may have been made in a group that was not paused.
        return paused.filter(collected -> hosts.containsAll(collected.groups()))
                .orElseThrow(MomentTaker::busy)
                .reply();
    }

    private CompletableFuture<Boolean> whenPublished(Collected hidden, Executor next) {
        return metadata.when(
                state -> hidden.directAfter().entrySet().stream()
                        .allMatch(table -> state.history().isPublished(table.getKey(), table.getValue())),
                PUBLICATION_WAIT,
                next);
    }

    private Collected collect(MomentRequest request) {
        long began = metadata.scheduler().nanoTime();
        MomentReply.Builder reply = MomentReply.newBuilder();
        List<TableView> views = metadata.read(state -> {
            if (request.getWithCatalog()) {
                reply.setCatalog(state.catalog().get());
            }
            return request.getTablesList().stream()
                    .map(table -> state.views().apply(table.getId()))
                    .toList();
        });
        List<Map<Integer, CompletableFuture<GroupAnswer>>> asked = IntStream.range(0, views.size())
                .mapToObj(i -> ask(views.get(i), request.getTables(i)))
                .toList();
        Map<Long, Long> directAfter = new HashMap<>();
        long quietNanos = Long.MAX_VALUE;
        for (int i = 0; i < views.size(); i++) {
            MomentReply.Table.Builder table = reply.addTablesBuilder().setView(views.get(i));
            for (GroupAnswer answer : Iterables.transform(asked.get(i).values(), metadata.scheduler()::join)) {
                table.addAllBuckets(answer.getOffsets().getBucketsList());
                directAfter.merge(views.get(i).getTable().getId(), answer.getDirectAfter(), Math::max);
                quietNanos = Math.min(quietNanos, answer.getQuietNanos());
            }
        }
        // Only durations are compared, and twice is more than clocks drift.
        return new Collected(
                reply.build(),
                asked.stream().flatMap(hosts -> hosts.keySet().stream()).collect(toSet()),
                quietNanos > 2 * (metadata.scheduler().nanoTime() - began),
                directAfter);
    }

    private Map<Integer, CompletableFuture<GroupAnswer>> ask(TableView view, MomentRequest.Table wanted) {
        TableSpec table = new TableSpec(view.getTable()).at(wanted.getSchemaId());
        List<Filter> filters = wanted.getFiltersList();
        List<Bucket> buckets = TablePartitions.buckets(table, view.getPartitionsList(), filters);
        buckets.forEach(bucket -> bucket.checkNotLost(table));
        ListMultimap<Integer, Bucket> hosted = Multimaps.index(buckets, Bucket::group);
        return Maps.toMap(
                hosted.keySet(),
                group -> groups.send(GroupOrder.newBuilder()
                        .setGroup(group)
                        .setMoment(OffsetsRequest.newBuilder()
                                .setRoute(Route.newBuilder()
                                        .setTableId(view.getTable().getId()))
                                .setCommit(view.getCommit())
                                .setClaimed(view.getSeam().getMarksOrDefault(group, LogMark.getDefaultInstance()))
                                .addAllBuckets(Lists.transform(hosted.get(group), Bucket::id)))
                        .build()));
    }

    @Override
    public void close() {
        Threads.stop(threads);
    }
}
