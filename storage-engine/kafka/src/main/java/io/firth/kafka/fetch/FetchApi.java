package io.firth.kafka.fetch;

import io.firth.gateway.backend.Slots;
import io.firth.kafka.topic.TopicDirectory;
import io.firth.kafka.wire.KafkaApis;
import io.firth.kafka.wire.KafkaCall;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/** Takes fetch requests. It keeps no fetch sessions, so each names all of its partitions. */
public final class FetchApi {
    private final TopicDirectory topics;

    /** Each takes some megabytes while it reads. */
    private final Slots reads = new Slots(8);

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
        return new Fetching(call, topics, reads).run();
    }
}
