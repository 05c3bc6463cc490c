package io.firth.kafka.record;

import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.UNAVAILABLE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.io.ByteStreams;
import com.google.common.net.UrlEscapers;
import io.firth.FirthException;
import io.firth.gateway.KafkaOptions;
import io.firth.wire.Threads;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.apache.avro.Schema;

/** The Avro schemas of the registry that the operator has named, by their ids. Thread-safe. */
public final class SchemaRegistry {
    private static final int TIMEOUT_MILLIS = 5000;
    private static final int MAX_SCHEMA_BYTES = 1 << 20;
    private static final int CACHE_CHARS = 8 << 20;
    private static final int MAX_REFERENCES = 100;
    private static final int MAX_LOADING = 4;
    /** A producer that has to wait longer is told to come again, so that a slow registry holds up no other topic. */
    private static final int PATIENCE_MILLIS = 250;

    private static final Executor LOADERS = Threads.pool("schema-registry", MAX_LOADING);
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
    /** By id. Each ends when its schema is known or has failed, or when nobody should wait for it any longer. */
    private final Map<Integer, CompletableFuture<Boolean>> loading = new HashMap<>();

    public SchemaRegistry(Map<String, String> options) {
        address = KafkaOptions.REGISTRY.find(options);
        login = KafkaOptions.REGISTRY_LOGIN.find(options);
    }

    /** Fails with {@code INVALID_ROW} if the record is at fault, and with {@code UNAVAILABLE} if the registry is. */
    Schema get(int id) {
        Schema schema = known.getIfPresent(id);
        if (schema == null && failures.getIfPresent(id) == null) {
            Threads.join(beginLoading(id));
            schema = known.getIfPresent(id);
        }
        if (schema != null) {
            return schema;
        }
        FirthException failure = failures.getIfPresent(id);
        throw failure == null
                ? UNAVAILABLE.error("The schema registry has not answered yet.")
                : new FirthException(failure.code(), failure.getMessage(), failure);
    }

    private synchronized CompletableFuture<Boolean> beginLoading(int id) {
        if (!loading.containsKey(id) && loading.size() < MAX_LOADING) {
            loading.put(
                    id,
                    new CompletableFuture<Boolean>().completeOnTimeout(false, PATIENCE_MILLIS, TimeUnit.MILLISECONDS));
            LOADERS.execute(() -> load(id));
        }
        return loading.getOrDefault(id, CompletableFuture.completedFuture(false));
    }

    private void load(int id) {
        try {
            known.put(
                    id,
                    parse(fetch("schemas/ids/" + id), new Schema.Parser().setValidateDefaults(false), new HashSet<>()));
        } catch (FirthException e) {
            failures.put(id, e);
        } catch (IOException e) {
            failures.put(id, UNAVAILABLE.causedBy(e, "The schema registry cannot be read: %s", e));
        } catch (RuntimeException | StackOverflowError e) {
            failures.put(id, INVALID_ROW.causedBy(e, "Schema %d is not a valid one of Avro: %s", id, e.getMessage()));
        } finally {
            synchronized (this) {
                requireNonNull(loading.remove(id)).complete(true);
            }
        }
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
