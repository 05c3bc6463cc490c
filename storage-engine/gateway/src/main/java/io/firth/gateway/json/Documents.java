package io.firth.gateway.json;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.exc.UnrecognizedPropertyException;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.ser.std.ToStringSerializer;
import com.google.common.base.Ascii;
import com.google.common.base.Throwables;
import io.firth.FirthException;
import io.firth.disk.TextInput;
import io.firth.spec.JsonText;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.CharacterCodingException;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Requests and answers other than rows, as Java records. Their fields are in snake case, and match in any letter case.
 */
public final class Documents {
    private static final int MAX_BYTES = 1 << 20;

    private static final ObjectMapper MAPPER = JsonMapper.builder(JsonText.FACTORY.copy())
            .propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
            .enable(MapperFeature.ACCEPT_CASE_INSENSITIVE_PROPERTIES)
            .enable(JsonParser.Feature.STRICT_DUPLICATE_DETECTION)
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS, DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
            .disable(DeserializationFeature.ACCEPT_FLOAT_AS_INT)
            .defaultSetterInfo(JsonSetter.Value.forContentNulls(Nulls.FAIL))
            .addModule(new SimpleModule().addSerializer(Instant.class, ToStringSerializer.instance))
            .build();

    private Documents() {}

    public static byte[] write(Object document) {
        try {
            return MAPPER.writeValueAsBytes(document);
        } catch (JsonProcessingException e) {
            throw FirthException.of(e);
        }
    }

    public static void checkLength(long bytes) {
        if (bytes > MAX_BYTES) {
            throw LIMIT_EXCEEDED.error("A request without rows may have 1 MiB.");
        }
    }

    public static <T> T read(InputStream input, Class<T> type) throws IOException {
        byte[] bytes = input.readNBytes(MAX_BYTES + 1);
        checkLength(bytes.length);
        try {
            T document = MAPPER.readValue(TextInput.open(new ByteArrayInputStream(bytes)), type);
            if (document == null) {
                throw notAnObject();
            }
            return document;
        } catch (UnrecognizedPropertyException e) {
            throw INVALID_ARGUMENT.causedBy(
                    e,
                    "The request has the unknown field '%s'. Choose from %s.",
                    Ascii.truncate(path(e), 200, "..."),
                    e.getKnownPropertyIds());
        } catch (JsonProcessingException e) {
            throw refusal(e);
        } catch (CharacterCodingException e) {
            throw TextInput.wrongEncoding("The request");
        }
    }

    private static FirthException refusal(JsonProcessingException failure) {
        JsonProcessingException cause =
                Throwables.getRootCause(failure) instanceof JsonProcessingException root ? root : failure;
        if (cause instanceof JsonMappingException unfit) {
            return unfit.getPath().isEmpty()
                    ? notAnObject()
                    : INVALID_ARGUMENT.causedBy(
                            failure, "Field '%s' of the request has a value of the wrong kind.", path(unfit));
        }
        return INVALID_ARGUMENT.causedBy(failure, "The request cannot be read as JSON. %s", JsonText.describe(cause));
    }

    private static FirthException notAnObject() {
        return INVALID_ARGUMENT.error("The request must be one JSON object.");
    }

    private static String path(JsonMappingException failure) {
        return failure.getPath().stream()
                .map(step -> step.getFieldName() == null ? Integer.toString(step.getIndex()) : step.getFieldName())
                .collect(joining("."));
    }

    /** {@code source} begins the error's sentence. */
    public static JsonNode tree(String source, String text) {
        try {
            return MAPPER.readTree(text);
        } catch (JsonProcessingException e) {
            throw INVALID_ARGUMENT.causedBy(e, "%s is not JSON. %s", source, JsonText.describe(e));
        }
    }

    public static <T> T required(@Nullable T value, String field) {
        if (value == null) {
            throw INVALID_ARGUMENT.error("The request lacks the field '%s'.", field);
        }
        return value;
    }
}
