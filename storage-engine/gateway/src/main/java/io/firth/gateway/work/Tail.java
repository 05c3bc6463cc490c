package io.firth.gateway.work;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.OFFSET_EXPIRED;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import io.firth.FirthException;
import io.firth.client.Delivery;
import io.firth.client.RecordId;
import io.firth.client.read.Cut;
import io.firth.client.read.LogMarks;
import io.firth.client.rpc.Cluster;
import io.firth.client.subscribe.RecordFetcher;
import io.firth.lake.follow.LogWatch;
import io.firth.proto.BucketRange;
import io.firth.proto.RecordRange;
import io.firth.proto.SubscriptionMeta;
import io.firth.proto.TableView;
import io.firth.proto.TailCursor;
import io.firth.spec.Bucket;
import io.firth.spec.FeedPath;
import io.firth.spec.Option;
import io.firth.spec.StartPoint;
import io.firth.spec.TableSpec;
import io.firth.wire.Framing;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Reads a table's log in pages, from cut to cut. Its place is a cursor that the caller keeps, and it holds no lease. Not thread-safe. */
public final class Tail {
    public static final Option<StartPoint> FROM = Option.of("from", StartPoint::parse);

    private static final Framing CURSOR = new Framing("FCUR", 1);
    private static final int MAX_RANGES = 256;

    private final Cluster cluster;
    private final RecordFetcher fetcher;
    private final SubscriptionMeta.Feed feed;
    private final TailCursor.Builder cursor;
    private TableSpec table;
    private @Nullable Cut last;

    /** It starts at offset 0 until it is told where. */
    public Tail(Cluster cluster, RecordFetcher fetcher, TableSpec table, SubscriptionMeta.Feed feed) {
        FeedPath.check(table, feed);
        this.cluster = cluster;
        this.fetcher = fetcher;
        this.table = table;
        this.feed = feed;
        cursor = TailCursor.newBuilder().setTableUid(table.meta().getUid());
    }

    /** {@code from} is a {@link StartPoint}, or a record's id, which stands for its shard too. */
    public void start(String from, OptionalLong shard) {
        shard.ifPresent(this::keepTo);
        if (!RecordId.looksLikeOne(from)) {
            cursor.putAllOffsets(Maps.filterKeys(
                    Cut.startingAt(cluster, table.id(), FROM.parse(from)), bucket -> shard.orElse(bucket) == bucket));
            cursor.putAllMarks(LogMarks.of(cut()));
            return;
        }
        RecordId id = RecordId.parse(from);
        keepTo(id.bucketId());
        Cut cut = cut();
        if (shard.orElse(id.bucketId()) != id.bucketId()
                || id.offset() >= cut.buckets().get(0).end()) {
            throw INVALID_ARGUMENT.error(
                    "%s has no record %s%s.", table, id, shard.isPresent() ? " in that shard" : "");
        }
        cursor.putOffsets(id.bucketId(), id.offset()).putAllMarks(LogMarks.of(cut));
    }

    private void keepTo(long bucket) {
        Bucket.checkAmong(table, cluster.describe(table.id()).getPartitionsList(), bucket);
        cursor.setOnlyBucket(bucket);
    }

    public void resume(String text) {
        TailCursor given;
        try {
            given = CURSOR.unwrap(Base64.getUrlDecoder().decode(text), TailCursor.parser(), "The cursor");
        } catch (IllegalArgumentException | FirthException e) {
            throw INVALID_ARGUMENT.causedBy(e, "The cursor is damaged, or is not from a tail of this release.");
        }
        if (!given.getTableUid().equals(cursor.getTableUid())) {
            throw INVALID_ARGUMENT.error("The cursor is not of %s, which may have been replaced. Start anew.", table);
        }
        cursor.mergeFrom(given);
    }

    public String cursor() {
        return Base64.getUrlEncoder().withoutPadding().encodeToString(CURSOR.wrap(cursor.build()));
    }

    /** From now on it reads nothing that is written later. */
    public void endAtPresent() {
        last = cut();
    }

    private Cut cut() {
        TableView view = cluster.describe(table.id());
        List<Bucket> buckets = Bucket.of(view.getPartitionsList()).stream()
                .filter(bucket -> cursor.getOnlyBucket() == 0 || cursor.getOnlyBucket() == bucket.id())
                .toList();
        Cut cut = Cut.take(cluster, view, buckets, OptionalLong.empty());
        table = cut.table();
        return cut;
    }

    /** What to {@link #read} next. Empty if nothing has come in time. */
    public List<RecordRange> await(int maxRecords, Duration wait) {
        long started = System.nanoTime();
        LogWatch watch = new LogWatch(cluster);
        try {
            while (true) {
                Cut cut = last != null ? last : cut();
                if (LogMarks.isLost(cluster, cut, cursor.getOffsetsMap(), cursor.getMarksMap())) {
                    throw INVALID_ARGUMENT.error(
                            "The cursor is ahead of the log of %s, which has lost writes, as when a data folder is restored from a backup. Start anew.",
                            table);
                }
                cursor.putAllMarks(LogMarks.of(cut));
                List<RecordRange> ranges = ranges(cut, maxRecords);
                Duration left = wait.minusNanos(System.nanoTime() - started);
                if (!ranges.isEmpty() || left.isNegative()) {
                    return ranges;
                }
                watch.watchPast(cut);
                if (!watch.await(left)) {
                    return List.of();
                }
            }
        } finally {
            watch.reset();
        }
    }

    private List<RecordRange> ranges(Cut cut, int maxRecords) {
        List<Cut.Entry> inTurn = cut.buckets().stream()
                .sorted(Comparator.<Cut.Entry, Boolean>comparing(entry -> entry.id() < cursor.getFirstBucket())
                        .thenComparing(Cut.Entry::id))
                .toList();
        List<RecordRange> ranges = new ArrayList<>();
        long room = maxRecords;
        for (Cut.Entry entry : inTurn) {
            long from = cursor.getOffsetsOrDefault(entry.id(), 0);
            if (from < entry.start()) {
                throw OFFSET_EXPIRED.error(
                        "Records of %s after that place have expired. Start from 'earliest', or use a subscription, which keeps them.",
                        table);
            }
            long size = Math.min(entry.end() - from, room);
            if (size > 0 && ranges.size() < MAX_RANGES) {
                ranges.add(RecordRange.newBuilder()
                        .setRange(entry.bucket().range(from, from + size))
                        .build());
                room -= size;
            }
        }
        return ranges;
    }

    /** Moves the cursor past what the page takes. */
    public void read(List<RecordRange> ranges, Page page) {
        RecordFetcher.Fetched fetched = fetcher.read(table, feed, ranges);
        Map<Long, Long> stops = new HashMap<>();
        fetched.unread().forEach(range -> stops.put(range.getBucket(), range.getFrom()));
        page.fill(Delivery.of(fetched.records()))
                .forEach(record ->
                        stops.merge(record.id().bucketId(), record.id().offset(), Math::min));
        for (BucketRange range : Lists.transform(ranges, RecordRange::getRange)) {
            long reached = stops.getOrDefault(range.getBucket(), range.getTo());
            if (reached > range.getFrom()) {
                cursor.putOffsets(range.getBucket(), reached).setFirstBucket(range.getBucket() + 1);
            }
        }
    }
}
