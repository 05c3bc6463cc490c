package io.firth.kafka.record;

import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.UNAVAILABLE;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.io.ByteStreams;
import com.google.common.net.UrlEscapers;
import com.google.common.util.concurrent.UncheckedExecutionException;
import io.firth.FirthException;
import io.firth.gateway.KafkaOptions;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.time.Duration;
import java.util.Base64;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import org.apache.avro.Schema;

/** The Avro schemas of the registry that the operator has named, by their ids. Thread-safe. */
public final class SchemaRegistry {
    private static final int TIMEOUT_MILLIS = 5000;
    private static final int MAX_SCHEMA_BYTES = 1 << 20;
    private static final int CACHE_CHARS = 8 << 20;
    private static final int MAX_REFERENCES = 100;
    private static final ObjectMapper JSON = new ObjectMapper();

    private final Optional<URI> address;
    private final Optional<String> login;
    private final Cache<Integer, Schema> known = CacheBuilder.newBuilder()
            .concurrencyLevel(1)
            .maximumWeight(CACHE_CHARS)
            .weigher((Integer id, Schema schema) -> schema.toString().length())
            .build();

    /** So that a registry which is away, or lacks an id, is not asked for every record. */
    private final Cache<Integer, FirthException> failures = CacheBuilder.newBuilder()
            .maximumSize(10_000)
            .expireAfterWrite(Duration.ofSeconds(2))
            .build();

    public SchemaRegistry(Map<String, String> options) {
        address = KafkaOptions.REGISTRY.find(options);
        login = KafkaOptions.REGISTRY_LOGIN.find(options);
    }

    /** Fails with {@code INVALID_ROW} if the record is at fault, and with {@code UNAVAILABLE} if the registry is. */
    Schema get(int id) {
        FirthException failure = failures.getIfPresent(id);
        if (failure == null) {
            try {
                return known.get(
                        id,
                        () -> parse(
                                fetch("schemas/ids/" + id),
                                new Schema.Parser().setValidateDefaults(false),
                                new HashSet<>()));
            } catch (ExecutionException | UncheckedExecutionException e) {
                failure = e.getCause() instanceof FirthException own
                        ? own
                        : e.getCause() instanceof IOException
                                ? UNAVAILABLE.causedBy(e, "The schema registry cannot be read: %s", e.getCause())
                                : INVALID_ROW.causedBy(
                                        e, "Schema %d is not a valid one of Avro: %s", id, e.getMessage());
                failures.put(id, failure);
            }
        }
        throw new FirthException(failure.code(), failure.getMessage(), failure);
    }

    private Schema parse(JsonNode entry, Schema.Parser parser, Set<String> seen) throws IOException {
        if (!entry.path("schemaType").asText("AVRO").equals("AVRO")) {
            throw INVALID_ROW.error(
                    "Its schema is one of %s, and Firth reads those of Avro.",
                    entry.get("schemaType").asText());
        }
        for (JsonNode reference : entry.path("references")) {
            String path = "subjects/%s/versions/%d"
                    .formatted(
                            UrlEscapers.urlPathSegmentEscaper()
                                    .escape(reference.path("subject").asText()),
                            reference.path("version").asInt());
            if (seen.size() == MAX_REFERENCES) {
                throw INVALID_ROW.error("Its schema refers to more than %d others.", MAX_REFERENCES);
            }
            if (seen.add(path)) {
                Schema unused = parse(fetch(path), parser, seen);
            }
        }
        return parser.parse(entry.path("schema").asText());
    }

    private JsonNode fetch(String path) throws IOException {
        URI base = address.orElseThrow(() -> INVALID_ROW.error(
                "It begins as Avro from a schema registry does, but the server has no kafka.schema-registry.url."));
        HttpURLConnection call =
                (HttpURLConnection) URI.create(base + path).toURL().openConnection();
        call.setConnectTimeout(TIMEOUT_MILLIS);
        call.setReadTimeout(TIMEOUT_MILLIS);
        call.setInstanceFollowRedirects(false);
        call.setRequestProperty("Accept", "application/json");
        login.ifPresent(given -> call.setRequestProperty(
                "Authorization", "Basic " + Base64.getEncoder().encodeToString(given.getBytes(UTF_8))));
        if (call.getResponseCode() == HttpURLConnection.HTTP_NOT_FOUND) {
            throw INVALID_ROW.error("The schema registry has no %s.", path);
        }
        try (InputStream body = call.getInputStream()) {
            return JSON.readTree(ByteStreams.limit(body, MAX_SCHEMA_BYTES));
        }
    }
}
