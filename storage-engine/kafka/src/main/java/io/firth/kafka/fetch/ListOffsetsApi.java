package io.firth.kafka.fetch;

import static java.util.stream.Collectors.toSet;

import io.firth.client.kafka.TopicLogs;
import io.firth.client.read.Cut;
import io.firth.client.read.LoggedBatch;
import io.firth.client.read.RangeReader;
import io.firth.client.read.ReadCounters;
import io.firth.client.rpc.Cluster;
import io.firth.filter.Filters;
import io.firth.kafka.topic.Topic;
import io.firth.kafka.topic.TopicDirectory;
import io.firth.kafka.wire.KafkaApis;
import io.firth.kafka.wire.KafkaCall;
import io.firth.kafka.wire.KafkaErrors;
import io.firth.proto.Filter;
import io.firth.proto.Grant;
import io.firth.spec.TableSpec;
import io.firth.spec.TopicLog;
import io.firth.spec.TopicLog.Stretch;
import io.firth.spec.Topics;
import io.firth.table.Predicate;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsPartition;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsTopic;
import org.apache.kafka.common.message.ListOffsetsResponseData;
import org.apache.kafka.common.message.ListOffsetsResponseData.ListOffsetsPartitionResponse;
import org.apache.kafka.common.message.ListOffsetsResponseData.ListOffsetsTopicResponse;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;
import org.apache.kafka.common.requests.ListOffsetsRequest;

/** Finds where partitions begin and end, and their offsets by time. */
public record ListOffsetsApi(TopicDirectory topics) {
    private static final long LATEST_MILLIS = Long.MAX_VALUE / 1000;

    private record Found(long offset, long timestamp) {
        static final Found NOTHING = new Found(-1, -1);
    }

    public void addTo(KafkaApis apis) {
        apis.add(ApiKeys.LIST_OFFSETS, 7, ListOffsetsRequestData.class, this::list);
    }

    private ListOffsetsResponseData list(KafkaCall<ListOffsetsRequestData> call) {
        ListOffsetsResponseData response = new ListOffsetsResponseData();
        for (ListOffsetsTopic wanted : call.body().topics()) {
            ListOffsetsTopicResponse results = new ListOffsetsTopicResponse().setName(wanted.name());
            wanted.partitions()
                    .forEach(partition -> results.partitions()
                            .add(new ListOffsetsPartitionResponse().setPartitionIndex(partition.partitionIndex())));
            ApiError error = KafkaErrors.attempt(() -> list(
                    call.cluster(),
                    topics.latest(call.caller(), Grant.Right.READ, wanted.name()),
                    wanted.partitions(),
                    results.partitions()));
            if (error.isFailure()) {
                results.partitions()
                        .forEach(result -> result.setErrorCode(error.error().code()));
            }
            response.topics().add(results);
        }
        return response;
    }

    private static void list(
            Cluster cluster,
            Topic topic,
            List<ListOffsetsPartition> wanted,
            List<ListOffsetsPartitionResponse> results) {
        TopicLog log = topic.log();
        Set<Integer> known = wanted.stream()
                .map(ListOffsetsPartition::partitionIndex)
                .filter(index -> index >= 0 && index < log.partitions())
                .collect(toSet());

        // A consumer may have read a commit that is still being published, and the end must not be before that.

        Cut cut = Cut.take(
                cluster,
                log.view().toBuilder().setCommit(Long.MAX_VALUE).build(),
                known.stream()
                        .flatMap(index -> log.stretches(index).stream())
                        .map(Stretch::bucket)
                        .toList(),
                OptionalLong.empty());
        List<Integer> indexes = List.copyOf(known);
        List<TopicLogs.Span> spans = TopicLogs.spans(new Cut(cut.table(), log.view(), cut.buckets()), indexes);
        Set<Integer> seen = new HashSet<>();
        for (int i = 0; i < wanted.size(); i++) {
            int index = wanted.get(i).partitionIndex();
            if (!known.contains(index) || !seen.add(index)) {
                results.get(i)
                        .setErrorCode(
                                (known.contains(index) ? Errors.INVALID_REQUEST : Errors.UNKNOWN_TOPIC_OR_PARTITION)
                                        .code());
            } else {
                Found found = find(
                        cluster,
                        topic,
                        index,
                        spans.get(indexes.indexOf(index)),
                        wanted.get(i).timestamp());
                results.get(i).setOffset(found.offset()).setTimestamp(found.timestamp());
            }
        }
    }

    private static Found find(Cluster cluster, Topic topic, int partition, TopicLogs.Span span, long time) {
        if (time == ListOffsetsRequest.EARLIEST_TIMESTAMP || time == ListOffsetsRequest.LATEST_TIMESTAMP) {
            return new Found(time == ListOffsetsRequest.EARLIEST_TIMESTAMP ? span.start() : span.end(), -1);
        }
        if (time != ListOffsetsRequest.MAX_TIMESTAMP) {
            return time < 0 ? Found.NOTHING : search(cluster, topic, partition, span, time, true);
        }
        return search(cluster, topic, partition, span, 0, false);
    }

    /** Of the records from a time on: the first, or else the first with the highest timestamp. */
    private static Found search(
            Cluster cluster, Topic topic, int partition, TopicLogs.Span span, long time, boolean first) {
        TableSpec table = topic.table();
        boolean ownTimes = Topics.hasRecords(table);
        Filter filter = ownTimes && first
                ? Filters.bind(
                        Predicate.ge(
                                table.schema().column(Topics.TIMESTAMP).name(),
                                Instant.ofEpochMilli(Math.min(time, LATEST_MILLIS))),
                        table.schema())
                : Filters.ALL;
        Found best = Found.NOTHING;
        for (Stretch stretch : topic.log().stretches(partition)) {
            long from = stretch.inBucket(Math.max(span.start(), stretch.first()));
            if (!ownTimes && first) {
                from = Math.max(
                        from,
                        Cut.take(cluster, topic.log().view(), List.of(stretch.bucket()), OptionalLong.of(time))
                                .buckets()
                                .get(0)
                                .offsets()
                                .getSought());
            }
            RangeReader reader = new RangeReader(
                    cluster,
                    table,
                    stretch.bucket().range(from, stretch.inBucket(Math.min(span.end(), stretch.limit()))),
                    ownTimes ? new int[] {Topics.TIMESTAMP} : new int[0],
                    filter,
                    new ReadCounters());
            for (LoggedBatch batch = reader.next(); batch != null; batch = reader.next()) {
                for (int row = 0; row < batch.rows().rows(); row++) {
                    long at = ownTimes && !batch.rows().columns().get(0).isNull(row)
                            ? Math.floorDiv(batch.rows().columns().get(0).getLong(row), 1000)
                            : batch.timestamp();
                    if (at >= time && at > best.timestamp()) {
                        best = new Found(stretch.inPartition(batch.baseOffset() + row), at);
                        if (first) {
                            return best;
                        }
                    }
                }
            }
        }
        return best;
    }
}
