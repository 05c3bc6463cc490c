package io.firth.server.rpc;

import static java.util.Objects.requireNonNull;

import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.ServerStreamTracer;
import java.util.concurrent.TimeoutException;
import java.util.function.LongConsumer;

/** One call's stream below its messages, whose buffers gRPC otherwise hides from a service. */
public final class Wire extends ServerStreamTracer {
    private static final Context.Key<Wire> KEY = Context.key("firth-wire");

    /** A port needs it for its calls to have one. */
    public static final ServerStreamTracer.Factory FACTORY = new ServerStreamTracer.Factory() {
        @Override
        public ServerStreamTracer newServerStreamTracer(String method, Metadata headers) {
            return new Wire();
        }
    };

    private volatile LongConsumer listener = bytes -> {};
    private volatile Runnable reset = () -> {};

    private Wire() {}

    /** Of the call that this thread is starting. */
    public static Wire current() {
        return requireNonNull(KEY.get());
    }

    /** Tells of the parts of a message as they arrive, on a network thread. They are kept in memory until the message is whole. */
    public void listen(LongConsumer arrived) {
        listener = arrived;
    }

    /** Drops what the client has not read. A status would queue behind that. */
    public void hangUp() {
        reset.run();
    }

    @Override
    public Context filterContext(Context context) {
        Context.CancellableContext parent = context.withValue(KEY, this).withCancellation();
        // gRPC resets a stream only if its context is cancelled by a timeout.
        reset = () -> parent.cancel(new TimeoutException("The client has stalled."));
        return parent;
    }

    @Override
    public void inboundWireSize(long bytes) {
        listener.accept(bytes);
    }
}
