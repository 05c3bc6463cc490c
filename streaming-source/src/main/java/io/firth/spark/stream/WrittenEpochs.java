package io.firth.spark.stream;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.IO_ERROR;

import com.google.common.primitives.Longs;
import io.firth.spark.connect.Sessions;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.Arrays;
import java.util.Objects;
import java.util.OptionalLong;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Finds out that a table lacks micro-batches which the query's checkpoint has as written, and which it will not write again. */
final class WrittenEpochs {
    private WrittenEpochs() {}

    /** Spark begins an epoch only once the one before it is committed. {@code last} is the last that the table has. */
    static void checkNoneLost(TableSpec table, OptionalLong last, long epoch) {
        long expected = last.isPresent() ? last.getAsLong() + 1 : first(table, epoch);
        if (epoch > expected) {
            throw INVALID_ARGUMENT.error(
                    "The checkpoint is ahead of %s, which lacks its micro-batches %d to %d, as when a data folder is restored from a backup. Use a checkpoint from that moment, or a new checkpointLocation.",
                    table, expected, epoch - 1);
        }
    }

    /**
     * A table that knows nothing of the query may be its new sink, or may have lost all its batches. So the checkpoint notes
     * the first epoch that goes to each table, as the name of an empty file.
     */
    private static long first(TableSpec table, long epoch) {
        Path folder =
                new Path(RunningQuery.checkpoint(), "firth-sink/" + table.meta().getUid());
        try {
            FileSystem files = folder.getFileSystem(Sessions.hadoop());
            files.create(new Path(folder, Long.toString(epoch))).close();
            return Arrays.stream(files.listStatus(folder))
                    .map(file -> Longs.tryParse(file.getPath().getName()))
                    .filter(Objects::nonNull)
                    .reduce(epoch, Math::min);
        } catch (IOException e) {
            throw IO_ERROR.causedBy(e, "Cannot use the stream's checkpoint folder %s: %s", folder, e.getMessage());
        }
    }
}
