package io.firth.gateway.http;

import com.google.protobuf.ByteString;
import io.firth.gateway.backend.Backend;
import io.firth.gateway.backend.RequestScope;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.LongConsumer;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Request;

/**
 * Gathers a body in memory as it arrives, so that a slow client holds no thread. Before a body grows past a size, it waits for a slot
 * of the next size. Nothing is read meanwhile, which holds the client back.
 */
final class BodyReader {
    private final Request request;
    private final RequestScope scope;
    private final Capacity capacity;
    private final LongConsumer checkLength;
    private final CompletableFuture<ByteString> whole = new CompletableFuture<>();
    private final GatheredBytes bytes = new GatheredBytes();
    private long room = Capacity.FREE_BYTES;
    private boolean ended;

    /** {@code checkLength} throws if a body is too long. */
    BodyReader(Request request, RequestScope scope, Capacity capacity, LongConsumer checkLength) {
        this.request = request;
        this.scope = scope;
        this.capacity = capacity;
        this.checkLength = checkLength;
    }

    /** The scope then holds the body's slots. */
    CompletableFuture<ByteString> read() {
        checkLength.accept(request.getLength());
        readOn();
        return whole;
    }

    private void readOn() {
        try {
            while (!ended && bytes.size() <= room) {
                Content.Chunk chunk = request.read();
                if (chunk == null) {
                    request.demand(this::readOn);
                    return;
                }
                append(chunk);
            }
            if (bytes.size() > room) {
                awaitRoom();
            } else {
                whole.complete(bytes.all());
            }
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

    private void awaitRoom() {
        boolean large = Math.max(request.getLength(), bytes.size()) > Backend.SMALL_BYTES;
        room = large ? Long.MAX_VALUE : Backend.SMALL_BYTES;
        Future<?> unused = scope.take(large ? capacity.largeBodies : capacity.smallBodies)
                .thenRunAsync(this::readOn, request.getContext())
                .whenComplete((resumed, failure) -> {
                    if (failure != null) {
                        whole.completeExceptionally(failure);
                    }
                });
    }
}
