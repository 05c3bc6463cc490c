package io.firth.node.backup;

import com.google.common.hash.Hashing;
import com.google.common.hash.HashingInputStream;
import com.google.common.io.ByteStreams;
import com.google.protobuf.ByteString;
import io.firth.proto.BackupFile;
import io.firth.proto.LogBatch;
import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Reads a file of a backup, and fails at its end unless it has the checksum that the manifest gives. Not thread-safe. */
final class BatchFileReader implements Closeable {
    private final BackupFolder folder;
    private final BackupFile file;
    private final HashingInputStream in;

    BatchFileReader(BackupFolder folder, BackupFile file) throws IOException {
        this.folder = folder;
        this.file = file;
        in = new HashingInputStream(Hashing.sha256(), new BufferedInputStream(folder.open(file), 1 << 16));
    }

    /** Null at the end, which is asked for once. */
    @Nullable
    LogBatch next() throws IOException {
        LogBatch batch = LogBatch.parseDelimitedFrom(in);
        if (batch == null) {
            checkRest();
        }
        return batch;
    }

    /** Reads to the end, and decodes nothing. */
    void checkRest() throws IOException {
        ByteStreams.exhaust(in);
        if (!ByteString.copyFrom(in.hash().asBytes()).equals(file.getSha256())) {
            throw folder.damaged(file, "fails its checksum");
        }
    }

    @Override
    public void close() throws IOException {
        in.close();
    }
}
