package io.firth.kafka.topic;

import static io.firth.ErrorCode.INVALID_OPTION;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Sets;
import io.firth.client.write.TableCommands;
import io.firth.gateway.KafkaOptions;
import io.firth.kafka.wire.KafkaApis;
import io.firth.kafka.wire.KafkaCall;
import io.firth.kafka.wire.KafkaErrors;
import io.firth.proto.AlterTable;
import io.firth.proto.Grant;
import io.firth.proto.TableMeta;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.AlterConfigsResponseData;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData.DescribeConfigsResource;
import org.apache.kafka.common.message.DescribeConfigsResponseData;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsResourceResult;
import org.apache.kafka.common.message.DescribeConfigsResponseData.DescribeConfigsResult;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.message.IncrementalAlterConfigsResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;
import org.apache.kafka.common.requests.DescribeConfigsResponse.ConfigSource;
import org.jspecify.annotations.Nullable;

/** Shows and changes the settings of topics. Those of brokers are only shown. */
public record ConfigApis(TopicDirectory topics, Brokers brokers, Map<String, String> serverOptions) {
    public void addTo(KafkaApis apis) {
        apis.add(ApiKeys.DESCRIBE_CONFIGS, 4, DescribeConfigsRequestData.class, this::describe);
        apis.add(ApiKeys.ALTER_CONFIGS, 2, AlterConfigsRequestData.class, this::replace);
        apis.add(ApiKeys.INCREMENTAL_ALTER_CONFIGS, 1, IncrementalAlterConfigsRequestData.class, this::change);
    }

    /** With the defaults of those that are not set. */
    static List<DescribeConfigsResourceResult> entries(TableSpec table) {
        Map<String, String> set = TopicConfigs.of(table);
        SortedMap<String, String> all = TopicConfigs.defaults();
        all.putAll(set);
        return all.entrySet().stream()
                .map(setting -> entry(
                        setting,
                        set.containsKey(setting.getKey()) ? ConfigSource.TOPIC_CONFIG : ConfigSource.DEFAULT_CONFIG))
                .toList();
    }

    private static DescribeConfigsResourceResult entry(Map.Entry<String, String> setting, ConfigSource source) {
        return new DescribeConfigsResourceResult()
                .setName(setting.getKey())
                .setValue(setting.getValue())
                .setConfigSource(source.id())
                .setReadOnly(source == ConfigSource.STATIC_BROKER_CONFIG);
    }

    private List<DescribeConfigsResourceResult> brokerEntries() {
        return new TreeMap<>(Map.of(
                        "auto.create.topics.enable",
                        KafkaOptions.AUTO_CREATE.get(serverOptions).toString(),
                        "num.partitions",
                        "1",
                        "default.replication.factor",
                        Integer.toString(brokers.replicationFactor()),
                        "log.cleanup.policy",
                        "delete",
                        "log.retention.ms",
                        "-1",
                        "message.max.bytes",
                        requireNonNull(TopicConfigs.defaults().get("max.message.bytes"))))
                .entrySet().stream()
                        .map(setting -> entry(setting, ConfigSource.STATIC_BROKER_CONFIG))
                        .toList();
    }

    private DescribeConfigsResponseData describe(KafkaCall<DescribeConfigsRequestData> call) {
        DescribeConfigsResponseData response = new DescribeConfigsResponseData();
        for (DescribeConfigsResource resource : call.body().resources()) {
            DescribeConfigsResult result = new DescribeConfigsResult()
                    .setResourceType(resource.resourceType())
                    .setResourceName(resource.resourceName());
            ApiError error = KafkaErrors.attempt(() -> {
                List<DescribeConfigsResourceResult> all = resource.resourceType() == ConfigResource.Type.BROKER.id()
                        ? brokerEntries()
                        : entries(table(call, Grant.Right.READ, resource.resourceType(), resource.resourceName()));
                List<String> wanted = resource.configurationKeys();
                result.setConfigs(all.stream()
                        .filter(entry -> wanted == null || wanted.isEmpty() || wanted.contains(entry.name()))
                        .toList());
            });
            response.results().add(result.setErrorCode(error.error().code()).setErrorMessage(error.message()));
        }
        return response;
    }

    private TableSpec table(KafkaCall<?> call, Grant.Right right, byte type, String name) {
        if (type != ConfigResource.Type.TOPIC.id()) {
            throw Errors.INVALID_REQUEST.exception(
                    "Only topics have settings here. A server's options are in its config file.");
        }
        return topics.latest(call.caller(), right, name).table();
    }

    /**
     * It keeps the table's own options that are not named, since tools that know only Kafka's would take the lake away.
     */
    private AlterConfigsResponseData replace(KafkaCall<AlterConfigsRequestData> call) {
        AlterConfigsResponseData response = new AlterConfigsResponseData();
        for (AlterConfigsRequestData.AlterConfigsResource resource : call.body().resources()) {
            ApiError error = alter(
                    call,
                    resource.resourceType(),
                    resource.resourceName(),
                    call.body().validateOnly(),
                    settings -> {
                        settings.keySet().removeIf(name -> !TopicConfigs.isOption(name));
                        resource.configs()
                                .forEach(config -> settings.put(config.name(), given(config.name(), config.value())));
                    });
            response.responses()
                    .add(new AlterConfigsResponseData.AlterConfigsResourceResponse()
                            .setResourceType(resource.resourceType())
                            .setResourceName(resource.resourceName())
                            .setErrorCode(error.error().code())
                            .setErrorMessage(error.message()));
        }
        return response;
    }

    private IncrementalAlterConfigsResponseData change(KafkaCall<IncrementalAlterConfigsRequestData> call) {
        IncrementalAlterConfigsResponseData response = new IncrementalAlterConfigsResponseData();
        for (IncrementalAlterConfigsRequestData.AlterConfigsResource resource :
                call.body().resources()) {
            ApiError error = alter(
                    call,
                    resource.resourceType(),
                    resource.resourceName(),
                    call.body().validateOnly(),
                    settings -> resource.configs().forEach(config -> change(settings, config)));
            response.responses()
                    .add(new IncrementalAlterConfigsResponseData.AlterConfigsResourceResponse()
                            .setResourceType(resource.resourceType())
                            .setResourceName(resource.resourceName())
                            .setErrorCode(error.error().code())
                            .setErrorMessage(error.message()));
        }
        return response;
    }

    private static void change(
            Map<String, String> settings, IncrementalAlterConfigsRequestData.AlterableConfig config) {
        AlterConfigOp.OpType operation = AlterConfigOp.OpType.forId(config.configOperation());
        if (operation == AlterConfigOp.OpType.DELETE) {
            settings.remove(config.name());
        } else if (operation == AlterConfigOp.OpType.SET) {
            settings.put(config.name(), given(config.name(), config.value()));
        } else if (operation != null && config.name().equals(TopicConfigs.POLICY)) {
            Set<String> present = TopicConfigs.policies(settings.getOrDefault(TopicConfigs.POLICY, "delete"));
            Set<String> named = TopicConfigs.policies(given(config.name(), config.value()));
            settings.put(
                    config.name(),
                    String.join(
                            ",",
                            operation == AlterConfigOp.OpType.APPEND
                                    ? Sets.union(present, named)
                                    : Sets.difference(present, named)));
        } else {
            throw INVALID_OPTION.error("'%s' is no list, so it can only be set or deleted.", config.name());
        }
    }

    static String given(String name, @Nullable String value) {
        if (value == null) {
            throw INVALID_OPTION.error("The setting '%s' has no value.", name);
        }
        return value;
    }

    private ApiError alter(
            KafkaCall<?> call, byte type, String name, boolean onlyChecks, Consumer<Map<String, String>> change) {
        return KafkaErrors.attempt(() -> {
            TableSpec table = table(call, Grant.Right.ADMIN, type, name);
            Map<String, String> settings = TopicConfigs.of(table);
            change.accept(settings);
            AlterTable.Builder alteration = TopicConfigs.alteration(table, settings);
            call.caller().checkMaySet(alteration.getSetMap());
            if (onlyChecks) {
                TableMeta unused = TableRules.check(table.meta().toBuilder()
                        .putAllOptions(alteration.getSetMap())
                        .build());
            } else {
                TableCommands.alter(call.cluster(), alteration);
                topics.forget(name);
            }
        });
    }
}
