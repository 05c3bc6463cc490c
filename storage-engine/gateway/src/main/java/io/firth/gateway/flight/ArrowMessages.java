package io.firth.gateway.flight;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.FirthException;
import io.firth.batch.RowBatch;
import io.firth.client.arrow.ArrowBatches;
import io.firth.client.arrow.ArrowTypes;
import io.firth.table.Field;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flatbuf.MessageHeader;
import org.apache.arrow.flatbuf.RecordBatch;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.ReferenceManager;
import org.apache.arrow.vector.VectorLoader;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.ipc.message.ArrowBuffer;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.ipc.message.IpcOption;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.arrow.vector.types.pojo.Schema;

/** Arrow's IPC messages, as Flight carries them. */
final class ArrowMessages {
    private ArrowMessages() {}

    /** As a FlightInfo has it. */
    static ByteString schema(List<Field> columns) {
        return ByteString.copyFrom(ArrowTypes.schema(columns).serializeAsMessage());
    }

    static FlightData schemaMessage(List<Field> columns) {
        return FlightData.newBuilder()
                .setDataHeader(ByteString.copyFrom(
                        MessageSerializer.serializeMetadata(ArrowTypes.schema(columns), IpcOption.DEFAULT)))
                .build();
    }

    static FlightData batchMessage(VectorSchemaRoot root) throws IOException {
        try (ArrowRecordBatch batch = new VectorUnloader(root).getRecordBatch()) {

            byte[] body = new byte[Ints.checkedCast(batch.computeBodyLength())];
            for (int i = 0; i < batch.getBuffers().size(); i++) {
                ArrowBuffer place = batch.getBuffersLayout().get(i);
                batch.getBuffers().get(i).getBytes(0, body, (int) place.getOffset(), (int) place.getSize());
            }
            return FlightData.newBuilder()
                    .setDataHeader(ByteString.copyFrom(MessageSerializer.serializeMetadata(batch, IpcOption.DEFAULT)))
                    .setDataBody(UnsafeByteOperations.unsafeWrap(body))
                    .build();
        }
    }

    private static Message header(FlightData data, byte kind) {
        Message header =
                Message.getRootAsMessage(ByteBuffer.wrap(data.getDataHeader().toByteArray()));
        if (header.headerType() != kind) {
            throw INVALID_ARGUMENT.error("A write must be one schema, and then record batches without dictionaries.");
        }
        return header;
    }

    static Schema readSchema(FlightData data) {
        try {
            return MessageSerializer.deserializeSchema(header(data, MessageHeader.Schema));
        } catch (RuntimeException | StackOverflowError e) {
            throw unreadable(e);
        }
    }

    static RowBatch readBatch(FlightData data, Schema schema, List<Field> columns, BufferAllocator allocator) {
        try (VectorSchemaRoot root = VectorSchemaRoot.create(schema, allocator);
                ArrowRecordBatch batch = deserialize(data, allocator)) {
            new VectorLoader(root).load(batch);
            return ArrowBatches.read(root, columns);
        } catch (IOException | RuntimeException e) {
            throw unreadable(e);
        }
    }

    private static ArrowRecordBatch deserialize(FlightData data, BufferAllocator allocator) throws IOException {
        Message message = header(data, MessageHeader.RecordBatch);
        RecordBatch header = (RecordBatch) message.header(new RecordBatch());
        if (header.compression() != null) {
            throw UNSUPPORTED.error("A record batch is compressed. Send it without IPC compression.");
        }
        // Arrow would allocate for any length, and fill what is missing with zeros.
        long most = 8L * data.getDataBody().size();
        if (header.length() > most
                || IntStream.range(0, header.nodesLength())
                        .anyMatch(node -> header.nodes(node).length() > most)) {
            throw INVALID_ROW.error("A record batch claims more values than its bytes can hold.");
        }
        ArrowBuf body = allocator.buffer(data.getDataBody().size());
        try {
            body.setBytes(0, data.getDataBody().asReadOnlyByteBuffer());
            return MessageSerializer.deserializeRecordBatch(header, body);
        } catch (IOException | RuntimeException e) {
            ReferenceManager references = body.getReferenceManager();
            references.release(references.getRefCount());
            throw e;
        }
    }

    private static FirthException unreadable(Throwable failure) {
        return failure instanceof FirthException known
                ? known
                : INVALID_ROW.causedBy(failure, "An Arrow message cannot be read: %s", failure.toString());
    }
}
