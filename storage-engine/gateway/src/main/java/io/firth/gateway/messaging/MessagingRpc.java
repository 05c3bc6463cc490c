package io.firth.gateway.messaging;

import static io.firth.ErrorCode.INVALID_ROW;

import com.google.common.base.Ascii;
import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import com.google.common.util.concurrent.MoreExecutors;
import com.google.protobuf.ByteString;
import io.firth.client.Delivery;
import io.firth.client.write.StagedCommit;
import io.firth.gateway.backend.Access;
import io.firth.gateway.backend.Backend;
import io.firth.gateway.backend.RequestScope;
import io.firth.gateway.backend.Slots;
import io.firth.gateway.read.Page;
import io.firth.gateway.read.RemoteConsumer;
import io.firth.gateway.write.IncomingRows;
import io.firth.json.JsonRows;
import io.firth.json.ValueWriter;
import io.firth.proto.AcknowledgeRequest;
import io.firth.proto.CreateStreamRequest;
import io.firth.proto.Grant;
import io.firth.proto.MessagingDone;
import io.firth.proto.MessagingServiceGrpc;
import io.firth.proto.PublishRequest;
import io.firth.proto.ReceiveReply;
import io.firth.proto.ReceiveRequest;
import io.firth.proto.ReceivedRecord;
import io.firth.proto.StreamMessage;
import io.firth.proto.SubscribeRequest;
import io.firth.server.rpc.CallAuthenticator;
import io.firth.server.rpc.Replies;
import io.firth.server.security.Caller;
import io.firth.spec.Schemaless;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.wire.Threads;
import io.grpc.Context;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.function.BiFunction;
import java.util.function.Consumer;

/** The service of {@code messaging.proto}. It calls the server that it is served by, so it works on threads of its own. */
public final class MessagingRpc extends MessagingServiceGrpc.MessagingServiceImplBase implements AutoCloseable {
    private static final MessagingDone DONE = MessagingDone.getDefaultInstance();

    private final Backend backend;

    /** The port's back-pressure bounds its queue. */
    private final ExecutorService threads = Threads.pool("messaging", 8);

    /** Apart, so that large writes keep no acknowledgement waiting. */
    private final ExecutorService publishers = Threads.pool("publish", 8);

    /** Not the backend's, which clients of REST can hold by reading slowly. */
    private final Slots deliveries = new Slots(8);

    public MessagingRpc(Backend backend) {
        this.backend = backend;
    }

    private <T> void serve(
            StreamObserver<T> call, Executor pool, BiFunction<Access, RequestScope, CompletableFuture<T>> work) {
        Caller caller = CallAuthenticator.caller();
        RequestScope scope = new RequestScope(pool);
        // A call that was cancelled no longer counts against the port's memory, so it must not go on.
        Context.current().addListener(cancelled -> scope.leave(), MoreExecutors.directExecutor());
        Replies.later(
                call,
                () -> scope.start(() -> work.apply(backend.access(caller, scope), scope))
                        .whenComplete((reply, failure) -> scope.release()));
    }

    private void perform(StreamObserver<MessagingDone> call, Consumer<Access> work) {
        serve(call, threads, (access, scope) -> {
            work.accept(access);
            return CompletableFuture.completedFuture(DONE);
        });
    }

    @Override
    public void createStream(CreateStreamRequest request, StreamObserver<MessagingDone> call) {
        perform(call, access -> {
            TableDefinition definition = request.getJson() ? io.firth.client.Streams.JSON : io.firth.client.Streams.RAW;
            access.createTable(TablePath.parse(request.getStream()), definition.withOptions(request.getOptionsMap()));
        });
    }

    @Override
    public void publish(PublishRequest request, StreamObserver<MessagingDone> call) {
        serve(call, publishers, (access, scope) -> {
            TableSpec table = access.table(Grant.Right.WRITE, TablePath.parse(request.getTable()));
            Slots slots = backend.writes(request.getSerializedSize() <= Backend.SMALL_BYTES);
            return scope.start(slots, () -> stage(access, table, request)).thenApply(published -> DONE);
        });
    }

    private static CompletableFuture<Void> stage(Access access, TableSpec table, PublishRequest request)
            throws IOException {
        try (StagedCommit commit = new StagedCommit(access.cluster())) {
            IncomingRows incoming = new IncomingRows(commit, table, table.allColumns(), ChangeType.INSERT);
            JsonRows rows = new JsonRows(table, table.allColumns(), incoming::add);
            Hasher content = Hashing.sha256().newHasher();
            for (int i = 0; i < request.getMessagesCount(); i++) {
                StreamMessage message = request.getMessages(i);
                add(table, message, i + 1, rows);
                content.putInt(message.getSerializedSize()).putBytes(message.toByteArray());
            }
            return commit.commitLater(incoming.onlyOnce(access, request.getIdempotencyKey(), content.hash()));
        }
    }

    private static void add(TableSpec table, StreamMessage message, int number, JsonRows rows) throws IOException {
        boolean schemaless = Schemaless.is(table);
        if (schemaless ? !message.hasValue() : !message.hasRow() || message.hasKey()) {
            throw INVALID_ROW.error(
                    "Row %d: %s takes messages with %s.",
                    number, table, schemaless ? "a value" : "a row and no key, since it has a schema");
        }
        boolean json = Schemaless.jsonColumn(table) >= 0;
        if (!schemaless) {
            rows.readOne(message.getRow());
        } else if (json && !message.getValue().isValidUtf8()) {
            throw INVALID_ROW.error("Row %d: a value of %s must be JSON in UTF-8.", number, table);
        } else {
            rows.accept(
                    Row.of(
                            message.hasKey() ? message.getKey() : null,
                            json
                                    ? message.getValue().toStringUtf8()
                                    : message.getValue().toByteArray()),
                    "");
        }
    }

    @Override
    public void subscribe(SubscribeRequest request, StreamObserver<MessagingDone> call) {
        perform(
                call,
                access -> access.subscribe(request.getSubscription(), request.getSource(), request.getOptionsMap()));
    }

    @Override
    public void receive(ReceiveRequest request, StreamObserver<ReceiveReply> call) {
        serve(
                call,
                threads,
                (access, scope) -> consumer(access, request.getSubscription(), request.getConsumer())
                        .receive(
                                Page.checkLimit(
                                        request.getMaxRecords() == 0 ? Page.DEFAULT_RECORDS : request.getMaxRecords()),
                                Page.checkWait(Duration.ofMillis(request.getWaitMillis())),
                                new ReplyPage(),
                                scope,
                                deliveries)
                        .thenApply(page -> page.reply.build()));
    }

    private RemoteConsumer consumer(Access access, String subscription, String name) {
        return new RemoteConsumer(access.consumer(subscription, name), backend.fetcher());
    }

    private static final class ReplyPage implements Page {
        final ReceiveReply.Builder reply = ReceiveReply.newBuilder();
        private long bytes;

        @Override
        public boolean add(Delivery record) {
            ReceivedRecord.Builder one = ReceivedRecord.newBuilder()
                    .setId(record.id().toString())
                    .setMessage(message(record.table(), record.row()))
                    .setChange(Ascii.toLowerCase(record.changeType().name()))
                    .setCommitTime(record.commitTime().toEpochMilli())
                    .setAttempt(record.attempt());
            record.before().ifPresent(row -> one.setBefore(ValueWriter.toText(record.table(), row)));
            ReceivedRecord built = one.build();
            bytes += built.getSerializedSize();
            boolean fits = bytes <= BYTES || reply.getRecordsCount() == 0;
            if (fits) {
                reply.addRecords(built);
            }
            return fits;
        }
    }

    private static StreamMessage.Builder message(TableSpec table, Row row) {
        StreamMessage.Builder message = StreamMessage.newBuilder();
        if (!Schemaless.is(table)) {
            return message.setRow(ValueWriter.toText(table, row));
        }
        if (row.get(Schemaless.KEY) instanceof String key) {
            message.setKey(key);
        }
        Object value = row.get(Schemaless.VALUE);
        return message.setValue(
                value instanceof byte[] bytes
                        ? ByteString.copyFrom(bytes)
                        : ByteString.copyFromUtf8(String.valueOf(value)));
    }

    @Override
    public void acknowledge(AcknowledgeRequest request, StreamObserver<MessagingDone> call) {
        perform(
                call,
                access -> consumer(access, request.getSubscription(), request.getConsumer())
                        .settle(request.getIdsList(), request.getRejectedIdsList(), request.getLeave()));
    }

    @Override
    public void close() {
        Threads.stop(threads);
        Threads.stop(publishers);
    }
}
