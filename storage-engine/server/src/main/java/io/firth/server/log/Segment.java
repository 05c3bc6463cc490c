package io.firth.server.log;

import static io.firth.ErrorCode.CORRUPT_DATA;

import com.google.protobuf.ByteString;
import io.firth.FirthException;
import io.firth.disk.DamagedFile;
import io.firth.disk.Disk;
import io.firth.proto.SegmentMeta;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.ref.SoftReference;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongConsumer;

/**
 * A file of batches that only grows. One thread appends while others read what it has finished. The file is opened for
 * each use, so an idle bucket costs no descriptor.
 */
public final class Segment implements Mark {
    private static final int INDEX_INTERVAL_BYTES = 32 << 10;

    private final RemoteCache cache;
    private final Path path;

    /** Empty for a local file. */
    private final String remote;

    private final long number;
    private final long baseOffset;
    private final boolean adopted;
    private volatile long length;
    private volatile long endOffset;
    private volatile long timestamp;
    private volatile long commit;
    private volatile long decidedAt;
    private volatile boolean closed;
    private volatile long syncedLength;
    /** Some of the envelopes, in order. Rebuilt from the file when memory ran short. */
    private SoftReference<List<Envelope>> index = new SoftReference<>(null);

    public Segment(LogFiles files, long bucket, SegmentMeta meta) {
        this(files.remote(), files.folder().resolve(bucket + "-" + meta.getFile() + ".log"), meta);
    }

    private Segment(RemoteCache cache, Path path, SegmentMeta meta) {
        this.cache = cache;
        this.path = path;
        remote = meta.getRemote();
        number = meta.getFile();
        baseOffset = meta.getBaseOffset();
        adopted = meta.getAdopted();
        length = meta.getLength();
        endOffset = meta.getEndOffset();
        timestamp = meta.getLastTimestamp();
        commit = meta.getLastCommit();
        decidedAt = meta.getLastDecidedAt();
        closed = meta.getClosed();
    }

    public SegmentMeta meta() {
        return SegmentMeta.newBuilder()
                .setFile(number)
                .setLength(length)
                .setBaseOffset(baseOffset)
                .setEndOffset(endOffset)
                .setLastTimestamp(timestamp)
                .setLastCommit(commit)
                .setLastDecidedAt(decidedAt)
                .setAdopted(adopted)
                .setClosed(closed)
                .setRemote(remote)
                .build();
    }

    /** Without a payload it is a gap: offsets that have no records. */
    public void append(ByteString payload, int rows, Stamp stamp) throws IOException {
        Envelope envelope =
                new Envelope(length, Envelope.BYTES, payload.isEmpty(), payload.size(), rows, endOffset, stamp);
        // A plain file, because a channel would keep a direct buffer of the largest batch in every thread.
        try (FileOutputStream out = new FileOutputStream(path.toFile(), length > 0)) {
            out.write(envelope.encode());
            payload.writeTo(out);
        }
        length = envelope.endPosition();
        timestamp = stamp.timestamp();
        commit = stamp.commit();
        decidedAt = stamp.decidedAt();
        endOffset = envelope.endOffset();
    }

    /** This staged file as a part of a log, without copying it. */
    Segment adoptedAt(long offset, Stamp stamp) {
        return new Segment(
                cache,
                path,
                meta().toBuilder()
                        .setAdopted(true)
                        .setClosed(true)
                        .setBaseOffset(offset)
                        .setEndOffset(offset + endOffset)
                        .setLastTimestamp(stamp.timestamp())
                        .setLastCommit(stamp.commit())
                        .setLastDecidedAt(stamp.decidedAt())
                        .build());
    }

    /** An empty file elsewhere, for the same offsets. */
    public Segment emptyAt(Path file) {
        return new Segment(
                cache,
                file,
                SegmentMeta.newBuilder()
                        .setBaseOffset(baseOffset)
                        .setEndOffset(baseOffset)
                        .build());
    }

    Envelope place(Envelope stored) {
        return adopted ? stored.placedAt(baseOffset, Stamp.published(timestamp, commit, decidedAt)) : stored;
    }

    /** A position at or before the first batch that passes a test, which no earlier batch passes and all later ones do. */
    synchronized long positionBefore(java.util.function.Predicate<Mark> test, SegmentReader reader) throws IOException {
        List<Envelope> entries = index.get();
        if (entries == null) {
            entries = new ArrayList<>(List.of(reader.envelopeAt(0)));
            index = new SoftReference<>(entries);
        }
        // The last entry is the last batch seen, however near the one before it, so that a tail read starts there.
        Envelope last = entries.get(entries.size() - 1);
        while (!test.test(last) && last.endPosition() < length) {
            if (entries.size() > 1
                    && last.position() - entries.get(entries.size() - 2).position() < INDEX_INTERVAL_BYTES) {
                entries.remove(entries.size() - 1);
            }
            last = reader.envelopeAt(last.endPosition());
            entries.add(last);
        }
        int low = 0;
        int high = entries.size();
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (test.test(entries.get(middle))) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        return low == 0 ? 0 : entries.get(low - 1).endPosition();
    }

    /** Leaves {@link #linkInto} less to sync, if at least so many bytes are waiting. Any thread may call it. */
    public void syncAhead(long leastBytes) throws IOException {
        long written = length;
        try {
            if (written - syncedLength >= leastBytes) {
                Disk.sync(path);
                syncedLength = written;
            }
        } catch (NoSuchFileException trimmedMeanwhile) {
            // No checkpoint will have it.
        }
    }

    /** Makes the file durable, and links it into a checkpoint. */
    public void linkInto(Path checkpoint) throws IOException {
        if (syncedLength < length) {
            Disk.sync(path);
            syncedLength = length;
        }
        Files.createLink(checkpoint.resolve(path.getFileName()), path);
    }

    /** Links the file back from a checkpoint, and drops what was appended after it, torn or not. */
    public void restoreFrom(Path checkpoint) throws IOException {
        Path saved = checkpoint.resolve(path.getFileName());
        if (!Files.exists(saved) || Files.size(saved) < length) {
            throw CORRUPT_DATA.error("%s is missing, or shorter than its %d bytes.", saved, length);
        }
        Files.createLink(path, saved);
        if (Files.size(path) > length) {
            try (FileChannel channel = FileChannel.open(path, StandardOpenOption.WRITE)) {
                channel.truncate(length);
            }
        }
        syncedLength = length;
    }

    public void delete() throws IOException {
        Files.deleteIfExists(path);
    }

    void close() {
        closed = true;
    }

    boolean isClosed() {
        return closed;
    }

    RandomAccessFile open() throws IOException {
        return remote.isEmpty() ? new RandomAccessFile(path.toFile(), "r") : cache.open(remote);
    }

    /** Names the file. Only a local one's damage is this replica's own. */
    FirthException damaged(long position, FirthException cause) {
        cache.forget(remote);
        return cause.code()
                .causedBy(
                        remote.isEmpty() && cause.code() == CORRUPT_DATA ? new DamagedFile(path, cause) : cause,
                        "%s is corrupt or unreadable at byte %d. %s",
                        remote.isEmpty() ? path : remote,
                        position,
                        cause.getMessage());
    }

    /** Reads and checks every batch, and tells the size of each. */
    public void verify(LongConsumer read) throws IOException {
        long limit = length;
        if (limit == 0) {
            // Its first append makes the file, and may be about to.
            return;
        }
        try (SegmentReader reader = new SegmentReader(this)) {
            for (Envelope batch = null; (batch == null ? 0 : batch.endPosition()) < limit; ) {
                batch = batch == null ? reader.envelopeAt(0) : reader.after(batch);
                read.accept(batch.control() ? batch.length() : reader.payload(batch).length);
            }
        }
    }

    public Path path() {
        return path;
    }

    public long length() {
        return length;
    }

    public long baseOffset() {
        return baseOffset;
    }

    @Override
    public long endOffset() {
        return endOffset;
    }

    @Override
    public long timestamp() {
        return timestamp;
    }

    @Override
    public long commit() {
        return commit;
    }

    @Override
    public long decidedAt() {
        return decidedAt;
    }
}
