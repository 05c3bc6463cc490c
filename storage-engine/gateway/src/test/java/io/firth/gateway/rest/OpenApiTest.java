package io.firth.gateway.rest;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.base.Ascii;
import com.google.common.collect.Streams;
import io.firth.gateway.http.Routes;
import io.firth.lake.format.HadoopSettings;
import io.firth.spec.Option;
import java.io.IOException;
import java.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class OpenApiTest {
    @Test
    void theDocumentHasEveryRouteAndParameterAndNoOther() throws IOException {
        JsonNode document = new ObjectMapper().readTree(RestApi.class.getResource("openapi.json"));
        List<String> described = new ArrayList<>();
        document.get("paths")
                .properties()
                .forEach(path -> path.getValue().properties().stream()
                        .filter(operation -> !operation.getKey().equals("parameters"))
                        .forEach(operation -> described.add(Ascii.toUpperCase(operation.getKey()) + " " + path.getKey()
                                + Streams.stream(operation.getValue().path("parameters"))
                                        .map(one -> one.has("$ref")
                                                ? document.at(
                                                        one.get("$ref").asText().substring(1))
                                                : one)
                                        .filter(one -> one.get("in").asText().equals("query"))
                                        .map(one -> one.get("name").asText())
                                        .sorted()
                                        .toList())));

        Routes routes = new Routes();
        RestApi.addTo(routes, Clock.systemUTC(), HadoopSettings.lazily(Map.of()));
        assertThat(routes.list())
                .filteredOn(route -> route.template().getDeclaration().startsWith("/v1/"))
                .extracting(route -> route.method() + " " + route.template().getDeclaration()
                        + route.parameters().options().stream()
                                .map(Option::name)
                                .sorted()
                                .toList())
                .containsExactlyInAnyOrderElementsOf(described);
    }
}
