package io.firth.kafka.coordinator;

import com.google.common.base.Strings;
import com.google.common.collect.Comparators;
import io.firth.client.kafka.StoredOffset;
import io.firth.kafka.topic.Topic;
import io.firth.kafka.topic.TopicDirectory;
import io.firth.kafka.wire.KafkaErrors;
import io.firth.proto.Grant;
import io.firth.server.security.Caller;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** The offsets that one request commits for a group, less those that are refused. Not thread-safe. */
final class OffsetBatch {
    private static final int MAX_METADATA_CHARS = 4096;

    private final Caller caller;
    private final String group;
    private final TopicDirectory topics;
    private final Instant now;
    private final Map<List<Object>, StoredOffset> accepted = new LinkedHashMap<>();

    OffsetBatch(Caller caller, String group, TopicDirectory topics, Instant now) {
        this.caller = caller;
        this.group = group;
        this.topics = topics;
        this.now = now;
    }

    /** Returns the partition's error code. */
    short add(String name, int partition, long offset, @Nullable String metadata) {
        Errors error = KafkaErrors.attempt(() -> {
                    Topic topic = topics.recent(caller, Grant.Right.READ, name);
                    topic = partition < topic.log().partitions()
                            ? topic
                            : topics.latest(caller, Grant.Right.READ, name);
                    topic.checkHas(partition);
                    if (Strings.nullToEmpty(metadata).length() > MAX_METADATA_CHARS) {
                        throw Errors.OFFSET_METADATA_TOO_LARGE.exception();
                    }

                    // The time says which table of that name it is for, whatever the servers' clocks have done.

                    Instant at = Comparators.max(
                            now, Instant.ofEpochMilli(topic.table().meta().getCreatedAt()));
                    accepted.put(
                            List.of(name, partition),
                            new StoredOffset(group, name, partition, offset, Strings.nullToEmpty(metadata), at));
                })
                .error();
        return (error == Errors.NOT_LEADER_OR_FOLLOWER ? Errors.COORDINATOR_NOT_AVAILABLE : error).code();
    }

    List<StoredOffset> accepted() {
        return List.copyOf(accepted.values());
    }
}
