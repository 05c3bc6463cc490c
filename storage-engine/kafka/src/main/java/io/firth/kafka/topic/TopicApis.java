package io.firth.kafka.topic;

import com.google.common.base.Suppliers;
import com.google.common.collect.Lists;
import io.firth.client.Connection;
import io.firth.client.kafka.TopicLogs;
import io.firth.client.read.Cut;
import io.firth.kafka.wire.KafkaApis;
import io.firth.kafka.wire.KafkaCall;
import io.firth.kafka.wire.KafkaErrors;
import io.firth.proto.Change;
import io.firth.proto.Grant;
import io.firth.proto.RaiseFloors;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.spec.TopicLog;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.SortedMap;
import java.util.function.Supplier;
import org.apache.kafka.common.message.CreatePartitionsRequestData;
import org.apache.kafka.common.message.CreatePartitionsRequestData.CreatePartitionsTopic;
import org.apache.kafka.common.message.CreatePartitionsResponseData;
import org.apache.kafka.common.message.CreatePartitionsResponseData.CreatePartitionsTopicResult;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopic;
import org.apache.kafka.common.message.CreateTopicsResponseData;
import org.apache.kafka.common.message.CreateTopicsResponseData.CreatableTopicConfigs;
import org.apache.kafka.common.message.CreateTopicsResponseData.CreatableTopicResult;
import org.apache.kafka.common.message.DeleteRecordsRequestData;
import org.apache.kafka.common.message.DeleteRecordsRequestData.DeleteRecordsPartition;
import org.apache.kafka.common.message.DeleteRecordsRequestData.DeleteRecordsTopic;
import org.apache.kafka.common.message.DeleteRecordsResponseData;
import org.apache.kafka.common.message.DeleteRecordsResponseData.DeleteRecordsPartitionResult;
import org.apache.kafka.common.message.DeleteRecordsResponseData.DeleteRecordsTopicResult;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DeleteTopicsRequestData.DeleteTopicState;
import org.apache.kafka.common.message.DeleteTopicsResponseData;
import org.apache.kafka.common.message.DeleteTopicsResponseData.DeletableTopicResult;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;
import org.apache.kafka.common.requests.DeleteRecordsRequest;

/** Makes, grows, trims and deletes topics. */
public record TopicApis(TopicDirectory topics, Brokers brokers) {
    public void addTo(KafkaApis apis) {
        apis.add(ApiKeys.CREATE_TOPICS, 7, CreateTopicsRequestData.class, this::create);
        apis.add(ApiKeys.CREATE_PARTITIONS, 3, CreatePartitionsRequestData.class, this::grow);
        apis.add(ApiKeys.DELETE_RECORDS, 2, DeleteRecordsRequestData.class, this::trim);
        apis.add(ApiKeys.DELETE_TOPICS, 6, DeleteTopicsRequestData.class, this::delete);
    }

    private CreateTopicsResponseData create(KafkaCall<CreateTopicsRequestData> call) {
        CreateTopicsResponseData response = new CreateTopicsResponseData();
        for (CreatableTopic topic : call.body().topics()) {
            CreatableTopicResult result = new CreatableTopicResult().setName(topic.name());
            ApiError error = KafkaErrors.attempt(() -> {
                int partitions = checkPartitions(topic.numPartitions() == -1 ? 1 : topic.numPartitions(), 0);
                checkReplicas(topic.replicationFactor(), !topic.assignments().isEmpty());
                Map<String, String> settings = new HashMap<>();
                topic.configs()
                        .forEach(
                                config -> settings.put(config.name(), ConfigApis.given(config.name(), config.value())));
                TableSpec table = topics.create(
                        call.access(),
                        topic.name(),
                        partitions,
                        TopicConfigs.toOptions(settings),
                        call.body().validateOnly());
                result.setTopicId(Topic.idOf(table))
                        .setNumPartitions(partitions)
                        .setReplicationFactor((short) brokers.replicationFactor())
                        .setConfigs(ConfigApis.entries(table).stream()
                                .map(entry -> new CreatableTopicConfigs()
                                        .setName(entry.name())
                                        .setValue(entry.value())
                                        .setConfigSource(entry.configSource()))
                                .toList());
            });
            response.topics().add(result.setErrorCode(error.error().code()).setErrorMessage(error.message()));
        }
        return response;
    }

    private static int checkPartitions(int count, int present) {
        if (count <= present || count > Bucket.MAX_COUNT) {
            throw Errors.INVALID_PARTITIONS.exception(
                    "The number of partitions must be from %d to %d.".formatted(present + 1, Bucket.MAX_COUNT));
        }
        return count;
    }

    /** A topic has the cluster's number of replicas, which may be more than it asks for. */
    private void checkReplicas(int factor, boolean assigned) {
        if (assigned) {
            throw Errors.INVALID_REPLICA_ASSIGNMENT.exception("Firth places the replicas itself.");
        }
        if (factor != -1 && (factor < 1 || factor > brokers.replicationFactor())) {
            throw Errors.INVALID_REPLICATION_FACTOR.exception(
                    "The replication factor must be from 1 to %d, which this cluster has."
                            .formatted(brokers.replicationFactor()));
        }
    }

    private CreatePartitionsResponseData grow(KafkaCall<CreatePartitionsRequestData> call) {
        CreatePartitionsResponseData response = new CreatePartitionsResponseData();
        for (CreatePartitionsTopic wanted : call.body().topics()) {
            ApiError error = KafkaErrors.attempt(() -> {
                Topic topic = topics.latest(call.caller(), Grant.Right.ADMIN, wanted.name());
                int count = checkPartitions(wanted.count(), topic.log().partitions());
                checkReplicas(
                        -1,
                        wanted.assignments() != null && !wanted.assignments().isEmpty());
                if (!call.body().validateOnly()) {
                    new Connection(call.cluster()).admin().rescale(topic.table().path(), count);
                    topics.forget(wanted.name());
                }
            });
            response.results()
                    .add(new CreatePartitionsTopicResult()
                            .setName(wanted.name())
                            .setErrorCode(error.error().code())
                            .setErrorMessage(error.message()));
        }
        return response;
    }

    private DeleteRecordsResponseData trim(KafkaCall<DeleteRecordsRequestData> call) {
        DeleteRecordsResponseData response = new DeleteRecordsResponseData();
        for (DeleteRecordsTopic wanted : call.body().topics()) {
            DeleteRecordsTopicResult results = new DeleteRecordsTopicResult().setName(wanted.name());
            wanted.partitions()
                    .forEach(partition -> results.partitions()
                            .add(new DeleteRecordsPartitionResult()
                                    .setPartitionIndex(partition.partitionIndex())
                                    .setLowWatermark(-1)));
            ApiError error = KafkaErrors.attempt(() -> trim(call, wanted, results));
            if (error.isFailure()) {
                results.partitions()
                        .forEach(result -> result.setErrorCode(error.error().code()));
            }
            response.topics().add(results);
        }
        return response;
    }

    private void trim(KafkaCall<?> call, DeleteRecordsTopic wanted, DeleteRecordsTopicResult results) {
        Topic topic = topics.latest(call.caller(), Grant.Right.ADMIN, wanted.name());
        if (topic.table().keyed()
                || !TopicConfigs.policies(TopicConfigs.of(topic.table()).getOrDefault(TopicConfigs.POLICY, "delete"))
                        .contains("delete")) {
            throw Errors.POLICY_VIOLATION.exception();
        }
        List<TopicLogs.Span> spans = TopicLogs.spans(Cut.take(
                call.cluster(), topic.log().view(), Bucket.of(topic.log().generations()), OptionalLong.empty()));
        RaiseFloors.Builder floors =
                RaiseFloors.newBuilder().setTableId(topic.table().id());
        Map<Integer, Long> starts = new HashMap<>();
        for (DeleteRecordsPartition partition : wanted.partitions()) {
            int index = partition.partitionIndex();
            results.partitions()
                    .find(index)
                    .setErrorCode(KafkaErrors.attempt(() -> {
                                topic.checkHas(index);
                                long start = partition.offset() == DeleteRecordsRequest.HIGH_WATERMARK
                                        ? spans.get(index).end()
                                        : partition.offset();
                                if (start < 0 || start > spans.get(index).end()) {
                                    throw Errors.OFFSET_OUT_OF_RANGE.exception();
                                }
                                starts.put(index, start);
                                topic.log().stretches(index).stream()
                                        .filter(stretch -> stretch.first() < start)
                                        .forEach(stretch -> floors.putWanted(
                                                stretch.bucket().id(),
                                                stretch.inBucket(Math.min(start, stretch.limit()))));
                            })
                            .error()
                            .code());
        }
        call.cluster().change(Change.newBuilder().setTrimLog(floors));
        TopicLog trimmed =
                topics.latest(call.caller(), Grant.Right.ADMIN, wanted.name()).log();

        // A lease, or a lake that lacks them, may keep the records.

        starts.forEach((index, start) -> results.partitions()
                .find(index)
                .setLowWatermark(trimmed.start(index))
                .setErrorCode((trimmed.start(index) < start ? Errors.POLICY_VIOLATION : Errors.NONE).code()));
        new Connection(call.cluster()).admin().expire(topic.table().path());
    }

    private DeleteTopicsResponseData delete(KafkaCall<DeleteTopicsRequestData> call) {
        DeleteTopicsResponseData response = new DeleteTopicsResponseData();
        Supplier<SortedMap<String, TableSpec>> all = Suppliers.memoize(() -> topics.list(call.access()));
        for (DeleteTopicState wanted : call.version() < 6
                ? Lists.transform(call.body().topicNames(), name -> new DeleteTopicState().setName(name))
                : call.body().topics()) {
            DeletableTopicResult result =
                    new DeletableTopicResult().setName(wanted.name()).setTopicId(wanted.topicId());
            ApiError error = KafkaErrors.attempt(() -> {
                String name = wanted.name() != null
                        ? wanted.name()
                        : all.get().entrySet().stream()
                                .filter(topic -> Topic.idOf(topic.getValue()).equals(wanted.topicId()))
                                .findAny()
                                .orElseThrow(Errors.UNKNOWN_TOPIC_ID::exception)
                                .getKey();
                call.access()
                        .dropTable(
                                topics.latest(call.caller(), Grant.Right.ADMIN, name)
                                        .table()
                                        .path(),
                                false);
                topics.forget(name);
                result.setName(name);
            });
            response.responses().add(result.setErrorCode(error.error().code()).setErrorMessage(error.message()));
        }
        return response;
    }
}
