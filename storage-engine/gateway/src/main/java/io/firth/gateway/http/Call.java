package io.firth.gateway.http;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Strings;
import com.google.protobuf.ByteString;
import io.firth.gateway.backend.Access;
import io.firth.gateway.backend.Backend;
import io.firth.gateway.backend.RequestScope;
import io.firth.gateway.json.Documents;
import io.firth.proto.Quota;
import io.firth.server.quota.Budget;
import io.firth.server.security.Caller;
import io.firth.spec.Option;
import io.firth.table.TablePath;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongConsumer;

/** A request as its route sees it. Its steps may run on different threads, one after another. */
public final class Call {
    private final Exchange exchange;
    private final Backend backend;
    private final Caller caller;
    private final Map<String, String> places;
    private final Map<String, String> query;
    private ByteString body = ByteString.EMPTY;
    private Optional<Budget> reading = Optional.empty();

    /** {@code places} has the values of the route's placeholders. */
    Call(Exchange exchange, Backend backend, Caller caller, Routes.Route route, Map<String, String> places) {
        this.exchange = exchange;
        this.backend = backend;
        this.caller = caller;
        this.places = places;
        query = Query.parse(Strings.nullToEmpty(exchange.uri().getQuery()), route.parameters());
        Body.checkLength(exchange.declaredLength());
    }

    public Backend backend() {
        return backend;
    }

    public Access access() {
        return backend.access(caller, scope());
    }

    public RequestScope scope() {
        return exchange.scope();
    }

    public Optional<String> header(String name) {
        return exchange.header(name);
    }

    public String place(String name) {
        return requireNonNull(places.get(name));
    }

    public TablePath tablePath() {
        return new TablePath(place("db"), place("table"));
    }

    public <T> T get(Option<T> parameter) {
        return parameter.get(query);
    }

    public <T> Optional<T> find(Option<T> parameter) {
        return parameter.find(query);
    }

    /** By name. */
    public Map<String, String> parameters() {
        return query;
    }

    /**
     * For a request whose answer has rows, which is then charged to its caller. It is refused if that is over its
     * quota.
     */
    public void admitRead() {
        reading = Optional.of(access().budget(Quota.Traffic.READ));
        reading.get().check();
    }

    Reply charge(Reply reply) {
        reading.ifPresent(budget -> budget.charge(reply.body().length));
        return reply;
    }

    /** For a request that is about to wait this long for records. It is refused if too many do. */
    public Duration admitWait(Duration wait) {
        if (!wait.isZero()) {
            exchange.admitWait();
        }
        return wait;
    }

    /** For a route from {@link Routes#addUpload}. */
    public CompletableFuture<Void> receiveRows() {
        return receive(Body::checkLength);
    }

    CompletableFuture<Void> receiveDocument() {
        return receive(Documents::checkLength);
    }

    private CompletableFuture<Void> receive(LongConsumer checkLength) {
        return exchange.receive(checkLength).thenAccept(bytes -> body = bytes);
    }

    /** Whether the body that was received is short enough to have no large row. */
    public boolean isSmall() {
        return header("Content-Encoding").isEmpty() && body.size() <= Backend.SMALL_BYTES;
    }

    /** A body, unpacked, which can be read more than once. */
    public interface Content {
        InputStream open() throws IOException;
    }
    /** The body that was received. The call lets go of it, so that a write which then waits needs no memory. */
    public Content takeContent() {
        ByteString bytes = body;
        body = ByteString.EMPTY;
        return () -> Body.of(bytes.newInput(), header("Content-Encoding").orElse("identity"));
    }

    public InputStream takeBody() throws IOException {
        return takeContent().open();
    }

    public <T> T document(Class<T> type) throws IOException {
        return Documents.read(takeBody(), type);
    }
}
