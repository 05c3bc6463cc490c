package io.firth.client;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.base.Ascii;
import io.firth.Internal;
import io.firth.client.subscribe.OffsetRuns;
import io.firth.proto.BucketRange;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Names one record of one table's log, for good. Its text may be stored, and means nothing but that. Immutable. */
public final class RecordId {
    private static final int RADIX = 36;
    private static final Pattern TEXT = Pattern.compile("(?i)r([0-9a-z]{1,12})-([0-9a-z]{1,12})");

    private final long bucket;
    private final long offset;

    @Internal
    public RecordId(long bucket, long offset) {
        this.bucket = bucket;
        this.offset = offset;
    }

    /** Reads what {@link #toString} wrote, in this release or an earlier one. */
    public static RecordId parse(String text) {
        Matcher parts = TEXT.matcher(text.strip());
        if (!parts.matches()) {
            throw INVALID_ARGUMENT.error("'%s' is not a record's id.", Ascii.truncate(text, 60, "..."));
        }
        return new RecordId(Long.parseLong(parts.group(1), RADIX), Long.parseLong(parts.group(2), RADIX));
    }

    @Internal
    public static boolean looksLikeOne(String text) {
        return TEXT.matcher(text.strip()).matches();
    }

    /** The ids as ranges of offsets, with neighbours joined. */
    @Internal
    public static List<BucketRange> ranges(Collection<RecordId> ids) {
        OffsetRuns runs = new OffsetRuns();
        ids.stream()
                .sorted(Comparator.comparingLong(RecordId::bucketId).thenComparingLong(RecordId::offset))
                .forEach(id -> runs.add(id.bucket, id.offset));
        return runs.drain();
    }

    /** Its shard, as {@link BucketInfo#id}. */
    public long bucketId() {
        return bucket;
    }

    @Internal
    public long offset() {
        return offset;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof RecordId that && bucket == that.bucket && offset == that.offset;
    }

    @Override
    public int hashCode() {
        return Long.hashCode(bucket * 1_000_003 + offset);
    }

    @Override
    public String toString() {
        return "r" + Long.toString(bucket, RADIX) + "-" + Long.toString(offset, RADIX);
    }
}
