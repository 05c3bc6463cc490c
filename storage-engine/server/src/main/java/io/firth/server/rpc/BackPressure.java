package io.firth.server.rpc;

import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.common.primitives.Longs;
import com.google.protobuf.MessageLite;
import io.firth.FirthException;
import io.firth.batch.Limits;
import io.firth.proto.StorageServiceGrpc;
import io.firth.wire.Protocol;
import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener;
import io.grpc.Grpc;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Bounds the memory of requests that are being served and of replies that are not yet read. Past it, callers are told to come again. */
final class BackPressure implements ServerInterceptor {
    /** What a call costs apart from its message, which bounds the number of long polls. */
    private static final long CALL_BYTES = 4 << 10;

    /** A caller that reserves more than this has a minute to send it. */
    private static final long WATCHED_BYTES = 64 << 10;

    private final Allowance requests;
    private final Allowance replies;
    private final Counter refused;

    BackPressure(String service, long limit, MeterRegistry metrics) {
        requests = new Allowance(limit);
        replies = new Allowance(limit);
        refused = Counter.builder("firth.busy.refusals")
                .description("Calls that were told to come again")
                .register(metrics);
        BufferedBytes.show(metrics, service, requests::taken, replies::taken);
    }

    private FirthException busy() {
        refused.increment();
        return UNAVAILABLE.error("The server is busy: its request.memory is in use.");
    }

    @Override
    public <Q, R> ServerCall.Listener<Q> interceptCall(
            ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
        Object connection = Objects.requireNonNullElse(call.getAttributes().get(Grpc.TRANSPORT_ATTR_REMOTE_ADDR), "");
        Long declared = Longs.tryParse(Objects.requireNonNullElse(headers.get(Protocol.BYTES), ""));
        long guess =
                call.getMethodDescriptor().equals(StorageServiceGrpc.getWriteMethod()) ? Limits.MAX_REQUEST_BYTES : 0;
        long expected = Longs.constrainToRange(declared == null ? guess : declared, 0, Limits.MAX_REQUEST_BYTES);
        if (!requests.take(connection, CALL_BYTES + expected)) {
            return Replies.refuse(call, busy());
        }
        Charged<Q, R> charged = new Charged<>(call, connection, expected);
        if (expected > WATCHED_BYTES) {
            Future<?> unused = charged.arrival.orTimeout(1, TimeUnit.MINUTES).exceptionally(late -> {
                Replies.refuse(call, UNAVAILABLE.error("The request did not arrive within a minute."));
                return false;
            });
        }
        return new SimpleForwardingServerCallListener<>(next.startCall(charged, headers)) {
            private boolean accepted;

            @Override
            public void onMessage(Q request) {
                if (!charged.arrival.complete(true)) {
                    return;
                }
                accepted = charged.arrived(((MessageLite) request).getSerializedSize());
                if (accepted) {
                    super.onMessage(request);
                } else {
                    Replies.refuse(call, busy());
                }
            }

            @Override
            public void onHalfClose() {
                // With no request at all, gRPC has its own answer.
                if (accepted || charged.arrival.complete(false)) {
                    super.onHalfClose();
                }
            }

            @Override
            public void onComplete() {
                charged.release();
                super.onComplete();
            }

            @Override
            public void onCancel() {
                charged.release();
                super.onCancel();
            }
        };
    }

    private final class Charged<Q, R> extends SimpleForwardingServerCall<Q, R> {
        final CompletableFuture<Boolean> arrival = new CompletableFuture<>();
        private final Object connection;
        private long requestBytes;
        private long replyBytes;
        private boolean released;
        private volatile boolean dropped;

        Charged(ServerCall<Q, R> call, Object connection, long expected) {
            super(call);
            this.connection = connection;
            requestBytes = expected;
        }

        /** Returns false for a request that is larger than it said, if there is no room for the rest. */
        synchronized boolean arrived(long bytes) {
            if (released || (bytes > requestBytes + CALL_BYTES && !requests.hasRoom())) {
                return false;
            }
            requests.add(connection, bytes - requestBytes);
            requestBytes = bytes;
            return true;
        }

        /** An empty reply, as most writes have, is never dropped. */
        private synchronized boolean admit(long bytes) {
            if (released || (bytes > 0 && !replies.take(connection, bytes))) {
                return false;
            }
            replyBytes += bytes;
            return true;
        }

        @Override
        public void sendMessage(R reply) {
            dropped = !admit(((MessageLite) reply).getSerializedSize());
            if (!dropped) {
                super.sendMessage(reply);
            }
        }

        @Override
        public void close(Status status, Metadata trailers) {
            if (dropped) {
                Replies.refuse(delegate(), busy());
            } else {
                super.close(status, trailers);
            }
        }

        /** Once the reply has left, or the caller has. */
        synchronized void release() {
            if (!released) {
                released = true;
                arrival.complete(false);
                requests.add(connection, -(CALL_BYTES + requestBytes));
                replies.add(connection, -replyBytes);
            }
        }
    }
}
