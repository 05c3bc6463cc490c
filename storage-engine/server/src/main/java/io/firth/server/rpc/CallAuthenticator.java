package io.firth.server.rpc;

import static io.firth.ErrorCode.CLUSTER_REPLACED;
import static io.firth.ErrorCode.PERMISSION_DENIED;
import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.Objects.requireNonNull;

import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import io.firth.FirthException;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.GreetingServiceGrpc;
import io.firth.proto.PeerServiceGrpc;
import io.firth.proto.ProtocolRange;
import io.firth.proto.Topology;
import io.firth.server.security.Caller;
import io.firth.server.security.Security;
import io.firth.wire.Protocol;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.Grpc;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import javax.net.ssl.SSLSession;

/**
 * Lets a call in only if it is for this cluster, in a version that this server speaks, and from someone who is known.
 */
public final class CallAuthenticator implements ServerInterceptor {
    static final Context.Key<Caller> CALLER = Context.key("firth-caller");

    /** Put on a call whose password there is no time to check. */
    static final Metadata.Key<String> TOO_MANY_LOGINS =
            Metadata.Key.of("firth-too-many-logins", Metadata.ASCII_STRING_MARSHALLER);

    private static final Set<String> FOR_SERVERS =
            Set.of(PeerServiceGrpc.SERVICE_NAME, GreetingServiceGrpc.SERVICE_NAME);

    private final Security security;
    private final Supplier<Topology> topology;

    CallAuthenticator(Security security, Supplier<Topology> topology) {
        this.security = security;
        this.topology = topology;
    }

    /** Of the call that this thread is starting. */
    public static Caller caller() {
        return requireNonNull(CALLER.get());
    }

    @Override
    public <Q, R> ServerCall.Listener<Q> interceptCall(
            ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
        SSLSession session = call.getAttributes().get(Grpc.TRANSPORT_ATTR_SSL_SESSION);
        String authorization = headers.get(Protocol.AUTHORIZATION);
        Caller caller;
        try {
            if (headers.containsKey(TOO_MANY_LOGINS)) {
                throw UNAVAILABLE.error("The server is busy checking passwords.");
            }
            caller = security.identify(session, authorization, topology);
            check(call.getMethodDescriptor(), headers, caller, topology.get());
        } catch (FirthException e) {
            return Replies.refuse(call, e);
        }
        return Contexts.interceptCall(Context.current().withValue(CALLER, caller), call, headers, next);
    }

    private static void check(MethodDescriptor<?, ?> method, Metadata headers, Caller caller, Topology known) {
        if (!caller.isServer() && FOR_SERVERS.contains(method.getServiceName())) {
            throw PERMISSION_DENIED.error("'%s' is not in security.servers.", caller.name());
        }
        // Anyone may ask who is there and what they speak.
        if (method.equals(GreetingServiceGrpc.getGreetMethod())) {
            return;
        }
        String cluster = headers.get(Protocol.CLUSTER);
        if (cluster != null && !cluster.equals(Long.toString(known.getUid()))) {
            if (known.getFormerUidsList().contains(Longs.tryParse(cluster))) {
                throw CLUSTER_REPLACED.error(
                        "The caller's cluster has been replaced by 'firth recover', and may have lost writes. Connect anew.");
            }
            throw UNAVAILABLE.error("This server is not of the caller's cluster. It may have lost its data folder.");
        }
        String given = headers.get(Protocol.VERSION);
        if (given != null && !method.equals(CoordinatorServiceGrpc.getDescribeClusterMethod())) {
            int version = Objects.requireNonNullElse(Ints.tryParse(given), 0);
            int unused = Protocol.agree(
                    ProtocolRange.newBuilder()
                            .setOldest(version)
                            .setNewest(version)
                            .build(),
                    Protocol.SPOKEN);
        }
    }
}
