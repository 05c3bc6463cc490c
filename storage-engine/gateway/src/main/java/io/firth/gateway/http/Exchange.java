package io.firth.gateway.http;

import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.common.base.Strings;
import com.google.protobuf.ByteString;
import io.firth.gateway.backend.RequestScope;
import io.firth.gateway.backend.Room;
import io.firth.gateway.backend.Slots;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.LongConsumer;
import javax.net.ssl.SSLSession;
import org.eclipse.jetty.http.HttpURI;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;
import org.jspecify.annotations.Nullable;

/** One request on the wire, from its head to the last byte of its answer: its deadlines, and the room that it takes. */
final class Exchange {
    private final Request request;
    private final Response response;
    private final RequestScope scope;
    private final Capacity capacity;
    private final Timeouts timeouts;
    private final ClientSocket socket;

    /** Completes once the answer has been sent, or cannot be. */
    private final CompletableFuture<Boolean> sent = new CompletableFuture<>();

    Exchange(Request request, Response response, RequestScope scope, Capacity capacity, Timeouts timeouts) {
        this.request = request;
        this.response = response;
        this.scope = scope;
        this.capacity = capacity;
        this.timeouts = timeouts;
        socket = ClientSocket.of(request);
        socket.stopTimer();
        // A call that waits is idle through no fault of its client, and each wait has a bound of its own.
        request.addIdleTimeoutListener(idle -> false);
        request.addFailureListener(failure -> scope.leave());
        capacity.calls.incrementAndGet();
        whenSent(capacity.calls::decrementAndGet);
        whenSent(scope::release);
    }

    /** HEAD counts as GET. */
    String method() {
        return request.getMethod().equals("HEAD") ? "GET" : request.getMethod();
    }

    HttpURI uri() {
        return request.getHttpURI();
    }

    /** Still escaped. */
    String path() {
        return Strings.nullToEmpty(uri().getPath());
    }

    Optional<String> header(String name) {
        return Optional.ofNullable(request.getHeaders().get(name));
    }

    /** Negative if the body does not say. */
    long declaredLength() {
        return request.getLength();
    }

    @Nullable
    SSLSession session() {
        EndPoint.SslSessionData tls =
                request.getConnectionMetaData().getConnection().getEndPoint().getSslSessionData();
        return tls == null ? null : tls.sslSession();
    }

    void setHeader(String name, String value) {
        response.getHeaders().put(name, value);
    }

    RequestScope scope() {
        return scope;
    }

    /** Counts it among the calls that may wait for records, or refuses it. */
    void admitWait() {
        if (!capacity.waits.tryAcquire()) {
            throw UNAVAILABLE.error(
                    "The node is busy with its limit of requests that wait for records. Try another node, or ask with wait=0.");
        }
        whenSent(capacity.waits::release);
    }

    private void whenSent(Runnable action) {
        Future<?> unused = sent.thenRun(action);
    }

    /** Reads the whole body. From then on, the scope hears if the client leaves. */
    CompletableFuture<ByteString> receive(LongConsumer checkLength) {
        socket.closeAfter(timeouts.sending());
        return new BodyReader(request, scope, capacity.bodies, checkLength)
                .read()
                .thenApply(body -> {
                    socket.watch(scope::leave);
                    return body;
                });
    }

    void send(Reply reply, Callback done) {
        socket.closeAfter(timeouts.reading());
        (makeRoom(reply) ? reply : Reply.failure(Slots.busy()))
                .send(
                        response,
                        Callback.from(
                                () -> {
                                    sent.complete(true);
                                    discardBody(done);
                                },
                                failure -> {
                                    sent.complete(false);
                                    done.failed(failure);
                                }));
    }

    /**
     * An answer trades its slots for room by the byte, so that a slow reader keeps nobody from building the next. Until it has room it
     * keeps them. One that has no slot either is refused, unless its request has changed something.
     */
    private boolean makeRoom(Reply reply) {
        int bytes = reply.body().length;
        if (bytes <= Capacity.FREE_BYTES || !socket.isOpen()) {
            scope.release();
            return true;
        }
        Room.Share share = capacity.answers.enter(socket::evict);
        whenSent(share::close);
        CompletableFuture<Boolean> granted = share.resize(bytes);
        Future<?> unused = granted.thenRun(() -> {
            share.awaitClient();
            scope.release();
        });
        return granted.isDone() || scope.holdsSlots() || path().equals("/metrics") || !method().equals("GET");
    }

    /** A client that sends its whole body before it reads would otherwise see a broken connection, and not the refusal. */
    private void discardBody(Callback done) {
        socket.closeAfter(timeouts.sending());
        Content.Source.consumeAll(request, Callback.from(() -> {
            // For the head of the next request.
            socket.closeAfter(timeouts.sending());
            done.succeeded();
        }));
    }
}
