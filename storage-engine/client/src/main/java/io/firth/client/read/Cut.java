package io.firth.client.read;

import static io.firth.ErrorCode.OFFSET_EXPIRED;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import io.firth.client.rpc.Cluster;
import io.firth.proto.BucketOffsets;
import io.firth.proto.BucketRange;
import io.firth.proto.Deletions;
import io.firth.proto.Lineage;
import io.firth.proto.LogMark;
import io.firth.proto.OffsetsReply;
import io.firth.proto.OffsetsRequest;
import io.firth.proto.PartitionMeta;
import io.firth.proto.Read;
import io.firth.proto.Seam;
import io.firth.proto.Selection;
import io.firth.proto.StorageServiceGrpc;
import io.firth.proto.TableView;
import io.firth.spec.Bucket;
import io.firth.spec.Rescales;
import io.firth.spec.StartPoint;
import io.firth.spec.TableSpec;
import io.firth.wire.Threads;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.function.LongUnaryOperator;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;

/** An end offset for each of a table's buckets, with every commit wholly before it or wholly after. */
public record Cut(TableSpec table, TableView view, List<Entry> buckets) {
    /** One bucket of a cut. */
    public record Entry(Bucket bucket, BucketOffsets offsets, long floor) {
        public long id() {
            return bucket.id();
        }

        /** The one that gave its offsets and its mark. */
        public int group() {
            return offsets.getGroup() != 0 ? offsets.getGroup() : bucket.group();
        }

        /** How many records it has from an offset on. */
        public long recordsFrom(long offset) {
            return Math.max(0, end() - Math.max(offset, bucket.partition().getFirstOffset()));
        }

        /** The first offset that retention has not given up. */
        public long start() {
            return Math.max(offsets.getStart(), floor);
        }

        public long end() {
            return offsets.getEnd();
        }

        /** Where the rows of a log table begin that are in the log and not overwritten. */
        public long visibleStart() {
            return Math.max(start(), offsets.getVisibleStart());
        }

        /** Of a log table: the part of the log from an offset on that may have deletes. */
        public Optional<BucketRange> deletesFrom(long from) {
            Deletions all = offsets.getDeletions();
            return Optional.of(bucket.range(Math.max(from, all.getFrom()), Math.min(end(), all.getTo())))
                    .filter(range -> range.getFrom() < range.getTo());
        }
    }

    public static Cut take(Cluster cluster, long tableId) {
        return take(cluster, tableId, OptionalLong.empty());
    }

    /** Also finds each bucket's first offset from a time on. */
    public static Cut take(Cluster cluster, long tableId, OptionalLong seekTime) {
        TableView view = cluster.describe(tableId);
        return take(cluster, view, Bucket.of(view.getPartitionsList()), seekTime);
    }

    /** Where a reader begins in each bucket. A missing bucket has 0. */
    public static Map<Long, Long> startingAt(Cluster cluster, long tableId, StartPoint start) {
        Cut cut = take(
                cluster,
                tableId,
                start.kind() == StartPoint.Kind.TIME ? OptionalLong.of(start.time()) : OptionalLong.empty());
        return ForgottenLog.skipped(
                cut.view(),
                switch (start.kind()) {
                    case EARLIEST -> cut.offsets(Entry::visibleStart);
                    case LATEST -> cut.offsets(Entry::end);
                    case TIME -> cut.sought(start.time());
                });
    }

    /** Cuts some of the buckets, after the commit that the view names. */
    public static Cut take(Cluster cluster, TableView view, List<Bucket> buckets, OptionalLong seekTime) {
        return gather(cluster, view, buckets, group -> seeking(seekTime));
    }

    private static OffsetsRequest seeking(OptionalLong time) {
        OffsetsRequest.Builder question = OffsetsRequest.newBuilder();
        time.ifPresent(question::setSeekTime);
        return question.build();
    }

    /** Cuts some of the buckets without waiting. The result completes on a network thread. */
    public static CompletableFuture<Cut> takeLater(
            Cluster cluster, TableView view, List<Bucket> buckets, OptionalLong seekTime) {
        return ask(cluster, view, buckets, group -> seeking(seekTime))
                .thenApply(offsets -> of(cluster.spec(view.getTable()), view, buckets, offsets));
    }

    /** Cuts some of the buckets where they ended at a time. */
    public static Cut asOf(Cluster cluster, TableView view, List<Bucket> buckets, long time) {
        return gather(
                cluster,
                view,
                buckets,
                group -> OffsetsRequest.newBuilder().setAsOf(time).build());
    }

    /** Cuts some of the buckets, and finds where each log parts from the history of a seam. */
    public static Cut against(Cluster cluster, TableView view, List<Bucket> buckets, Seam seam) {
        IntFunction<OffsetsRequest> questions = group -> OffsetsRequest.newBuilder()
                .setOtherLineage(seam.getLineagesOrDefault(group, Lineage.getDefaultInstance()))
                .build();
        return gather(cluster, view, buckets, questions);
    }

    private static CompletableFuture<List<BucketOffsets>> ask(
            Cluster cluster, TableView view, List<Bucket> buckets, IntFunction<OffsetsRequest> questions) {
        return cluster.placements()
                .follow(view.getTable().getId(), () -> Threads.all(send(cluster, view, buckets, questions)))
                .thenApply(replies -> replies.stream()
                        .flatMap(reply -> reply.getBucketsList().stream())
                        .toList());
    }

    private static List<CompletableFuture<OffsetsReply>> send(
            Cluster cluster, TableView view, List<Bucket> buckets, IntFunction<OffsetsRequest> questions) {
        List<CompletableFuture<OffsetsReply>> replies = new ArrayList<>();
        Multimaps.index(buckets, cluster.placements()::groupOf).asMap().forEach((group, hosted) -> {
            OffsetsRequest.Builder request = questions.apply(group).toBuilder()
                    .setRoute(cluster.route(view.getTable().getId(), group))
                    .setClaimed(view.getSeam().getMarksOrDefault(group, LogMark.getDefaultInstance()))
                    .setCommit(view.getCommit());
            hosted.forEach(bucket -> request.addBuckets(bucket.id()));

            replies.add(cluster.send(group, StorageServiceGrpc.getOffsetsMethod(), request.build()));
        });
        return replies;
    }

    private static Cut gather(
            Cluster cluster, TableView view, List<Bucket> buckets, IntFunction<OffsetsRequest> questions) {
        return of(cluster.spec(view.getTable()), view, buckets, Threads.join(ask(cluster, view, buckets, questions)));
    }

    /** Of those of the buckets that have offsets. */
    public static Cut of(TableSpec table, TableView view, List<Bucket> buckets, List<BucketOffsets> offsets) {
        Map<Long, BucketOffsets> byId = Maps.uniqueIndex(offsets, BucketOffsets::getBucket);
        return new Cut(
                table,
                view,
                buckets.stream()
                        .filter(bucket -> byId.containsKey(bucket.id()))
                        .map(bucket -> new Entry(
                                bucket, requireNonNull(byId.get(bucket.id())), view.getFloorsOrDefault(bucket.id(), 0)))
                        .toList());
    }

    /** For a reader that has another version of the columns. */
    public Cut in(TableSpec version) {
        return new Cut(table.at(version.schemaId()), view, buckets);
    }

    public Cut only(List<Bucket> wanted) {
        Set<Bucket> kept = Set.copyOf(wanted);
        return where(entry -> kept.contains(entry.bucket()));
    }

    public Cut where(Predicate<Entry> test) {
        return new Cut(table, view, buckets.stream().filter(test).toList());
    }

    /**
     * Of the buckets that have the table's rows. A keyed partition has them in one of its generations, and a log
     * table's in all.
     */
    public Cut inForce() {
        Map<Long, Long> ends = offsets(Entry::end);
        return inForceAt(bucket -> ends.getOrDefault(bucket, 0L));
    }

    /** The same, as of other ends, which are by bucket id. */
    public Cut inForceAt(LongUnaryOperator ends) {
        if (!table.keyed()) {
            return this;
        }
        Set<Long> inForce = Rescales.inForce(view.getPartitionsList(), ends).stream()
                .map(PartitionMeta::getId)
                .collect(toSet());
        Set<Long> others = view.getPartitionsList().stream()
                .map(PartitionMeta::getId)
                .filter(id -> !inForce.contains(id))
                .collect(toSet());
        return others.isEmpty()
                ? this
                : where(entry -> !others.contains(entry.bucket().partition().getId()));
    }

    /** For a commit that depends on some rows of this cut. It must have all the partitions that they can be in. */
    public Read read(List<Selection> selections) {
        return Read.newBuilder()
                .setTableId(table.id())
                .setTableUid(table.meta().getUid())
                .setSchemaId(table.schemaId())
                .setCommit(view.getCommit())
                .setStatementReads(view.getStatementReads())
                .setLastSpent(view.getForgotten().getLastSpent())
                .putAllEnds(offsets(Entry::end))
                .addAllSelections(selections)
                .build();
    }

    /** By bucket id. Buckets at offset 0 are left out. */
    public Map<Long, Long> offsets(ToLongFunction<Entry> offset) {
        Map<Long, Long> offsets = new TreeMap<>();
        buckets.forEach(entry -> offsets.put(entry.id(), offset.applyAsLong(entry)));
        offsets.values().removeIf(value -> value == 0);
        return offsets;
    }

    /** Where a reader starts in each bucket, from the time that {@link #take} was given. */
    public Map<Long, Long> sought(long time) {
        long forgottenUpTo = view.getForgotten().getWrittenAt();
        if (forgottenUpTo > 0 && time <= forgottenUpTo) {
            throw OFFSET_EXPIRED.error(
                    "The log of %s from that time has expired with a partition that was dropped or retired. Choose a time after %s, or start in 'earliest' or 'full' mode.",
                    table, Instant.ofEpochMilli(forgottenUpTo));
        }
        return offsets(entry -> {
            if (entry.offsets().getSought() < entry.start()) {
                throw OFFSET_EXPIRED.error(
                        "The log of %s from that time has expired in bucket %d; the earliest offset is %d. Choose a later time, or start in 'earliest' or 'full' mode.",
                        table, entry.bucket().index(), entry.start());
            }
            return Math.min(entry.offsets().getSought(), entry.end());
        });
    }
}
