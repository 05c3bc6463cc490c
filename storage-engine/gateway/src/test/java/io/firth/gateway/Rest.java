package io.firth.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.collect.Streams;
import io.firth.table.TablePath;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;

/** Calls a node's HTTP port. In bodies, single quotes stand for double ones. */
public record Rest(HttpClient client, String base) {
    private static final HttpClient PLAIN = direct().build();

    public record Answer(int status, String text) {
        public JsonNode json() throws IOException {
            assertThat(status).as(text).isBetween(200, 201);
            return new ObjectMapper().readTree(text);
        }

        public void isDone() {
            assertThat(status).as(text).isBetween(200, 201);
        }

        public void is(String expected) throws IOException {
            assertThat(json()).isEqualTo(new ObjectMapper().readTree(expected.replace('\'', '"')));
        }

        public void isRefused(int expected, String named) {
            assertThat(status).as(text).isEqualTo(expected);
            assertThat(text).contains(named);
        }
    }

    /** For a port without TLS. */
    public static Rest on(int port) {
        return new Rest(PLAIN, "http://127.0.0.1:" + port);
    }

    public static String at(TablePath path) {
        return "/v1/tables/default/" + path.name();
    }

    /** One value of each record in a page. */
    public static List<String> texts(JsonNode page, String pointer) {
        return Streams.stream(page.get("records"))
                .map(record -> record.at(pointer).asText())
                .toList();
    }

    public static HttpClient.Builder direct() {
        return HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).version(HttpClient.Version.HTTP_1_1);
    }

    /** {@code request} is a method and a path, and the headers are names and values in turn. */
    public Answer send(String request, byte[] body, String... headers) throws IOException, InterruptedException {
        HttpRequest.Builder builder = HttpRequest.newBuilder(URI.create(base + request.split(" ")[1]))
                .timeout(Duration.ofMinutes(2))
                .method(request.split(" ")[0], HttpRequest.BodyPublishers.ofByteArray(body));
        HttpResponse<String> response = client.send(
                (headers.length == 0 ? builder : builder.headers(headers)).build(),
                HttpResponse.BodyHandlers.ofString());
        return new Answer(response.statusCode(), response.body());
    }

    public Answer send(String request, String body, String... headers) throws IOException, InterruptedException {
        return send(request, body.replace('\'', '"').getBytes(UTF_8), headers);
    }

    public Answer send(String request) throws IOException, InterruptedException {
        return send(request, "");
    }
}
