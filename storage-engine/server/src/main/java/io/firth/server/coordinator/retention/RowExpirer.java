package io.firth.server.coordinator.retention;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.Comparators;
import com.google.common.math.LongMath;
import com.google.protobuf.ByteString;
import io.firth.proto.GroupOrder;
import io.firth.proto.RowExpiry;
import io.firth.proto.TableView;
import io.firth.server.group.GroupClient;
import io.firth.spec.Bucket;
import io.firth.spec.Rescales;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import java.time.Duration;

/**
 * Has the groups look through keyed tables for rows whose time is over. It remembers how far it is only while this
 * server leads. Thread-safe.
 */
final class RowExpirer {
    /** So that one large table does not hold up the retention of the others. */
    private static final int STEPS_AT_A_TIME = 64;

    private static final Duration LONGEST_PAUSE = Duration.ofHours(1);

    /** A pass over a table. {@code bucket} is {@link Long#MAX_VALUE} once it is over. */
    private record Pass(long began, long bucket, ByteString key) {}

    private final GroupClient groups;
    private final Cache<Long, Pass> passes =
            CacheBuilder.newBuilder().maximumSize(100_000).build();

    RowExpirer(GroupClient groups) {
        this.groups = groups;
    }

    /** Goes on with the table's pass, or begins the next after a tenth of its rows' time. */
    void advance(TableSpec table, TableView view, long now) {
        Pass last = passes.getIfPresent(table.id());
        Duration pause = Comparators.min(table.get(TableOptions.ROW_TTL).dividedBy(10), LONGEST_PAUSE);
        boolean isDue =
                last == null || (last.bucket() == Long.MAX_VALUE && Math.abs(now - last.began()) >= pause.toMillis());
        passes.put(
                table.id(),
                run(table, view, last == null || isDue ? new Pass(now, 0, ByteString.EMPTY) : last, STEPS_AT_A_TIME));
    }

    void expireAll(TableSpec table, TableView view, long now) {
        passes.put(table.id(), run(table, view, new Pass(now, 0, ByteString.EMPTY), Long.MAX_VALUE));
    }

    private Pass run(TableSpec table, TableView view, Pass from, long steps) {
        long before = LongMath.saturatedMultiply(
                from.began() - table.get(TableOptions.ROW_TTL).toMillis(), 1000);
        long left = steps;
        for (Bucket bucket : Bucket.of(Rescales.open(view.getPartitionsList()).values())) {
            ByteString key = bucket.id() == from.bucket() ? from.key() : ByteString.EMPTY;
            for (boolean over = bucket.id() < from.bucket(); !over; over = key.isEmpty()) {
                if (left-- == 0) {
                    return new Pass(from.began(), bucket.id(), key);
                }
                RowExpiry.Builder step = RowExpiry.newBuilder()
                        .setTableId(table.id())
                        .setBucket(bucket.id())
                        .setBefore(before)
                        .addKeys(key);
                key = groups.askOne(
                                bucket.group(),
                                GroupOrder.newBuilder().setExpireRows(step).setTable(table.meta()))
                        .getNextKey();
            }
        }
        return new Pass(from.began(), Long.MAX_VALUE, ByteString.EMPTY);
    }
}
