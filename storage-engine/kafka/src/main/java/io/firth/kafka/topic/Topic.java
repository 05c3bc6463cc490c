package io.firth.kafka.topic;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.firth.spec.TableSpec;
import io.firth.spec.TopicLog;
import java.util.UUID;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.protocol.Errors;

/** A table as a topic, as it was when it was last described. */
public record Topic(String name, TableSpec table, TopicLog log) {
    public Uuid id() {
        return idOf(table);
    }

    static Uuid idOf(TableSpec table) {
        UUID uid = UUID.nameUUIDFromBytes(table.meta().getUid().getBytes(UTF_8));
        return new Uuid(uid.getMostSignificantBits(), uid.getLeastSignificantBits());
    }

    public void checkHas(int partition) {
        if (partition < 0 || partition >= log.partitions()) {
            throw Errors.UNKNOWN_TOPIC_OR_PARTITION.exception(
                    "The topic %s has no partition %d.".formatted(name, partition));
        }
    }

    public void checkTakes(int batchBytes) {
        long most = TopicConfigs.maxBatchBytes(table);
        if (batchBytes > most) {
            throw Errors.MESSAGE_TOO_LARGE.exception(
                    "A batch has %d bytes, and the max.message.bytes of %s is %d.".formatted(batchBytes, name, most));
        }
    }
}
