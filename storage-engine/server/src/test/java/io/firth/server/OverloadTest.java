package io.firth.server;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.firth.ErrorCode;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.FetchRequest;
import io.firth.proto.LogRange;
import io.firth.proto.Nothing;
import io.firth.proto.ProtocolRange;
import io.firth.proto.StorageServiceGrpc;
import io.firth.spec.TableOptions;
import io.firth.testing.TestTables;
import io.firth.wire.Channels;
import io.firth.wire.Credentials;
import io.firth.wire.Protocol;
import io.firth.wire.Threads;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Callers that ask for too much, or in a version that the server does not speak. */
class OverloadTest {
    @RegisterExtension
    static final WiredServer SERVER = new WiredServer();

    static {
        SERVER.option("request.memory", "8mb");
    }

    private static WiredServer.Target largeLog() {
        WiredServer.Target log = SERVER.create(TestTables.LOG.withOption(TableOptions.COMPRESSION.name(), "none"));
        SERVER.write(log, 0, rows(0, 1000, "x".repeat(1000)));
        return log;
    }

    private static ManagedChannel channel() {
        return NettyChannelBuilder.forTarget(SERVER.address())
                .usePlaintext()
                .flowControlWindow(1 << 16)
                .build();
    }

    /** Sends the request, if there is one, and reads no reply. */
    private static <Q, R> CompletableFuture<Status> stall(
            ManagedChannel channel, MethodDescriptor<Q, R> method, Metadata headers, Q request) {
        CompletableFuture<Status> ended = new CompletableFuture<>();
        ClientCall<Q, R> call = channel.newCall(
                // gRPC holds back the headers of a unary call until its request is there.
                request != null
                        ? method
                        : method.toBuilder()
                                .setType(MethodDescriptor.MethodType.CLIENT_STREAMING)
                                .build(),
                CallOptions.DEFAULT);
        call.start(
                new ClientCall.Listener<>() {
                    @Override
                    public void onClose(Status status, Metadata trailers) {
                        ended.complete(status);
                    }
                },
                headers);
        if (request != null) {
            call.sendMessage(request);
            call.halfClose();
        }
        return ended;
    }

    private static void awaitRefusals(List<CompletableFuture<Status>> calls, int count) {
        await().atMost(Duration.ofMinutes(1))
                .until(() -> calls.stream().filter(CompletableFuture::isDone).count() >= count);
        assertThat(calls.stream().filter(CompletableFuture::isDone).map(CompletableFuture::join))
                .allMatch(status -> status.getCode() == Status.Code.UNAVAILABLE
                        && status.getDescription().contains("busy"));
    }

    private static FetchRequest fetchOf(WiredServer.Target log) {
        return FetchRequest.newBuilder()
                .setRoute(log.route())
                .addRanges(LogRange.newBuilder().setBucket(log.bucket().id()))
                .addColumns(1)
                .build();
    }

    @Test
    void aReaderThatStallsHoldsLittleAndStarvesNoOther() {
        WiredServer.Target log = largeLog();
        FetchRequest fetch = fetchOf(log);
        ManagedChannel slow = channel();
        try {
            awaitRefusals(
                    Stream.generate(() -> stall(slow, StorageServiceGrpc.getFetchMethod(), new Metadata(), fetch))
                            .limit(100)
                            .toList(),
                    95);
            assertThat(SERVER.log(log)).hasSize(1000);
        } finally {
            slow.shutdownNow();
        }
    }

    @Test
    void writesPastTheMemoryAreRefusedBeforeTheyArriveAndItIsFreedWhenTheirClientsGo() {
        WiredServer.Target log = largeLog();
        List<ManagedChannel> writers =
                Stream.generate(OverloadTest::channel).limit(10).toList();
        try {
            awaitRefusals(
                    writers.stream()
                            .map(writer -> stall(writer, StorageServiceGrpc.getWriteMethod(), new Metadata(), null))
                            .toList(),
                    9);
        } finally {
            writers.forEach(ManagedChannel::shutdownNow);
        }
        await().atMost(Duration.ofMinutes(1))
                .ignoreExceptions()
                .untilAsserted(() -> SERVER.write(log, 1, rows(0, 1000, "y".repeat(1000))));
    }

    @Test
    void aWriterThatStallsIsCutOffOnceAnotherNeedsItsMemory() {
        WiredServer.Target log = largeLog();
        List<ManagedChannel> writers = List.of(channel(), channel());
        try {
            // The one that is let in may send more than the whole allowance.
            List<CompletableFuture<Status>> calls = writers.stream()
                    .map(writer -> stall(writer, StorageServiceGrpc.getWriteMethod(), new Metadata(), null))
                    .toList();
            awaitRefusals(calls, 1);
            SERVER.clock().advance(Duration.ofSeconds(4));
            assertRefused(ErrorCode.UNAVAILABLE, "busy", () -> SERVER.write(log, 1, rows(0, 1, "early")));

            SERVER.clock().advance(Duration.ofSeconds(1));
            SERVER.write(log, 1, rows(0, 1, "served"));
            assertThat(calls)
                    .map(call -> call.join().toString())
                    .anyMatch(status -> status.matches(".*UNAVAILABLE.*stalled.*"));
        } finally {
            writers.forEach(ManagedChannel::shutdownNow);
        }
    }

    @Test
    void readersThatStallAreCutOffOnceAnotherNeedsTheirMemory() {
        WiredServer.Target log = largeLog();
        List<ManagedChannel> readers = List.of(channel(), channel(), channel());
        try {
            List<CompletableFuture<Status>> calls = readers.stream()
                    .flatMap(reader -> Stream.generate(() ->
                                    stall(reader, StorageServiceGrpc.getFetchMethod(), new Metadata(), fetchOf(log)))
                            .limit(4))
                    .toList();
            // Eight replies of a megabyte fill the allowance.
            awaitRefusals(calls, 4);
            assertRefused(ErrorCode.UNAVAILABLE, "busy", () -> SERVER.log(log));

            await().atMost(Duration.ofMinutes(1)).ignoreExceptions().untilAsserted(() -> {
                SERVER.clock().advance(Duration.ofSeconds(20));
                assertThat(SERVER.log(log)).hasSize(1000);
            });
        } finally {
            readers.forEach(ManagedChannel::shutdownNow);
        }
    }

    @Test
    void aVersionThatTheServerDoesNotSpeakIsRefusedAndACallWithoutOneIsServed() {
        try (Channels newer = new Channels(Credentials.of(Map.of()))) {
            newer.speak(Protocol.NEWEST + 1, 0);
            Nothing nothing = Nothing.getDefaultInstance();
            assertRefused(
                    ErrorCode.UNKNOWN_VERSION,
                    "Upgrade the servers",
                    () -> Threads.join(newer.call(
                            SERVER.address(),
                            CoordinatorServiceGrpc.getListDatabasesMethod(),
                            nothing,
                            Duration.ZERO)));
            ProtocolRange offered = Threads.join(newer.call(
                            SERVER.address(),
                            CoordinatorServiceGrpc.getDescribeClusterMethod(),
                            nothing,
                            Duration.ZERO))
                    .getProtocols();
            assertThat(Protocol.agree(
                            ProtocolRange.newBuilder()
                                    .setOldest(1)
                                    .setNewest(99)
                                    .build(),
                            offered))
                    .isEqualTo(Protocol.NEWEST);
            assertThat(SERVER.call(CoordinatorServiceGrpc.getListDatabasesMethod(), nothing)
                            .getDatabasesCount())
                    .isPositive();
        }
    }
}
