package io.firth.kafka.fetch;

import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.batch.Payload;
import io.firth.client.kafka.TopicLogs;
import io.firth.client.read.Cut;
import io.firth.kafka.record.BatchWriter;
import io.firth.kafka.record.OutgoingRecords;
import io.firth.kafka.topic.Topic;
import io.firth.kafka.topic.TopicDirectory;
import io.firth.kafka.wire.KafkaCall;
import io.firth.kafka.wire.KafkaErrors;
import io.firth.proto.FetchedRange;
import io.firth.proto.Grant;
import io.firth.proto.LogBatch;
import io.firth.proto.LogRange;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.spec.TopicLog;
import io.firth.spec.TopicLog.Stretch;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchResponseData.PartitionData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;
import org.jspecify.annotations.Nullable;

/** What one fetch request reads of one partition. Not thread-safe. */
final class PartitionRead {
    /** {@code storedBytes} are those of the log that the bytes came from. */
    record Encoded(int bytes, long storedBytes) {
        static final Encoded NOTHING = new Encoded(0, 0);

        Encoded plus(Encoded other) {
            return new Encoded(bytes + other.bytes, storedBytes + other.storedBytes);
        }
    }

    private final String name;
    private final int partition;
    private final int maxBytes;
    private final PartitionData result;
    private final BatchWriter out = new BatchWriter();
    private long position;
    private @Nullable Topic topic;
    private @Nullable OutgoingRecords records;

    /** Null while there is nothing to read or to wait for. */
    private @Nullable Stretch stretch;

    private @Nullable FetchedRange fetched;
    private boolean full;
    private boolean doubted;

    PartitionRead(String name, FetchPartition wanted) {
        this.name = name;
        partition = wanted.partition();
        position = wanted.fetchOffset();
        maxBytes = Math.max(0, wanted.partitionMaxBytes());
        result = new PartitionData().setPartitionIndex(partition).setHighWatermark(-1);
    }

    String name() {
        return name;
    }

    List<Object> wanted() {
        return List.of(name, partition, position, maxBytes);
    }

    PartitionRead following() {
        return new PartitionRead(
                name,
                new FetchPartition()
                        .setPartition(partition)
                        .setFetchOffset(position)
                        .setPartitionMaxBytes(maxBytes));
    }

    boolean hasRecords() {
        return out.size() > 0;
    }

    boolean isOpen() {
        return stretch != null;
    }

    boolean endsTheWait() {
        return full || result.errorCode() != 0;
    }

    boolean hasMore() {
        return result.errorCode() == 0 && position < result.highWatermark();
    }

    TableSpec table() {
        return requireNonNull(topic).table();
    }

    Bucket bucket() {
        return requireNonNull(stretch).bucket();
    }

    int[] columns() {
        return requireNonNull(records).columns();
    }

    int bytesLeft() {
        return maxBytes - out.size();
    }

    LogRange.Builder range() {
        Stretch within = requireNonNull(stretch);
        LogRange.Builder range =
                LogRange.newBuilder().setBucket(within.bucket().id()).setFrom(within.inBucket(position));
        return within.bucket().isClosed() ? range.setTo(within.inBucket(within.limit())) : range;
    }

    /** Finds the bucket that has its position.  */
    void locate(KafkaCall<?> call, TopicDirectory topics) {
        stretch = null;
        refuse(KafkaErrors.attempt(() -> {
            Topic found = topics.recent(call.caller(), Grant.Right.READ, name);
            found = partition < found.log().partitions() ? found : topics.latest(call.caller(), Grant.Right.READ, name);
            found.checkHas(partition);
            TopicLog log = found.log();
            if (topic != null && topic.table().id() != found.table().id()) {
                throw Errors.UNKNOWN_TOPIC_OR_PARTITION.exception();
            }
            topic = found;
            records = new OutgoingRecords(found.table());
            long start = log.start(partition);
            Optional<Stretch> next = log.stretches(partition).stream()
                    .filter(one -> position < one.limit())
                    .findFirst();
            if (position < start) {
                throw Errors.OFFSET_OUT_OF_RANGE.exception();
            }
            result.setLogStartOffset(start);
            if (next.isEmpty() || next.get().bucket().isClosed()) {
                long end = TopicLogs.spans(
                                Cut.take(
                                        call.cluster(),
                                        log.view(),
                                        Lists.transform(log.stretches(partition), Stretch::bucket),
                                        OptionalLong.empty()),
                                List.of(partition))
                        .get(0)
                        .end();
                result.setHighWatermark(end);
                if (next.isEmpty() && log.open().getOpenedBy() > log.view().getCommit()) {
                    topics.forget(name);
                } else if (position > end) {
                    throw Errors.OFFSET_OUT_OF_RANGE.exception();
                }
            }
            stretch = next.orElse(null);
        }));
    }

    private void refuse(ApiError error) {
        if (error.isFailure()) {
            stretch = null;
            full = true;
            if (out.size() == 0) {
                result.setErrorCode(error.error().code());
            }
        }
    }

    void take(FetchedRange range) {
        fetched = range;
    }

    long fetchedBytes() {
        return fetched == null
                ? 0
                : fetched.getBatchesList().stream()
                        .mapToLong(batch -> batch.getPayload().size())
                        .sum();
    }

    static boolean isOutOfRange(FirthException failure) {
        return failure.code() == ErrorCode.OFFSET_EXPIRED || failure.code() == ErrorCode.INVALID_ARGUMENT;
    }

    void fail(FirthException cause, TopicDirectory topics) {
        topics.forget(name);
        doubted = isOutOfRange(cause);
        refuse(KafkaErrors.of(doubted ? UNAVAILABLE.error("It is looked at again.") : cause));
    }

    /** Writes what it has fetched, within the request's room and its own. */
    Encoded encode(KafkaCall<?> call, TopicDirectory topics, int room, boolean takesOne, double expansion) {
        FetchedRange range = fetched;
        Stretch within = stretch;
        fetched = null;
        if (doubted) {
            checkRange(call, topics);
        }
        if (range == null || within == null) {
            return Encoded.NOTHING;
        }
        if (range.getClosed() && !within.bucket().isClosed()) {
            fail(Bucket.moved(range.getBucket()), topics);
            return Encoded.NOTHING;
        }

        // A grant may have gone while it waited.

        if (!call.caller().may(Grant.Right.READ, table())) {
            refuse(new ApiError(Errors.TOPIC_AUTHORIZATION_FAILED));
            return Encoded.NOTHING;
        }
        result.setHighWatermark(Math.max(result.highWatermark(), within.inPartition(range.getEnd())));
        int before = out.size();
        long stored = 0;
        out.allow(Math.min(room, bytesLeft()), (int) Math.min(room, range.getSerializedSize() * expansion), takesOne);
        for (LogBatch batch : range.getBatchesList()) {

            // It would be decoded again for the next request.
            if (hasRecords()
                    && batch.getPayload().size() * expansion
                            > 2.0 * Math.min(room - (out.size() - before), bytesLeft())) {
                full = true;
                return new Encoded(out.size() - before, stored);
            }
            long from = position;
            long base = within.inPartition(batch.getBaseOffset());
            int rows = Payload.of(batch.getPayload()).rows();
            position = requireNonNull(records).write(batch, within, position, out);
            stored += batch.getPayload().size() * Math.max(0, position - Math.max(from, base)) / rows;
            if (position < Math.min(base + rows, within.limit())) {
                full = true;
                return new Encoded(out.size() - before, stored);
            }
        }
        if (position < within.inPartition(range.getNext())) {
            position = within.inPartition(range.getNext());
            out.skipTo(position);
        }
        return new Encoded(out.size() - before, stored);
    }

    /**
     * A consumer gives up its position when it hears that, so the groups are asked, whatever was known of the topic.
     */
    private void checkRange(KafkaCall<?> call, TopicDirectory topics) {
        doubted = false;
        refuse(KafkaErrors.attempt(() -> {
            Topic latest = topics.latest(call.caller(), Grant.Right.READ, name);
            latest.checkHas(partition);
            TopicLogs.Span span = TopicLogs.spans(
                            Cut.take(call.cluster(), latest.table().id()), List.of(partition))
                    .get(0);
            if (position < span.start() || position > span.end()) {
                throw Errors.OFFSET_OUT_OF_RANGE.exception();
            }
        }));
    }

    /** No record of an open or an aborted transaction is in a log, so all of it is stable. */
    PartitionData finish() {
        return result.setRecords(out.records()).setLastStableOffset(result.highWatermark());
    }
}
