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
import io.firth.proto.KeyScanReply;
import io.firth.proto.KeyScanRequest;
import io.firth.proto.LookupReply;
import io.firth.proto.LookupRequest;
import io.firth.row.PackedRow;
import io.firth.row.Projection;
import io.firth.row.RowView;
import io.firth.spec.TableSpec;
import java.io.IOException;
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
        PackedRow row = new PackedRow(
                table.schema().columns().subList(0, Arrays.stream(read).max().orElse(-1) + 1));
        RowView projected = new Projection(columns).of(row);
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
                if (filter.matches(read.length == 0 ? row : KvStore.point(row, rows.value()))) {
                    page.append(projected);
                }
            }
        }
        return reply.setPayload(UnsafeByteOperations.unsafeWrap(
                PayloadWriter.forTransfer(table, columns).encode(page.view())));
    }

    /** The highest auto-increment id in a bucket, or 0. It reads every row. */
    public long highestId(TableSpec table, long bucket) throws IOException {
        int column = table.merging().autoIncrement();
        PackedRow row = new PackedRow(table.schema().columns().subList(0, column + 1));
        return store.use(db -> {
            long highest = 0;
            try (KvIterator rows = new KvIterator(db, bucket, ByteString.EMPTY, false)) {
                for (rows.seek(ByteString.EMPTY); rows.isValid(); rows.next()) {
                    if (!KvStore.point(row, rows.value()).isNull(column)) {
                        highest = Math.max(highest, row.getLong(column));
                    }
                }
            }
            return highest;
        });
    }

    /** RocksDB sorts the keys that it is given together, so it gets as many as the largest of their rows allows. */
    public LookupReply lookup(LookupRequest request, int largestValue) throws IOException {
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
                reply.addRows(
                        value == null
                                ? ByteString.EMPTY
                                : UnsafeByteOperations.unsafeWrap(value).substring(KvStore.rowStart(value)));
                bytes += value == null ? 0 : value.length;
            }
        }
        return reply.build();
    }
}
