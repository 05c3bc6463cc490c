package io.firth.gateway.http;

import static io.firth.gateway.RawClient.statusOf;
import static io.firth.gateway.Rest.at;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.gateway.Rest;
import io.firth.gateway.TestGateway;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.util.List;
import org.junit.jupiter.api.Test;

class OriginsTest {
    private static final TestGateway GATEWAY = TestGateway.shared();

    private final Rest rest = GATEWAY.rest();
    private final int port = GATEWAY.running().httpPort();

    @Test
    void aPageOfAnotherOriginCannotWrite() throws Exception {
        TablePath path = GATEWAY.create(TestTables.LOG);
        String post = "POST " + at(path) + "/rows";
        for (String origin : List.of("http://127.0.0.1:1", "https://other.test", "null")) {
            rest.send(post, "{'id': 1}", "Origin", origin, "Content-Type", "text/plain")
                    .isRefused(403, "origin");
        }
        rest.send(post, "{'id': 1}", "Sec-Fetch-Site", "same-site").isRefused(403, "origin");
        // As after a site has pointed its own name at this address.
        assertThat(statusOf(
                        port,
                        post + " HTTP/1.1|Host: other.test:" + port + "|Origin: http://other.test:" + port + "||"))
                .contains("403");
        assertThat(GATEWAY.read(path)).isEmpty();

        rest.send(post, "{'id': 1}", "Origin", rest.base(), "Sec-Fetch-Site", "same-origin")
                .isDone();
        assertThat(statusOf(port, "GET / HTTP/1.1|Host: Firth.test:" + port + "|Sec-Fetch-Site: cross-site||"))
                .contains("200");
        assertThat(statusOf(port, "GET /metrics HTTP/1.1|Host: any_name.test||"))
                .contains("200");
    }
}
