package io.firth.kafka.coordinator;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Lists;
import io.firth.client.kafka.StoredOffset;
import io.firth.client.kafka.Values;
import io.firth.proto.Grant;
import io.firth.server.security.Caller;
import io.firth.spec.Topics;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.protocol.Errors;

/** A transactional id, and its latest transaction.
 * @param formerEpoch the one before its own producer raised it or a timeout did, with which that producer may start again, or -1
 * @param commits by table id: the open commit that has the transaction's records
 * @param offsets those that groups get when it is committed */
public record StoredTransaction(
        String id,
        String principal,
        long producerId,
        short epoch,
        short formerEpoch,
        int timeoutMillis,
        State state,
        Instant changedAt,
        Map<Long, Long> commits,
        List<StoredOffset> offsets) {
    static final TablePath TABLE = new TablePath(Topics.STATE_DATABASE, "transactions");
    static final TableDefinition DEFINITION = TableDefinition.of(
                    Field.of("id", DataType.STRING),
                    Field.of("principal", DataType.STRING),
                    Field.of("producer_id", DataType.BIGINT),
                    Field.of("epoch", DataType.SMALLINT),
                    Field.of("former_epoch", DataType.SMALLINT),
                    Field.of("timeout_millis", DataType.INT),
                    Field.of("state", DataType.STRING),
                    Field.of("changed_at", DataType.TIMESTAMP),
                    Field.of(
                            "commits",
                            DataType.array(DataType.struct(
                                    Field.of("table_id", DataType.BIGINT), Field.of("commit_id", DataType.BIGINT)))),
                    Field.of(
                            "offsets",
                            DataType.array(DataType.struct(
                                    StoredOffset.DEFINITION.schema().columns().toArray(Field[]::new)))))
            .withPrimaryKey("id")
            .withOption("bucket.num", "1");

    /** The names are stored. */
    public enum State {
        EMPTY,
        ONGOING,
        COMMITTED,
        ABORTED
    }

    static StoredTransaction of(Row row) {
        Values values = new Values(row);
        return new StoredTransaction(
                values.next(String.class),
                values.next(String.class),
                values.next(Long.class),
                values.next(Short.class),
                values.next(Short.class),
                values.next(Integer.class),
                State.valueOf(values.next(String.class)),
                values.next(Instant.class),
                ImmutableMap.copyOf(values.nextList(
                        pair -> Map.entry((Long) requireNonNull(pair.get(0)), (Long) requireNonNull(pair.get(1))))),
                values.nextList(StoredOffset::of));
    }

    Row toRow() {
        return Row.of(
                id,
                principal,
                producerId,
                epoch,
                formerEpoch,
                timeoutMillis,
                state.name(),
                changedAt,
                commits.entrySet().stream()
                        .map(pair -> Row.of(pair.getKey(), pair.getValue()))
                        .toList(),
                Lists.transform(offsets, StoredOffset::toRow));
    }

    /** Its time stays that of its beginning. */
    StoredTransaction ongoing(Map<Long, Long> allCommits, List<StoredOffset> allOffsets, Instant now) {
        return new StoredTransaction(
                id,
                principal,
                producerId,
                epoch,
                formerEpoch,
                timeoutMillis,
                State.ONGOING,
                state == State.ONGOING ? changedAt : now,
                allCommits,
                allOffsets);
    }

    StoredTransaction ended(State outcome, Instant now) {
        return new StoredTransaction(
                id, principal, producerId, epoch, formerEpoch, timeoutMillis, outcome, now, Map.of(), List.of());
    }

    /** Aborted, and with a producer that can no longer write. */
    StoredTransaction fenced(Instant now) {
        return new StoredTransaction(
                id,
                principal,
                producerId,
                (short) (epoch + 1),
                epoch,
                timeoutMillis,
                State.ABORTED,
                now,
                Map.of(),
                List.of());
    }

    void checkMayUse(Caller caller) {
        if (!principal.equals(caller.name()) && !caller.may(Grant.Right.ADMIN, "", "")) {
            throw Errors.TRANSACTIONAL_ID_AUTHORIZATION_FAILED.exception(
                    "The transactional id is another principal's.");
        }
    }

    /** {@code stale} is the code for an earlier producer, which depends on the call. */
    void checkProducer(long givenId, short givenEpoch, Errors stale) {
        if (givenId != producerId) {
            throw Errors.INVALID_PRODUCER_ID_MAPPING.exception();
        }
        if (givenEpoch != epoch) {
            throw stale.exception();
        }
    }

    /** The commit into which this producer stages the table's records. */
    public long commitFor(long givenId, short givenEpoch, long tableId) {
        checkProducer(givenId, givenEpoch, Errors.INVALID_PRODUCER_EPOCH);
        Long commit = commits.get(tableId);
        if (commit == null) {
            throw Errors.INVALID_TXN_STATE.exception("The topic was not added to the transaction.");
        }
        return commit;
    }
}
