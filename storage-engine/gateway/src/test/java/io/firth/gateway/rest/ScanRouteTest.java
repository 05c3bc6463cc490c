package io.firth.gateway.rest;

import static io.firth.gateway.Rest.at;
import static io.firth.testing.TestTables.rows;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.firth.gateway.Rest;
import io.firth.gateway.TestGateway;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ScanRouteTest {
    private static final TestGateway GATEWAY = TestGateway.shared();
    private final Rest rest = GATEWAY.rest();

    private static List<String> values(JsonNode page, String column) {
        return com.google.common.collect.Streams.stream(page.get("rows"))
                .map(row -> row.get(column).asText())
                .toList();
    }
    /** Each page is asked for twice, as after a lost answer, and the second time the node has nothing open for it. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void allPagesAreOfTheFirstOnesMoment(boolean keyed) throws Exception {
        TablePath path = GATEWAY.create(keyed ? TestTables.LOG.withPrimaryKey("id") : TestTables.LOG);
        GATEWAY.write(path, rows(0, 100, "then"));
        JsonNode page = rest.send("GET " + at(path) + "/rows?limit=7").json();
        List<String> ids = new ArrayList<>(values(page, "id"));
        for (int number = 0; !page.get("cursor").isNull(); number++) {
            GATEWAY.write(path, rows(7L * number, 7L * number + 30, "now"));
            if (keyed) {
                rest.send("POST " + at(path) + "/deletes", "{'id': " + (99 - number) + "}")
                        .isDone();
            }
            String next = "GET " + at(path) + "/rows?limit=7&cursor="
                    + page.get("cursor").asText();
            page = rest.send(next).json();
            assertThat(rest.send(next).json()).isEqualTo(page);
            assertThat(values(page, "v")).hasSizeLessThanOrEqualTo(7).allMatch("then"::equals);
            ids.addAll(values(page, "id"));
        }
        assertThat(ids)
                .containsExactlyInAnyOrderElementsOf(
                        IntStream.range(0, 100).mapToObj(String::valueOf).toList());
    }

    @Test
    void itTakesColumnsAndAFilterAndOnlyItsOwnCursors() throws Exception {
        TablePath path = GATEWAY.create(TestTables.LOG.withPrimaryKey("id"));
        GATEWAY.write(path, rows(0, 10, "a"));
        String scan = "GET " + at(path) + "/rows?";
        rest.send(scan + "columns=v&filter=" + URLEncoder.encode("[\"id\",\"=\",3]", UTF_8))
                .is("{'rows': [{'v': 'a'}], 'cursor': null}");
        assertThat(GATEWAY.connection().cluster().leases())
                .noneMatch(lease -> lease.getTableId() == GATEWAY.spec(path).id());
        String cursor = rest.send(scan + "limit=1").json().get("cursor").asText();
        rest.send(scan + "filter=id").isRefused(400, "not JSON");
        rest.send(scan + "columns=v&cursor=" + cursor).isRefused(400, "leave out");
        rest.send(scan + "cursor=AAAA" + cursor).isRefused(400, "damaged");
        rest.send("GET " + at(GATEWAY.create(TestTables.LOG)) + "/rows?cursor=" + cursor)
                .isRefused(400, "is not of");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aPageOfLargeRowsEndsEarly(boolean keyed) throws Exception {
        TablePath path = GATEWAY.create(keyed ? TestTables.LOG.withPrimaryKey("id") : TestTables.LOG);
        GATEWAY.write(path, rows(0, 9, "b".repeat(1 << 20)));
        List<String> ids = new ArrayList<>();
        for (String query = ""; !query.equals("?cursor=null"); ) {
            JsonNode page = rest.send("GET " + at(path) + "/rows" + query).json();
            assertThat(page.get("rows").size()).isLessThan(5);
            ids.addAll(values(page, "id"));
            query = "?cursor=" + page.get("cursor").asText();
        }
        assertThat(ids).hasSize(9).doesNotHaveDuplicates();
    }
}
