package io.firth.kafka.wire;

import static io.firth.ErrorCode.UNAUTHENTICATED;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import io.firth.FirthException;
import io.firth.gateway.backend.RequestScope;
import io.firth.server.Server;
import io.firth.server.security.Caller;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;

/** The other end of one connection. Thread-safe. */
public final class KafkaClient {
    private final Server server;
    private final Optional<SSLEngine> tls;
    private final String listener;
    private final String host;
    private final Map<Class<?>, Object> attachments = new ConcurrentHashMap<>();
    private final Set<RequestScope> requests = ConcurrentHashMap.newKeySet();
    private volatile @Nullable Caller caller;
    private volatile boolean left;
    private volatile boolean dismissed;

    /** The version of the SASL handshake whose token is to come next, or -1. */
    private volatile int handshake = -1;

    KafkaClient(Server server, Optional<SSLEngine> tls, String listener, String host) {
        this.server = server;
        this.tls = tls;
        this.listener = listener;
        this.host = host;
    }

    /** Empty for the main one. */
    public String listener() {
        return listener;
    }

    public String host() {
        return host;
    }

    /** Who has logged in, or else whose certificate it has shown. */
    Caller caller() {
        Caller known = caller;
        if (known == null) {
            known = server.identify(tls.map(SSLEngine::getSession).orElse(null), null);
            caller = known;
        }
        return known;
    }

    boolean isKnown() {

        try {
            return caller() != null;
        } catch (FirthException unknown) {
            return false;
        }
    }

    int handshake() {
        return handshake;
    }

    void awaitToken(int version) {
        handshake = version;
    }

    /** Takes a token of SASL's PLAIN mechanism. */
    void logIn(byte[] token) {
        handshake = -1;
        List<String> parts = Splitter.on('\0').splitToList(new String(token, UTF_8));
        if (parts.size() != 3
                || parts.get(1).contains(":")
                || !(parts.get(0).isEmpty() || parts.get(0).equals(parts.get(1)))) {
            throw UNAUTHENTICATED.error("The token is not one of SASL/PLAIN for its own user.");
        }
        caller = server.identify(
                null,
                "Basic " + Base64.getEncoder().encodeToString((parts.get(1) + ":" + parts.get(2)).getBytes(UTF_8)));
    }

    /** What a feature keeps for as long as the connection lasts. */
    public <T> T attachment(Class<T> type, Supplier<T> first) {
        return type.cast(attachments.computeIfAbsent(type, absent -> first.get()));
    }

    /** The connection ends after the next answer, and no further request begins. */
    public void dismiss() {
        dismissed = true;
    }

    boolean isDismissed() {
        return dismissed;
    }

    boolean hasLeft() {
        return left;
    }

    void begin(RequestScope request) {
        requests.add(request);
        if (left) {
            request.leave();
        }
    }

    void end(RequestScope request) {
        requests.remove(request);
        request.release();
    }

    void leave() {
        left = true;
        requests.forEach(RequestScope::leave);
    }
}
