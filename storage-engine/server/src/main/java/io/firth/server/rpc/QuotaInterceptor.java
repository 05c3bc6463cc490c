package io.firth.server.rpc;

import static io.firth.proto.Quota.Traffic.READ;
import static io.firth.proto.Quota.Traffic.WRITE;

import com.google.protobuf.MessageLite;
import io.firth.FirthException;
import io.firth.proto.MessagingServiceGrpc;
import io.firth.proto.Quota;
import io.firth.proto.StorageServiceGrpc;
import io.firth.server.quota.Budget;
import io.firth.server.quota.Budgets;
import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import java.util.Map;

/** Charges the calls that carry rows to their callers. One that is over its quota is refused before its request takes any memory. */
record QuotaInterceptor(Budgets budgets) implements ServerInterceptor {
    private static final Map<String, Quota.Traffic> WITH_ROWS = Map.of(
            StorageServiceGrpc.getWriteMethod().getFullMethodName(), WRITE,
            StorageServiceGrpc.getFetchMethod().getFullMethodName(), READ,
            StorageServiceGrpc.getScanKeysMethod().getFullMethodName(), READ,
            StorageServiceGrpc.getLookupMethod().getFullMethodName(), READ,
            MessagingServiceGrpc.getPublishMethod().getFullMethodName(), WRITE,
            MessagingServiceGrpc.getReceiveMethod().getFullMethodName(), READ);

    @Override
    public <Q, R> ServerCall.Listener<Q> interceptCall(
            ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
        Quota.Traffic traffic = WITH_ROWS.get(call.getMethodDescriptor().getFullMethodName());
        if (traffic == null) {
            return next.startCall(call, headers);
        }
        Budget budget = budgets.of(CallAuthenticator.caller(), traffic);
        try {
            budget.check();
        } catch (FirthException e) {
            return Replies.refuse(call, e);
        }
        if (traffic == WRITE) {
            return new SimpleForwardingServerCallListener<>(next.startCall(call, headers)) {
                @Override
                public void onMessage(Q request) {
                    budget.charge(((MessageLite) request).getSerializedSize());
                    super.onMessage(request);
                }
            };
        }
        return next.startCall(
                new SimpleForwardingServerCall<>(call) {
                    @Override
                    public void sendMessage(R reply) {
                        budget.charge(((MessageLite) reply).getSerializedSize());
                        super.sendMessage(reply);
                    }
                },
                headers);
    }
}
