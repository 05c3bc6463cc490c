package io.firth.kafka.produce;

import static io.firth.ErrorCode.INVALID_ROW;

import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.batch.BatchBuilder;
import io.firth.batch.RowBatch;
import io.firth.kafka.record.IncomingRecords;
import io.firth.kafka.record.SchemaRegistry;
import io.firth.kafka.record.WireRecord;
import io.firth.kafka.topic.Topic;
import io.firth.kafka.wire.KafkaErrors;
import io.firth.row.JavaRow;
import io.firth.spec.Topics;
import io.firth.table.Field;
import io.firth.table.Row;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.common.message.ProduceResponseData.BatchIndexAndErrorMessage;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.protocol.Errors;

/**
 * Sorts one batch's records into a topic's rows and its dead letters. Without a table for those, the first that does
 * not fit refuses the batch. Not thread-safe.
 */
final class SortedRecords {
    /** A few bytes of JSON can stand for thousands of nulls. */
    private static final long MAX_BYTES = 12 << 20;

    private static final Set<ErrorCode> OF_THE_RECORD =
            EnumSet.of(ErrorCode.INVALID_ROW, ErrorCode.LIMIT_EXCEEDED, ErrorCode.UNSUPPORTED);

    private final Topic topic;
    private final IncomingRecords fitting;
    private final List<Field> letterColumns;
    private final BatchBuilder misfits;
    private final PartitionProduceResponse result;

    /** The result is told which record it was refused for. */
    SortedRecords(Topic topic, SchemaRegistry registry, Optional<Topic> deadLetters, PartitionProduceResponse result) {
        this.topic = topic;
        this.result = result;
        fitting = new IncomingRecords(topic.table(), registry);
        letterColumns =
                deadLetters.map(table -> table.table().schema().columns()).orElse(List.of());
        misfits = BatchBuilder.strict(letterColumns);
    }

    void expect(int recordBytes) {
        fitting.expect(recordBytes);
    }

    void add(WireRecord record, int place) {
        try {
            fitting.add(record);
        } catch (FirthException e) {
            if (!OF_THE_RECORD.contains(e.code())) {
                throw e;
            }
            reject(record, place, e);
        }
        if (fitting.bytes() > MAX_BYTES || misfits.bytes() > MAX_BYTES) {
            throw Errors.MESSAGE_TOO_LARGE.exception("The rows of one batch may take 12 MiB.");
        }
    }

    private void reject(WireRecord record, int place, FirthException reason) {
        String message = String.valueOf(KafkaErrors.of(reason).message());
        if (!letterColumns.isEmpty()) {
            misfits.append(record.followedBy(
                    new JavaRow(letterColumns).of(Row.of(null, null, null, null, topic.name(), message))));
            return;
        }
        if (reason.code() == ErrorCode.LIMIT_EXCEEDED && Topics.hasRecords(topic.table())) {
            throw Errors.MESSAGE_TOO_LARGE.exception(message);
        }
        result.recordErrors()
                .add(new BatchIndexAndErrorMessage().setBatchIndex(place).setBatchIndexErrorMessage(message));
        throw INVALID_ROW.causedBy(reason, "Record %d of the batch does not fit %s. %s", place, topic.table(), message);
    }

    RowBatch fitting() {
        return fitting.rows();
    }

    RowBatch misfits() {
        return misfits.view();
    }

    int misfitCount() {
        return misfits.rows();
    }
}
