package io.firth.connect.source;

import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.debezium.util.ApproximateStructSizeCalculator;
import java.math.BigInteger;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiConsumer;

/**
 * Puts the engine's records in the order in which MySQL committed them. The log has an XA transaction's rows where it was prepared, and its
 * outcome later, so those rows wait here. The log's reader tells it of each event before the engine does. Thread-safe.
 */
final class BinlogTransactions {
    private static final int MAX_UNDECIDED = 10_000;

    private static final class Xa {
        final List<EngineRecord> rows = new ArrayList<>();

        /** Tables that its commit changes in other ways than its rows say. */
        final Set<String> missed = new HashSet<>();

        long bytes;
    }

    private record Outcome(BigInteger place, Xa xa, boolean committed) {}

    private final long maxHeldBytes;
    private final BiConsumer<Set<String>, BigInteger> onMissed;

    /** By the place of the first event, which is that of all their records. Only those that the engine has yet to pass. */
    private final NavigableMap<BigInteger, Xa> xas = new TreeMap<>();

    private final NavigableSet<BigInteger> loneStatements = new TreeSet<>();
    private final Map<String, Xa> undecided = new HashMap<>();
    private final Queue<Outcome> outcomes = new ArrayDeque<>();
    private Optional<Xa> open = Optional.empty();
    private long heldBytes;

    /** {@code onMissed} gets the tables of a transaction whose rows it cannot give, and the place of its commit. */
    BinlogTransactions(long maxHeldBytes, BiConsumer<Set<String>, BigInteger> onMissed) {
        this.maxHeldBytes = maxHeldBytes;
        this.onMissed = onMissed;
    }

    /** The engine must not resume from within it, since it would apply the statement to its tables' definitions twice. */
    synchronized void loneStatementBegins(BigInteger place) {
        loneStatements.add(place);
    }

    synchronized void xaBegins(BigInteger place) {
        open = Optional.of(new Xa());
        xas.put(place, open.get());
    }

    /** The rows that the engine gives of these tables are not what the open XA transaction does to them. Returns whether one is open. */
    @CanIgnoreReturnValue
    synchronized boolean xaMisses(Set<String> tables) {
        open.ifPresent(xa -> xa.missed.addAll(tables));
        return open.isPresent();
    }

    /** Ignored if its start was not heard. */
    synchronized void xaAwaitsOutcome(String xid) {
        open.ifPresent(xa -> undecided.put(xid, xa));
        open = Optional.empty();
        if (undecided.size() > MAX_UNDECIDED) {
            throw UNAVAILABLE.error(
                    "More than %,d XA transactions are prepared, and not committed or rolled back.", MAX_UNDECIDED);
        }
    }

    /** Returns whether it was known to be prepared. {@code place} is the end of the event. */
    @CanIgnoreReturnValue
    synchronized boolean xaEnds(String xid, boolean committed, BigInteger place) {
        Xa xa = undecided.remove(xid);
        if (xa != null) {
            outcomes.add(new Outcome(place, xa, committed));
        }
        return xa != null;
    }

    @CanIgnoreReturnValue
    synchronized List<EngineRecord> inCommitOrder(List<EngineRecord> records) {
        List<EngineRecord> ordered = new ArrayList<>(records.size());
        for (EngineRecord record : records) {
            BigInteger place = MySqlSource.placeOf(record.offset());
            while (!outcomes.isEmpty() && outcomes.element().place().compareTo(place) <= 0) {
                release(outcomes.remove()).forEach(row -> ordered.add(row.at(record.offset())));
            }
            xas.headMap(place).clear();
            loneStatements.headSet(place).clear();
            Xa xa = xas.get(place);
            if (record.isOfRows() && xa != null) {
                hold(xa, record);
            } else if (record.isOfRows()
                    || !loneStatements.contains(place)
                    || !MySqlSource.isInTransaction(record.offset())) {
                ordered.add(record);
            }
        }
        return ordered;
    }

    private void hold(Xa xa, EngineRecord row) {
        if (xa.missed.contains(row.table())) {
            return;
        }
        long bytes = ApproximateStructSizeCalculator.getApproximateRecordSize(row.raw());
        xa.rows.add(row);
        xa.bytes += bytes;
        heldBytes += bytes;
        if (heldBytes > maxHeldBytes) {
            xa.rows.forEach(held -> xa.missed.add(held.table()));
            xa.rows.clear();
            heldBytes -= xa.bytes;
            xa.bytes = 0;
        }
    }

    private List<EngineRecord> release(Outcome outcome) {
        Xa xa = outcome.xa();
        heldBytes -= xa.bytes;
        if (!outcome.committed()) {
            return List.of();
        }
        if (!xa.missed.isEmpty()) {
            onMissed.accept(xa.missed, outcome.place());
        }
        return xa.rows.stream().filter(row -> !xa.missed.contains(row.table())).toList();
    }
}
