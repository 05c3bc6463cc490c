package io.firth.node.access;

import static io.firth.ErrorCode.CONNECTOR_NOT_FOUND;
import static io.firth.ErrorCode.DATABASE_EXISTS;
import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.TABLE_EXISTS;
import static io.firth.ErrorCode.UNSUPPORTED;
import static io.firth.node.access.Need.ADMIN;
import static io.firth.node.access.Need.CLUSTER_ADMIN;
import static io.firth.node.access.Need.CLUSTER_READ;
import static io.firth.node.access.Need.DATABASE_ADMIN;
import static io.firth.node.access.Need.LOGIN;
import static io.firth.node.access.Need.READ;
import static io.firth.node.access.Need.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The routes of the HTTP port. */
final class RestWays {
    private static final String TABLE = "/v1/tables/{db}/{table}";
    private static final String SUBSCRIPTION = "/v1/subscriptions/{name}";
    private static final String CONSUMER = SUBSCRIPTION + "/consumers/{consumer}";
    private static final String CONNECTOR = "/v1/connectors/{name}";

    private RestWays() {}

    private static String filled(String route) {
        return route.replace("{db}/{table}", "shop/orders")
                .replace("{name}", "sold")
                .replace("{consumer}", "c")
                .replace("{file}", "style.css");
    }

    private static Way route(Need need, String route) {
        return route(need, route, "");
    }

    private static Way route(Need need, String route, String body) {
        return Way.of(
                route.replaceFirst("[?].*", ""),
                need,
                (shop, visitor) -> () -> Visitor.bodyOf(visitor.send(filled(route), body)));
    }

    private static Way list(String route, String item) {
        return Way.of(route, READ, (shop, visitor) -> () -> Way.lists(Visitor.bodyOf(visitor.send(route, "")), item));
    }

    /** Its body begins in the first half, and has its row in the second. */
    private static Way upload(Need need, String route, String row) {
        return Way.of(route, need, (shop, visitor) -> {
                    Visitor.Upload upload = visitor.beginUpload(filled(route));
                    return () -> upload.finish(row.replace('\'', '"'));
                })
                .leftOpen();
    }

    static List<Way> all() {
        return List.of(
                route(LOGIN, "GET /"),
                route(LOGIN, "GET /console/{file}"),
                route(LOGIN, "GET /openapi.json"),
                route(CLUSTER_READ, "GET /metrics"),
                route(CLUSTER_READ, "GET /v1/status"),
                list("GET /v1/statistics", "orders"),
                route(LOGIN, "GET /v1/databases"),
                route(DATABASE_ADMIN, "POST /v1/databases", "{'name': 'shop'}").endingIn(DATABASE_EXISTS),
                list("GET /v1/tables", "orders"),
                route(
                                ADMIN,
                                "POST /v1/tables",
                                "{'database': 'shop', 'name': 'orders', 'options': {'table.value.format': 'raw'}}")
                        .endingIn(TABLE_EXISTS),
                route(READ, "GET " + TABLE),
                route(READ, "GET " + TABLE + "/statistics"),
                route(READ, "GET " + TABLE + "/history"),
                route(READ, "GET " + TABLE + "/newest"),
                route(READ, "GET " + TABLE + "/rows"),
                route(WRITE, "POST " + TABLE + "/tier").endingIn(UNSUPPORTED),
                route(READ, "POST " + TABLE + "/tail", "{'cursor': 'x'}").endingIn(INVALID_ARGUMENT),
                route(ADMIN, "DELETE " + TABLE + "?force"),
                upload(WRITE, "POST " + TABLE + "/rows", "{'id': 7, 'v': 'new'}"),
                upload(WRITE, "POST " + TABLE + "/deletes", "{'id': 1}"),
                upload(READ, "POST " + TABLE + "/lookup", "{'id': 1}"),
                Way.of("GET " + TABLE + "/tail", READ, (shop, visitor) -> {
                            String tail = "GET /v1/tables/shop/orders$changelog/tail";
                            String cursor = new ObjectMapper()
                                    .readTree(Visitor.bodyOf(visitor.send(tail + "?wait=0", "")))
                                    .get("cursor")
                                    .asText();
                            CompletableFuture<HttpResponse<String>> page =
                                    visitor.send(tail + "?wait=20s&cursor=" + cursor, "");
                            // Nothing shows that it waits. This one needs a connection of its own, and so takes longer
                            // to arrive.
                            Visitor.bodyOf(visitor.send(tail + "?wait=0", ""));
                            return () -> {
                                shop.writeLate();
                                assertThat(Visitor.bodyOf(page)).contains(Shop.LATE);
                            };
                        })
                        .leftOpen(),
                route(LOGIN, "GET /v1/consumer-groups"),
                list("GET /v1/subscriptions", "sold"),
                route(WRITE, "POST /v1/subscriptions", "{'name': 'more', 'source': 'shop.orders'}"),
                route(READ, "GET " + SUBSCRIPTION),
                route(WRITE, "DELETE " + SUBSCRIPTION + "?force"),
                Way.of("POST " + CONSUMER + "/receive", READ, (shop, visitor) -> {
                            CompletableFuture<HttpResponse<String>> page =
                                    visitor.send("POST " + filled(CONSUMER) + "/receive?wait=20s", "");
                            shop.awaitConsumer(page);
                            return () -> {
                                shop.writeLate();
                                assertThat(Visitor.bodyOf(page)).contains(Shop.LATE);
                            };
                        })
                        .leftOpen(),
                route(READ, "POST " + CONSUMER + "/acknowledge", "{}"),
                route(READ, "DELETE " + CONSUMER),
                route(CLUSTER_ADMIN, "GET /v1/connectors"),
                route(CLUSTER_ADMIN, "POST /v1/connectors", "{}").endingIn(INVALID_ARGUMENT),
                route(CLUSTER_ADMIN, "GET " + CONNECTOR).endingIn(CONNECTOR_NOT_FOUND),
                route(CLUSTER_ADMIN, "POST " + CONNECTOR + "/pause").endingIn(CONNECTOR_NOT_FOUND),
                route(CLUSTER_ADMIN, "POST " + CONNECTOR + "/resume").endingIn(CONNECTOR_NOT_FOUND),
                route(CLUSTER_ADMIN, "DELETE " + CONNECTOR + "?force").endingIn(CONNECTOR_NOT_FOUND));
    }
}
