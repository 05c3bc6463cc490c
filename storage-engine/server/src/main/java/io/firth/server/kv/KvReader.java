package io.firth.server.kv;

import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.batch.BatchBuilder;
import io.firth.batch.Limits;
import io.firth.batch.PayloadWriter;
import io.firth.filter.Filters;
import io.firth.filter.RowFilter;
import io.firth.proto.BucketPiece;
import io.firth.proto.KeyScanReply;
import io.firth.proto.KeyScanRequest;
import io.firth.proto.LookupReply;
import io.firth.proto.LookupRequest;
import io.firth.row.Cells;
import io.firth.row.Projection;
import io.firth.row.RowView;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.LongSupplier;
import org.rocksdb.RocksDBException;

/** Answers scans and lookups from the key-value store. */
public final class KvReader {
    private static final int MAX_PAGE_ROWS = 1 << 16;
    private static final int MAX_LOOKUP_BYTES = 16 << 20;

    private final KvStore store;

    public KvReader(KvStore store) {
        this.store = store;
    }

    /**
     * Reads a page.
     *
     * @param writes held by whoever changes the bucket, so that the store and {@code logEnd} agree under it
     */
    public KeyScanReply scan(TableSpec table, KeyScanRequest request, Object writes, LongSupplier logEnd)
            throws IOException {
        return store.use(db -> {
            KeyScanReply.Builder reply = KeyScanReply.newBuilder();
            KvIterator opened;
            synchronized (writes) {
                opened = new KvIterator(db, request.getBucket(), request.getToKey(), request.getPrefixesCount() > 0);
                reply.setOffset(logEnd.getAsLong());
            }
            try (KvIterator rows = opened) {
                return fill(table, request, rows, reply).build();
            }
        });
    }

    private static KeyScanReply.Builder fill(
            TableSpec table, KeyScanRequest request, KvIterator rows, KeyScanReply.Builder reply)
            throws RocksDBException {
        int[] columns = Ints.toArray(request.getColumnsList());
        int[] read = TableSpec.union(columns, Filters.columns(request.getFilter()));
        StoredRows stored = new StoredRows(table, Arrays.stream(read).max().orElse(-1) + 1);
        Projection projected = new Projection(columns);
        RowView nothing = new Cells(0);
        RowFilter filter = new RowFilter(request.getFilter(), table.schema(), table.allColumns());
        BatchBuilder page = BatchBuilder.lenient(table.fields(columns));
        int rowsLeft = request.getMaxRows() > 0 ? Math.min(request.getMaxRows(), MAX_PAGE_ROWS) : MAX_PAGE_ROWS;
        List<ByteString> prefixes =
                request.getPrefixesCount() == 0 ? List.of(ByteString.EMPTY) : request.getPrefixesList();
        for (int i = 0; i < prefixes.size() && !reply.hasNextKey(); i++) {
            ByteString prefix = prefixes.get(i);
            if (ByteString.unsignedLexicographicalComparator().compare(prefix, request.getFromKey()) < 0
                    && !request.getFromKey().startsWith(prefix)) {
                continue;
            }
            rows.seek(Collections.max(
                    List.of(prefix, request.getFromKey()), ByteString.unsignedLexicographicalComparator()));
            for (; rows.isValid() && (prefix.isEmpty() || rows.rowKey().startsWith(prefix)); rows.next()) {
                if (rowsLeft-- == 0 || page.bytes() >= Limits.BATCH_BYTES) {
                    reply.setNextKey(rows.rowKey());
                    break;
                }
                RowView row = nothing;
                if (read.length > 0) {
                    byte[] value = rows.value();
                    // It has changed since the cut of a reader that has the former columns, which takes it from the
                    // changelog.
                    if (!request.getLatest() && stored.lacks(value, read)) {
                        continue;
                    }
                    stored.checkHas(value, read);
                    row = stored.point(value);
                }
                if (filter.matches(row)) {
                    page.append(projected.of(row));
                }
            }
        }
        return reply.setPayload(UnsafeByteOperations.unsafeWrap(
                PayloadWriter.forTransfer(table, columns).encode(page.view())));
    }

    /** The highest auto-increment id in a bucket, or 0. It reads every row. */
    public long highestId(TableSpec table, long bucket) throws IOException {
        int column = table.merging().autoIncrement();
        StoredRows stored = new StoredRows(table, column + 1);
        return store.use(db -> {
            long highest = 0;
            try (KvIterator rows = new KvIterator(db, bucket, ByteString.EMPTY, false)) {
                for (rows.seek(ByteString.EMPTY); rows.isValid(); rows.next()) {
                    RowView row = stored.point(rows.value());
                    if (!row.isNull(column)) {
                        highest = Math.max(highest, row.getLong(column));
                    }
                }
            }
            return highest;
        });
    }

    /** RocksDB sorts the keys that it is given together, so it gets as many as the largest of their rows allows. */
    public LookupReply lookup(TableSpec table, LookupRequest request, int largestValue) throws IOException {
        StoredRows stored = new StoredRows(table);
        List<byte[]> keys = request.getBucketsList().stream()
                .flatMap(bucket -> bucket.getKeysList().stream().map(key -> KvStore.key(bucket.getBucket(), key)))
                .toList();
        LookupReply.Builder reply = LookupReply.newBuilder();
        long bytes = 0;
        for (List<byte[]> chunk : Lists.partition(keys, 1 + MAX_LOOKUP_BYTES / Math.max(1, largestValue))) {
            for (byte[] value : store.get(chunk)) {
                if (bytes >= MAX_LOOKUP_BYTES) {
                    return reply.build();
                }
                reply.addRows(value == null ? ByteString.EMPTY : packedRow(table, stored, value));
                bytes += value == null ? 0 : value.length;
            }
        }
        return reply.build();
    }

    private static ByteString packedRow(TableSpec table, StoredRows stored, byte[] value) {
        stored.checkHas(value, table.allColumns());
        byte[] current = stored.current(value);
        return UnsafeByteOperations.unsafeWrap(current).substring(KvStore.rowStart(current));
    }

    /** Some keys that were found, and the key to go on from, which is empty after the last. */
    public record Found(List<ByteString> keys, ByteString next) {}

    /** Looks through a bounded part of a bucket for the keys whose stored values pass a test. */
    public Found find(long bucket, ByteString from, java.util.function.Predicate<byte[]> test) throws IOException {
        return store.use(db -> {
            List<ByteString> keys = new ArrayList<>();
            long foundBytes = 0;
            try (KvIterator rows = new KvIterator(db, bucket, ByteString.EMPTY, false)) {
                rows.seek(from);
                for (int seen = 0;
                        seen < MAX_PAGE_ROWS && foundBytes < Limits.BATCH_BYTES && rows.isValid();
                        seen++, rows.next()) {
                    byte[] value = rows.value();
                    if (test.test(value)) {
                        keys.add(rows.rowKey());
                        foundBytes += value.length + keys.get(keys.size() - 1).size();
                    }
                }
                return new Found(keys, rows.isValid() ? rows.rowKey() : ByteString.EMPTY);
            }
        });
    }

    /**
     * Adds a bounded part of a bucket's keys and stored values to a piece. Returns the key to go on from, which is
     * empty at the end.
     */
    public ByteString copy(long bucket, ByteString from, BucketPiece.Builder piece) throws IOException {
        Found found = find(bucket, from, value -> {
            piece.addValues(UnsafeByteOperations.unsafeWrap(value));
            return true;
        });
        piece.addAllKeys(found.keys());
        return found.next();
    }
}
