package io.firth.gateway.http;

import com.google.protobuf.ByteString;
import io.firth.gateway.backend.RequestScope;
import io.firth.gateway.backend.Room;
import io.firth.gateway.backend.Slots;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.LongConsumer;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Request;
import org.jspecify.annotations.Nullable;

/**
 * Gathers a body in memory as it arrives, so that a slow client holds no thread. It takes room for the bytes that have come, and
 * not for those that were announced. Nothing is read while it waits for room, which holds the client back.
 */
final class BodyReader {
    private final Request request;
    private final RequestScope scope;
    private final Room bodies;
    private final LongConsumer checkLength;
    private final CompletableFuture<ByteString> whole = new CompletableFuture<>();
    private final GatheredBytes bytes = new GatheredBytes();
    private Room.@Nullable Share share;
    private long room = Capacity.FREE_BYTES;
    private boolean ended;

    /** {@code checkLength} throws if a body is too long. */
    BodyReader(Request request, RequestScope scope, Room bodies, LongConsumer checkLength) {
        this.request = request;
        this.scope = scope;
        this.bodies = bodies;
        this.checkLength = checkLength;
    }

    /** The scope then holds the body's room. */
    CompletableFuture<ByteString> read() {
        checkLength.accept(request.getLength());
        readOn();
        return whole;
    }

    private void readOn() {
        try {
            while (!ended) {
                if (bytes.size() > room && !takeRoom()) {
                    return;
                }
                Content.Chunk chunk = request.read();
                if (chunk == null) {
                    request.demand(this::readOn);
                    return;
                }
                append(chunk);
            }
            Optional.ofNullable(share).ifPresent(Room.Share::awaitNode);
            whole.complete(bytes.all());
        } catch (RuntimeException e) {
            whole.completeExceptionally(e);
        }
    }

    private void append(Content.Chunk chunk) {
        if (Content.Chunk.isFailure(chunk)) {
            throw RequestScope.unreadable(chunk.getFailure());
        }
        bytes.add(chunk.getByteBuffer());
        ended = chunk.isLast();
        chunk.release();
        checkLength.accept(bytes.size());
    }

    /** Returns false if it has to wait, and then reads on by itself. */
    private boolean takeRoom() {
        Room.Share own = share != null ? share : scope.enter(bodies, ClientSocket.of(request)::evict);
        share = own;
        room = (long) bytes.size() + Capacity.FREE_BYTES;
        if (own.tryResize(room)) {
            own.awaitClient();
            return true;
        }
        Future<?> unused = scope.within(Slots.PATIENCE, own.resize(room))
                .thenRun(own::awaitClient)
                .thenRunAsync(this::readOn, request.getContext())
                .whenComplete((resumed, failure) -> {
                    if (failure != null) {
                        whole.completeExceptionally(failure);
                    }
                });
        return false;
    }
}
