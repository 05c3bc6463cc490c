package io.firth.spark.write;

import java.util.HashMap;
import java.util.Map;
import org.apache.spark.sql.connector.write.WriterCommitMessage;

/** What a task attempt staged. Not a record, which Kryo cannot carry. */
final class StagedTask implements WriterCommitMessage {
    private static final long serialVersionUID = 1L;

    /** Each is staged as an attempt of its own. They are published in this order, that of all tasks before the next. */
    enum Part {
        DELETES(0),
        ROWS(1),
        /** Rows whose key an update has changed. */
        MOVED(2);

        private final int number;

        Part(int number) {
            this.number = number;
        }

        long stagedAs(long attempt) {
            return 3 * attempt + number;
        }
    }

    final long attempt;

    final Map<Part, Long> batches;

    final long[] partitions;

    StagedTask(long attempt, Map<Part, Long> batches, long[] partitions) {
        this.attempt = attempt;
        this.batches = new HashMap<>(batches);
        this.partitions = partitions;
    }
}
