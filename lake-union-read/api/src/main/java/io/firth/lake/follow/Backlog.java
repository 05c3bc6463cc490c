package io.firth.lake.follow;

import com.google.common.primitives.Longs;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.read.Cut;
import io.firth.client.read.LoggedBatch;
import io.firth.client.read.RangeReader;
import io.firth.client.read.ReadCounters;
import io.firth.client.rpc.Cluster;
import io.firth.filter.Filters;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The part of a table's log that its lake, or another follower, has not reached yet.
 *
 * @param records of the log; an update has two
 * @param since the time of the oldest, unless there is none or retention has taken it
 */
public record Backlog(long records, OptionalLong since) {
    public static Backlog of(Cluster cluster, long tableId) {
        Cut cut = Cut.take(cluster, tableId);
        return behind(cluster, cut, cut.view().getSeam().getEndsMap());
    }

    /** What a cut has past some offsets, by bucket id. */
    public static Backlog behind(Cluster cluster, Cut cut, Map<Long, Long> reached) {
        long records = 0;
        List<RangeReader> oldest = new ArrayList<>();
        for (Cut.Entry entry : cut.buckets()) {
            long from = Longs.max(
                    reached.getOrDefault(entry.id(), 0L),
                    entry.visibleStart(),
                    entry.bucket().partition().getFirstOffset());
            if (from < entry.end()) {
                records += entry.end() - from;
                oldest.add(new RangeReader(
                        cluster,
                        cut.table(),
                        entry.bucket().range(from, from + 1),
                        new int[0],
                        Filters.ALL,
                        new ReadCounters()));
            }
        }
        return new Backlog(
                records, oldest.stream().flatMapToLong(Backlog::firstTimestamp).min());
    }

    private static LongStream firstTimestamp(RangeReader reader) {
        try {
            return Stream.ofNullable(reader.next()).mapToLong(LoggedBatch::timestamp);
        } catch (FirthException e) {
            // A round and retention have passed it meanwhile.
            if (e.code() == ErrorCode.OFFSET_EXPIRED) {
                return LongStream.empty();
            }
            throw e;
        }
    }
}
