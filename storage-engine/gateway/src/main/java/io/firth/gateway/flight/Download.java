package io.firth.gateway.flight;

import static io.firth.gateway.flight.FlightCall.STALL;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Comparators;
import io.firth.FirthException;
import io.firth.gateway.backend.Access;
import io.firth.gateway.backend.RequestScope;
import io.firth.gateway.backend.Room;
import io.firth.gateway.backend.Slots;
import io.firth.proto.Quota;
import io.firth.server.quota.Budget;
import io.firth.server.rpc.Replies;
import io.firth.server.rpc.Wire;
import io.grpc.stub.ServerCallStreamObserver;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.jspecify.annotations.Nullable;

/**
 * Sends a split's rows as fast as its client reads them, in steps that run one after another. While it waits for the client it holds no
 * thread. If that takes long and others need its reader's slot, it gives that up too, and keeps only its last message.
 */
final class Download {
    private static final Duration GLANCE = Duration.ofMillis(250);
    private static final Duration LONGEST_WITH_SLOT = Duration.ofSeconds(20);

    /** Going on after a rest takes as long as the reading before it did, so it first waits several times as long. */
    private static final int WAIT_FOR_EACH_READ = 4;

    private final ServerCallStreamObserver<FlightData> replies;
    private final FlightCall call = FlightCall.current();
    private final Wire wire = Wire.current();
    private final RequestScope request;
    private final SplitMessages messages;
    private final Budget budget;
    private final Slots readers;
    private final Room.Share share;

    /** Both since it last took the slot. */
    private final Stopwatch reading = Stopwatch.createUnstarted();

    private final Stopwatch waiting = Stopwatch.createUnstarted();

    private Slots.@Nullable Slot slot;
    private long restingBytes;
    private volatile CompletableFuture<Boolean> ready = new CompletableFuture<>();

    /** On the thread that starts the call. */
    Download(
            ServerCallStreamObserver<FlightData> replies,
            Access access,
            SplitMessages messages,
            Slots readers,
            Room unread) {
        this.replies = replies;
        this.messages = messages;
        this.readers = readers;
        request = access.request();
        budget = access.budget(Quota.Traffic.READ);
        share = unread.enter(wire::hangUp);
        call.whenEnded(share::close);
        replies.setOnReadyHandler(() -> ready.complete(true));
    }

    void start() {
        then(request.untilLeft(call.downloads().take()), turn -> {
            call.whenEnded(turn::close);
            then(awaitQuota(), paid -> takeSlot());
        });
    }

    private <T> void then(CompletableFuture<T> awaited, Consumer<T> next) {
        Future<?> unused = awaited.thenAccept(next).whenComplete((done, failure) -> {
            if (failure != null) {
                end(failure);
            }
        });
    }

    private <T> void read(RequestScope.Step<T> step, Consumer<T> next) {
        then(
                request.run(() -> {
                    reading.start();
                    try {
                        return step.run();
                    } catch (IOException e) {
                        throw FirthException.of(e);
                    } finally {
                        reading.stop();
                    }
                }),
                next);
    }

    private void takeSlot() {
        then(request.take(readers), taken -> {
            slot = taken;
            reading.reset();
            waiting.reset();
            build();
        });
    }

    private void build() {
        read(
                () -> messages.hasNext() ? Optional.of(messages.next()) : Optional.<FlightData>empty(),
                built -> built.ifPresentOrElse(this::send, () -> end(null)));
    }

    private void send(FlightData message) {
        restingBytes = messages.restingBytes();
        long bytes = message.getSerializedSize() + restingBytes;
        then(request.within(STALL, share.resize(bytes)), granted -> read(() -> push(message), this::goOn));
    }

    /** Returns whether more follow. The next rows are read while the client takes these. */
    private boolean push(FlightData message) throws IOException {
        budget.charge(message.getSerializedSize());
        replies.onNext(message);
        return messages.hasNext();
    }

    private void goOn(boolean more) {
        if (!more) {
            end(null);
            return;
        }
        CompletableFuture<Boolean> taken = new CompletableFuture<>();
        ready = taken;
        if (replies.isReady()) {
            taken.complete(true);
        }
        await(awaitClient(taken).thenCompose(done -> awaitQuota()));
    }

    /** A client that is over its quota is a slow one, and may keep no more from others. */
    private CompletableFuture<?> awaitQuota() {
        CompletableFuture<Boolean> paid = request.untilLeft(budget.whenPaidOff());
        if (!paid.isDone() && share.tryResize(restingBytes)) {
            share.awaitClient();
        }
        return paid.thenRun(share::awaitNode);
    }

    private CompletableFuture<?> awaitClient(CompletableFuture<Boolean> taken) {
        share.awaitClient();
        return request.within(STALL, taken).whenComplete((done, failure) -> {
            if (failure != null) {
                wire.hangUp();
            } else {
                share.awaitNode();
            }
        });
    }

    /** Waits with the slot, for as long as that keeps nobody else waiting. */
    private void await(CompletableFuture<?> due) {
        waiting.start();
        then(RequestScope.isDoneWithin(due, GLANCE), done -> {
            waiting.stop();
            Duration worthwhile = Comparators.min(
                    LONGEST_WITH_SLOT, GLANCE.plus(reading.elapsed().multipliedBy(WAIT_FOR_EACH_READ)));
            if (readers.isWanted() && waiting.elapsed().compareTo(worthwhile) >= 0) {
                read(this::rest, rested -> then(due, now -> takeSlot()));
            } else if (done) {
                then(due, now -> build());
            } else {
                await(due);
            }
        });
    }

    private boolean rest() throws IOException {
        messages.rest();
        Optional.ofNullable(slot).ifPresent(request::release);
        return true;
    }

    /** The share and the turn last until the client has read the last message. */
    private void end(@Nullable Throwable failure) {
        CompletableFuture<Boolean> read = new CompletableFuture<>();
        call.whenEnded(() -> read.complete(true));
        Future<?> unusedWait = awaitClient(read);
        Future<?> unused = request.finish(messages).whenComplete((closed, closing) -> {
            if (failure != null || closing != null) {
                Replies.fail(replies, failure != null ? failure : closing);
            } else {
                replies.onCompleted();
            }
        });
    }
}
