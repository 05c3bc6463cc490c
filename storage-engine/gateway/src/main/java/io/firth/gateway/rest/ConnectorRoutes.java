package io.firth.gateway.rest;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.base.Strings;
import io.firth.client.rpc.Connectors;
import io.firth.gateway.http.Call;
import io.firth.gateway.http.Reply;
import io.firth.gateway.http.Routes;
import io.firth.gateway.json.Documents;
import io.firth.proto.ConnectorMeta;
import io.firth.spec.Option;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Connectors to other databases. */
final class ConnectorRoutes {
    private static final String ONE = "/v1/connectors/{name}";

    private static final Option<Boolean> COPY = Option.flag("copy").byDefault("false");

    record NewConnector(
            @Nullable String name,
            @Nullable String source,
            @Nullable String sink,
            @Nullable List<String> tables,
            @Nullable String into,
            @Nullable String password,
            @Nullable Map<String, String> options) {}

    private ConnectorRoutes() {}

    static void addTo(Routes routes) {
        routes.add(
                "GET",
                "/v1/connectors",
                call -> Reply.ok(Map.of("connectors", call.access().connectors().list())));
        routes.add("POST", "/v1/connectors", ConnectorRoutes::create);
        routes.add("GET", ONE, call -> Reply.ok(call.access().connectors().describe(call.place("name"))));
        routes.add("POST", ONE + "/pause", call -> {
            call.access().connectors().pause(call.place("name"));
            return Reply.done();
        });
        routes.add(
                "POST",
                ONE + "/resume",
                call -> {
                    call.access().connectors().resume(call.place("name"), call.get(COPY));
                    return Reply.done();
                },
                COPY);
        routes.add(
                "DELETE",
                ONE,
                call -> {
                    call.access().connectors().drop(call.place("name"), call.get(Parameters.FORCE));
                    return Reply.done();
                },
                Parameters.FORCE);
    }

    private static Reply create(Call call) throws IOException {
        Connectors connectors = call.access().connectors();
        NewConnector request = call.document(NewConnector.class);
        if ((request.source() == null) == (request.sink() == null)) {
            throw INVALID_ARGUMENT.error("The request needs either the field 'source' or the field 'sink'.");
        }
        String name = Documents.required(request.name(), "name");
        connectors.create(ConnectorMeta.newBuilder()
                .setName(name)
                .setSink(request.sink() != null)
                .setUrl(Strings.nullToEmpty(request.sink() != null ? request.sink() : request.source()))
                .addAllTables(Documents.required(request.tables(), "tables"))
                .setInto(Strings.nullToEmpty(request.into()))
                .setPassword(Strings.nullToEmpty(request.password()))
                .putAllOptions(Objects.requireNonNullElse(request.options(), Map.of())));
        return Reply.created(connectors.describe(name));
    }
}
