package io.firth.spark.write;

import com.google.common.primitives.Longs;
import io.firth.client.write.StagedCommit;
import io.firth.proto.StagedAttempt;
import io.firth.spec.TableSpec;
import java.util.HashMap;
import java.util.List;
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

    private final long attempt;
    private final Map<Part, Long> batches;
    private final long[] partitions;

    StagedTask(long attempt, Map<Part, Long> batches, long[] partitions) {
        this.attempt = attempt;
        this.batches = new HashMap<>(batches);
        this.partitions = partitions;
    }

    List<Long> partitions() {
        return Longs.asList(partitions);
    }

    /** Within each {@link Part}, rows are published in the order of the list. */
    static void acceptAll(List<StagedTask> tasks, StagedCommit commit, TableSpec table) {
        for (Part part : Part.values()) {
            for (StagedTask task : tasks) {
                long batches = task.batches.getOrDefault(part, 0L);
                if (batches > 0) {
                    commit.accept(
                            table,
                            StagedAttempt.newBuilder()
                                    .setAttempt(part.stagedAs(task.attempt))
                                    .setBatches(batches)
                                    .setMoved(part == Part.MOVED),
                            task.partitions());
                }
            }
        }
    }
}
