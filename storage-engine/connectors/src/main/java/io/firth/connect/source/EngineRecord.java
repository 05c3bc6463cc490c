package io.firth.connect.source;

import io.debezium.relational.RelationalChangeRecordEmitter;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.header.Header;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/** What the engine gives: a row, a change, the start or end of a transaction, a statement or a heartbeat. */
record EngineRecord(SourceRecord raw) {
    private static Optional<Object> field(@Nullable Object struct, String name) {
        return struct instanceof Struct found && found.schema().field(name) != null
                ? Optional.ofNullable(found.get(name))
                : Optional.empty();
    }

    private Optional<String> text(String name) {
        return field(raw.value(), name).map(Object::toString);
    }

    Optional<Object> origin(String name) {
        return field(raw.value(), "source").flatMap(source -> field(source, name));
    }

    Map<String, ?> offset() {
        return raw.sourceOffset();
    }

    /** The same change, as if the log had it there. */
    EngineRecord at(Map<String, ?> offset) {
        return new EngineRecord(new SourceRecord(
                raw.sourcePartition(),
                offset,
                raw.topic(),
                raw.kafkaPartition(),
                raw.keySchema(),
                raw.key(),
                raw.valueSchema(),
                raw.value(),
                raw.timestamp(),
                raw.headers()));
    }

    private String unqualifiedTable() {
        return origin("table").or(() -> origin("collection")).orElse("").toString();
    }

    /** As {@link MirrorTables#name} has it. */
    String table() {
        return origin("schema").or(() -> origin("db")).orElse("") + "." + unqualifiedTable();
    }

    /** Whether it is a row of a table, or changes its rows. */
    boolean isOfRows() {
        return text("op").isPresent() && !unqualifiedTable().isEmpty();
    }

    /** Whether it is a row of a read of whole tables. */
    boolean isRead() {
        return text("op").equals(Optional.of("r"));
    }

    boolean isTruncation() {
        return text("op").equals(Optional.of("t"));
    }

    /** True at a transaction's start, and false at its end. */
    Optional<Boolean> opensTransaction() {
        return text("status").map("BEGIN"::equals);
    }

    /** Whether the engine can resume after it, unless a transaction is open. */
    boolean isBoundary(boolean endsTransactions) {
        boolean inRead = Stream.of("snapshot", "initsync").anyMatch(offset()::containsKey)
                && !Boolean.TRUE.equals(offset().get("snapshot_completed"));
        return !inRead && (text("op").isEmpty() ? text("ddl").isEmpty() : !endsTransactions && !isRead());
    }

    /** Of an SQL table. */
    RowChange rowChange(boolean mayOmitValues) {
        if (!(raw.key() instanceof Struct key)) {
            throw new OutdatedMirror("It has no primary key.");
        }
        Struct value = (Struct) raw.value();
        Header moved = raw.headers().lastWithName(RelationalChangeRecordEmitter.PK_UPDATE_OLDKEY_FIELD);
        return new RowChange(
                key,
                value.schema().field("after").schema(),
                value.getStruct("after"),
                mayOmitValues && !isRead()
                        ? Optional.of(moved == null ? key : (Struct) moved.value())
                        : Optional.empty());
    }
}
