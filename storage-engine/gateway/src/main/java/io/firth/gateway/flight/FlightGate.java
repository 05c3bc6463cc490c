package io.firth.gateway.flight;

import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.Objects.requireNonNull;

import io.firth.FirthException;
import io.firth.gateway.backend.Slots;
import io.firth.server.Server;
import io.firth.server.rpc.Replies;
import io.firth.server.security.Caller;
import io.firth.wire.Protocol;
import io.grpc.Attributes;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.Grpc;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.ServerTransportFilter;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import javax.net.ssl.SSLSession;

/** Finds out who is calling, and bounds the calls. The token that a handshake gives is the login itself, so any node takes it. */
final class FlightGate extends ServerTransportFilter implements ServerInterceptor {
    static final int MAX_CALLS = 2048;

    /** The reads that one connection may have begun. More wait holding nothing, so a client may open all endpoints at once. */
    static final int DOWNLOADS = 16;

    private static final Attributes.Key<Slots> CONNECTION_DOWNLOADS = Attributes.Key.create("firth-downloads");

    private final Server server;
    private final Semaphore calls = new Semaphore(MAX_CALLS);

    FlightGate(Server server) {
        this.server = server;
    }

    @Override
    public Attributes transportReady(Attributes connection) {
        // They wait only for their own client, each of whose reads has a time limit.
        return connection.toBuilder()
                .set(CONNECTION_DOWNLOADS, new Slots(DOWNLOADS, Duration.ofDays(1)))
                .build();
    }

    @Override
    public <Q, R> ServerCall.Listener<Q> interceptCall(
            ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
        Optional<String> login = Optional.ofNullable(headers.get(Protocol.AUTHORIZATION))
                .map(given -> given.replaceFirst("(?i)^(Basic|Bearer) ", ""));
        SSLSession session = call.getAttributes().get(Grpc.TRANSPORT_ATTR_SSL_SESSION);
        Caller caller;
        try {
            caller = server.identify(session, login.map(text -> "Basic " + text).orElse(null));
        } catch (FirthException e) {
            return Replies.refuse(call, e);
        }
        if (!calls.tryAcquire()) {
            return Replies.refuse(call, UNAVAILABLE.error("The node has its limit of %,d Flight calls.", MAX_CALLS));
        }
        FlightCall admitted = new FlightCall(
                caller, Context.current(), requireNonNull(call.getAttributes().get(CONNECTION_DOWNLOADS)));
        admitted.whenEnded(calls::release);
        boolean handshake = "Handshake".equals(call.getMethodDescriptor().getBareMethodName());
        ServerCall<Q, R> answering = new SimpleForwardingServerCall<>(call) {
            @Override
            public void sendHeaders(Metadata reply) {
                login.filter(any -> handshake).ifPresent(token -> reply.put(Protocol.AUTHORIZATION, "Bearer " + token));
                super.sendHeaders(reply);
            }
        };
        return Contexts.interceptCall(Context.current().withValue(FlightCall.KEY, admitted), answering, headers, next);
    }
}
