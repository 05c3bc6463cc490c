package io.firth.gateway.rest;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.gateway.Rest;
import io.firth.gateway.TestGateway;
import org.junit.jupiter.api.Test;

class TableRoutesTest {
    private static final TestGateway GATEWAY = TestGateway.shared();

    private final Rest rest = GATEWAY.rest();

    @Test
    void aTableIsMadeWrittenLookedUpAndDropped() throws Exception {
        rest.send("POST /v1/databases", "{'name': 'Läden'}").isDone();
        String definition = """
                {'Database': 'läden', 'NAME': 'stock', 'options': {'primary.key': 'id', 'bucket.num': 2},
                 'columns': [{'name': 'id', 'type': 'int'}, {'name': 'a', 'type': 'string'}, {'name': 'b', 'type': 'array<date>'}]}""";
        rest.send("POST /v1/tables", definition).isDone();
        rest.send("POST /v1/tables", definition).isRefused(409, "TABLE_EXISTS");
        String table = "/v1/tables/l%C3%A4den/Stock";

        rest.send(
                        "POST " + table + "/rows",
                        "{'id': 1, 'a': 'old'} {'id': 1, 'a': 'x', 'b': ['2026-01-31']} {'id': 2} {'id': 3}")
                .is("{'rows': 4}");
        rest.send("POST " + table + "/rows?columns=id,a", "[{'id': 1, 'a': 'y'}]")
                .is("{'rows': 1}");
        rest.send("POST " + table + "/deletes", "[{'id': 2}]").is("{'rows': 1}");
        rest.send("POST " + table + "/lookup", "[{'id': 2}, {'ID': 1}]")
                .is("{'rows': [null, {'id': 1, 'a': 'y', 'b': ['2026-01-31']}]}");
        assertThat(rest.send("GET " + table + "/statistics").json().get("buckets"))
                .hasSize(2);
        assertThat(rest.send("GET /v1/statistics?matching=den.ST")
                        .json()
                        .at("/tables/0/name")
                        .asText())
                .isEqualTo("stock");

        rest.send("DELETE " + table).isDone();
        rest.send("GET " + table).isRefused(404, "läden.stock");
    }
}
