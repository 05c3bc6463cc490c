package io.firth.gateway.flight;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.io.LittleEndianDataInputStream;
import com.google.common.primitives.Longs;
import com.google.protobuf.ByteString;
import io.firth.FirthException;
import io.firth.batch.RowBatch;
import io.firth.client.arrow.ArrowBatches;
import io.firth.client.arrow.ArrowTypes;
import io.firth.table.Field;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.apache.arrow.vector.types.pojo.Schema;

/** Arrow's streaming format, for the bodies of other protocols. */
public final class ArrowStreams {
    public static final String MEDIA_TYPE = "application/vnd.apache.arrow.stream";
    private static final int CONTINUATION = -1;

    private ArrowStreams() {}

    public static byte[] write(List<Field> columns, RowBatch rows, Map<String, String> metadata) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        try (BufferAllocator allocator = new RootAllocator();
                VectorSchemaRoot root = VectorSchemaRoot.create(
                        new Schema(ArrowTypes.schema(columns).getFields(), metadata), allocator);
                ArrowStreamWriter writer = new ArrowStreamWriter(root, null, out)) {
            ArrowBatches.load(rows, root, allocator);
            writer.writeBatch();
        } catch (IOException e) {
            throw FirthException.of(e);
        }
        return out.toByteArray();
    }
    /** Arrow's own reader would allocate whatever a message claims. */
    public static void read(InputStream body, List<Field> columns, Consumer<RowBatch> taker) throws IOException {
        LittleEndianDataInputStream in = new LittleEndianDataInputStream(body);
        try (BufferAllocator allocator = new RootAllocator(2L * Upload.MAX_MESSAGE_BYTES)) {
            Schema schema = ArrowMessages.readSchema(next(in).orElseThrow(ArrowStreams::notAStream));
            for (Optional<FlightData> message = next(in); message.isPresent(); message = next(in)) {
                taker.accept(ArrowMessages.readBatch(message.get(), schema, columns, allocator));
            }
        }
    }

    private static Optional<FlightData> next(LittleEndianDataInputStream in) throws IOException {
        if (in.readInt() != CONTINUATION) {
            throw notAStream();
        }
        byte[] header = take(in, in.readInt());
        if (header.length == 0) {
            return Optional.empty();
        }
        try {
            return Optional.of(FlightData.newBuilder()
                    .setDataHeader(ByteString.copyFrom(header))
                    .setDataBody(ByteString.copyFrom(take(
                            in,
                            Message.getRootAsMessage(ByteBuffer.wrap(header)).bodyLength())))
                    .build());
        } catch (IndexOutOfBoundsException e) {
            throw notAStream();
        }
    }

    private static byte[] take(InputStream in, long length) throws IOException {
        byte[] bytes = in.readNBytes((int) Longs.constrainToRange(length, 0, Upload.MAX_MESSAGE_BYTES));
        if (bytes.length != length) {
            throw notAStream();
        }
        return bytes;
    }

    private static FirthException notAStream() {
        return INVALID_ARGUMENT.error("The body is not a whole Arrow stream whose messages have at most 16 MiB each.");
    }
}
