package io.firth.gateway.flight;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import io.firth.FirthException;
import io.firth.client.write.StagedCommit;
import io.firth.gateway.backend.Access;
import io.firth.gateway.json.Documents;
import io.firth.gateway.write.IncomingRows;
import io.firth.server.rpc.Replies;
import io.firth.spec.TableSpec;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.apache.arrow.flight.impl.Flight.PutResult;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/**
 * Writes the batches of one call as one commit, if the client says that they are all. The end of the call does not say so, since
 * clients also end a call that an exception has left. It asks for each batch when it has taken the last.
 */
final class Upload implements StreamObserver<FlightData> {
    private static final Duration STALL = Duration.ofMinutes(5);
    private static final ByteString COMMIT = ByteString.copyFromUtf8("commit");

    private final ServerCallStreamObserver<PutResult> call;

    /** Holds one message at most, and then how the call ended: true if its client finished it. */
    private final BlockingQueue<Object> arrived = new LinkedBlockingQueue<>();

    private ByteString lastMetadata = ByteString.EMPTY;

    /** On the thread that starts the call. */
    Upload(ServerCallStreamObserver<PutResult> call) {
        this.call = call;
        call.disableAutoRequest();
        call.setOnCancelHandler(() -> {});
    }

    @Override
    public void onNext(FlightData data) {
        arrived.add(data);
    }

    @Override
    public void onError(Throwable failure) {
        arrived.add(false);
    }

    @Override
    public void onCompleted() {
        arrived.add(true);
    }

    /** Null at the end. */
    private @Nullable FlightData next() {
        call.request(1);
        Object next;
        try {
            next = arrived.poll(STALL.toMillis(), TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            throw FirthException.interrupted(e);
        }
        if (next == null || next.equals(false)) {
            throw UNAVAILABLE.error(
                    "The client has left, or has sent nothing for %d minutes. Nothing was written.", STALL.toMinutes());
        }
        if (next instanceof FlightData data) {
            lastMetadata = data.getAppMetadata();
            return data;
        }
        return null;
    }

    /** Skips messages that carry only a descriptor or the application's metadata. */
    private @Nullable FlightData withContent(@Nullable FlightData first) {
        FlightData data = first;
        while (data != null && data.getDataHeader().isEmpty()) {
            data = next();
        }
        return data;
    }

    void run(Access access, BufferAllocator allocator) {
        try {
            FlightData first = present(next());
            Descriptors.Target target = Descriptors.target(access, first.getFlightDescriptor());
            Future<?> unused = write(access, target, present(withContent(first)), allocator)
                    .whenComplete(this::answer);
        } catch (RuntimeException | LinkageError e) {
            Replies.fail(call, e);
        }
    }

    private void answer(Long rows, @Nullable Throwable failure) {
        if (failure != null) {
            Replies.fail(call, failure);
        } else {
            call.onNext(PutResult.newBuilder()
                    .setAppMetadata(ByteString.copyFrom(Documents.write(Map.of("rows", rows))))
                    .build());
            call.onCompleted();
        }
    }

    private static FlightData present(@Nullable FlightData data) {
        if (data == null) {
            throw INVALID_ARGUMENT.error("A write must begin with a descriptor and a schema.");
        }
        return data;
    }

    private CompletableFuture<Long> write(
            Access access, Descriptors.Target target, FlightData opening, BufferAllocator allocator) {
        TableSpec table = target.table();
        org.apache.arrow.vector.types.pojo.Schema schema = ArrowMessages.readSchema(opening);
        int[] columns = table.resolve(
                "The Arrow schema", Lists.transform(schema.getFields(), field -> Strings.nullToEmpty(field.getName())));
        if (columns.length == 0 || schema.getFields().stream().anyMatch(field -> field.getDictionary() != null)) {
            throw INVALID_ARGUMENT.error(
                    "The Arrow schema needs at least one column, and none with a dictionary. Cast the rows to the table's schema.");
        }
        Hasher content = Hashing.sha256().newHasher().putUnencodedChars(Arrays.toString(columns));
        try (StagedCommit commit = new StagedCommit(access.cluster())) {
            IncomingRows rows = new IncomingRows(commit, table, columns, target.change());
            for (FlightData data = withContent(next()); data != null; data = withContent(next())) {
                if (!target.idempotencyKey().isEmpty()) {
                    content.putBytes(data.getDataHeader().asReadOnlyByteBuffer())
                            .putBytes(data.getDataBody().asReadOnlyByteBuffer());
                }
                rows.add(ArrowMessages.readBatch(data, schema, table.fields(columns), allocator));
            }
            checkComplete(target.rows(), rows.count());
            return commit.commitLater(rows.onlyOnce(access.caller().name(), target.idempotencyKey(), content.hash()))
                    .thenApply(published -> rows.count());
        }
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
}
