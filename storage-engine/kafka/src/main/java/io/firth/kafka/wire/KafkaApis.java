package io.firth.kafka.wire;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.ApiVersionsResponseData.ApiVersion;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;

/** The calls that are offered, each from Kafka's oldest version of it up to the newest that works here. */
public final class KafkaApis {
    private record Offer(
            int newest, Function<KafkaCall<ApiMessage>, CompletableFuture<? extends ApiMessage>> handler) {}

    /** The dispatcher answers these itself, since they come before a login. */
    private static final Map<ApiKeys, Integer> OPENING =
            Map.of(ApiKeys.API_VERSIONS, 4, ApiKeys.SASL_HANDSHAKE, 1, ApiKeys.SASL_AUTHENTICATE, 2);

    private final Map<ApiKeys, Offer> offers = new EnumMap<>(ApiKeys.class);

    /** The handler may wait for the cluster. */
    public <Q> void add(ApiKeys key, int newest, Class<Q> type, Function<KafkaCall<Q>, ? extends ApiMessage> handler) {
        addLater(key, newest, type, call -> CompletableFuture.completedFuture(handler.apply(call)));
    }

    public <Q> void addLater(
            ApiKeys key,
            int newest,
            Class<Q> type,
            Function<KafkaCall<Q>, CompletableFuture<? extends ApiMessage>> handler) {
        offers.put(
                key,
                new Offer(
                        newest,
                        call -> handler.apply(new KafkaCall<>(
                                type.cast(call.body()),
                                call.version(),
                                call.clientId(),
                                call.client(),
                                call.backend(),
                                call.access(),
                                call.memory()))));
    }

    private int newest(ApiKeys key) {
        Offer offer = offers.get(key);
        return offer == null ? OPENING.getOrDefault(key, -1) : offer.newest();
    }

    boolean offers(ApiKeys key, short version) {
        return version >= key.oldestVersion() && version <= newest(key);
    }

    CompletableFuture<? extends ApiMessage> answer(ApiKeys key, KafkaCall<ApiMessage> call) {
        return requireNonNull(offers.get(key)).handler().apply(call);
    }

    ApiVersionsResponseData versions() {
        ApiVersionsResponseData versions = new ApiVersionsResponseData();
        Arrays.stream(ApiKeys.values())
                .filter(key -> newest(key) >= 0)
                .forEach(key -> versions.apiKeys()
                        .add(new ApiVersion()
                                .setApiKey(key.id)
                                .setMinVersion(key.oldestVersion())
                                .setMaxVersion((short) newest(key))));
        return versions;
    }
}
