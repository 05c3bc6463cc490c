package io.firth.server.log;

import static com.google.common.base.Preconditions.checkState;
import static io.firth.ErrorCode.CORRUPT_DATA;
import static io.firth.ErrorCode.OFFSET_EXPIRED;
import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import io.firth.FirthException;
import io.firth.proto.BucketMeta;
import io.firth.proto.Floor;
import io.firth.proto.SegmentMeta;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.concurrent.ConcurrentSkipListMap;

/**
 * A bucket's log: dense offsets, with timestamps and commit numbers that never fall. One thread writes; any may read.
 */
public final class BucketLog {
    private final LogFiles files;
    private final long bucket;

    /**
     * By base offset. Replicas may cut their logs in other places, so remote segments may overlap each other and these.
     */
    private final NavigableMap<Long, Segment> segments = new ConcurrentSkipListMap<>();

    /** By end offset. */
    private final NavigableMap<Long, Segment> remote = new ConcurrentSkipListMap<>();

    private volatile long start;
    private volatile long end;
    private volatile long lastCommit;
    private volatile long trimmedTimestamp;
    private volatile long trimmedCommit;
    private volatile long trimmedAt;
    private volatile long lastTimestamp;
    private long lastDecidedAt;
    private long publishedEnd;
    private long nextFile;

    public BucketLog(LogFiles files, BucketMeta meta) {
        this.files = files;
        bucket = meta.getId();
        start = meta.getStart();
        end = meta.getEnd();
        lastTimestamp = meta.getLastTimestamp();
        lastCommit = meta.getLastCommit();
        trimmedTimestamp = meta.getTrimmedTimestamp();
        trimmedCommit = meta.getTrimmedCommit();
        nextFile = meta.getNextFile();
        trimmedAt = meta.getTrimmedAt();
        lastDecidedAt = meta.getLastDecidedAt();
        publishedEnd = meta.getPublishedEnd();
        for (SegmentMeta segment : meta.getSegmentsList()) {
            if (segment.getRemote().isEmpty()) {
                segments.put(segment.getBaseOffset(), new Segment(files, bucket, segment));
            } else {
                remote.put(segment.getEndOffset(), new Segment(files, bucket, segment));
            }
        }
    }

    public void saveTo(BucketMeta.Builder meta) {
        meta.setId(bucket)
                .setStart(start)
                .setEnd(end)
                .setLastTimestamp(lastTimestamp)
                .setLastCommit(lastCommit)
                .setTrimmedTimestamp(trimmedTimestamp)
                .setTrimmedCommit(trimmedCommit)
                .setNextFile(nextFile)
                .setTrimmedAt(trimmedAt)
                .setLastDecidedAt(lastDecidedAt)
                .setPublishedEnd(publishedEnd);
        Iterables.concat(remote.values(), segments.values()).forEach(segment -> meta.addSegments(segment.meta()));
    }

    public long start() {
        return start;
    }

    public long end() {
        return end;
    }

    public long lastTimestamp() {
        return lastTimestamp;
    }

    /** When retention last moved the start. */
    public long trimmedAt() {
        return trimmedAt;
    }

    /** The local ones. */
    public Collection<Segment> segments() {
        return segments.values();
    }

    public Collection<Segment> remoteSegments() {
        return remote.values();
    }

    /** The log before this offset is remote or has expired. It never falls. */
    public long offloadedEnd() {
        Map.Entry<Long, Segment> last = remote.lastEntry();
        return Math.max(last == null ? 0 : last.getKey(), start);
    }

    /** The first local segment, if nothing more will be appended to it. */
    public Optional<Segment> oldestClosed() {
        return Optional.ofNullable(segments.firstEntry())
                .filter(first -> !takesMore(first.getValue()) || segments.higherKey(first.getKey()) != null)
                .map(Map.Entry::getValue);
    }

    private boolean takesMore(Segment last) {
        return !last.isClosed() && last.length() < files.segmentBytes();
    }

    /** Takes a remote segment for the local ones that it covers, and returns how many bytes of files went. */
    public long offload(SegmentMeta segment) throws IOException {
        if (segment.getEndOffset() <= offloadedEnd()) {
            return 0;
        }
        remote.put(segment.getEndOffset(), new Segment(files, bucket, segment));
        return deleteUpTo(segment.getEndOffset());
    }

    /** Takes a segment in place of the local one with the same offsets. Readers that have the old one open read on. */
    public void replace(Segment old, Segment rewritten) throws IOException {
        rewritten.close();
        segments.put(old.baseOffset(), rewritten);
        old.delete();
    }

    /** In place of the one that ends where it does, unless that has expired. */
    public void replaceRemote(SegmentMeta segment) {
        remote.replace(segment.getEndOffset(), new Segment(files, bucket, segment));
    }

    /** A new file of this bucket that is not part of the log. */
    public Segment newFile(long baseOffset) {
        return new Segment(
                files,
                bucket,
                SegmentMeta.newBuilder()
                        .setFile(nextFile++)
                        .setBaseOffset(baseOffset)
                        .setEndOffset(baseOffset)
                        .build());
    }

    /** From here on every batch, direct ones too, is later than any cut before this commit. */
    public Stamp stampPublished(long commit, long decidedAt) {
        lastDecidedAt = decidedAt;
        lastCommit = commit;
        return Stamp.published(Math.max(lastTimestamp, decidedAt), commit, decidedAt);
    }

    public Stamp stampDirect(long time, long writer, long sequence) {
        return new Stamp(Math.max(lastTimestamp, time), lastCommit, lastDecidedAt, publishedEnd, writer, sequence);
    }

    public void append(ByteString payload, int rows, Stamp stamp) throws IOException {
        Segment last = segments.isEmpty() ? null : segments.lastEntry().getValue();
        Segment active = last != null && takesMore(last) ? last : newFile(end);
        active.append(payload, rows, stamp);
        extendWith(active, stamp);
    }

    /** Offsets that have no records, up to this one. */
    public void appendGap(long to, Stamp stamp) throws IOException {
        while (end < to) {
            append(ByteString.EMPTY, Ints.saturatedCast(to - end), stamp);
        }
    }

    /** For the copy of a log, whose first local batch may begin before its start, or inside its last remote segment. */
    public void appendAt(long baseOffset, ByteString payload, int rows, Stamp stamp) throws IOException {
        end = segments.isEmpty() ? baseOffset : end;
        checkState(end == baseOffset, "The copy of bucket %s has a hole.", bucket);
        append(payload, rows, stamp);
    }

    public void adopt(Segment staged, Stamp stamp) {
        extendWith(staged.adoptedAt(end, stamp), stamp);
    }

    private void extendWith(Segment segment, Stamp stamp) {
        publishedEnd = stamp.writer() == 0 ? segment.endOffset() : publishedEnd;
        segments.put(segment.baseOffset(), segment);
        lastTimestamp = segment.timestamp();
        end = segment.endOffset();
    }

    /** What {@link #trim} needs to drop the batches before an offset. Empty if they are gone. */
    public Optional<Floor> floorAt(long offset) throws IOException {
        long floor = Math.min(offset, end);
        if (floor <= start) {
            return Optional.empty();
        }
        Mark last = lastTrimmed(floor);
        return Optional.of(Floor.newBuilder()
                .setBucket(bucket)
                .setOffset(floor)
                .setTimestamp(last.timestamp())
                .setCommit(last.commit())
                .build());
    }

    /** Returns how many bytes of local files went. */
    public long trim(Floor floor, long now) throws IOException {
        if (floor.getOffset() <= start) {
            return 0;
        }
        trimmedTimestamp = floor.getTimestamp();
        trimmedCommit = floor.getCommit();
        trimmedAt = now;
        start = floor.getOffset();
        remote.headMap(start, true).clear();
        return deleteUpTo(start);
    }

    /** Has an empty log go on from an offset, as if retention had taken what is before it. */
    public void beginAt(Floor floor, long now) throws IOException {
        end = floor.getOffset();
        long unused = trim(floor, now);
    }

    private long deleteUpTo(long floor) throws IOException {
        long freed = 0;
        for (Segment segment : List.copyOf(segments.headMap(floor).values())) {
            // Closing a segment that is partly expired lets a slow log free it one retention period later.
            segment.close();
            if (segment.endOffset() <= floor) {
                segments.remove(segment.baseOffset());
                segment.delete();
                freed += segment.length();
            }
        }
        return freed;
    }

    private Mark lastTrimmed(long floor) throws IOException {
        Segment segment = segmentWith(floor - 1);
        if (segment.endOffset() == floor) {
            return segment;
        }
        try (SegmentReader reader = new SegmentReader(segment)) {
            return reader.first(mark -> mark.endOffset() >= floor);
        } catch (FirthException | FileNotFoundException damaged) {
            if (FirthException.of(damaged).code() == UNAVAILABLE) {
                throw damaged;
            }
            // Retention is the way to get rid of a damaged batch, so it must not fail on one.
            return segment;
        }
    }

    /** The end of the log before any commit later than this one. */
    public long endAtCommit(long commit) throws IOException {
        long limit = end;
        long found = lastCommit <= commit ? limit : firstOffset(mark -> mark.commit() > commit, limit);
        if (trimmedCommit > commit) {
            throw OFFSET_EXPIRED.error(
                    "Bucket %d no longer holds the log as of commit %d: it has expired.", bucket, commit);
        }
        return found;
    }

    /**
     * The end of the log as it was at a time, but no further than {@code limit}, with commits counted from their
     * decision.
     */
    public long endAtTime(long time, long limit) throws IOException {
        long decided = firstOffset(mark -> mark.decidedAt() > time, limit);
        long written = firstOffset(mark -> mark.timestamp() > time, decided);
        if (start > 0 && trimmedTimestamp > time) {
            throw OFFSET_EXPIRED.error(
                    "Bucket %d no longer holds the log as of %s: it has expired.", bucket, Instant.ofEpochMilli(time));
        }
        if (written == decided) {
            return decided;
        }
        // A commit that was decided in time counts whole, even if later direct writes got into the log before it.
        try (LogCursor last = new LogCursor(this, decided - 1, decided)) {
            return Math.max(written, requireNonNull(last.next()).publishedEnd());
        }
    }

    /** The first offset whose timestamp is at least this, or -1 if retention has removed it. */
    public long offsetAtTime(long time) throws IOException {
        long found = firstOffset(mark -> mark.timestamp() >= time, end);
        return start > 0 && trimmedTimestamp >= time ? -1 : Math.max(found, start);
    }

    /**
     * As {@link #offsetAtTime}, but it goes by the metadata of a remote segment, and gives the offset where that
     * begins.
     */
    public long offsetAtTimeOrRemoteSegment(long time) throws IOException {
        long earlier = start;
        for (Segment segment : remote.values()) {
            if (segment.timestamp() >= time) {
                return earlier;
            }
            earlier = segment.endOffset();
        }
        return offsetAtTime(time);
    }

    /** Of the record at an offset before the end. In a remote segment it is that of the segment's last. */
    public long timestampAt(long offset) throws IOException {
        Segment segment = segmentWith(offset);
        if (!segment.meta().getRemote().isEmpty()) {
            return segment.timestamp();
        }
        try (SegmentReader reader = open(segment, offset)) {
            return reader.first(mark -> mark.endOffset() > offset).timestamp();
        }
    }

    private long firstOffset(java.util.function.Predicate<Mark> test, long limit) throws IOException {
        // The local ones are listed first, so that a segment which moves meanwhile is in at least one of the lists.
        List<Segment> local = List.copyOf(segments.values());
        for (Segment segment : Iterables.concat(remote.values(), local)) {
            if (test.test(segment)) {
                try (SegmentReader reader = open(segment, segment.baseOffset())) {
                    return Math.min(limit, reader.first(test).baseOffset());
                }
            }
        }
        return limit;
    }

    Segment segmentWith(long offset) {
        Map.Entry<Long, Segment> entry = segments.floorEntry(offset);
        if (entry == null) {
            entry = remote.higherEntry(offset);
        }
        if (entry == null || offset < start) {
            throw expired(offset);
        }
        return entry.getValue();
    }

    SegmentReader open(Segment segment, long offset) throws IOException {
        try {
            return new SegmentReader(segment);
        } catch (FileNotFoundException e) {
            if (segment.endOffset() <= start) {
                throw expired(offset);
            }
            if (segments.get(segment.baseOffset()) != segment && remote.get(segment.endOffset()) != segment) {
                throw UNAVAILABLE.error("Bucket %d has just moved offset %d to another file.", bucket, offset);
            }
            throw segment.damaged(0, CORRUPT_DATA.error("%s", e.getMessage()));
        }
    }

    public FirthException expired(long offset) {
        return OFFSET_EXPIRED.error(
                "Bucket %d no longer holds offset %d, which has expired; the earliest is %d. Plan the query again, or give the stream a new checkpointLocation and start it in 'full' mode, which reads the lake too.",
                bucket, offset, start);
    }
}
