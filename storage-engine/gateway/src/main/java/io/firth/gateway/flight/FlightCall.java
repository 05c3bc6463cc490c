package io.firth.gateway.flight;

import static java.util.Objects.requireNonNull;

import com.google.common.util.concurrent.MoreExecutors;
import io.firth.gateway.backend.Access;
import io.firth.gateway.backend.Backend;
import io.firth.gateway.backend.RequestScope;
import io.firth.gateway.backend.Slots;
import io.firth.server.security.Caller;
import io.grpc.Context;
import java.time.Duration;
import java.util.concurrent.Executor;

/**
 * A call that {@link FlightGate} has let in.
 *
 * @param context gRPC's own for the call, which is cancelled however the call ends
 * @param downloads of the call's connection
 */
record FlightCall(Caller caller, Context context, Slots downloads) {
    /** How long a client may send or read nothing, and how long a call waits for the node. */
    static final Duration STALL = Duration.ofMinutes(5);

    /** How long a client may send or read nothing while others wait for the memory that it holds. */
    static final Duration GRACE = Duration.ofSeconds(10);

    static final Context.Key<FlightCall> KEY = Context.key("firth-flight-call");

    /** The one that this thread is starting. */
    static FlightCall current() {
        return requireNonNull(KEY.get());
    }

    /** The request's steps run on these threads. */
    Access access(Backend backend, Executor threads) {
        RequestScope request = new RequestScope(threads);
        whenEnded(request::leave);
        return backend.access(caller, request);
    }

    /** Once its last byte has been sent, or never will be. */
    void whenEnded(Runnable action) {
        context.addListener(ended -> action.run(), MoreExecutors.directExecutor());
    }
}
