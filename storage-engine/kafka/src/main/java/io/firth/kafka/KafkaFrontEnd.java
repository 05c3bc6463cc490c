package io.firth.kafka;

import com.google.common.base.Suppliers;
import com.google.common.io.Closer;
import io.firth.gateway.FrontEnd;
import io.firth.gateway.KafkaOptions;
import io.firth.gateway.backend.Backend;
import io.firth.kafka.coordinator.GroupApis;
import io.firth.kafka.coordinator.KafkaCoordinator;
import io.firth.kafka.coordinator.MembershipApis;
import io.firth.kafka.coordinator.OffsetApis;
import io.firth.kafka.coordinator.TransactionApis;
import io.firth.kafka.coordinator.TransactionLookup;
import io.firth.kafka.fetch.FetchApi;
import io.firth.kafka.fetch.ListOffsetsApi;
import io.firth.kafka.produce.ProduceApi;
import io.firth.kafka.record.SchemaRegistry;
import io.firth.kafka.topic.Brokers;
import io.firth.kafka.topic.Compactor;
import io.firth.kafka.topic.ConfigApis;
import io.firth.kafka.topic.MetadataApis;
import io.firth.kafka.topic.TopicApis;
import io.firth.kafka.topic.TopicDirectory;
import io.firth.kafka.wire.KafkaApis;
import io.firth.kafka.wire.KafkaPort;
import io.firth.server.ServerConfig;

/** Puts the Kafka port together. */
public final class KafkaFrontEnd implements FrontEnd {
    @Override
    public void start(Backend backend, ServerConfig config, Closer parts) {
        Compactor compactor = new Compactor(backend, config);
        parts.register(compactor::close);
        if (KafkaOptions.ENABLED.get(config.options())) {
            KafkaCoordinator coordinator = new KafkaCoordinator(backend, config);
            parts.register(coordinator::close);

            // Made by the first request, which keeps the start short.

            parts.register(new KafkaPort(backend, Suppliers.memoize(() -> apis(backend, config, coordinator))));
        }
    }

    private static KafkaApis apis(Backend backend, ServerConfig config, KafkaCoordinator coordinator) {
        KafkaApis apis = new KafkaApis();
        TopicDirectory topics = new TopicDirectory(backend);
        Brokers brokers = new Brokers(backend.server());
        new MetadataApis(topics, brokers, KafkaOptions.AUTO_CREATE.get(config.options())).addTo(apis);
        new TopicApis(topics, brokers).addTo(apis);
        new ConfigApis(topics, brokers, config.options()).addTo(apis);
        new ProduceApi(
                        topics,
                        new TransactionLookup(backend),
                        new SchemaRegistry(config.options()),
                        config.clock(),
                        backend.server().metrics())
                .addTo(apis);
        new FetchApi(topics).addTo(apis);
        new ListOffsetsApi(topics).addTo(apis);
        new MembershipApis(coordinator).addTo(apis);
        new GroupApis(coordinator).addTo(apis);
        new OffsetApis(coordinator, topics).addTo(apis);
        new TransactionApis(coordinator, topics).addTo(apis);
        return apis;
    }
}
