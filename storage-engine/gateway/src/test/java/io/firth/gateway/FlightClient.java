package io.firth.gateway;

import com.google.protobuf.ByteString;
import io.firth.client.arrow.ArrowBatches;
import io.firth.client.arrow.ArrowTypes;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.Rows;
import io.firth.testing.TestTables;
import io.firth.wire.Credentials;
import io.firth.wire.Statuses;
import io.firth.wire.Threads;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import java.io.IOException;
import java.nio.channels.Channels;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.apache.arrow.flight.impl.Flight.FlightDescriptor;
import org.apache.arrow.flight.impl.Flight.FlightEndpoint;
import org.apache.arrow.flight.impl.Flight.PutResult;
import org.apache.arrow.flight.impl.Flight.Ticket;
import org.apache.arrow.flight.impl.FlightServiceGrpc;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.ipc.WriteChannel;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.ipc.message.IpcOption;
import org.apache.arrow.vector.ipc.message.MessageSerializer;

/** One connection to a Flight port, whose calls read and send only when told to. Its writes have the columns of {@link TestTables#LOG}. */
public final class FlightClient implements AutoCloseable {
    public static final List<Field> COLUMNS = TestTables.LOG.schema().columns();

    private final ManagedChannel channel;

    public FlightClient(int port, Map<String, String> credentials) {
        channel = NettyChannelBuilder.forAddress(
                        "127.0.0.1", port, Credentials.of(credentials).transport())
                .flowControlWindow(64 << 10)
                .maxInboundMessageSize(16 << 20)
                .build();
    }

    /** A call and what it has received. */
    public final class Stream<Q, R> extends ClientCall.Listener<R> {
        public final List<R> received = new CopyOnWriteArrayList<>();
        private final CompletableFuture<List<R>> ended = new CompletableFuture<>();
        private final ClientCall<Q, R> call;

        private Stream(MethodDescriptor<Q, R> method) {
            call = channel.newCall(method, CallOptions.DEFAULT.withDeadlineAfter(2, TimeUnit.MINUTES));
            call.start(this, new Metadata());
        }

        @Override
        public void onMessage(R message) {
            received.add(message);
        }

        @Override
        public void onClose(Status status, Metadata trailers) {
            if (status.isOk()) {
                ended.complete(received);
            } else {
                ended.completeExceptionally(Statuses.decode(status.asException(trailers), "Flight"));
            }
        }

        public void send(Q message) {
            call.sendMessage(message);
        }

        public void read(int messages) {
            call.request(messages);
        }

        public void cancel() {
            call.cancel("The test is done with it.", null);
        }

        /** All that the call has received when it ends. */
        public List<R> readAll() {
            read(Integer.MAX_VALUE);
            return Threads.join(ended);
        }
    }

    private static FlightDescriptor descriptor(TablePath path) {
        return FlightDescriptor.newBuilder()
                .setType(FlightDescriptor.DescriptorType.PATH)
                .addPath(path.toString())
                .build();
    }

    public List<Ticket> plan(TablePath path) {
        return FlightServiceGrpc.newBlockingStub(channel).getFlightInfo(descriptor(path)).getEndpointList().stream()
                .map(FlightEndpoint::getTicket)
                .toList();
    }

    public Stream<Ticket, FlightData> get(Ticket ticket) {
        Stream<Ticket, FlightData> get = new Stream<>(FlightServiceGrpc.getDoGetMethod());
        get.send(ticket);
        get.call.halfClose();
        return get;
    }

    /** Has sent the descriptor and the schema. */
    public Stream<FlightData, PutResult> put(TablePath path) {
        Stream<FlightData, PutResult> put = new Stream<>(FlightServiceGrpc.getDoPutMethod());
        put.send(FlightData.newBuilder()
                .setFlightDescriptor(descriptor(path))
                .setDataHeader(ByteString.copyFrom(
                        MessageSerializer.serializeMetadata(ArrowTypes.schema(COLUMNS), IpcOption.DEFAULT)))
                .build());
        return put;
    }

    public static FlightData batch(List<Row> rows) throws IOException {
        try (BufferAllocator memory = new RootAllocator();
                VectorSchemaRoot root = VectorSchemaRoot.create(ArrowTypes.schema(COLUMNS), memory)) {
            ArrowBatches.load(Rows.batch(COLUMNS, rows), root, memory);
            try (ArrowRecordBatch batch = new VectorUnloader(root).getRecordBatch()) {
                ByteString.Output body = ByteString.newOutput();
                MessageSerializer.writeBatchBuffers(new WriteChannel(Channels.newChannel(body)), batch);
                return FlightData.newBuilder()
                        .setDataHeader(
                                ByteString.copyFrom(MessageSerializer.serializeMetadata(batch, IpcOption.DEFAULT)))
                        .setDataBody(body.toByteString())
                        .build();
            }
        }
    }

    /** Says that the write is complete, and does not wait. */
    public static void finish(Stream<FlightData, PutResult> put) {
        put.send(FlightData.newBuilder()
                .setAppMetadata(ByteString.copyFromUtf8("commit"))
                .build());
        put.call.halfClose();
    }

    /** Returns the answer's JSON. */
    public static String commit(Stream<FlightData, PutResult> put) {
        finish(put);
        return put.readAll().get(0).getAppMetadata().toStringUtf8();
    }

    @Override
    public void close() {
        channel.shutdownNow();
    }
}
