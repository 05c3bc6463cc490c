package io.firth.gateway.flight;

import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.base.Suppliers;
import com.google.common.primitives.Ints;
import com.google.common.util.concurrent.MoreExecutors;
import com.google.protobuf.ByteString;
import io.firth.FirthException;
import io.firth.client.read.Lease;
import io.firth.filter.Filters;
import io.firth.gateway.backend.Access;
import io.firth.gateway.backend.Backend;
import io.firth.gateway.backend.Slots;
import io.firth.gateway.json.Documents;
import io.firth.gateway.read.TailCursors;
import io.firth.lake.plan.FrozenPlan;
import io.firth.lake.plan.Planner;
import io.firth.lake.plan.ScanRequest;
import io.firth.proto.Grant;
import io.firth.proto.SplitList;
import io.firth.proto.SplitMeta;
import io.firth.proto.TableMeta;
import io.firth.server.rpc.Replies;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import io.firth.wire.Threads;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.function.Supplier;
import org.apache.arrow.flight.impl.Flight.Action;
import org.apache.arrow.flight.impl.Flight.Criteria;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.apache.arrow.flight.impl.Flight.FlightDescriptor;
import org.apache.arrow.flight.impl.Flight.FlightInfo;
import org.apache.arrow.flight.impl.Flight.HandshakeRequest;
import org.apache.arrow.flight.impl.Flight.HandshakeResponse;
import org.apache.arrow.flight.impl.Flight.PutResult;
import org.apache.arrow.flight.impl.Flight.Result;
import org.apache.arrow.flight.impl.Flight.SchemaResult;
import org.apache.arrow.flight.impl.Flight.Ticket;
import org.apache.arrow.flight.impl.FlightServiceGrpc;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;

/** Union reads, and writes. */
final class FlightRpc extends FlightServiceGrpc.FlightServiceImplBase implements AutoCloseable {
    private static final int WRITES = 4;

    /** For each thread: a message of 16 MiB, or a row of 8 MiB, with each buffer rounded up to a power of two. */
    private static final long ARROW_BYTES = 32 << 20;

    private final Backend backend;
    private final Supplier<org.apache.hadoop.conf.Configuration> hadoop;

    private final FlightPort.Rooms rooms;
    private final Slots openSplits;

    // Apart, so that a client can write what it is reading.
    private final ExecutorService readers;
    private final ExecutorService writers = Threads.pool("flight-write", WRITES);

    /** Every call frees its own buffers, so there is nothing to close. */
    private final Supplier<BufferAllocator> allocator;

    FlightRpc(
            Backend backend, Supplier<org.apache.hadoop.conf.Configuration> hadoop, int reads, FlightPort.Rooms rooms) {
        this.backend = backend;
        this.hadoop = hadoop;
        this.rooms = rooms;
        openSplits = new Slots(reads, Duration.ofDays(1));
        readers = Threads.pool("flight-read", reads);
        allocator = Suppliers.memoize(() -> new RootAllocator((reads + WRITES) * ARROW_BYTES));
    }

    /** For a call that is done in one step. */
    private Access access() {
        return FlightCall.current().access(backend, MoreExecutors.directExecutor());
    }

    /** The gate has done the work. */
    @Override
    public StreamObserver<HandshakeRequest> handshake(StreamObserver<HandshakeResponse> call) {
        call.onNext(HandshakeResponse.getDefaultInstance());
        // Not before the client has finished, or Arrow's C++ client fails.
        return ignoring(call::onCompleted);
    }

    private static <T> StreamObserver<T> ignoring(Runnable atEnd) {
        return new StreamObserver<>() {
            @Override
            public void onNext(T request) {}

            @Override
            public void onError(Throwable failure) {}

            @Override
            public void onCompleted() {
                atEnd.run();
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
            ScanRequest scan = Descriptors.source(access(), descriptor).scan();
            return SchemaResult.newBuilder()
                    .setSchema(ArrowMessages.schema(scan.table().fields(scan.columns())))
                    .build();
        });
    }

    /** The plan's lease lapses, unless its client releases it. */
    @Override
    public void getFlightInfo(FlightDescriptor descriptor, StreamObserver<FlightInfo> call) {
        Replies.now(call, () -> {
            Access access = access();
            Descriptors.Source source = Descriptors.source(access, descriptor);
            ScanRequest scan = source.scan();
            Lease lease = Lease.named(
                    access.cluster(), scan.table().id(), "flight", ScanRequest.LEASE_DURATION.get(Map.of()));
            FlightInfo.Builder info = info(descriptor, scan.table().fields(scan.columns()));
            FrozenPlan plan = new Planner(scan, lease, hadoop).plan();
            info.addAllEndpoint(new Endpoints(backend.signatures()).of(plan.splits(), source.limit()));

            // A filter's plan may lack buckets.
            if (scan.isOfTable() && scan.filter().equals(Filters.ALL)) {
                info.setAppMetadata(
                        ByteString.copyFrom(Documents.write(Map.of("cursor", TailCursors.after(plan.cut())))));
            }
            if (info.getEndpointCount() == 0) {
                lease.release();
            }
            return info.build();
        });
    }

    @Override
    public void doGet(Ticket ticket, StreamObserver<FlightData> call) {
        ServerCallStreamObserver<FlightData> replies = (ServerCallStreamObserver<FlightData>) call;
        replies.setOnCancelHandler(() -> {});
        try {
            Access access = FlightCall.current().access(backend, readers);
            SplitList splits = new Endpoints(backend.signatures()).open(ticket.getTicket());
            SplitMeta split = splits.getSplits(0);
            List<Field> columns = access.table(Grant.Right.READ, split.getTableId())
                    .at(split.getSchemaId())
                    .fields(Ints.toArray(split.getColumnsList()));
            SplitMessages messages = new SplitMessages(access.cluster(), splits, columns, hadoop, allocator.get());
            Download download = new Download(replies, access, messages, openSplits, rooms.unread());
            // Before its turn, since clients wait for it, and may open every endpoint before they read the first.
            call.onNext(ArrowMessages.schemaMessage(columns));
            download.start();
        } catch (RuntimeException e) {
            Replies.fail(call, e);
        }
    }

    @Override
    public void doAction(Action action, StreamObserver<Result> call) {
        Replies.now(call, () -> {
            if (!action.getType().equals("release")) {
                throw UNSUPPORTED.error("The only action is 'release', with one of a plan's tickets as its body.");
            }
            Access access = access();
            SplitMeta split =
                    new Endpoints(backend.signatures()).open(action.getBody()).getSplits(0);
            new Lease(
                            access.cluster(),
                            access.table(Grant.Right.READ, split.getTableId()).id(),
                            split.getLease(),
                            Duration.ZERO)
                    .release();
            return Result.getDefaultInstance();
        });
    }

    @Override
    public StreamObserver<FlightData> doPut(StreamObserver<PutResult> call) {
        ServerCallStreamObserver<PutResult> replies = (ServerCallStreamObserver<PutResult>) call;
        replies.setOnCancelHandler(() -> {});
        try {
            Access access = FlightCall.current().access(backend, writers);
            Upload upload = new Upload(replies, access, new ArrowWrite(access, allocator.get()), rooms.unwritten());
            upload.goOn();
            return upload;
        } catch (RuntimeException e) {
            replies.disableAutoRequest();
            Replies.fail(call, e);
            return ignoring(() -> {});
        }
    }

    @Override
    public void close() {
        Threads.stop(readers);
        Threads.stop(writers);
    }
}
