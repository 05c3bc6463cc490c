package io.firth.gateway.flight;

import com.google.common.base.Suppliers;
import com.google.common.primitives.Ints;
import io.firth.FirthException;
import io.firth.client.read.Lease;
import io.firth.gateway.backend.Access;
import io.firth.gateway.backend.Backend;
import io.firth.gateway.backend.Slots;
import io.firth.lake.plan.Planner;
import io.firth.lake.plan.ScanRequest;
import io.firth.proto.Grant;
import io.firth.proto.SplitMeta;
import io.firth.proto.TableMeta;
import io.firth.server.rpc.Replies;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import io.firth.wire.Threads;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import org.apache.arrow.flight.impl.Flight.Criteria;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.apache.arrow.flight.impl.Flight.FlightDescriptor;
import org.apache.arrow.flight.impl.Flight.FlightInfo;
import org.apache.arrow.flight.impl.Flight.HandshakeRequest;
import org.apache.arrow.flight.impl.Flight.HandshakeResponse;
import org.apache.arrow.flight.impl.Flight.PutResult;
import org.apache.arrow.flight.impl.Flight.SchemaResult;
import org.apache.arrow.flight.impl.Flight.Ticket;
import org.apache.arrow.flight.impl.FlightServiceGrpc;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;

/** Union reads, with an endpoint for each split, and writes. */
final class FlightRpc extends FlightServiceGrpc.FlightServiceImplBase implements AutoCloseable {
    private static final int WRITES = 4;
    private static final int WAITING_WRITES = 60;
    private static final long ARROW_BYTES = 192 << 20;

    private final Backend backend;
    private final Supplier<org.apache.hadoop.conf.Configuration> hadoop;

    private final Semaphore uploads = new Semaphore(WRITES + WAITING_WRITES);

    // Apart, so that a client can write what it is reading.
    private final ExecutorService readers;
    private final ExecutorService writers = Threads.pool("flight-write", WRITES);

    /** Every call frees its own buffers, so there is nothing to close. */
    private final Supplier<BufferAllocator> allocator = Suppliers.memoize(() -> new RootAllocator(ARROW_BYTES));

    FlightRpc(Backend backend, Supplier<org.apache.hadoop.conf.Configuration> hadoop, int reads) {
        this.backend = backend;
        this.hadoop = hadoop;
        readers = Threads.pool("flight-read", reads);
    }

    private Access access() {
        return backend.access(FlightGate.caller());
    }

    /** The gate has done the work. */
    @Override
    public StreamObserver<HandshakeRequest> handshake(StreamObserver<HandshakeResponse> call) {
        call.onNext(HandshakeResponse.getDefaultInstance());
        return new StreamObserver<>() {
            @Override
            public void onNext(HandshakeRequest request) {}

            @Override
            public void onError(Throwable failure) {}

            /** Not before the client has finished, or Arrow's C++ client fails. */
            @Override
            public void onCompleted() {
                call.onCompleted();
            }
        };
    }

    @Override
    public void listFlights(Criteria criteria, StreamObserver<FlightInfo> call) {
        try {
            for (TableMeta table : access().tables(criteria.getExpression().toStringUtf8())) {
                call.onNext(info(Descriptors.of(table), new TableSpec(table).visibleColumns())
                        .build());
            }
            call.onCompleted();
        } catch (FirthException e) {
            Replies.fail(call, e);
        }
    }

    private static FlightInfo.Builder info(FlightDescriptor descriptor, List<Field> columns) {
        return FlightInfo.newBuilder()
                .setFlightDescriptor(descriptor)
                .setSchema(ArrowMessages.schema(columns))
                .setTotalRecords(-1)
                .setTotalBytes(-1);
    }

    @Override
    public void getSchema(FlightDescriptor descriptor, StreamObserver<SchemaResult> call) {
        Replies.now(call, () -> {
            ScanRequest scan = Descriptors.scan(access(), descriptor);
            return SchemaResult.newBuilder()
                    .setSchema(ArrowMessages.schema(scan.table().fields(scan.columns())))
                    .build();
        });
    }

    /** Nothing says when a client has read its last ticket, so the plan's lease is left to lapse. */
    @Override
    public void getFlightInfo(FlightDescriptor descriptor, StreamObserver<FlightInfo> call) {
        Replies.now(call, () -> {
            Access access = access();
            ScanRequest scan = Descriptors.scan(access, descriptor);
            Tickets tickets = new Tickets(backend.server().signer());
            Lease lease = Lease.named(
                    access.cluster(), scan.table().id(), "flight", ScanRequest.LEASE_DURATION.get(Map.of()));
            FlightInfo.Builder info = info(descriptor, scan.table().fields(scan.columns()));
            new Planner(scan, lease, hadoop)
                    .plan()
                    .splits()
                    .forEach(split -> info.addEndpointBuilder().setTicket(tickets.issue(split)));
            if (info.getEndpointCount() == 0) {
                lease.release();
            }
            return info.build();
        });
    }

    @Override
    public void doGet(Ticket ticket, StreamObserver<FlightData> call) {
        Download download = new Download((ServerCallStreamObserver<FlightData>) call);
        try {
            Access access = access();
            SplitMeta split = new Tickets(backend.server().signer()).open(ticket);
            List<Field> columns =
                    access.table(Grant.Right.READ, split.getTableId()).fields(Ints.toArray(split.getColumnsList()));
            // Before its turn, since clients wait for it, and may open every endpoint before they read the first.
            call.onNext(ArrowMessages.schemaMessage(columns));
            BufferAllocator memory = allocator.get();
            readers.execute(() -> download.run(access.cluster(), split, columns, hadoop, memory));
        } catch (RuntimeException e) {
            Replies.fail(call, e);
        }
    }

    @Override
    public StreamObserver<FlightData> doPut(StreamObserver<PutResult> call) {
        Upload upload = new Upload((ServerCallStreamObserver<PutResult>) call);
        try {
            Access access = access();
            BufferAllocator memory = allocator.get();
            if (!uploads.tryAcquire()) {
                throw Slots.busy();
            }
            writers.execute(() -> {
                try {
                    upload.run(access, memory);
                } finally {
                    uploads.release();
                }
            });
        } catch (RuntimeException e) {
            Replies.fail(call, e);
        }
        return upload;
    }

    @Override
    public void close() {
        Threads.stop(readers);
        Threads.stop(writers);
    }
}
