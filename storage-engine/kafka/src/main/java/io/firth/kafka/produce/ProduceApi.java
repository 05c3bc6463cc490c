package io.firth.kafka.produce;

import com.google.common.base.Strings;
import com.google.common.base.Suppliers;
import io.firth.FirthException;
import io.firth.gateway.backend.Slots;
import io.firth.kafka.coordinator.StoredTransaction;
import io.firth.kafka.coordinator.TransactionLookup;
import io.firth.kafka.record.SchemaRegistry;
import io.firth.kafka.record.WireBatch;
import io.firth.kafka.record.WireRecord;
import io.firth.kafka.topic.Topic;
import io.firth.kafka.topic.TopicDirectory;
import io.firth.kafka.wire.KafkaApis;
import io.firth.kafka.wire.KafkaCall;
import io.firth.kafka.wire.KafkaErrors;
import io.firth.proto.Grant;
import io.firth.proto.Produced;
import io.firth.proto.Quota;
import io.firth.server.quota.Budget;
import io.firth.spec.TableOptions;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.message.ProduceResponseData.TopicProduceResponse;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.DefaultRecordBatch;
import org.apache.kafka.common.requests.ApiError;

/** Takes produce requests. Whatever its {@code acks}, a batch is stored as any write is, and answered only then. */
public final class ProduceApi {
    /** Of one request, before compression. */
    private static final long MAX_RECORD_BYTES = 64 << 20;

    private final TopicDirectory topics;
    private final TransactionLookup transactions;
    private final SchemaRegistry registry;
    private final Clock clock;
    private final Counter deadLetters;

    /** For batches that may take tens of megabytes while they are turned into rows. */
    private final Semaphore largeBatches = new Semaphore(3, true);

    public ProduceApi(
            TopicDirectory topics,
            TransactionLookup transactions,
            SchemaRegistry registry,
            Clock clock,
            MeterRegistry metrics) {
        this.topics = topics;
        this.transactions = transactions;
        this.registry = registry;
        this.clock = clock;
        deadLetters = Counter.builder("firth.kafka.dead.letters")
                .description("Kafka records that went to a dead-letter table")
                .register(metrics);
    }

    /** Version 12 would let a producer leave out the call that adds a partition to its transaction. */
    public void addTo(KafkaApis apis) {
        apis.addLater(ApiKeys.PRODUCE, 11, ProduceRequestData.class, call -> new Production(call).run());
    }

    /** One request. */
    private final class Production {
        private final KafkaCall<ProduceRequestData> call;
        private final ProducerLane lane;
        private final List<Shipment> shipments = new ArrayList<>();
        private final List<Runnable> conclusions = new ArrayList<>();
        private final Supplier<Optional<StoredTransaction>> transaction;
        private long recordBytes;
        private long heldBytes;

        Production(KafkaCall<ProduceRequestData> call) {
            this.call = call;
            lane = call.client().attachment(ProducerLane.class, () -> new ProducerLane(call.backend()));
            transaction = Suppliers.memoize(() -> transactions.find(
                    call.caller(), Strings.nullToEmpty(call.body().transactionalId())));
        }

        CompletableFuture<ProduceResponseData> run() {
            if (Math.abs(call.body().acks()) > 1) {
                throw Errors.INVALID_REQUIRED_ACKS.exception();
            }
            ProduceResponseData response = new ProduceResponseData();
            long sentBytes = 0;
            for (TopicProduceData topic : call.body().topicData()) {
                TopicProduceResponse results = new TopicProduceResponse().setName(topic.name());
                for (PartitionProduceData partition : topic.partitionData()) {
                    PartitionProduceResponse result = new PartitionProduceResponse()
                            .setIndex(partition.index())
                            .setBaseOffset(-1);
                    results.partitionResponses().add(result);
                    sentBytes += partition.records() == null
                            ? 0
                            : partition.records().sizeInBytes();
                    note(topic.name(), KafkaErrors.attempt(() -> take(topic.name(), partition, result)), result);
                }
                response.responses().add(results);
            }
            Budget budget = call.access().budget(Quota.Traffic.WRITE);
            CompletableFuture<Boolean> turn = call.scope().untilLeft(budget.whenPaidOff());
            budget.charge(sentBytes);
            return lane.ship(turn, shipments).thenApply(done -> {
                conclusions.forEach(Runnable::run);
                return response;
            });
        }

        /**
         * A batch that is sent again must not be overtaken, and a producer without answers only notices that its
         * connection ends.
         */
        private void note(String topic, ApiError error, PartitionProduceResponse result) {
            if (error.isFailure()) {
                result.setErrorCode(error.error().code()).setErrorMessage(error.message());
                topics.forget(topic);
                if (KafkaErrors.isPassing(error) || call.body().acks() == 0) {
                    call.client().dismiss();
                }
            }
        }

        private void take(String name, PartitionProduceData partition, PartitionProduceResponse result) {
            Topic recent = topics.recent(call.caller(), Grant.Right.WRITE, name);
            WireBatch batch = new WireBatch(partition.records());
            try {
                take(recent, partition.index(), batch, result);
            } catch (FirthException | UnknownTopicOrPartitionException e) {

                // The table may have got a column or a partition just now.

                Topic latest = topics.latest(call.caller(), Grant.Right.WRITE, name);
                if (latest.table().meta().equals(recent.table().meta())) {
                    throw e;
                }
                take(latest, partition.index(), batch, result.setRecordErrors(new ArrayList<>()));
            }
        }

        private void take(Topic topic, int partition, WireBatch batch, PartitionProduceResponse result) {
            topic.checkHas(partition);
            topic.checkTakes(batch.header().sizeInBytes());
            if (recordBytes > MAX_RECORD_BYTES) {
                throw Errors.MESSAGE_TOO_LARGE.exception("A request may have 64 MiB of records before compression.");
            }
            OptionalLong appendTime = topic.table().get(TableOptions.TOPIC_APPEND_TIME)
                    ? OptionalLong.of(clock.millis())
                    : OptionalLong.empty();
            Optional<Topic> forMisfits = topics.deadLettersOf(call.access(), topic);
            SortedRecords rows = new SortedRecords(topic, registry, forMisfits, result);
            if (batch.mayBeLarge()) {
                largeBatches.acquireUninterruptibly();
            }
            List<Shipment> own = new ArrayList<>();
            try {
                WireRecord record = new WireRecord(appendTime);
                batch.forEach(
                        record,
                        bytes -> {
                            recordBytes += bytes;
                            rows.expect(bytes);
                        },
                        place -> rows.add(record, place));
                long writer = lane.writerOf(call.caller(), batch.header(), topic, partition);
                Produced numbers = lane.numbersOf(batch);
                own.add(new Shipment(
                        topic, partition, commitOf(batch.header(), topic), writer, numbers, rows.fitting()));
                forMisfits.ifPresent(other -> own.add(new Shipment(
                        other, partition, commitOf(batch.header(), other), writer, numbers, rows.misfits())));
            } finally {
                if (batch.mayBeLarge()) {
                    largeBatches.release();
                }
            }
            heldBytes += own.stream().mapToLong(Shipment::bytes).sum();
            if (!call.memory().growUnasked(heldBytes)) {
                throw Slots.busy();
            }
            shipments.addAll(own);
            int misfits = rows.misfitCount();
            conclusions.add(() -> {
                ApiError error = own.stream()
                        .map(Shipment::error)
                        .filter(ApiError::isFailure)
                        .findFirst()
                        .orElse(ApiError.NONE);
                note(topic.name(), error, result);
                if (error.isSuccess()) {
                    deadLetters.increment(misfits);
                    result.setBaseOffset(misfits > 0 ? -1 : own.get(0).offset())
                            .setLogAppendTimeMs(appendTime.orElse(-1))
                            .setLogStartOffset(topic.log().start(partition));
                }
            });
        }

        private long commitOf(DefaultRecordBatch batch, Topic topic) {
            return batch.isTransactional()
                    ? transaction
                            .get()
                            .orElseThrow(Errors.INVALID_PRODUCER_ID_MAPPING::exception)
                            .commitFor(
                                    batch.producerId(),
                                    batch.producerEpoch(),
                                    topic.table().id())
                    : 0;
        }
    }
}
