package io.firth.gateway.flight;

import static io.firth.ErrorCode.UNAVAILABLE;
import static io.firth.gateway.flight.FlightCall.STALL;

import com.google.protobuf.ByteString;
import io.firth.gateway.backend.Access;
import io.firth.gateway.backend.RequestScope;
import io.firth.gateway.backend.Room;
import io.firth.gateway.backend.Slots;
import io.firth.gateway.json.Documents;
import io.firth.proto.Quota;
import io.firth.server.quota.Budget;
import io.firth.server.rpc.Replies;
import io.firth.server.rpc.Wire;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.apache.arrow.flight.impl.Flight.PutResult;

/**
 * Takes the messages of one write, in steps that run one after another. It asks for each message when it has taken the last, and has
 * room for the largest. While its client is slow it holds no thread, and only the room for what has arrived.
 */
final class Upload implements StreamObserver<FlightData> {
    static final int MAX_MESSAGE_BYTES = 16 << 20;

    /** A client is slow if it sends less than these bytes in this time. */
    private static final Duration GLANCE = Duration.ofMillis(100);

    private static final long BRISK_BYTES = 256 << 10;

    private final ServerCallStreamObserver<PutResult> replies;
    private final RequestScope request;
    private final ArrowWrite write;
    private final Budget budget;
    private final Room.Share share;

    /** What the write holds, and the part of the next message that has arrived. */
    private final AtomicLong held = new AtomicLong();

    /** Empty at the end of the call. */
    private volatile CompletableFuture<Optional<FlightData>> arrival = new CompletableFuture<>();

    private volatile boolean ended;

    /** On the thread that starts the call. */
    Upload(ServerCallStreamObserver<PutResult> replies, Access access, ArrowWrite write, Room unwritten) {
        this.replies = replies;
        this.write = write;
        request = access.request();
        budget = access.budget(Quota.Traffic.WRITE);
        share = unwritten.enter(() -> request.end(UNAVAILABLE.error(
                "The write has stood still for %d seconds, and the node needs its room for others. Nothing was written.",
                FlightCall.GRACE.toSeconds())));
        replies.disableAutoRequest();
        Wire.current().listen(bytes -> {
            share.awaitClient();
            if (!share.growUnasked(held.addAndGet(bytes))) {
                request.end(Slots.busy());
            }
        });
    }

    @Override
    public void onNext(FlightData data) {
        arrival.complete(Optional.of(data));
    }

    @Override
    public void onError(Throwable failure) {
        request.leave();
    }

    @Override
    public void onCompleted() {
        ended = true;
        arrival.complete(Optional.empty());
    }

    private <T> void then(CompletableFuture<T> awaited, Consumer<T> next) {
        Future<?> unused = awaited.thenAccept(next).whenComplete((done, failure) -> {
            if (failure != null) {
                Future<?> unusedEnd = request.finish(write).whenComplete((closed, closing) -> {
                    share.close();
                    Replies.fail(replies, failure);
                });
            }
        });
    }

    /** A client that is over its quota is a slow one, and may keep no more from others. */
    void goOn() {
        held.set(write.heldBytes());
        CompletableFuture<Boolean> paid = request.untilLeft(budget.whenPaidOff());
        then(paid.isDone() ? paid : rest().thenRun(share::awaitClient).thenCompose(rested -> paid), now -> makeRoom());
    }

    /** Gives back its room first, so that those who wait for it go before. */
    private void makeRoom() {
        if (share.tryResize(held.get()) && share.tryResize(held.get() + MAX_MESSAGE_BYTES)) {
            ask();
        } else {
            then(
                    rest().thenCompose(rested -> request.within(STALL, share.resize(held.get() + MAX_MESSAGE_BYTES))),
                    granted -> ask());
        }
    }

    private CompletableFuture<Boolean> rest() {
        return request.run(() -> {
            long before = write.heldBytes();
            write.rest();
            return share.tryResize(held.addAndGet(write.heldBytes() - before));
        });
    }

    private void ask() {
        CompletableFuture<Optional<FlightData>> next = new CompletableFuture<>();
        arrival = next;
        if (ended) {
            next.complete(Optional.empty());
        } else {
            replies.request(1);
        }
        await(request.within(STALL, next));
    }

    private void await(CompletableFuture<Optional<FlightData>> next) {
        long before = held.get();
        then(RequestScope.isDoneWithin(next, GLANCE), arrived -> {
            if (arrived) {
                then(next, this::take);
            } else if (held.get() - before >= BRISK_BYTES) {
                await(next);
            } else {
                then(rest(), rested -> {
                    share.awaitClient();
                    then(next, this::take);
                });
            }
        });
    }

    private void take(Optional<FlightData> message) {
        share.awaitNode();
        arrival = new CompletableFuture<>();
        if (message.isEmpty()) {
            then(request.start(this::commit), this::answer);
            return;
        }
        then(
                request.run(() -> {
                    budget.charge(message.get().getSerializedSize());
                    write.add(message.get());
                    return true;
                }),
                added -> goOn());
    }

    /** A commit may wait for a statement, and needs no room for that. */
    private CompletableFuture<Long> commit() {
        CompletableFuture<Long> published = write.commit();
        share.close();
        return published;
    }

    private void answer(long rows) {
        replies.onNext(PutResult.newBuilder()
                .setAppMetadata(ByteString.copyFrom(Documents.write(Map.of("rows", rows))))
                .build());
        replies.onCompleted();
    }
}
