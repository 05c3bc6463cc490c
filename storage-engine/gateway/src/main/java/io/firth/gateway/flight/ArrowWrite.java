package io.firth.gateway.flight;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import io.firth.client.write.StagedCommit;
import io.firth.gateway.backend.Access;
import io.firth.gateway.backend.Backend;
import io.firth.gateway.write.IncomingRows;
import io.firth.table.Field;
import java.io.Closeable;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Writes the messages of one call as one commit, if the client says that they are all. The end of the call does not say so, since
 * clients also end a call that an exception has left. Its methods block. Not thread-safe.
 */
final class ArrowWrite implements Closeable {
    private static final ByteString COMMIT = ByteString.copyFromUtf8("commit");

    /** Fewer are not worth sending early. */
    private static final long FEW_BYTES = 128 << 10;

    private record Opened(Schema schema, List<Field> columns, IncomingRows rows) {}

    private final Access access;
    private final BufferAllocator allocator;
    private final StagedCommit commit;
    private final Hasher content = Hashing.sha256().newHasher();

    private Descriptors.@Nullable Target target;
    private @Nullable Opened opened;
    private ByteString lastMetadata = ByteString.EMPTY;
    private long bytesSinceRest;

    ArrowWrite(Access access, BufferAllocator allocator) {
        this.access = access;
        this.allocator = allocator;
        commit = new StagedCommit(access.cluster());
    }

    /** A message may carry only a descriptor or the application's metadata. */
    void add(FlightData data) {
        target = target != null ? target : Descriptors.target(access, data.getFlightDescriptor());
        lastMetadata = data.getAppMetadata().equals(COMMIT) ? COMMIT : ByteString.EMPTY;
        if (data.getDataHeader().isEmpty()) {
            return;
        }
        if (opened == null) {
            opened = open(target, ArrowMessages.readSchema(data));
            return;
        }
        if (!target.idempotencyKey().isEmpty()) {
            content.putBytes(data.getDataHeader().asReadOnlyByteBuffer())
                    .putBytes(data.getDataBody().asReadOnlyByteBuffer());
        }
        bytesSinceRest += data.getDataBody().size();
        opened.rows().add(ArrowMessages.readBatch(data, opened.schema(), opened.columns(), allocator));
    }

    private Opened open(Descriptors.Target to, Schema schema) {
        int[] columns = to.table()
                .resolve(
                        "The Arrow schema",
                        Lists.transform(schema.getFields(), field -> Strings.nullToEmpty(field.getName())));
        if (columns.length == 0 || schema.getFields().stream().anyMatch(field -> field.getDictionary() != null)) {
            throw INVALID_ARGUMENT.error(
                    "The Arrow schema needs at least one column, and none with a dictionary. Cast the rows to the table's schema.");
        }
        content.putUnencodedChars(Arrays.toString(columns));
        return new Opened(
                schema, to.table().fields(columns), new IncomingRows(commit, to.table(), columns, to.change()));
    }

    /** Roughly what its writer keeps between messages, whose buffers grow by doubling. */
    long heldBytes() {
        return Math.min(2 * bytesSinceRest, 2L * Backend.WRITER_BYTES);
    }

    /** Sends the rows so far, and frees their memory. */
    void rest() {
        if (bytesSinceRest > FEW_BYTES) {
            commit.closeWriters();
            bytesSinceRest = 0;
        }
    }

    /** Returns once the rows are staged. The result is their number, once they are published. */
    CompletableFuture<Long> commit() {
        if (target == null || opened == null) {
            throw INVALID_ARGUMENT.error("A write must begin with a descriptor and a schema.");
        }
        long rows = opened.rows().count();
        checkComplete(target.rows(), rows);
        return commit.commitLater(opened.rows().onlyOnce(access, target.idempotencyKey(), content.hash()))
                .thenApply(published -> rows);
    }

    private void checkComplete(@Nullable Long announced, long rows) {
        if (announced != null && announced != rows) {
            throw INVALID_ARGUMENT.error(
                    "The write ended after %,d of its %,d rows. Nothing was written.", rows, announced);
        }
        if (announced == null && !lastMetadata.equals(COMMIT)) {
            throw INVALID_ARGUMENT.error(
                    "The write ended after %,d rows without saying that it was complete. Nothing was written. Send a last message"
                            + " with the metadata 'commit', as writer.write_metadata(b\"commit\") does in pyarrow, or give 'rows' in the command.",
                    rows);
        }
    }

    /** Aborts the commit, unless it has been asked for. */
    @Override
    public void close() {
        commit.close();
    }
}
