package io.firth.kafka.coordinator;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.Multimaps;
import io.firth.client.kafka.StoredGroup;
import io.firth.client.kafka.StoredOffset;
import io.firth.kafka.topic.TopicDirectory;
import io.firth.kafka.wire.BoundedReader;
import io.firth.kafka.wire.KafkaApis;
import io.firth.kafka.wire.KafkaCall;
import io.firth.kafka.wire.KafkaErrors;
import io.firth.proto.Grant;
import io.firth.spec.TableSpec;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.consumer.internals.ConsumerProtocol;
import org.apache.kafka.common.message.ConsumerProtocolSubscription;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitResponseData;
import org.apache.kafka.common.message.OffsetCommitResponseData.OffsetCommitResponsePartition;
import org.apache.kafka.common.message.OffsetCommitResponseData.OffsetCommitResponseTopic;
import org.apache.kafka.common.message.OffsetDeleteRequestData;
import org.apache.kafka.common.message.OffsetDeleteRequestData.OffsetDeleteRequestTopic;
import org.apache.kafka.common.message.OffsetDeleteResponseData;
import org.apache.kafka.common.message.OffsetDeleteResponseData.OffsetDeleteResponsePartition;
import org.apache.kafka.common.message.OffsetDeleteResponseData.OffsetDeleteResponseTopic;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopics;
import org.apache.kafka.common.message.OffsetFetchResponseData;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponseGroup;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponsePartition;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponsePartitions;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponseTopic;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponseTopics;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** Commits, fetches and deletes the offsets of consumer groups. */
public record OffsetApis(KafkaCoordinator coordinator, TopicDirectory topics) {
    public void addTo(KafkaApis apis) {
        apis.add(ApiKeys.OFFSET_COMMIT, 8, OffsetCommitRequestData.class, this::commit);
        apis.add(ApiKeys.OFFSET_FETCH, 8, OffsetFetchRequestData.class, this::fetch);
        apis.add(ApiKeys.OFFSET_DELETE, 0, OffsetDeleteRequestData.class, this::delete);
    }

    private OffsetCommitResponseData commit(KafkaCall<OffsetCommitRequestData> call) {
        OffsetCommitRequestData request = call.body();
        OffsetBatch offsets = new OffsetBatch(call.caller(), request.groupId(), topics, coordinator.now());
        OffsetCommitResponseData response = new OffsetCommitResponseData()
                .setTopics(request.topics().stream()
                        .map(topic -> new OffsetCommitResponseTopic()
                                .setName(topic.name())
                                .setPartitions(topic.partitions().stream()
                                        .map(partition -> new OffsetCommitResponsePartition()
                                                .setPartitionIndex(partition.partitionIndex())
                                                .setErrorCode(offsets.add(
                                                        topic.name(),
                                                        partition.partitionIndex(),
                                                        partition.committedOffset(),
                                                        partition.committedMetadata())))
                                        .toList()))
                        .toList());
        return offsets.accepted().isEmpty()
                ? response
                : coordinator.with(state -> state.groups().on(call.caller(), request.groupId(), group -> {
                    group.checkMayCommit(
                            request.memberId(), request.groupInstanceId(), request.generationIdOrMemberEpoch(), false);
                    group.ensureStored();
                    state.store()
                            .write(changes -> offsets.accepted()
                                    .forEach(offset -> changes.put(StoredOffset.TABLE, offset.toRow())));
                    return response;
                }));
    }

    private OffsetFetchResponseData fetch(KafkaCall<OffsetFetchRequestData> call) {
        OffsetFetchRequestData request = call.body();
        if (call.version() >= 8) {
            return new OffsetFetchResponseData()
                    .setGroups(request.groups().stream()
                            .map(group -> {
                                OffsetFetchResponseGroup result =
                                        new OffsetFetchResponseGroup().setGroupId(group.groupId());
                                return result.setErrorCode(KafkaErrors.attempt(
                                                () -> result.setTopics(fetch(call, group.groupId(), group.topics())))
                                        .error()
                                        .code());
                            })
                            .toList());
        }
        List<OffsetFetchRequestTopics> wanted = request.topics() == null
                ? null
                : Lists.transform(
                        request.topics(),
                        topic -> new OffsetFetchRequestTopics()
                                .setName(topic.name())
                                .setPartitionIndexes(topic.partitionIndexes()));
        return new OffsetFetchResponseData()
                .setTopics(fetch(call, request.groupId(), wanted).stream()
                        .map(topic -> new OffsetFetchResponseTopic()
                                .setName(topic.name())
                                .setPartitions(topic.partitions().stream()
                                        .map(partition -> new OffsetFetchResponsePartition()
                                                .setPartitionIndex(partition.partitionIndex())
                                                .setCommittedOffset(partition.committedOffset())
                                                .setMetadata(partition.metadata())
                                                .setErrorCode(partition.errorCode()))
                                        .toList()))
                        .toList());
    }

    /** Of all that the caller may read, if no topics are named. */
    private List<OffsetFetchResponseTopics> fetch(
            KafkaCall<OffsetFetchRequestData> call, String id, @Nullable List<OffsetFetchRequestTopics> wanted) {
        return coordinator.with(state -> {

            // First, since a transaction that ends meanwhile has then stored its offsets.

            Set<List<Object>> unstable =
                    call.body().requireStable() ? state.transactions().pendingIn(id) : Set.of();
            List<StoredOffset> stored = state.groups()
                    .ifPresent(call.caller(), id, group -> state.store().offsetsOf(id), List::of);
            ListMultimap<String, StoredOffset> byTopic = Multimaps.index(stored, StoredOffset::topic);
            List<OffsetFetchResponseTopics> results = new ArrayList<>();
            for (OffsetFetchRequestTopics topic : wanted != null
                    ? wanted
                    : byTopic.keySet().stream()
                            .map(name -> new OffsetFetchRequestTopics()
                                    .setName(name)
                                    .setPartitionIndexes(Lists.transform(byTopic.get(name), StoredOffset::partition)))
                            .toList()) {
                Map<Integer, StoredOffset> valid = new HashMap<>();
                Errors refusal = KafkaErrors.attempt(() -> {
                            TableSpec table = topics.latest(call.caller(), Grant.Right.READ, topic.name())
                                    .table();
                            byTopic.get(topic.name()).stream()
                                    .filter(offset -> offset.isOf(table))
                                    .forEach(offset -> valid.put(offset.partition(), offset));
                        })
                        .error();
                if (!Set.of(
                                Errors.NONE,
                                Errors.UNKNOWN_TOPIC_OR_PARTITION,
                                Errors.INVALID_TOPIC_EXCEPTION,
                                Errors.TOPIC_AUTHORIZATION_FAILED)
                        .contains(refusal)) {
                    throw Errors.COORDINATOR_NOT_AVAILABLE.exception();
                }
                List<OffsetFetchResponsePartitions> partitions = topic.partitionIndexes().stream()
                        .distinct()
                        .filter(index -> wanted != null || valid.containsKey(index))
                        .map(index -> describe(
                                index,
                                valid.get(index),
                                refusal == Errors.TOPIC_AUTHORIZATION_FAILED
                                        ? refusal
                                        : unstable.contains(List.of(topic.name(), index))
                                                ? Errors.UNSTABLE_OFFSET_COMMIT
                                                : Errors.NONE))
                        .toList();
                if (!partitions.isEmpty()) {
                    results.add(new OffsetFetchResponseTopics()
                            .setName(topic.name())
                            .setPartitions(partitions));
                }
            }
            return results;
        });
    }

    private static OffsetFetchResponsePartitions describe(int partition, @Nullable StoredOffset stored, Errors error) {
        OffsetFetchResponsePartitions described = new OffsetFetchResponsePartitions()
                .setPartitionIndex(partition)
                .setErrorCode(error.code())
                .setCommittedOffset(-1);
        return stored == null || error != Errors.NONE
                ? described
                : described.setCommittedOffset(stored.offset()).setMetadata(stored.metadata());
    }

    private OffsetDeleteResponseData delete(KafkaCall<OffsetDeleteRequestData> call) {
        String id = call.body().groupId();
        return coordinator.with(state -> state.groups()
                .ifPresent(
                        call.caller(),
                        id,
                        group -> {
                            Set<String> subscribed = subscriptions(group.stored());
                            OffsetBatch offsets = new OffsetBatch(call.caller(), id, topics, coordinator.now());
                            OffsetDeleteResponseData response = new OffsetDeleteResponseData();
                            for (OffsetDeleteRequestTopic topic : call.body().topics()) {
                                OffsetDeleteResponseTopic results =
                                        new OffsetDeleteResponseTopic().setName(topic.name());
                                topic.partitions()
                                        .forEach(partition -> results.partitions()
                                                .add(new OffsetDeleteResponsePartition()
                                                        .setPartitionIndex(partition.partitionIndex())
                                                        .setErrorCode(
                                                                subscribed.contains(topic.name())
                                                                        ? Errors.GROUP_SUBSCRIBED_TO_TOPIC.code()
                                                                        : offsets.add(
                                                                                topic.name(),
                                                                                partition.partitionIndex(),
                                                                                0,
                                                                                ""))));
                                response.topics().add(results);
                            }
                            state.store()
                                    .write(changes -> offsets.accepted()
                                            .forEach(offset -> changes.delete(StoredOffset.TABLE, offset.toRow())));
                            return response;
                        },
                        () -> {
                            throw Errors.GROUP_ID_NOT_FOUND.exception();
                        }));
    }

    private static Set<String> subscriptions(StoredGroup group) {
        if (!group.members().isEmpty() && !group.protocolType().equals(ConsumerProtocol.PROTOCOL_TYPE)) {
            throw Errors.NON_EMPTY_GROUP.exception();
        }
        try {

            // Every version of a subscription begins as the first does.

            return group.members().stream()
                    .flatMap(member -> new ConsumerProtocolSubscription(
                                    new BoundedReader(
                                            ByteBuffer.wrap(member.metadata()).position(Short.BYTES)),
                                    (short) 0)
                            .topics().stream())
                    .collect(toSet());
        } catch (RuntimeException unreadable) {
            throw Errors.NON_EMPTY_GROUP.exception();
        }
    }
}
