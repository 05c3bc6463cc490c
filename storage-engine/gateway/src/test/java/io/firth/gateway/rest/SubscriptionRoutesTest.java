package io.firth.gateway.rest;

import static io.firth.gateway.Rest.at;
import static io.firth.gateway.Rest.texts;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.firth.gateway.Rest;
import io.firth.gateway.TestGateway;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import org.junit.jupiter.api.Test;

class SubscriptionRoutesTest {
    private static final TestGateway GATEWAY = TestGateway.shared();

    private final Rest rest = GATEWAY.rest();

    @Test
    void aSubscriptionIsConsumedOverRest() throws Exception {
        TablePath path = GATEWAY.create(TestTables.KEYED);
        rest.send(
                        "POST /v1/subscriptions",
                        "{'name': 'web', 'source': '" + path + "$binlog', 'options': {'retryDelay': 0}}")
                .isDone();
        GATEWAY.write(path, rows(1, 2, "a"));
        GATEWAY.write(path, rows(1, 2, "b"));
        String consumer = "/v1/subscriptions/web/consumers/c1";
        String inserted = texts(
                        rest.send("POST " + consumer + "/receive?limit=1&wait=20s")
                                .json(),
                        "/id")
                .get(0);
        JsonNode update =
                rest.send("POST " + consumer + "/receive?limit=1&wait=20s").json();
        assertThat(texts(update, "/before/v")).containsExactly("a");
        String updated = texts(update, "/id").get(0);

        rest.send("POST " + consumer + "/acknowledge", "{'ids': ['" + updated + "', '" + updated + "zz']}")
                .isRefused(400, "Nothing was acknowledged");
        rest.send(
                        "POST " + consumer + "/acknowledge",
                        "{'ids': ['" + inserted + "'], 'rejected_ids': ['" + updated + "']}")
                .isDone();
        assertThat(texts(rest.send("POST " + consumer + "/receive?wait=20s").json(), "/attempt"))
                .containsExactly("2");
        assertThat(rest.send("GET /v1/subscriptions/web").json().get("backlog").asLong())
                .isOne();

        rest.send("DELETE /v1/subscriptions/web").isRefused(409, "c1");
        rest.send("DELETE " + consumer).isDone();
        rest.send("DELETE " + at(path)).isRefused(409, "web");
        rest.send("DELETE /v1/subscriptions/web").isDone();
    }
}
