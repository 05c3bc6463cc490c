package io.firth.kafka.coordinator;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Iterables;
import com.google.common.collect.Sets;
import com.google.common.util.concurrent.Striped;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.client.kafka.StoredOffset;
import io.firth.kafka.coordinator.StoredTransaction.State;
import io.firth.proto.Change;
import io.firth.proto.Grant;
import io.firth.proto.TableId;
import io.firth.server.security.Caller;
import java.security.SecureRandom;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collection;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.kafka.common.protocol.Errors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All transactional ids. A transaction is one of Firth's commits: its records are staged, and appear together with its
 * offsets and its new state. Thread-safe.
 */
final class Transactions {
    private static final Logger log = LoggerFactory.getLogger(Transactions.class);
    static final Duration LONGEST = Duration.ofMinutes(15);
    private static final Duration KEPT = Duration.ofDays(7);
    private static final Duration RENEWAL = Duration.ofMinutes(2);
    private static final int MAX_IDS = 100_000;
    private static final int MAX_TABLES = 1000;
    private static final int FORGOTTEN_AT_ONCE = 200;

    /** Of the offsets of one transaction, and of all that are open. */
    private static final long MAX_OFFSET_BYTES = 2 << 20;

    private static final long MAX_PENDING_BYTES = 32 << 20;

    /** The records cannot be committed, and the commit has changed nothing. */
    private static final Set<ErrorCode> DOOMED = EnumSet.of(
            ErrorCode.COMMIT_ABORTED,
            ErrorCode.INVALID_ROW,
            ErrorCode.TABLE_NOT_FOUND,
            ErrorCode.COLUMNS_CHANGED,
            ErrorCode.UNSUPPORTED);

    private static final SecureRandom IDS = new SecureRandom();

    /** A producer, as a request names it. {@code stale} is the code for one that another has replaced. */
    record Named(Caller caller, String id, long producerId, short epoch, Errors stale) {}

    private final StateStore store;
    private final Clock clock;
    private final Striped<Lock> locks = Striped.lazyWeakLock(1024);
    private final Map<String, StoredTransaction> byId = new ConcurrentHashMap<>();
    private final Map<String, StoredTransaction> ongoing = new ConcurrentHashMap<>();
    private Instant renewedAt = Instant.EPOCH;

    Transactions(StateStore store, Clock clock) {
        this.store = store;
        this.clock = clock;
        store.scan(StoredTransaction.TABLE, row -> remember(StoredTransaction.of(row)));
    }

    static long newProducerId() {
        return IDS.nextLong() & Long.MAX_VALUE;
    }

    private Instant now() {
        return clock.instant().truncatedTo(ChronoUnit.MILLIS);
    }

    private void remember(StoredTransaction transaction) {
        byId.put(transaction.id(), transaction);
        if (transaction.state() == State.ONGOING) {
            ongoing.put(transaction.id(), transaction);
        } else {
            ongoing.remove(transaction.id());
        }
    }

    private void save(StoredTransaction next) {
        store.write(changes -> changes.put(StoredTransaction.TABLE, next.toRow()));
        remember(next);
    }

    /** The new state comes first, so that no producer is told of a commit that is aborted. */
    private void abort(StoredTransaction open, StoredTransaction next) {
        save(next);
        open.commits()
                .values()
                .forEach(commit -> store.cluster()
                        .changeIfReachable(
                                Change.newBuilder().setAbortCommit(commit).build()));
    }

    private <T> T locked(String id, Supplier<T> work) {
        Lock lock = locks.get(id);
        lock.lock();
        try {
            return work.get();
        } finally {
            lock.unlock();
        }
    }

    private void with(Named producer, Consumer<StoredTransaction> work) {
        StoredTransaction unused = locked(producer.id(), () -> {
            StoredTransaction present = Optional.ofNullable(byId.get(producer.id()))
                    .orElseThrow(Errors.INVALID_PRODUCER_ID_MAPPING::exception);
            present.checkMayUse(producer.caller());
            present.checkProducer(producer.producerId(), producer.epoch(), producer.stale());
            work.accept(present);
            return present;
        });
    }

    /**
     * Fences the id's earlier producers, and aborts what they have left open. One that starts again names its own
     * epoch, and any other -1.
     */
    StoredTransaction start(Named producer, int timeoutMillis) {
        if (producer.id().isEmpty() || producer.id().length() > Groups.MAX_ID_CHARS) {
            throw Errors.INVALID_REQUEST.exception();
        }
        if (timeoutMillis <= 0 || timeoutMillis > LONGEST.toMillis()) {
            throw Errors.INVALID_TRANSACTION_TIMEOUT.exception();
        }
        return locked(producer.id(), () -> {
            StoredTransaction present = byId.get(producer.id());
            if (present == null) {
                if (byId.size() >= MAX_IDS) {
                    throw Errors.POLICY_VIOLATION.exception(
                            "The cluster has its limit of %,d transactional ids.".formatted(MAX_IDS));
                }
                present = new StoredTransaction(
                        producer.id(),
                        producer.caller().name(),
                        newProducerId(),
                        (short) -1,
                        (short) -1,
                        timeoutMillis,
                        State.EMPTY,
                        now(),
                        Map.of(),
                        List.of());
            } else {
                present.checkMayUse(producer.caller());
                if (producer.epoch() >= 0
                        && (producer.producerId() != present.producerId()
                                || (producer.epoch() != present.epoch()
                                        && producer.epoch() != present.formerEpoch()))) {
                    throw producer.stale().exception();
                }
            }

            // A timeout needs an epoch of its own.

            boolean usedUp = present.epoch() >= Short.MAX_VALUE - 1;
            StoredTransaction next = new StoredTransaction(
                    present.id(),
                    present.principal(),
                    usedUp ? newProducerId() : present.producerId(),
                    (short) (usedUp ? 0 : present.epoch() + 1),
                    producer.epoch(),
                    timeoutMillis,
                    State.EMPTY,
                    now(),
                    Map.of(),
                    List.of());
            abort(present, next);
            return next;
        });
    }

    void addTables(Named producer, Set<Long> tableIds) {
        with(producer, present -> {
            Set<Long> added = Sets.difference(tableIds, present.commits().keySet());
            if (added.size() + present.commits().size() > MAX_TABLES) {
                throw Errors.POLICY_VIOLATION.exception("A transaction may write %,d topics.".formatted(MAX_TABLES));
            }
            if (!added.isEmpty() || present.state() != State.ONGOING) {
                Map<Long, Long> commits = new TreeMap<>(present.commits());
                added.forEach(table -> commits.put(
                        table,
                        store.cluster()
                                .changeOnce(Change.newBuilder()
                                        .setBeginCommit(TableId.newBuilder().setId(table)))
                                .getCommit()
                                .getCommitId()));
                save(present.ongoing(commits, present.offsets(), now()));
            }
        });
    }

    void addOffsets(Named producer, List<StoredOffset> offsets) {
        with(producer, present -> {
            if (present.state() != State.ONGOING) {
                throw Errors.INVALID_TXN_STATE.exception();
            }
            Map<List<Object>, StoredOffset> all = new LinkedHashMap<>();
            Iterables.concat(present.offsets(), offsets)
                    .forEach(offset -> all.put(List.of(offset.group(), offset.topic(), offset.partition()), offset));
            if (bytesOf(all.values()) > MAX_OFFSET_BYTES
                    || ongoing.values().stream()
                                    .mapToLong(other -> bytesOf(other.offsets()))
                                    .sum()
                            > MAX_PENDING_BYTES) {
                throw Errors.INVALID_COMMIT_OFFSET_SIZE.exception();
            }
            save(present.ongoing(present.commits(), List.copyOf(all.values()), now()));
        });
    }

    private static long bytesOf(Collection<StoredOffset> offsets) {
        return offsets.stream()
                .mapToLong(offset -> 64L
                        + offset.group().length()
                        + offset.topic().length()
                        + offset.metadata().length())
                .sum();
    }

    /** The topics and partitions for which an open transaction has an offset of the group's. */
    Set<List<Object>> pendingIn(String group) {
        return ongoing.values().stream()
                .flatMap(open -> open.offsets().stream())
                .filter(offset -> offset.group().equals(group))
                .map(offset -> List.<Object>of(offset.topic(), offset.partition()))
                .collect(toSet());
    }

    /** It can be repeated. */
    void end(Named producer, boolean commits) {
        State outcome = commits ? State.COMMITTED : State.ABORTED;
        with(producer, present -> {
            if (present.state() == State.ONGOING && commits) {
                commit(producer, present);
            } else if (present.state() == State.ONGOING) {
                abort(present, present.ended(outcome, now()));
            } else if (present.state() != outcome) {
                throw Errors.INVALID_TXN_STATE.exception();
            }
        });
    }

    private void commit(Named producer, StoredTransaction open) {
        StoredTransaction next = open.ended(State.COMMITTED, now());
        try {
            open.commits()
                    .keySet()
                    .forEach(table -> producer.caller()
                            .check(Grant.Right.WRITE, store.cluster().latestKnown(table)));
            store.write(DOOMED, changes -> {
                changes.put(StoredTransaction.TABLE, next.toRow());
                open.offsets().forEach(offset -> changes.put(StoredOffset.TABLE, offset.toRow()));
                open.commits().values().forEach(changes::include);
            });
        } catch (FirthException e) {
            if (!DOOMED.contains(e.code()) && e.code() != ErrorCode.PERMISSION_DENIED) {
                throw e;
            }
            log.warn("The transaction of '{}' is aborted: {}", open.id(), e.getMessage());
            abort(open, open.fenced(now()));
            throw producer.stale().exception();
        }
        remember(next);
    }

    /** One thread calls it. */
    void tick() {
        Instant now = now();
        ongoing.values().stream()
                .filter(open -> now.isAfter(open.changedAt().plusMillis(open.timeoutMillis())))
                .forEach(open -> ifUnchanged(open, () -> abort(open, open.fenced(now))));
        if (Duration.between(renewedAt, now).abs().compareTo(RENEWAL) > 0) {
            renewedAt = now;
            ongoing.values()
                    .forEach(open -> open.commits()
                            .values()
                            .forEach(commit -> store.cluster()
                                    .changeIfReachable(Change.newBuilder()
                                            .setRenewCommit(commit)
                                            .build())));
            byId.values().stream()
                    .filter(old -> old.state() != State.ONGOING
                            && now.isAfter(old.changedAt().plus(KEPT)))
                    .limit(FORGOTTEN_AT_ONCE)
                    .forEach(old -> ifUnchanged(old, () -> {
                        store.write(changes -> changes.delete(StoredTransaction.TABLE, old.toRow()));
                        byId.remove(old.id());
                    }));
        }
    }

    private void ifUnchanged(StoredTransaction seen, Runnable work) {
        Lock lock = locks.get(seen.id());
        if (lock.tryLock()) {
            try {
                if (seen.equals(byId.get(seen.id()))) {
                    work.run();
                }
            } finally {
                lock.unlock();
            }
        }
    }
}
