package io.firth.client.kafka;

import com.google.common.collect.Lists;
import io.firth.spec.Topics;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A consumer group as its last rebalance left it. {@code principal} is whose it is. */
public record StoredGroup(
        String id,
        String principal,
        String protocolType,
        String protocol,
        int generation,
        String leader,
        Instant changedAt,
        List<Member> members) {
    public static final TablePath TABLE = new TablePath(Topics.STATE_DATABASE, "groups");
    public static final TableDefinition DEFINITION = TableDefinition.of(
                    Field.of("group", DataType.STRING),
                    Field.of("principal", DataType.STRING),
                    Field.of("protocol_type", DataType.STRING),
                    Field.of("protocol", DataType.STRING),
                    Field.of("generation", DataType.INT),
                    Field.of("leader", DataType.STRING),
                    Field.of("changed_at", DataType.TIMESTAMP),
                    Field.of(
                            "members",
                            DataType.array(DataType.struct(
                                    Field.of("id", DataType.STRING),
                                    Field.of("instance", DataType.STRING),
                                    Field.of("client", DataType.STRING),
                                    Field.of("host", DataType.STRING),
                                    Field.of("session_millis", DataType.INT),
                                    Field.of("rebalance_millis", DataType.INT),
                                    Field.of("metadata", DataType.BINARY),
                                    Field.of("assignment", DataType.BINARY)))))
            .withPrimaryKey("group")
            .withOption("bucket.num", "1");

    /** Only a static member has an {@code instance}. */
    public record Member(
            String id,
            @Nullable String instance,
            String client,
            String host,
            int sessionMillis,
            int rebalanceMillis,
            byte[] metadata,
            byte[] assignment) {
        static Member of(Row row) {
            Values values = new Values(row);
            return new Member(
                    values.next(String.class),
                    values.nextOrNull(String.class),
                    values.next(String.class),
                    values.next(String.class),
                    values.next(Integer.class),
                    values.next(Integer.class),
                    values.next(byte[].class),
                    values.next(byte[].class));
        }

        Row toRow() {
            return Row.of(id, instance, client, host, sessionMillis, rebalanceMillis, metadata, assignment);
        }
    }

    public static StoredGroup of(Row row) {
        Values values = new Values(row);
        return new StoredGroup(
                values.next(String.class),
                values.next(String.class),
                values.next(String.class),
                values.next(String.class),
                values.next(Integer.class),
                values.next(String.class),
                values.next(Instant.class),
                values.nextList(Member::of));
    }

    public Row toRow() {
        return Row.of(
                id,
                principal,
                protocolType,
                protocol,
                generation,
                leader,
                changedAt,
                Lists.transform(members, Member::toRow));
    }
}
