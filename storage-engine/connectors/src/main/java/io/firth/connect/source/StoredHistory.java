package io.firth.connect.source;

import io.debezium.config.Configuration;
import io.debezium.document.Document;
import io.debezium.document.DocumentReader;
import io.debezium.relational.history.AbstractSchemaHistory;
import io.debezium.relational.history.HistoryRecord;
import io.debezium.relational.history.HistoryRecordComparator;
import io.debezium.relational.history.SchemaHistoryListener;
import io.firth.FirthException;
import java.io.IOException;
import java.math.BigInteger;
import java.util.Optional;
import java.util.function.Consumer;

/** Keeps the engine's history of table definitions in the connector's position. */
public final class StoredHistory extends AbstractSchemaHistory {
    @Override
    public void configure(
            Configuration settings,
            HistoryRecordComparator order,
            SchemaHistoryListener listener,
            boolean catalogFirst) {
        super.configure(
                settings,
                new HistoryRecordComparator() {
                    @Override
                    public boolean isAtOrBefore(HistoryRecord statement, HistoryRecord offset) {
                        return place(statement)
                                .flatMap(own -> place(offset).map(reached -> own.compareTo(reached) <= 0))
                                .orElseGet(() -> order.isAtOrBefore(statement, offset));
                    }
                },
                listener,
                catalogFirst);
    }

    /** In a binary log without GTIDs. The engine would go by whole seconds there, and so apply a statement that it has yet to read. */
    private static Optional<BigInteger> place(HistoryRecord record) {
        Document position = record.document().getDocument(HistoryRecord.Fields.POSITION);
        return position.has("file") && !position.has("gtids")
                ? Optional.of(MySqlSource.place(
                        position.getString("file"), position.getNumber("pos").longValue()))
                : Optional.empty();
    }

    @Override
    protected void storeRecord(HistoryRecord record) {
        // Without the time of recording, a statement that is read twice is the same twice.
        Document document = record.document().clone();
        document.remove(HistoryRecord.Fields.TIMESTAMP);
        Engine.current().position.record(document.toString());
    }

    @Override
    protected void recoverRecords(Consumer<HistoryRecord> records) {
        try {
            for (String statement : Engine.current().position.history()) {
                records.accept(new HistoryRecord(DocumentReader.defaultReader().read(statement)));
            }
        } catch (IOException e) {
            throw FirthException.of(e);
        }
    }

    @Override
    public boolean exists() {
        return !Engine.current().position.history().isEmpty();
    }

    @Override
    public boolean storageExists() {
        return true;
    }
}
