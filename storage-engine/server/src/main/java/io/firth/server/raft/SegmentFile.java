package io.firth.server.raft;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.firth.batch.Checksums;
import io.firth.disk.Disk;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One file of a Raft log, read without Ratis, which cannot say where a file is damaged or what comes after that.
 *
 * @param first the index of its first entry, by its name
 * @param last that of its last, or {@link #OPEN} for the file that is appended to
 */
record SegmentFile(Path path, long first, long last) {
    static final long OPEN = -1;

    private static final Pattern NAME = Pattern.compile("log_(?:inprogress_(\\d+)|(\\d+)-(\\d+))");
    private static final byte[] HEADER = "RaftLog1".getBytes(US_ASCII);

    // An entry starts with its term and its index, which are varints in fields 1 and 2. Index 0 is left out.
    private static final byte TERM_TAG = 0x08;
    private static final byte INDEX_TAG = 0x10;

    /** An entry that passes its checksum, in the bytes from {@code start} to before {@code end}. */
    record Entry(long term, long index, int start, int end) {}

    /**
     * What a file holds.
     *
     * @param entries all that are whole, also after damage
     * @param sound how many of them follow the header without a gap
     * @param soundBytes where those end
     * @param hasMore whether anything but Ratis's padding of zeros comes after that
     */
    record Content(List<Entry> entries, int sound, int soundBytes, boolean hasMore) {}

    /** In the log's order. */
    static List<SegmentFile> in(Path folder) throws IOException {
        List<SegmentFile> files = new ArrayList<>();
        for (Path path : Disk.list(folder)) {
            Matcher name = NAME.matcher(path.getFileName().toString());
            if (name.matches()) {
                files.add(
                        name.group(1) != null
                                ? new SegmentFile(path, Long.parseLong(name.group(1)), OPEN)
                                : new SegmentFile(path, Long.parseLong(name.group(2)), Long.parseLong(name.group(3))));
            }
        }
        files.sort(Comparator.comparingLong(SegmentFile::first));
        return files;
    }

    boolean isOpen() {
        return last == OPEN;
    }

    Content read() throws IOException {
        byte[] bytes = Files.readAllBytes(path);
        int used = bytes.length;
        while (used > 0 && bytes[used - 1] == 0) {
            used--;
        }
        List<Entry> entries = new ArrayList<>();
        int soundBytes = Arrays.equals(Arrays.copyOf(bytes, HEADER.length), HEADER) ? HEADER.length : 0;
        int sound = 0;
        for (int at = soundBytes; at < used; ) {
            Entry entry = entryAt(bytes, at);
            if (entry != null) {
                entries.add(entry);
                if (at == soundBytes && at > 0 && entry.index() == first + sound) {
                    sound++;
                    soundBytes = entry.end();
                }
            }
            at = entry == null ? at + 1 : entry.end();
        }
        return new Content(entries, sound, soundBytes, used > soundBytes);
    }

    /** An entry is a varint length, a message, and the big-endian CRC32C of both. */
    private static @Nullable Entry entryAt(byte[] bytes, int start) {
        ByteBuffer in = ByteBuffer.wrap(bytes).position(start);
        long length = varint(in);
        if (length <= 0 || length > in.remaining() - Integer.BYTES) {
            return null;
        }
        int end = in.position() + (int) length;
        if (in.get() != TERM_TAG || in.getInt(end) != Checksums.of(bytes, start, end - start)) {
            return null;
        }
        long term = varint(in);
        return new Entry(term, in.get() == INDEX_TAG ? varint(in) : 0, start, end + Integer.BYTES);
    }

    /** Returns -1 if the bytes are none. */
    private static long varint(ByteBuffer in) {
        long value = 0;
        for (int shift = 0; shift < Long.SIZE && in.hasRemaining(); shift += 7) {
            byte next = in.get();
            value |= (next & 0x7FL) << shift;
            if (next >= 0) {
                return value;
            }
        }
        return -1;
    }
}
