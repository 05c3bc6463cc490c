package io.firth.kafka.wire;

import static io.firth.ErrorCode.UNAUTHENTICATED;
import static io.firth.ErrorCode.UNAVAILABLE;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.base.Strings;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.gateway.backend.Backend;
import io.firth.gateway.backend.RequestScope;
import io.firth.gateway.backend.Room;
import io.firth.server.Server;
import io.firth.server.rpc.CallTimes;
import io.firth.server.security.Caller;
import io.firth.wire.Threads;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.function.Supplier;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.utils.Utils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Turns a request's bytes into those of its response. A failure of the result closes the connection, as in Kafka.
 * Thread-safe.
 */
final class Dispatcher implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(Dispatcher.class);
    private static final String MECHANISM = "PLAIN";
    private static final Set<Short> DATA = Set.of(ApiKeys.PRODUCE.id, ApiKeys.FETCH.id);

    /** There are no parts for a producer that wants no answer. */
    record Answer(List<ByteBuffer> parts, boolean isLast) {}

    private final Backend backend;
    private final Server server;
    private final Supplier<KafkaApis> apis;
    private final CallTimes times;

    // Each connection has one task in their queues at most. Records must not wait for admin calls, nor anything for
    // passwords.

    private final ExecutorService dataThreads = Threads.pool("kafka-data", 8);
    private final ExecutorService controlThreads = Threads.pool("kafka", 32);
    private final ExecutorService loginThreads = Threads.pool("kafka-login", 2);

    Dispatcher(Backend backend, Supplier<KafkaApis> apis) {
        this.backend = backend;
        this.apis = apis;
        server = backend.server();
        times = new CallTimes(server.metrics());
    }

    private static short keyOf(ByteBuffer request) {
        return request.remaining() < Short.BYTES ? -1 : request.getShort(0);
    }

    static boolean isProduce(ByteBuffer request) {
        return keyOf(request) == ApiKeys.PRODUCE.id;
    }

    Executor threadsFor(KafkaClient client, ByteBuffer request) {
        short key = keyOf(request);
        return task -> (client.handshake() >= 0 ? loginThreads : DATA.contains(key) ? dataThreads : controlThreads)
                .execute(task);
    }

    CompletableFuture<Answer> start(KafkaClient client, ByteBuffer bytes, Room.Share memory) {

        // A producer that wants no answers leaves as soon as it has sent its records.
        if (client.isDismissed() || (client.hasLeft() && !isProduce(bytes)) || server.isBeingUpgraded()) {
            throw UNAVAILABLE.error("It is over, or the cluster is being upgraded.");
        }
        if (client.handshake() == 0) {
            client.logIn(Utils.toArray(bytes));
            return CompletableFuture.completedFuture(new Answer(List.of(ByteBuffer.allocate(0)), false));
        }
        long began = System.nanoTime();
        ApiKeys key = ApiKeys.forId(bytes.getShort(0));
        short version = bytes.getShort(Short.BYTES);
        BoundedReader reader = new BoundedReader(bytes);
        short headerVersion = key.requestHeaderVersion(version);
        RequestHeader header = new RequestHeader(new RequestHeaderData(reader, headerVersion), headerVersion);
        if (key == ApiKeys.API_VERSIONS) {
            boolean known = apis.get().offers(key, version);
            return CompletableFuture.completedFuture(answer(
                    header,
                    apis.get().versions().setErrorCode((known ? Errors.NONE : Errors.UNSUPPORTED_VERSION).code()),
                    known ? version : 0,
                    false));
        }
        if (!key.isVersionSupported(version)) {
            throw UNSUPPORTED.error("Kafka has no version %d of %s.", version, key);
        }
        AbstractRequest request = AbstractRequest.parseRequest(key, version, reader).request;
        RequestScope scope = new RequestScope(DATA.contains(key.id) ? dataThreads : controlThreads);
        client.begin(scope);
        return CompletableFuture.completedFuture(request)
                .thenCompose(parsed -> serve(client, header, parsed, scope, memory))
                .handle((response, failure) -> {
                    client.end(scope);
                    times.record(
                            "Kafka/" + key.name,
                            failure == null
                                    ? "OK"
                                    : KafkaErrors.of(failure).error().name(),
                            System.nanoTime() - began);
                    boolean silent = request.data() instanceof ProduceRequestData produce && produce.acks() == 0;
                    if (failure == null) {
                        return silent
                                ? new Answer(List.of(), client.isDismissed())
                                : answer(header, response, version, client.isDismissed());
                    }
                    if (silent || FirthException.of(failure).code() == ErrorCode.UNAUTHENTICATED) {
                        log.info(
                                "A Kafka client at {} is refused: {}",
                                client.host(),
                                FirthException.of(failure).getMessage());
                        return new Answer(List.of(), true);
                    }
                    return answer(
                            header,
                            request.getErrorResponse(KafkaErrors.of(failure).exception())
                                    .data(),
                            version,
                            client.isDismissed());
                });
    }

    private CompletableFuture<ApiMessage> serve(
            KafkaClient client, RequestHeader header, AbstractRequest request, RequestScope scope, Room.Share memory) {
        if (request.data() instanceof SaslAuthenticateRequestData login) {
            return CompletableFuture.completedFuture(authenticate(client, login));
        }
        if (client.handshake() >= 0) {
            throw UNAUTHENTICATED.error("Its SASL token is missing.");
        }
        if (request.data() instanceof SaslHandshakeRequestData handshake) {
            return CompletableFuture.completedFuture(shakeHands(client, handshake, request.version()));
        }
        Caller caller = client.caller();
        caller.login().run();
        if (!apis.get().offers(request.apiKey(), request.version())) {
            throw Errors.UNSUPPORTED_VERSION.exception(
                    "Firth does not offer version %d of %s.".formatted(request.version(), request.apiKey().name));
        }
        return apis.get()
                .answer(
                        request.apiKey(),
                        new KafkaCall<>(
                                request.data(),
                                request.version(),
                                Strings.nullToEmpty(header.clientId()),
                                client,
                                backend,
                                backend.access(caller, scope),
                                memory))
                .thenApply(ApiMessage.class::cast);
    }

    private SaslHandshakeResponseData shakeHands(KafkaClient client, SaslHandshakeRequestData request, short version) {
        List<String> mechanisms = server.security().takesPasswords() ? List.of(MECHANISM) : List.of();
        boolean agreed = mechanisms.contains(request.mechanism());
        if (agreed) {
            client.awaitToken(version);
        } else {
            client.dismiss();
        }
        return new SaslHandshakeResponseData()
                .setMechanisms(mechanisms)
                .setErrorCode((agreed ? Errors.NONE : Errors.UNSUPPORTED_SASL_MECHANISM).code());
    }

    private static SaslAuthenticateResponseData authenticate(KafkaClient client, SaslAuthenticateRequestData request) {
        if (client.handshake() < 0) {
            client.dismiss();
            return new SaslAuthenticateResponseData().setErrorCode(Errors.ILLEGAL_SASL_STATE.code());
        }
        try {
            client.logIn(request.authBytes());
            return new SaslAuthenticateResponseData();
        } catch (FirthException e) {
            client.dismiss();
            return new SaslAuthenticateResponseData()
                    .setErrorCode(Errors.SASL_AUTHENTICATION_FAILED.code())
                    .setErrorMessage(e.getMessage());
        }
    }

    private static Answer answer(RequestHeader request, ApiMessage response, short version, boolean isLast) {
        return new Answer(SplicedWriter.serialize(request.toResponseHeader(), response, version), isLast);
    }

    @Override
    public void close() {
        List.of(dataThreads, controlThreads, loginThreads).forEach(Threads::stop);
    }
}
