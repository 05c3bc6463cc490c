package io.firth.gateway.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.firth.gateway.backend.Backend;
import io.firth.gateway.backend.RequestScope;
import io.firth.proto.Grant;
import io.firth.server.Server;
import io.firth.server.rpc.Replies;
import io.firth.server.security.Caller;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import javax.net.ssl.SSLSession;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/**
 * Takes each request from Jetty. {@code /health} is for anyone; all else needs to know who is calling. It never blocks Jetty's threads,
 * so health checks and scrapes are answered however busy the routes are.
 */
final class CallHandler extends Handler.Abstract {
    private static final String TEXT = "text/plain; version=0.0.4; charset=utf-8";

    private final Backend backend;
    private final HttpPort.Content content;
    private final Origins origins;
    private final Capacity capacity;
    private final Timeouts timeouts;
    private final Executor workers;

    CallHandler(
            Backend backend,
            HttpPort.Content content,
            Origins origins,
            Capacity capacity,
            Timeouts timeouts,
            Executor workers) {
        this.backend = backend;
        this.content = content;
        this.origins = origins;
        this.capacity = capacity;
        this.timeouts = timeouts;
        this.workers = workers;
    }

    @Override
    public boolean handle(Request request, Response response, Callback done) {
        Exchange exchange = new Exchange(request, response, new RequestScope(workers), capacity, timeouts);
        Future<?> unused = CompletableFuture.completedFuture(exchange)
                .thenCompose(this::answer)
                .exceptionally(failure -> Reply.failure(Replies.known(failure)))
                .thenAccept(reply -> exchange.send(reply, done));
        return true;
    }

    private CompletableFuture<Reply> answer(Exchange exchange) {
        if (exchange.path().equals("/health")) {
            Optional<String> problem = backend.server().problem();
            return CompletableFuture.completedFuture(
                    new Reply(problem.isEmpty() ? 200 : 503, TEXT, (problem.orElse("ok") + "\n").getBytes(UTF_8)));
        }
        if (exchange.path().equals("/metrics")) {
            return identify(exchange).thenCompose(caller -> {
                caller.check(Grant.Right.READ, "", "");
                return content.metrics().get().thenApply(text -> new Reply(200, TEXT, text.getBytes(UTF_8)));
            });
        }
        origins.check(exchange);
        return identify(exchange).thenCompose(caller -> route(exchange, caller));
    }

    private CompletableFuture<Caller> identify(Exchange exchange) {
        Server server = backend.server();
        SSLSession session = exchange.session();
        String authorization = exchange.header("Authorization").orElse(null);
        return server.security().identifiesAtOnce(authorization)
                ? CompletableFuture.completedFuture(server.identify(session, authorization))
                : exchange.scope().run(capacity.logins, () -> server.identify(session, authorization));
    }

    private CompletableFuture<Reply> route(Exchange exchange, Caller caller) {
        Routes routes = content.routes().get();
        Optional<Routes.Route> found = routes.find(exchange.method(), exchange.path());
        if (found.isEmpty()) {
            return CompletableFuture.completedFuture(routes.refuse(exchange));
        }
        Routes.Route route = found.get();
        Call call = new Call(exchange, backend, caller, route, route.places(exchange.path()));
        CompletableFuture<?> ready = route.upload() ? CompletableFuture.completedFuture(true) : call.receiveDocument();
        return ready.thenCompose(received -> call.scope()
                        .start(capacity.handlers, () -> route.handler().answer(call)))
                .thenApply(call::charge);
    }
}
