package io.firth.client.kafka;

import io.firth.spec.TableSpec;
import io.firth.spec.Topics;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.time.Instant;

/** The offset at which a consumer group goes on in one partition. */
public record StoredOffset(
        String group, String topic, int partition, long offset, String metadata, Instant committedAt) {
    public static final TablePath TABLE = new TablePath(Topics.STATE_DATABASE, "offsets");
    public static final TableDefinition DEFINITION = TableDefinition.of(
                    Field.of("group", DataType.STRING),
                    Field.of("topic", DataType.STRING),
                    Field.of("partition", DataType.INT),
                    Field.of("offset", DataType.BIGINT),
                    Field.of("metadata", DataType.STRING),
                    Field.of("committed_at", DataType.TIMESTAMP))
            .withPrimaryKey("group", "topic", "partition")
            .withOption("bucket.key", "group")
            .withOption("bucket.num", "1");

    public static StoredOffset of(Row row) {
        Values values = new Values(row);
        return new StoredOffset(
                values.next(String.class),
                values.next(String.class),
                values.next(Integer.class),
                values.next(Long.class),
                values.next(String.class),
                values.next(Instant.class));
    }

    public Row toRow() {
        return Row.of(group, topic, partition, offset, metadata, committedAt);
    }

    /** False if it is of an earlier table with the topic's name. */
    public boolean isOf(TableSpec table) {
        return table.meta().getRestored()
                || committedAt.toEpochMilli() >= table.meta().getCreatedAt();
    }
}
