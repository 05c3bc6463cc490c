package io.firth.kafka.topic;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Strings;
import com.google.common.base.Suppliers;
import com.google.common.collect.Maps;
import io.firth.kafka.wire.KafkaApis;
import io.firth.kafka.wire.KafkaCall;
import io.firth.kafka.wire.KafkaErrors;
import io.firth.proto.Grant;
import io.firth.proto.PartitionMeta;
import io.firth.proto.ReplicaReport;
import io.firth.server.cluster.ObservedCluster;
import io.firth.spec.TableSpec;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.function.Supplier;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.message.DescribeClusterResponseData;
import org.apache.kafka.common.message.DescribeClusterResponseData.DescribeClusterBroker;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.FindCoordinatorResponseData.Coordinator;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataRequestData.MetadataRequestTopic;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseBroker;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponsePartition;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseTopic;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;

/** Tells clients of the brokers and the topics. */
public record MetadataApis(TopicDirectory topics, Brokers brokers, boolean createsTopics) {
    public void addTo(KafkaApis apis) {
        apis.add(ApiKeys.METADATA, 12, MetadataRequestData.class, this::metadata);
        apis.add(ApiKeys.DESCRIBE_CLUSTER, 0, DescribeClusterRequestData.class, this::cluster);
        apis.add(ApiKeys.FIND_COORDINATOR, 4, FindCoordinatorRequestData.class, this::coordinator);
    }

    private MetadataResponseData metadata(KafkaCall<MetadataRequestData> call) {

        // Every broker takes the controller's calls.

        MetadataResponseData response = new MetadataResponseData()
                .setClusterId(brokers.clusterId())
                .setControllerId(brokers.server().id());
        brokers.list(call.client().listener())
                .forEach(broker -> response.brokers()
                        .add(new MetadataResponseBroker()
                                .setNodeId(broker.id())
                                .setHost(broker.address().getHost())
                                .setPort(broker.address().getPort())
                                .setRack(Strings.emptyToNull(broker.rack()))));
        List<MetadataRequestTopic> wanted = call.body().topics();
        Supplier<SortedMap<String, TableSpec>> all = Suppliers.memoize(() -> topics.list(call.access()));
        if (wanted == null || (wanted.isEmpty() && call.version() == 0)) {
            all.get().keySet().stream()
                    .map(name -> describe(name, () -> topics.recent(call.caller(), Grant.Right.READ, name)))
                    .filter(topic -> topic.errorCode() != Errors.UNKNOWN_TOPIC_OR_PARTITION.code())
                    .forEach(response.topics()::add);
            return response;
        }
        Supplier<Map<Uuid, String>> names = Suppliers.memoize(() -> Maps.uniqueIndex(
                all.get().keySet(), name -> Topic.idOf(requireNonNull(all.get().get(name)))));
        for (MetadataRequestTopic topic : new LinkedHashSet<>(wanted)) {
            String name = topic.topicId().equals(Uuid.ZERO_UUID)
                    ? Strings.nullToEmpty(topic.name())
                    : names.get().get(topic.topicId());
            response.topics()
                    .add(
                            name == null
                                    ? new MetadataResponseTopic()
                                            .setName(call.version() < 12 ? "" : null)
                                            .setTopicId(topic.topicId())
                                            .setErrorCode(Errors.UNKNOWN_TOPIC_ID.code())
                                    : describe(name, () -> findOrCreate(call, name)));
        }
        return response;
    }

    private Topic findOrCreate(KafkaCall<MetadataRequestData> call, String name) {
        return topics.find(call.caller(), Grant.Right.READ, name).orElseGet(() -> {
            if (createsTopics && call.body().allowAutoTopicCreation()) {

                // Another client may have been first, or this one may not make topics.

                ApiError unused = KafkaErrors.attempt(
                        () -> topics.create(call.access(), name, 1, TopicConfigs.toOptions(Map.of()), false));
            }
            return topics.latest(call.caller(), Grant.Right.READ, name);
        });
    }

    private MetadataResponseTopic describe(String name, Supplier<Topic> finding) {
        MetadataResponseTopic described = new MetadataResponseTopic().setName(name);
        Errors error = KafkaErrors.attempt(() -> {
                    Topic topic = finding.get();
                    ObservedCluster seen = brokers.server().observed();
                    Map<Integer, ReplicaReport> groups = new HashMap<>();
                    PartitionMeta open = topic.log().open();
                    described.setTopicId(topic.id());
                    for (int index = 0; index < topic.log().partitions(); index++) {
                        ReplicaReport group = groups.computeIfAbsent(
                                open.getBucketPlacements(index % open.getBucketPlacementsCount()), seen::group);
                        boolean isLed = group.getLeader() != 0 && seen.isAlive(group.getLeader());
                        described
                                .partitions()
                                .add(new MetadataResponsePartition()
                                        .setPartitionIndex(index)
                                        .setLeaderId(isLed ? group.getLeader() : -1)
                                        .setErrorCode((isLed ? Errors.NONE : Errors.LEADER_NOT_AVAILABLE).code())
                                        .setReplicaNodes(group.getMembersList())
                                        .setIsrNodes(group.getInSyncList())
                                        .setOfflineReplicas(group.getMembersList().stream()
                                                .filter(id -> !seen.isAlive(id))
                                                .toList()));
                    }
                })
                .error();
        return described.setErrorCode(
                (error == Errors.NOT_LEADER_OR_FOLLOWER ? Errors.LEADER_NOT_AVAILABLE : error).code());
    }

    private DescribeClusterResponseData cluster(KafkaCall<DescribeClusterRequestData> call) {
        DescribeClusterResponseData response = new DescribeClusterResponseData()
                .setClusterId(brokers.clusterId())
                .setControllerId(brokers.server().id());
        brokers.list(call.client().listener())
                .forEach(broker -> response.brokers()
                        .add(new DescribeClusterBroker()
                                .setBrokerId(broker.id())
                                .setHost(broker.address().getHost())
                                .setPort(broker.address().getPort())
                                .setRack(Strings.emptyToNull(broker.rack()))));
        return response;
    }

    private FindCoordinatorResponseData coordinator(KafkaCall<FindCoordinatorRequestData> call) {
        int leader = brokers.coordinator();
        Coordinator found = brokers.list(call.client().listener()).stream()
                .filter(broker -> broker.id() == leader)
                .findAny()
                .map(broker -> new Coordinator()
                        .setNodeId(leader)
                        .setHost(broker.address().getHost())
                        .setPort(broker.address().getPort()))
                .orElseGet(() -> new Coordinator()
                        .setNodeId(-1)
                        .setPort(-1)
                        .setErrorCode(Errors.COORDINATOR_NOT_AVAILABLE.code()));
        return call.version() < 4
                ? new FindCoordinatorResponseData()
                        .setErrorCode(found.errorCode())
                        .setNodeId(found.nodeId())
                        .setHost(found.host())
                        .setPort(found.port())
                : new FindCoordinatorResponseData()
                        .setCoordinators(call.body().coordinatorKeys().stream()
                                .map(key -> found.duplicate().setKey(key))
                                .toList());
    }
}
