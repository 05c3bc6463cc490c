package io.firth.gateway.console;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.gateway.RawClient;
import io.firth.gateway.TestGateway;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the pages do is tested in a browser, from Python. */
class ConsoleTest {
    @ParameterizedTest
    @CsvSource({
        "/, 200, text/html",
        "/console/main.js, 200, text/javascript",
        "/console/style.css, 200, text/css",
        "/console/icon.svg, 200, image/svg+xml",
        "/openapi.json, 200, application/json",
        "/console/none.js, 404, application/json",
        "/console/Console.class, 404, application/json",
        "/console/..%2Fconsole%2Fmain.js, 404, application/json"
    })
    void itServesItsOwnFilesAndNoOthers(String path, int status, String type) throws Exception {
        try (RawClient client = RawClient.to(TestGateway.shared().running().httpPort())) {
            assertThat(client.send(RawClient.head("GET " + path, "Connection: close"))
                            .readAll())
                    .startsWith("HTTP/1.1 " + status)
                    .contains("Content-Type: " + type, "Content-Security-Policy: default-src 'self'");
        }
    }
}
