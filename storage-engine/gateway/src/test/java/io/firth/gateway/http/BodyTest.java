package io.firth.gateway.http;

import static io.firth.gateway.RawClient.head;
import static io.firth.gateway.RawClient.statusOf;
import static io.firth.gateway.Rest.at;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.primitives.Bytes;
import io.firth.gateway.RawClient;
import io.firth.gateway.Rest;
import io.firth.gateway.TestGateway;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BodyTest {
    private static final TestGateway GATEWAY = TestGateway.shared();

    private final Rest rest = GATEWAY.rest();
    private final int port = GATEWAY.running().httpPort();

    private static byte[] gzip(String text) throws IOException {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(packed)) {
            out.write(text.getBytes(UTF_8));
        }
        return packed.toByteArray();
    }

    /** Each body ends after a whole row, so only its framing shows that more was to come. */
    @ParameterizedTest
    @CsvSource({
        "Content-Length: 20, {\"id\": 1}|",
        "Transfer-Encoding: chunked, b|{\"id\": 1}||",
        "Transfer-Encoding: chunked, b|{\"id\": 1}|",
        "Transfer-Encoding: chunked, 20|{\"id\": 1}|",
        "Transfer-Encoding: chunked, b|{\"id\": 1}||0"
    })
    void aBodyThatIsCutOffWritesNothing(String framing, String body) throws Exception {
        TablePath path = GATEWAY.create(TestTables.LOG);
        String request = "POST " + at(path) + "/rows HTTP/1.1|Host: localhost|" + framing + "||" + body;
        try (RawClient client = RawClient.to(port)) {
            assertThat(client.send(request).stopSending().readAll()).startsWith("HTTP/1.1 400");
        }
        assertThat(GATEWAY.read(path)).isEmpty();
    }

    @Test
    void aBodyPastTheLimitIsRefusedBeforeItIsSentOrUnpacked() throws Exception {
        TablePath path = GATEWAY.create(TestTables.LOG);
        String post = "POST " + at(path) + "/rows";
        assertThat(statusOf(port, head(post, "Content-Length: " + ((64 << 20) + 1))))
                .contains("413");
        byte[] row = gzip("{\"id\": 1, \"v\": \"a\"}");
        byte[] spaces = gzip(" ".repeat(16 << 20));
        rest.send(post, Bytes.concat(row, spaces, spaces, spaces, spaces), "Content-Encoding", "gzip")
                .isRefused(413, "\"The body passes the limit of 64 MiB");
        rest.send(post, Arrays.copyOf(row, row.length - 4), "Content-Encoding", "gzip")
                .isRefused(400, "cannot be read: it ends too early");
        rest.send(post, Bytes.concat(row, row), "Content-Encoding", "gzip").is("{'rows': 2}");

        assertThat(GATEWAY.read(path)).hasSize(2);
    }

    @Test
    void aBodyOfUnknownLengthIsTakenUpToTheLimit() throws Exception {
        TablePath path = GATEWAY.create(TestTables.LOG);
        String begun = head("POST " + at(path) + "/rows", "Transfer-Encoding: chunked") + "8|{\"id\":1}|";
        String mebibyte = "100000|" + " ".repeat(1 << 20) + "|";
        assertThat(statusOf(port, begun + mebibyte.repeat(3) + "0||")).contains("200");
        assertThat(statusOf(port, begun + mebibyte.repeat(64) + "0||")).contains("413");
        assertThat(GATEWAY.read(path)).hasSize(1);
    }
}
