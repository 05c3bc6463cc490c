package io.firth.gateway;

import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.common.base.Ascii;
import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import io.firth.FirthException;
import io.firth.client.Delivery;
import io.firth.client.write.StagedCommit;
import io.firth.gateway.work.Access;
import io.firth.gateway.work.Backend;
import io.firth.gateway.work.IncomingRows;
import io.firth.gateway.work.Page;
import io.firth.gateway.work.RemoteConsumer;
import io.firth.gateway.work.Turns;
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
import java.util.function.Consumer;
import java.util.function.Function;

/** The service of {@code messaging.proto}. It calls the server that it is served by, so it works on threads of its own. */
final class MessagingRpc extends MessagingServiceGrpc.MessagingServiceImplBase implements AutoCloseable {
    private static final MessagingDone DONE = MessagingDone.getDefaultInstance();

    private final Backend backend;

    /** The port's back-pressure bounds its queue. */
    private final ExecutorService threads = Threads.pool("messaging", 8);

    /** Apart, so that large writes keep no acknowledgement waiting. */
    private final ExecutorService publishers = Threads.pool("publish", 8);

    MessagingRpc(Backend backend) {
        this.backend = backend;
    }

    private <T> void serve(StreamObserver<T> call, Executor pool, Function<Access, CompletableFuture<T>> work) {
        Caller caller = CallAuthenticator.caller();
        Context context = Context.current();
        Replies.later(
                call,
                () -> CompletableFuture.completedFuture(caller)
                        .thenComposeAsync(
                                known -> {
                                    // A call that was cancelled no longer counts against the memory.
                                    if (context.isCancelled()) {
                                        throw UNAVAILABLE.error("The caller has left.");
                                    }
                                    return work.apply(backend.access(known));
                                },
                                pool));
    }

    private void perform(StreamObserver<MessagingDone> call, Consumer<Access> work) {
        serve(call, threads, access -> {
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
        serve(call, publishers, access -> {
            TableSpec table = access.table(Grant.Right.WRITE, TablePath.parse(request.getTable()));
            try (Turns.Turn turn = backend.writes(request.getSerializedSize() <= Backend.SMALL_BYTES)
                            .take();
                    StagedCommit commit = new StagedCommit(access.cluster())) {
                IncomingRows incoming = new IncomingRows(commit, table, table.allColumns(), ChangeType.INSERT);
                JsonRows rows = new JsonRows(table, table.allColumns(), incoming::add);
                Hasher content = Hashing.sha256().newHasher();
                for (int i = 0; i < request.getMessagesCount(); i++) {
                    StreamMessage message = request.getMessages(i);
                    add(table, message, i + 1, rows);
                    content.putInt(message.getSerializedSize()).putBytes(message.toByteArray());
                }
                return commit.commitLater(
                                incoming.onlyOnce(access.caller().name(), request.getIdempotencyKey(), content.hash()))
                        .thenApply(written -> DONE);
            } catch (IOException e) {
                throw FirthException.of(e);
            }
        });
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
        Context context = Context.current();
        serve(
                call,
                threads,
                access ->
                        receive(consumer(access, request.getSubscription(), request.getConsumer()), request, context));
    }

    private RemoteConsumer consumer(Access access, String subscription, String name) {
        return new RemoteConsumer(access.consumer(subscription, name), backend.fetcher());
    }

    private CompletableFuture<ReceiveReply> receive(RemoteConsumer consumer, ReceiveRequest request, Context call) {
        int limit = Page.checkLimit(request.getMaxRecords() == 0 ? Page.DEFAULT_RECORDS : request.getMaxRecords());
        return consumer.calls()
                .claim(limit, Page.checkWait(Duration.ofMillis(request.getWaitMillis())))
                .thenComposeAsync(
                        claimed -> {
                            ReplyPage page = new ReplyPage();
                            if (call.isCancelled()) {
                                return consumer.calls().giveBack(claimed).thenApply(done -> page.reply.build());
                            }
                            return consumer.deliver(claimed, page)
                                    ? CompletableFuture.completedFuture(page.reply.build())
                                    : receive(consumer, request, call);
                        },
                        threads);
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
