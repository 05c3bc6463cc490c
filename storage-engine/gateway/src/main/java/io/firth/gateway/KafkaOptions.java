package io.firth.gateway;

import static com.google.common.base.Preconditions.checkArgument;

import io.firth.spec.Option;
import io.firth.spec.OptionSet;
import java.net.URI;
import java.time.Duration;

/** The options of the Kafka port. They are here so that every node knows them, with or without its jar. */
public final class KafkaOptions {
    public static final Option<Boolean> ENABLED = Option.flag("kafka.enabled")
            .byDefault("true")
            .doc(
                    "Whether a server speaks [Kafka's protocol](../guides/kafka.md), four ports after each of its listeners. Give all servers the same value. An embedded node never does.");
    public static final Option<Boolean> AUTO_CREATE = Option.flag("kafka.auto-create-topics")
            .byDefault("true")
            .doc("Whether a topic is made, with one partition, when a client that may create it first asks for it.");
    public static final Option<Duration> GROUP_RETENTION = Option.duration("kafka.group.retention", "1min")
            .byDefault("90d")
            .doc("How long a consumer group without members keeps its offsets after it was last used.");
    public static final Option<URI> REGISTRY = Option.of("kafka.schema-registry.url", text -> {
                checkArgument(
                        text.matches("https?://[^@/?#\\s]+(/[^?#\\s]*)?"), "an http or https URL without a login");
                return URI.create(text.replaceFirst("/*$", "/"));
            })
            .doc("The schema registry from which the schemas of [Avro records](../guides/kafka.md#avro) are fetched.");
    public static final Option<String> REGISTRY_LOGIN =
            Option.text("kafka.schema-registry.login").doc("`USER:PASSWORD` for that registry.");
    static final OptionSet ALL = OptionSet.of(ENABLED, AUTO_CREATE, GROUP_RETENTION, REGISTRY, REGISTRY_LOGIN);

    private KafkaOptions() {}
}
