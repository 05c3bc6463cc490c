package io.firth.gateway.http;

import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.base.Splitter;
import com.google.common.collect.Maps;
import io.firth.spec.Option;
import io.firth.spec.OptionSet;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.eclipse.jetty.http.pathmap.UriTemplatePathSpec;

/** What answers each method and path. In a template, a name in braces stands for any one part of a path. */
public final class Routes {
    /** It runs on a worker thread, and may block for as long as the cluster takes to answer, but must not wait for anything else. */
    public interface Handler<R> {
        R answer(Call call) throws IOException;
    }

    public record Route(
            String method,
            UriTemplatePathSpec template,
            OptionSet parameters,
            boolean upload,
            Handler<CompletableFuture<Reply>> handler) {
        Map<String, String> places(String path) {
            return Map.copyOf(Maps.transformValues(template.getPathParams(tidy(path)), Query::decodePart));
        }
    }

    private final List<Route> routes = new ArrayList<>();

    /** The body, which has no rows, has been received when the handler is called. */
    public void add(String method, String template, Handler<Reply> handler, Option<?>... parameters) {
        addWaiting(method, template, call -> CompletableFuture.completedFuture(handler.answer(call)), parameters);
    }

    /** As {@link #add}, for a handler that has more steps, with waits between them. See {@link Call#scope}. */
    public void addWaiting(
            String method, String template, Handler<CompletableFuture<Reply>> handler, Option<?>... parameters) {
        routes.add(new Route(method, new UriTemplatePathSpec(template), OptionSet.of(parameters), false, handler));
    }

    /** For a POST of rows. The handler can refuse it before it asks for them with {@link Call#receiveRows}. */
    public void addUpload(String template, Handler<CompletableFuture<Reply>> handler, Option<?>... parameters) {
        routes.add(new Route("POST", new UriTemplatePathSpec(template), OptionSet.of(parameters), true, handler));
    }

    public List<Route> list() {
        return List.copyOf(routes);
    }

    /** Doubled and trailing slashes do not count. */
    private static String tidy(String path) {
        return "/" + String.join("/", Splitter.on('/').omitEmptyStrings().split(path));
    }

    /** The path is still escaped, so that a slash in a name does not end its part. */
    private Stream<Route> at(String path) {
        String tidy = tidy(path);
        return routes.stream().filter(route -> route.template().matches(tidy));
    }

    Optional<Route> find(String method, String path) {
        return at(path).filter(route -> route.method().equals(method)).findFirst();
    }

    public static Reply notFound() {
        return Reply.failure(404, UNSUPPORTED.error("There is no such route. /openapi.json lists them."));
    }

    /** For a request that has no route. */
    Reply refuse(Exchange exchange) {
        List<String> allowed = at(exchange.path()).map(Route::method).toList();
        if (allowed.isEmpty()) {
            return notFound();
        }
        exchange.setHeader("Allow", String.join(", ", allowed));
        return Reply.failure(405, UNSUPPORTED.error("This route takes %s.", String.join(" or ", allowed)));
    }
}
