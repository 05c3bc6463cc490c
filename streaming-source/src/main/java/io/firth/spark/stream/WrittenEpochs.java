package io.firth.spark.stream;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.IO_ERROR;

import io.firth.spark.connect.Sessions;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.Arrays;
import java.util.OptionalLong;
import java.util.function.LongSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Finds out that a table lacks micro-batches which the query's checkpoint has as written, and which it will not write again. */
final class WrittenEpochs {
    private static final Pattern NOTE = Pattern.compile("(\\d{1,18})-(\\d{1,18})");

    /** A query's first epoch for a table, and a commit number before which it wrote nothing there. */
    private record First(long epoch, long commit) {
        First earlier(First other) {
            return new First(Math.min(epoch, other.epoch), Math.min(commit, other.commit));
        }
    }

    private WrittenEpochs() {}

    /**
     * Spark begins an epoch only once the one before it is committed. {@code last} is the last that the table has. Returns a commit
     * number before which the query has written nothing to the table.
     */
    static long checkNoneLost(TableSpec table, OptionalLong last, long epoch, LongSupplier nextCommit) {
        if (last.isPresent()) {
            checkNext(table, last.getAsLong() + 1, epoch);
            return 0;
        }
        First first = first(table, new First(epoch, nextCommit.getAsLong()));
        checkNext(table, first.epoch(), epoch);
        return first.commit();
    }

    private static void checkNext(TableSpec table, long expected, long epoch) {
        if (epoch > expected) {
            throw INVALID_ARGUMENT.error(
                    "The checkpoint is ahead of %s, which lacks its micro-batches %d to %d, as when a data folder is restored from a backup, or has forgotten them after 100,000 other streams. Use a checkpoint from that moment, or a new checkpointLocation.",
                    table, expected, epoch - 1);
        }
    }

    /**
     * A table that knows nothing of the query may be its new sink, or may have lost or forgotten all its batches. So the checkpoint
     * notes the first write to each table, as the name of an empty file.
     */
    private static First first(TableSpec table, First now) {
        Path folder =
                new Path(RunningQuery.checkpoint(), "firth-sink/" + table.meta().getUid());
        try {
            FileSystem files = folder.getFileSystem(Sessions.hadoop());
            files.create(new Path(folder, now.epoch() + "-" + now.commit())).close();
            return Arrays.stream(files.listStatus(folder))
                    .map(file -> NOTE.matcher(file.getPath().getName()))
                    .filter(Matcher::matches)
                    .map(note -> new First(Long.parseLong(note.group(1)), Long.parseLong(note.group(2))))
                    .reduce(now, First::earlier);
        } catch (IOException e) {
            throw IO_ERROR.causedBy(e, "Cannot use the stream's checkpoint folder %s: %s", folder, e.getMessage());
        }
    }
}
