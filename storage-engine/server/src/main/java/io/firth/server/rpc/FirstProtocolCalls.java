package io.firth.server.rpc;

import static io.firth.ErrorCode.UNKNOWN_VERSION;

import io.firth.FirthException;
import io.firth.spec.TableSpec;
import io.firth.wire.Protocol;
import io.firth.wire.Statuses;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;

/**
 * Marks the calls of clients of release 0.1.0, which run on through an upgrade, and refuses them in words that they
 * know.
 */
final class FirstProtocolCalls implements ServerInterceptor {
    private static final Context.Key<Boolean> IS_ONE = Context.keyWithDefault("firth-first-protocol", false);

    /** Of the call that this thread is starting. */
    static boolean isOne() {
        return IS_ONE.get();
    }

    @Override
    public <Q, R> ServerCall.Listener<Q> interceptCall(
            ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
        if (!Integer.toString(Protocol.FIRST).equals(headers.get(Protocol.VERSION))
                || headers.containsKey(Protocol.UNDERSTOOD)) {
            return next.startCall(call, headers);
        }
        ServerCall<Q, R> plain = new SimpleForwardingServerCall<>(call) {
            @Override
            public void close(Status status, Metadata trailers) {
                Statuses.tellToRetryPlainly(trailers);
                super.close(status, trailers);
            }
        };
        return Contexts.interceptCall(Context.current().withValue(IS_ONE, true), plain, headers, next);
    }

    /** Such a client takes a column's position for its id, and a partition's value for its rows'. */
    static void checkUnderstands(TableSpec table) {
        if (table.meta().getFormerColumnsCount() > 0
                || table.meta().getPartitionTransformsCount() > 0
                || table.meta().hasSavedQuery()) {
            throw UNKNOWN_VERSION.error(
                    "A client of release 0.1.0 cannot use a plain view, or a table whose columns have changed or that is partitioned by periods. Upgrade the client.");
        }
    }

    /** Such a client would take a partition's generations for partitions. */
    static FirthException rescaled() {
        return UNKNOWN_VERSION.error(
                "A client of release 0.1.0 cannot use a table that has been rescaled. Upgrade the client.");
    }
}
