package io.firth.gateway.http;

import io.firth.FirthException;
import io.firth.gateway.json.Documents;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.stream.IntStream;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/** What answers a request. */
public record Reply(int status, String type, byte[] body, Duration retryAfter) {
    private static final String JSON = "application/json";

    /** The JDK copies all that a socket is offered into a direct buffer, which the thread then keeps. */
    private static final int PART_BYTES = 64 << 10;

    private static final Map<String, String> HEADERS = Map.of(
            "X-Content-Type-Options", "nosniff",
            "Cache-Control", "no-store",
            "Cross-Origin-Resource-Policy", "same-origin",
            "Content-Security-Policy",
                    "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'");

    record Failure(String code, String message) {}

    public Reply(int status, String type, byte[] body) {
        this(status, type, body, Duration.ZERO);
    }

    public static Reply json(byte[] text) {
        return new Reply(200, JSON, text);
    }

    public static Reply ok(Object document) {
        return json(Documents.write(document));
    }

    public static Reply created(Object document) {
        return new Reply(201, JSON, Documents.write(document));
    }

    public static Reply done() {
        return ok(Map.of());
    }

    static Reply failure(int status, FirthException reason) {
        return new Reply(
                status,
                JSON,
                Documents.write(new Failure(reason.code().name(), String.valueOf(reason.getMessage()))),
                reason.retryAfter());
    }

    static Reply failure(FirthException reason) {
        int status = switch (reason.code()) {
            case INVALID_ARGUMENT, INVALID_OPTION, INVALID_SCHEMA, INVALID_ROW, UNSUPPORTED -> 400;
            case UNAUTHENTICATED -> 401;
            case PERMISSION_DENIED -> 403;
            case DATABASE_NOT_FOUND, TABLE_NOT_FOUND, SUBSCRIPTION_NOT_FOUND, CONNECTOR_NOT_FOUND -> 404;
            case DATABASE_EXISTS, TABLE_EXISTS, SUBSCRIPTION_EXISTS, CONNECTOR_EXISTS, IN_USE, COMMIT_ABORTED -> 409;
            case OFFSET_EXPIRED -> 410;
            case LIMIT_EXCEEDED -> 413;
            case KEY_REUSED -> 422;
            case QUOTA_EXCEEDED -> 429;
            case UNAVAILABLE, BUCKET_MOVED, OUTCOME_UNKNOWN -> 503;
            case DISK_FULL -> 507;
            default -> 500;
        };
        return failure(status, reason);
    }

    /** Jetty leaves out the body if the request was a HEAD. */
    void send(Response response, Callback sent) {
        response.setStatus(status);
        HttpFields.Mutable headers = response.getHeaders();
        HEADERS.forEach(headers::put);
        headers.put(HttpHeader.CONTENT_TYPE, type);
        headers.put(HttpHeader.CONTENT_LENGTH, body.length);
        switch (status) {
            case 401 -> headers.put(HttpHeader.WWW_AUTHENTICATE, "Basic realm=\"firth\", charset=\"UTF-8\"");
            case 413 -> headers.put(HttpFields.CONNECTION_CLOSE);
            case 429, 503 ->
                headers.put(
                        HttpHeader.RETRY_AFTER,
                        Math.max(1, retryAfter.plusMillis(999).toSeconds()));
            default -> {}
        }
        ByteBuffer[] parts = IntStream.iterate(0, at -> at < body.length, at -> at + PART_BYTES)
                .mapToObj(at -> ByteBuffer.wrap(body, at, Math.min(PART_BYTES, body.length - at)))
                .toArray(ByteBuffer[]::new);
        Content.copy(Content.Source.from(parts), response, sent);
    }
}
