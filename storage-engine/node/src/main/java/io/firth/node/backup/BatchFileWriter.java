package io.firth.node.backup;

import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import com.google.common.hash.Hashing;
import com.google.common.hash.HashingOutputStream;
import com.google.common.io.CountingOutputStream;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.batch.Limits;
import io.firth.batch.PayloadWriter;
import io.firth.batch.RowBatch;
import io.firth.client.read.LoggedBatch;
import io.firth.proto.BackupFile;
import io.firth.proto.LogBatch;
import io.firth.spec.TableSpec;
import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.IOException;

/** Writes batches with all of a table's columns to a new file of a backup. Not thread-safe. */
final class BatchFileWriter implements Closeable {
    private static final int ROWS_BYTES = 4 << 20;

    private final TableSpec table;
    private final PayloadWriter encoder;
    private final String name;
    private final HashingOutputStream hashed;
    private final CountingOutputStream out;
    private long rows;

    BatchFileWriter(BackupFolder folder, int number, TableSpec table) throws IOException {
        this.table = table;
        encoder = PayloadWriter.forLog(table, table.allColumns());
        name = BackupFolder.newFileName(number);
        hashed = new HashingOutputStream(Hashing.sha256(), new BufferedOutputStream(folder.create(name), 1 << 16));
        out = new CountingOutputStream(hashed);
    }

    /** Rows that have no place in a log. */
    void write(RowBatch batch) throws IOException {
        int half = batch.rows() / 2;
        if (half > 0 && batch.bytesOf(0, batch.rows()) > ROWS_BYTES) {
            write(batch.filter(row -> row < half));
            write(batch.filter(row -> row >= half));
        } else {
            write(new LoggedBatch(0, 0, 0, batch));
        }
    }

    void write(LoggedBatch batch) throws IOException {
        if (batch.rows().rows() == 0) {
            return;
        }
        byte[] payload = encoder.encode(batch.rows());
        if (payload.length > Limits.MAX_RESTORED_BYTES) {
            throw LIMIT_EXCEEDED.error(
                    "A row of %s has grown too large for a backup, whose batches may have 64 MiB.", table);
        }
        LogBatch.newBuilder()
                .setBaseOffset(batch.baseOffset())
                .setTimestamp(batch.timestamp())
                .setPayload(UnsafeByteOperations.unsafeWrap(payload))
                .build()
                .writeDelimitedTo(out);
        rows += batch.rows().rows();
    }

    /** After the last batch. */
    BackupFile.Builder describe() {
        return BackupFile.newBuilder()
                .setName(name)
                .setLength(out.getCount())
                .setSha256(ByteString.copyFrom(hashed.hash().asBytes()))
                .setRows(rows);
    }

    @Override
    public void close() throws IOException {
        out.close();
    }
}
