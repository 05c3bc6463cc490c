package io.firth.spark.write;

import com.google.common.primitives.Longs;
import com.google.protobuf.InvalidProtocolBufferException;
import io.firth.FirthException;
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

    /** Each is a {@link StagedAttempt}. */
    private final HashMap<Part, byte[]> attempts;

    private final long[] partitions;

    StagedTask(Map<Part, byte[]> attempts, long[] partitions) {
        this.attempts = new HashMap<>(attempts);
        this.partitions = partitions;
    }

    List<Long> partitions() {
        return Longs.asList(partitions);
    }

    /** Within each {@link Part}, rows are published in the order of the list. */
    static void acceptAll(List<StagedTask> tasks, StagedCommit commit, TableSpec table) {
        for (Part part : Part.values()) {
            for (StagedTask task : tasks) {
                byte[] attempt = task.attempts.get(part);
                if (attempt != null) {
                    try {
                        commit.accept(table, StagedAttempt.newBuilder().mergeFrom(attempt), task.partitions());
                    } catch (InvalidProtocolBufferException e) {
                        throw FirthException.of(e);
                    }
                }
            }
        }
    }
}
