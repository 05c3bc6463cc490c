package io.firth.connect.source;

import static com.google.common.base.Preconditions.checkState;
import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.stream.Collectors.toSet;

import com.github.shyiko.mysql.binlog.BinaryLogClient;
import com.github.shyiko.mysql.binlog.event.Event;
import com.github.shyiko.mysql.binlog.event.EventData;
import com.github.shyiko.mysql.binlog.event.EventHeaderV4;
import com.github.shyiko.mysql.binlog.event.EventType;
import com.github.shyiko.mysql.binlog.event.MariadbGtidEventData;
import com.github.shyiko.mysql.binlog.event.QueryEventData;
import com.github.shyiko.mysql.binlog.event.TableMapEventData;
import com.github.shyiko.mysql.binlog.event.TransactionPayloadEventData;
import com.github.shyiko.mysql.binlog.event.XAPrepareEventData;
import com.github.shyiko.mysql.binlog.event.XidEventData;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import io.firth.proto.UpstreamTable;
import java.math.BigInteger;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Finds the events in MySQL's log that change rows without having them, most of which the engine passes over. It runs on the log reader's thread. */
final class BinlogStatements {
    private static final long MAX_XA_BYTES = 32 << 20;

    /** A flag of MariaDB's GTID event, which stands for XA START. */
    private static final int STARTS_XA = 64;

    final BinlogTransactions transactions = new BinlogTransactions(
            MAX_XA_BYTES,
            (tables, at) -> outdate(
                    tables,
                    at,
                    "An XA transaction has committed whose rows the connector does not hold, so its tables are copied again."));

    private final String database;
    private final long serverId;
    private final Coverage coverage;
    private final BigInteger start;
    private final boolean startsInTransaction;
    private final Optional<ProbedReading> reading;
    private final Set<String> read;
    private final ListMultimap<String, String> byFoldedName;
    private final Set<String> written = new HashSet<>();

    private volatile boolean listening;
    private volatile Optional<RuntimeException> failure = Optional.empty();
    /** The engine gives no rows of the transaction that it starts in. */
    private boolean xaIsSkipped;

    private String xid = "";
    private boolean standsAlone;
    private Optional<EventHeaderV4> unended = Optional.empty();

    /** Where the event that it hears begins. */
    private BigInteger begin = BigInteger.ZERO;

    /** Where that event ends. */
    private BigInteger place = BigInteger.ZERO;

    BinlogStatements(
            String database, long serverId, Coverage coverage, Map<String, ?> start, Optional<ProbedReading> reading) {
        this.database = database;
        this.serverId = serverId;
        this.coverage = coverage;
        this.start = MySqlSource.placeOf(start);
        startsInTransaction = MySqlSource.isInTransaction(start);
        this.reading = reading;
        byFoldedName = Multimaps.index(coverage.names(), MirrorTables::folded);
        read = reading.stream()
                .flatMap(one -> one.tables().stream())
                .map(MirrorTables::name)
                .collect(toSet());
    }

    void listenTo(BinaryLogClient client) {
        client.registerEventListener(event -> {
            try {
                hear(client, event);
            } catch (RuntimeException e) {
                failure = Optional.of(e);
            }
        });
        listening = true;
    }

    /** For any thread. */
    void checkUnbroken() {
        if (failure.isPresent()) {
            throw failure.get();
        }
    }

    /** Fails unless it has heard all that the engine has. For any thread. */
    void checkSound() {
        checkState(listening, "This Debezium does not let its reader be listened to.");
        checkUnbroken();
    }

    private void hear(BinaryLogClient client, Event event) {
        if (client.getMasterServerId() != serverId) {
            throw UNAVAILABLE.error("Another server answers at the database's address now.");
        }
        endStatement(client);
        EventHeaderV4 header = event.getHeader();
        if (header.getEventType() != EventType.ROTATE && header.getNextPosition() > 0) {
            begin = MySqlSource.place(client.getBinlogFilename(), header.getPosition());
            place = MySqlSource.place(client.getBinlogFilename(), header.getNextPosition());
        }
        hear(event);
    }

    /** The engine begins a transaction at each of MariaDB's GTIDs, and would leave that of a lone statement open until the next commit. */
    private void endStatement(BinaryLogClient client) {
        unended.ifPresent(header -> {
            unended = Optional.empty();
            header.setEventType(EventType.XID);
            client.getEventListeners().forEach(listener -> listener.onEvent(new Event(header, new XidEventData())));
        });
    }

    private void hear(Event event) {
        EventData data = event.getData();
        EventType type = event.getHeader().getEventType();
        if (data instanceof TransactionPayloadEventData compressed) {
            compressed.getUncompressedEvents().forEach(this::hear);
        } else if (data instanceof TableMapEventData table) {
            written.addAll(mirrored(Set.of(table.getDatabase() + "." + table.getTable())));
        } else if (data instanceof MariadbGtidEventData gtid) {
            hear(gtid);
        } else if (data instanceof XAPrepareEventData prepare) {

            if (prepare.isOnePhase()) {
                endXa(xid, true);
            }
            written.clear();
            event.<EventHeaderV4>getHeader().setEventType(EventType.XID);
        } else if (data instanceof QueryEventData query) {
            unended = standsAlone ? Optional.of(event.getHeader()) : Optional.empty();
            hear(query, new MySqlStatement(query.getDatabase(), query.getSql()));
        } else if (type == EventType.XID) {
            written.clear();
        } else if (type == EventType.EXECUTE_LOAD_QUERY || type == EventType.INCIDENT) {
            outdate(
                    coverage.names(),
                    "The binary log has an event of the type " + type
                            + " in place of rows, so the tables are copied again.");
        }
    }

    private void hear(MariadbGtidEventData gtid) {
        standsAlone = (gtid.getFlags() & MariadbGtidEventData.FL_STANDALONE) != 0;
        if (standsAlone) {
            transactions.loneStatementBegins(begin);
        } else if ((gtid.getFlags() & STARTS_XA) != 0) {
            beginXa();
        }
    }

    private void hear(QueryEventData query, MySqlStatement statement) {
        if (statement.begins("XA", "START")) {
            // The engine knows no XA, and could not resume from between such rows.
            query.setSql("BEGIN");
            beginXa();
        } else if (statement.begins("XA", "END")) {
            xid = statement.after(2);
            if (xaIsSkipped) {
                transactions.xaMisses(written);
            }
            transactions.xaAwaitsOutcome(xid);
        } else if (statement.begins("XA", "COMMIT") || statement.begins("XA", "ROLLBACK")) {
            endXa(statement.after(2), statement.begins("XA", "COMMIT"));
        } else if (statement.begins("COMMIT")) {
            written.clear();
        } else if (statement.begins("ROLLBACK")) {
            outdate(written, "The binary log has rows that were rolled back, so their tables are copied again.");
            if (!statement.begins("ROLLBACK", "TO")) {
                query.setSql("COMMIT");
            }
        } else if (statement.writesRowsIn(database)) {
            outdate(
                    coverage.names(),
                    "A session has written with binlog_format STATEMENT or MIXED, so the tables are copied again. Set ROW for it.");
        } else {
            (statement.drops(database) ? coverage.names() : mirrored(statement.changedTables()))
                    .stream().filter(table -> isNews(table, place)).forEach(table -> changes(table, statement));
        }
    }

    private void changes(String table, MySqlStatement statement) {
        Optional<UpstreamTable> pending = coverage.find(table).filter(known -> ColumnLineage.isPending(known, begin));
        if (pending.isEmpty() && statement.altersColumns()) {
            coverage.doubt(table);
        } else if (pending.filter(statement::onlyMakes).isEmpty()) {
            coverage.outdate(table);
        }
    }

    private void beginXa() {
        transactions.xaBegins(begin);
        xaIsSkipped = startsInTransaction && begin.equals(start);
    }

    private void endXa(String id, boolean committed) {
        if (!transactions.xaEnds(id, committed, place) && committed) {
            outdate(
                    coverage.names(),
                    "An XA transaction was prepared before the connector last started, so the tables are copied again.");
        }
    }

    /** A server may fold the case of names. */
    private Set<String> mirrored(Set<String> tables) {
        return tables.stream()
                .flatMap(table -> byFoldedName.get(MirrorTables.folded(table)).stream())
                .collect(toSet());
    }

    private void outdate(Set<String> tables, String cause) {
        if (!transactions.xaMisses(tables)) {
            outdate(tables, place, cause);
        }
    }

    private void outdate(Set<String> tables, BigInteger at, String cause) {
        tables.stream().filter(table -> isNews(table, at)).forEach(table -> coverage.outdate(table, cause));
    }

    /** For any thread. */
    private boolean isNews(String table, BigInteger at) {
        return at.compareTo(start) > 0
                && (!read.contains(table)
                        || at.compareTo(reading.orElseThrow().from().start()) > 0);
    }
}
