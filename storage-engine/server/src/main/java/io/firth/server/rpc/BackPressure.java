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
import java.time.Clock;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Bounds the memory of requests that are being served and of replies that are not yet read. Past it, stalled clients are cut off, or callers are told to come again. */
final class BackPressure implements ServerInterceptor {
    /** What a call costs apart from its message, which bounds the number of long polls. */
    private static final long CALL_BYTES = 4 << 10;

    /** A caller has stalled if it takes longer than the grace to send this much. One that reserves more has a minute for all of it. */
    private static final long PROGRESS_BYTES = 64 << 10;

    private static final Duration REQUEST_GRACE = Duration.ofSeconds(5);

    /** For the whole of a reply, since gRPC does not say how much of it has left. */
    private static final Duration REPLY_GRACE = Duration.ofSeconds(20);

    private final Allowance requests;
    private final Allowance replies;
    private final Counter refused;

    BackPressure(String service, long limit, Clock clock, MeterRegistry metrics) {
        requests = new Allowance(limit, REQUEST_GRACE, clock);
        replies = new Allowance(limit, REPLY_GRACE, clock);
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
        Charged<Q, R> charged = new Charged<>(call, connection);
        if (!charged.request.take(CALL_BYTES + expected)) {
            return Replies.refuse(call, busy());
        }
        charged.awaitRequest(expected);
        return new SimpleForwardingServerCallListener<>(next.startCall(charged, headers)) {
            @Override
            public void onMessage(Q request) {
                if (charged.arrival.isDone()) {
                    return;
                }
                // It may be larger than it said.
                if (charged.request.resize(CALL_BYTES + ((MessageLite) request).getSerializedSize(), CALL_BYTES)) {
                    super.onMessage(request);
                } else if (charged.arrival.complete(false)) {
                    Replies.refuse(call, busy());
                }
            }

            @Override
            public void onHalfClose() {
                if (charged.arrival.complete(true)) {
                    charged.request.awaitServer();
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
        /** Whether the whole request came. Whoever completes it has the call to answer. */
        final CompletableFuture<Boolean> arrival = new CompletableFuture<>();

        final Allowance.Share request;
        private final Allowance.Share reply;
        private final Wire wire = Wire.current();
        private volatile boolean dropped;

        /** Only the network's thread uses it. */
        private long sinceProgress;

        Charged(ServerCall<Q, R> call, Object connection) {
            super(call);
            request = requests.share(connection, this::evict);
            reply = replies.share(connection, this::evict);
        }

        void awaitRequest(long expected) {
            request.awaitClient();
            if (expected <= PROGRESS_BYTES) {
                return;
            }
            wire.listen(bytes -> {
                sinceProgress += bytes;
                if (sinceProgress >= PROGRESS_BYTES && !arrival.isDone()) {
                    sinceProgress = 0;
                    request.awaitClient();
                }
            });
            Future<?> unused = arrival.orTimeout(1, TimeUnit.MINUTES).exceptionally(late -> {
                Replies.refuse(delegate(), UNAVAILABLE.error("The request did not arrive within a minute."));
                return false;
            });
        }

        private void evict() {
            if (arrival.complete(false)) {
                Replies.refuse(
                        delegate(), UNAVAILABLE.error("The request stalled on its way, and others needed its memory."));
            }
            wire.hangUp();
        }

        /** An empty reply, as most writes have, is never dropped. */
        @Override
        public void sendMessage(R message) {
            int bytes = ((MessageLite) message).getSerializedSize();
            dropped = bytes > 0 && !reply.take(bytes);
            if (!dropped) {
                super.sendMessage(message);
            }
        }

        @Override
        public void close(Status status, Metadata trailers) {
            arrival.complete(false);
            // The request has been served, however long its client takes to hear so.
            boolean unused = request.resize(CALL_BYTES, 0);
            reply.awaitClient();
            if (dropped) {
                Replies.refuse(delegate(), busy());
            } else {
                super.close(status, trailers);
            }
        }

        /** Once the reply has left, or the caller has. */
        void release() {
            arrival.complete(false);
            request.close();
            reply.close();
        }
    }
}
