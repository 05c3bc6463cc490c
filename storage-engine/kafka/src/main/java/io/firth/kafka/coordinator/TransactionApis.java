package io.firth.kafka.coordinator;

import io.firth.kafka.coordinator.Transactions.Named;
import io.firth.kafka.topic.Topic;
import io.firth.kafka.topic.TopicDirectory;
import io.firth.kafka.wire.KafkaApis;
import io.firth.kafka.wire.KafkaCall;
import io.firth.kafka.wire.KafkaErrors;
import io.firth.proto.Grant;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.apache.kafka.common.message.AddOffsetsToTxnRequestData;
import org.apache.kafka.common.message.AddOffsetsToTxnResponseData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData.AddPartitionsToTxnTopic;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData.AddPartitionsToTxnPartitionResult;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData.AddPartitionsToTxnTopicResult;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitResponseData;
import org.apache.kafka.common.message.TxnOffsetCommitResponseData.TxnOffsetCommitResponsePartition;
import org.apache.kafka.common.message.TxnOffsetCommitResponseData.TxnOffsetCommitResponseTopic;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/**
 * The calls of idempotent and transactional producers, in the versions where a producer names what its transaction
 * writes.
 */
public record TransactionApis(KafkaCoordinator coordinator, TopicDirectory topics) {
    public void addTo(KafkaApis apis) {
        apis.add(ApiKeys.INIT_PRODUCER_ID, 4, InitProducerIdRequestData.class, this::start);
        apis.add(ApiKeys.ADD_PARTITIONS_TO_TXN, 3, AddPartitionsToTxnRequestData.class, this::addPartitions);
        apis.add(ApiKeys.ADD_OFFSETS_TO_TXN, 3, AddOffsetsToTxnRequestData.class, call -> {
            AddOffsetsToTxnRequestData request = call.body();
            run(all -> all.addTables(
                    named(call, request.transactionalId(), request.producerId(), request.producerEpoch()), Set.of()));
            return new AddOffsetsToTxnResponseData();
        });
        apis.add(ApiKeys.TXN_OFFSET_COMMIT, 3, TxnOffsetCommitRequestData.class, this::commitOffsets);
        apis.add(ApiKeys.END_TXN, 3, EndTxnRequestData.class, call -> {
            EndTxnRequestData request = call.body();
            run(all -> all.end(
                    named(call, request.transactionalId(), request.producerId(), request.producerEpoch()),
                    request.committed()));
            return new EndTxnResponseData();
        });
    }

    private static Named named(KafkaCall<?> call, String id, long producerId, short epoch) {
        return new Named(
                call.caller(),
                id,
                producerId,
                epoch,
                call.version() >= 2 ? Errors.PRODUCER_FENCED : Errors.INVALID_PRODUCER_EPOCH);
    }

    private void run(Consumer<Transactions> work) {
        Transactions unused = coordinator.with(state -> {
            work.accept(state.transactions());
            return state.transactions();
        });
    }

    private InitProducerIdResponseData start(KafkaCall<InitProducerIdRequestData> call) {
        InitProducerIdRequestData request = call.body();
        String id = request.transactionalId();
        if (id == null) {
            return new InitProducerIdResponseData().setProducerId(Transactions.newProducerId());
        }
        StoredTransaction started = coordinator.with(state -> state.transactions()
                .start(
                        new Named(
                                call.caller(),
                                id,
                                request.producerId(),
                                request.producerEpoch(),
                                call.version() >= 4 ? Errors.PRODUCER_FENCED : Errors.INVALID_PRODUCER_EPOCH),
                        request.transactionTimeoutMs()));
        return new InitProducerIdResponseData()
                .setProducerId(started.producerId())
                .setProducerEpoch(started.epoch());
    }

    /** It adds all of them or none. */
    private AddPartitionsToTxnResponseData addPartitions(KafkaCall<AddPartitionsToTxnRequestData> call) {
        AddPartitionsToTxnRequestData request = call.body();
        Set<Long> tables = new TreeSet<>();
        Map<String, Errors> refusals = new HashMap<>();
        for (AddPartitionsToTxnTopic wanted : request.v3AndBelowTopics()) {
            Errors error = KafkaErrors.attempt(() -> {
                        Topic topic = topics.latest(call.caller(), Grant.Right.WRITE, wanted.name());
                        wanted.partitions().forEach(topic::checkHas);
                        tables.add(topic.table().id());
                        topics.deadLettersOf(call.access(), topic)
                                .ifPresent(other -> tables.add(other.table().id()));
                    })
                    .error();
            if (error != Errors.NONE) {
                refusals.put(
                        wanted.name(),
                        error == Errors.NOT_LEADER_OR_FOLLOWER ? Errors.COORDINATOR_NOT_AVAILABLE : error);
            }
        }
        if (refusals.isEmpty()) {
            run(all -> all.addTables(
                    named(
                            call,
                            request.v3AndBelowTransactionalId(),
                            request.v3AndBelowProducerId(),
                            request.v3AndBelowProducerEpoch()),
                    tables));
        }
        AddPartitionsToTxnResponseData response = new AddPartitionsToTxnResponseData();
        for (AddPartitionsToTxnTopic wanted : request.v3AndBelowTopics()) {
            Errors error = refusals.getOrDefault(
                    wanted.name(), refusals.isEmpty() ? Errors.NONE : Errors.OPERATION_NOT_ATTEMPTED);
            AddPartitionsToTxnTopicResult results = new AddPartitionsToTxnTopicResult().setName(wanted.name());
            wanted.partitions()
                    .forEach(index -> results.resultsByPartition()
                            .add(new AddPartitionsToTxnPartitionResult()
                                    .setPartitionIndex(index)
                                    .setPartitionErrorCode(error.code())));
            response.resultsByTopicV3AndBelow().add(results);
        }
        return response;
    }

    private TxnOffsetCommitResponseData commitOffsets(KafkaCall<TxnOffsetCommitRequestData> call) {
        TxnOffsetCommitRequestData request = call.body();
        OffsetBatch offsets = new OffsetBatch(call.caller(), request.groupId(), topics, coordinator.now());
        TxnOffsetCommitResponseData response = new TxnOffsetCommitResponseData()
                .setTopics(request.topics().stream()
                        .map(topic -> new TxnOffsetCommitResponseTopic()
                                .setName(topic.name())
                                .setPartitions(topic.partitions().stream()
                                        .map(partition -> new TxnOffsetCommitResponsePartition()
                                                .setPartitionIndex(partition.partitionIndex())
                                                .setErrorCode(offsets.add(
                                                        topic.name(),
                                                        partition.partitionIndex(),
                                                        partition.committedOffset(),
                                                        partition.committedMetadata())))
                                        .toList()))
                        .toList());

        // Under the group's lock, so that the partitions' next owner finds these offsets pending.

        return offsets.accepted().isEmpty()
                ? response
                : coordinator.with(state -> state.groups().on(call.caller(), request.groupId(), group -> {
                    group.checkMayCommit(
                            request.memberId(), request.groupInstanceId(), request.generationIdOrMemberEpoch(), true);
                    group.ensureStored();
                    state.transactions()
                            .addOffsets(
                                    new Named(
                                            call.caller(),
                                            request.transactionalId(),
                                            request.producerId(),
                                            request.producerEpoch(),
                                            Errors.INVALID_PRODUCER_EPOCH),
                                    offsets.accepted());
                    return response;
                }));
    }
}
