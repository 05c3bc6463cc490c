package io.firth.connect.source;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;
import org.junit.jupiter.api.Test;

class BinlogTransactionsTest {
    private static final Schema ORIGIN = SchemaBuilder.struct()
            .field("db", Schema.STRING_SCHEMA)
            .field("table", Schema.STRING_SCHEMA)
            .build();
    private static final Schema CHANGE = SchemaBuilder.struct()
            .field("op", Schema.STRING_SCHEMA)
            .field("source", ORIGIN)
            .build();

    private final List<String> unheld = new ArrayList<>();
    private final BinlogTransactions transactions =
            new BinlogTransactions(2000, (tables, place) -> unheld.add(tables + " " + place.intValue()));

    private static BigInteger place(int position) {
        return MySqlSource.place("log.1", position);
    }

    private static EngineRecord record(int position, Struct value) {
        return new EngineRecord(new SourceRecord(Map.of(), Map.of("file", "log.1", "pos", position), "", null, value));
    }

    private static EngineRecord row(int position, String table) {
        return record(
                position,
                new Struct(CHANGE)
                        .put("op", "c")
                        .put("source", new Struct(ORIGIN).put("db", "d").put("table", table)));
    }

    private static EngineRecord heartbeat(int position) {
        return record(position, null);
    }

    private static EngineRecord inTransaction(int position) {
        return new EngineRecord(new SourceRecord(
                Map.of(), Map.of("file", "log.1", "pos", position, "transaction_id", "t"), "", null, null));
    }

    private void prepare(String xid, int position) {
        transactions.xaBegins(place(position));
        transactions.xaAwaitsOutcome(xid);
    }

    private List<EngineRecord> ordered(EngineRecord... records) {
        return transactions.inCommitOrder(List.of(records));
    }

    @Test
    void rowsComeWhereTheyAreCommittedAndNotIfTheyAreRolledBack() {
        prepare("kept", 10);
        prepare("undone", 20);
        transactions.xaEnds("undone", false, place(40));
        transactions.xaEnds("kept", true, place(50));

        assertThat(ordered(row(10, "a"), inTransaction(10), row(20, "b"), row(30, "c"), heartbeat(49)))
                .containsExactly(inTransaction(10), row(30, "c"), heartbeat(49));
        assertThat(ordered(heartbeat(50), heartbeat(60))).containsExactly(row(50, "a"), heartbeat(50), heartbeat(60));
        assertThat(transactions.xaEnds("kept", true, place(70))).isFalse();
        assertThat(unheld).isEmpty();
    }

    @Test
    void aTransactionWithoutRoomGivesNoRowAndNamesItsTables() {
        prepare("small", 10);
        prepare("large", 20);
        ordered(row(10, "a"));
        transactions.inCommitOrder(Collections.nCopies(20, row(20, "b")));
        prepare("later", 30);
        ordered(row(30, "c"));
        transactions.xaEnds("large", true, place(40));
        transactions.xaEnds("small", true, place(50));
        transactions.xaEnds("later", true, place(60));

        assertThat(ordered(heartbeat(60))).containsExactly(row(60, "a"), row(60, "c"), heartbeat(60));
        assertThat(unheld).containsExactly("[d.b] 40");
    }

    @Test
    void aTableWhoseRowsAreInDoubtIsNamedOnlyAtTheCommit() {
        transactions.xaBegins(place(10));
        ordered(row(10, "a"), row(10, "b"));
        transactions.xaMisses(Set.of("d.a"));
        transactions.xaAwaitsOutcome("x");
        ordered(heartbeat(20));
        assertThat(unheld).isEmpty();

        transactions.xaEnds("x", true, place(30));

        assertThat(ordered(heartbeat(30))).containsExactly(row(30, "b"), heartbeat(30));
        assertThat(unheld).containsExactly("[d.a] 30");
    }

    @Test
    void aLoneStatementKeepsItsTruncationAndOffersNoPlaceToResumeFrom() {
        transactions.loneStatementBegins(place(10));

        assertThat(ordered(heartbeat(10), inTransaction(10), row(10, "a"), inTransaction(10), heartbeat(20)))
                .containsExactly(heartbeat(10), row(10, "a"), heartbeat(20));
    }
}
