package io.firth.kafka.fetch;

import com.google.common.collect.Comparators;
import io.firth.gateway.backend.Slots;
import io.firth.kafka.topic.TopicDirectory;
import io.firth.kafka.wire.KafkaApis;
import io.firth.kafka.wire.KafkaCall;
import io.firth.proto.Quota;
import io.firth.server.quota.Budget;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/** Takes fetch requests. It keeps no fetch sessions, so each names all of its partitions. */
public final class FetchApi {
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(20);
    private final TopicDirectory topics;
    /** Each takes some megabytes while it reads. */
    private final Slots slots = new Slots(8);

    private final Semaphore readAheads = new Semaphore(4);

    public FetchApi(TopicDirectory topics) {
        this.topics = topics;
    }
    /** Later versions name topics by their ids. */
    public void addTo(KafkaApis apis) {
        apis.addLater(ApiKeys.FETCH, 12, FetchRequestData.class, this::fetch);
    }

    private CompletableFuture<FetchResponseData> fetch(KafkaCall<FetchRequestData> call) {
        if (call.body().sessionEpoch() > 0) {
            return CompletableFuture.completedFuture(
                    new FetchResponseData().setErrorCode(Errors.FETCH_SESSION_ID_NOT_FOUND.code()));
        }
        long deadline = System.nanoTime()
                + Comparators.min(Duration.ofMillis(call.body().maxWaitMs()), LONGEST_WAIT)
                        .toNanos();
        ReadAhead ahead = call.client().attachment(ReadAhead.class, () -> new ReadAhead(readAheads));
        Budget budget = call.access().budget(Quota.Traffic.READ);
        return call.scope()
                .untilLeft(budget.whenPaidOff())
                .thenCompose(paid -> ahead.advance(readsOf(call)))
                .thenCompose(reads -> (reads.bytes() > 0 && call.memory().tryResize(reads.bytes())
                                ? waitForEnough(call, reads, deadline)
                                : read(call, reads, deadline))
                        .thenApply(done -> {
                            budget.charge(reads.bytes());
                            reads.following().ifPresent(ahead::begin);
                            return reads.response();
                        }));
    }

    private PartitionReads readsOf(KafkaCall<FetchRequestData> call) {
        Set<List<Object>> named = new HashSet<>();
        return new PartitionReads(
                call,
                topics,
                slots,
                call.body().topics().stream()
                        .flatMap(topic -> topic.partitions().stream()
                                .filter(partition -> named.add(List.of(topic.topic(), partition.partition())))
                                .map(partition -> new PartitionRead(topic.topic(), partition)))
                        .toList());
    }

    private static CompletableFuture<Boolean> read(
            KafkaCall<FetchRequestData> call, PartitionReads reads, long deadline) {
        return reads.readOnce(
                        call.scope(),
                        size -> call.scope().untilLeft(call.memory().resize(size)))
                .thenCompose(size -> waitForEnough(call, reads, deadline));
    }
    /** No thread waits. */
    private static CompletableFuture<Boolean> waitForEnough(
            KafkaCall<FetchRequestData> call, PartitionReads reads, long deadline) {
        CompletableFuture<Boolean> done = CompletableFuture.completedFuture(true);
        return reads.isEnough(call.body().minBytes()) || System.nanoTime() - deadline >= 0
                ? done
                : call.scope()
                        .untilLeft(reads.awaitMore(deadline))
                        .thenCompose(more -> more ? read(call, reads, deadline) : done);
    }
}
