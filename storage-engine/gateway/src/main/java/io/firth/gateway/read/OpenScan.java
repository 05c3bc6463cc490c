package io.firth.gateway.read;

import static io.firth.ErrorCode.OFFSET_EXPIRED;

import com.google.common.base.Stopwatch;
import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import io.firth.FirthException;
import io.firth.batch.ColumnCursor;
import io.firth.batch.RowBatch;
import io.firth.client.read.Lease;
import io.firth.json.ValueWriter;
import io.firth.key.KeyEncoder;
import io.firth.lake.plan.Planner;
import io.firth.lake.plan.ScanRequest;
import io.firth.lake.plan.Version;
import io.firth.lake.read.KeyRangeReader;
import io.firth.proto.KeyRange;
import io.firth.proto.KeyScanReply;
import io.firth.proto.KeyScanRequest;
import io.firth.proto.ScanCursor;
import io.firth.proto.SplitMeta;
import io.firth.row.JavaValues;
import io.firth.row.RowView;
import io.firth.spec.TableSpec;
import io.firth.wire.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;

/** A paged scan's plan, and its place in that. Its methods block. Not thread-safe. */
final class OpenScan implements AutoCloseable {
    /** A page of a filter that few rows match ends after this, with the rows that it has. */
    private static final Duration PAGE_TIME = Duration.ofSeconds(5);

    private static final int KEYS_AT_ONCE = 2000;
    private final Lease lease;
    private final TableSpec table;
    private final int[] columns;
    private final Supplier<Configuration> hadoop;
    private final List<SplitMeta> splits;
    private final ScanCursor.Builder place;
    private final List<String> page = new ArrayList<>();
    private long pageChars;
    private @Nullable SplitRows reader;

    OpenScan(Lease lease, TableSpec table, ScanCursor from, Supplier<Configuration> hadoop) {
        this.lease = lease;
        this.table = table;
        this.hadoop = hadoop;
        columns = Ints.toArray(from.getColumnsList());
        splits = new Planner(
                        new ScanRequest(
                                table,
                                columns,
                                from.getFilter(),
                                ScanRequest.Base.ANY,
                                new Version.AtLease(lease.name())),
                        lease,
                        hadoop)
                .plan()
                .splits();
        place = from.toBuilder().setPlanDigest(digest(splits));
        if (from.getPlanDigest() != 0 && from.getPlanDigest() != place.getPlanDigest()) {
            throw OFFSET_EXPIRED.error(
                    "The files or partitions of %s that the scan began with are gone. Start anew.", table);
        }
    }

    private static long digest(List<SplitMeta> splits) {
        Hasher all = Hashing.murmur3_128().newHasher();
        for (SplitMeta split : splits) {
            all.putLong(split.getKeys().getBucket());
            split.getFilesList().forEach(file -> all.putUnencodedChars(file.getPath()));
            split.getTailsList().forEach(tail -> all.putLong(tail.getBucket()).putLong(tail.getFrom()));
        }
        return all.hash().asLong() | 1;
    }
    /** Empty at the end. */
    Optional<ScanCursor> place() {
        return place.getSplit() < splits.size() ? Optional.of(place.build()) : Optional.empty();
    }

    List<String> nextPage(int limit) throws IOException {
        lease.keepAlive(false).close();
        page.clear();
        pageChars = 0;
        Stopwatch time = Stopwatch.createStarted();
        while (place.getSplit() < splits.size()
                && page.size() < limit
                && pageChars < Page.BYTES
                && time.elapsed().compareTo(PAGE_TIME) < 0) {
            SplitMeta split = splits.get(place.getSplit());
            if (!(split.hasKeys() ? addByKey(split, limit - page.size()) : addByPosition(split, limit - page.size()))) {
                close();
                place.setSplit(place.getSplit() + 1).clearKey().clearRows();
            }
        }
        return List.copyOf(page);
    }

    private String text(RowView row) {
        return ValueWriter.toText(table, columns, JavaValues.toRow(table.fields(columns), row));
    }

    private void add(String row) {
        page.add(row);
        pageChars += row.length();
    }
    /** Returns whether the split has more. */
    private boolean addByPosition(SplitMeta split, int wanted) throws IOException {
        reader = reader != null ? reader : new SplitRows(lease.cluster(), split, place.getRows(), hadoop);
        if (!reader.hasNext()) {
            return false;
        }
        RowBatch rows = reader.next(wanted, (Page.BYTES - pageChars) / 4);
        ColumnCursor cursor = rows.cursor();
        for (int row = 0; row < rows.rows(); row++) {
            add(text(cursor.at(row)));
        }
        place.setRows(place.getRows() + rows.rows());
        return reader.hasNext();
    }
    /** Takes the least keys of a stretch, whose rows come in no fixed order. Returns whether the split has more. */
    private boolean addByKey(SplitMeta split, int wanted) throws IOException {
        KeyRange.Builder stretch = split.getKeys().toBuilder();
        if (!place.getKey().isEmpty()) {
            stretch.setFromKey(place.getKey());
        }
        KeyScanReply ahead = Threads.join(KeyRangeReader.send(
                lease.cluster(),
                table,
                stretch.build(),
                KeyScanRequest.newBuilder()
                        .setFromKey(stretch.getFromKey())
                        .setMaxRows(Math.max(wanted, KEYS_AT_ONCE))));
        ByteString end = ahead.getNextKey();
        int[] withKey = TableSpec.union(columns, table.storedKey());
        KeyEncoder keys = KeyEncoder.of(table, withKey);
        NavigableMap<ByteString, String> least = new TreeMap<>(ByteString.unsignedLexicographicalComparator());
        long chars = pageChars;
        try (SplitRows rows = new SplitRows(
                lease.cluster(),
                split.toBuilder()
                        .setKeys(end.isEmpty() ? stretch : stretch.setToKey(end))
                        .clearColumns()
                        .addAllColumns(Ints.asList(withKey))
                        .build(),
                0,
                hadoop)) {
            while (rows.hasNext()) {
                RowBatch batch = rows.next(Long.MAX_VALUE, Long.MAX_VALUE);
                ColumnCursor cursor = batch.cursor();
                for (int row = 0; row < batch.rows(); row++) {
                    ByteString key =
                            ByteString.copyFrom(keys.encode(cursor.at(row)).copy());
                    if (end.isEmpty()
                            || ByteString.unsignedLexicographicalComparator().compare(key, end) < 0) {
                        String text = text(cursor);
                        least.put(key, text);
                        chars += text.length();
                    }
                    while (least.size() > wanted || (least.size() > 1 && chars > Page.BYTES)) {
                        Map.Entry<ByteString, String> last = least.pollLastEntry();
                        end = last.getKey();
                        chars -= last.getValue().length();
                    }
                }
            }
        }
        least.values().forEach(this::add);
        place.setKey(end);
        return !end.isEmpty();
    }

    @Override
    public void close() {
        try {
            if (reader != null) {
                reader.close();
            }
        } catch (IOException e) {
            throw FirthException.of(e);
        } finally {
            reader = null;
        }
    }
}
