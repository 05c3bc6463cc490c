package io.firth.lake.parquet;

import io.firth.proto.FileChanges;
import io.firth.proto.LakeFile;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.apache.parquet.schema.MessageType;

/** A table format's record of which files each version has. Version numbers rise with each commit. Thread-safe. */
public interface TableLog {
    /**
     * The table as it is now.
     *
     * @param latest its version, or -1 if it has none
     * @param seam the number of the seam that Firth last committed, or -1
     * @param readable a version that has the rows of that seam, and no others
     * @param foreignWrite a version after that one in which another tool changed rows, or -1
     */
    record Head(long latest, long seam, long readable, long foreignWrite) {
        public static final Head EMPTY = new Head(-1, -1, -1, -1);
    }

    /** One of Firth's versions, with the number of its seam. */
    record Own(long version, long seam) {}

    Head head() throws IOException;

    /** Firth's last version up to this one, if it can still be read. */
    Optional<Own> ownUpTo(long version) throws IOException;

    /** In any order, and without their buckets. */
    List<LakeFile> files(long version) throws IOException;

    /** Makes the table, or adds the columns that it lacks. Refuses one whose schema another tool has changed. */
    void ensureSchema() throws IOException;

    /** The Parquet schema of new data files. */
    MessageType fileSchema() throws IOException;

    /** Whether rows can be deleted by their position. If not, their files are rewritten. */
    boolean deletesByPosition();

    /** Returns the new version, or fails with {@code LAKE_CONFLICT} if {@code latest} no longer is. */
    long commit(long latest, long seam, FileChanges changes) throws IOException;

    /** Like {@link #commit}, for files with the same rows. It is marked so that the format's own streams pass over it. */
    long commitCompaction(long latest, long seam, FileChanges changes) throws IOException;

    /** Gives up the versions whose seams have lower numbers, and the files that only they have. */
    void expireBefore(long seam) throws IOException;

    /** Deletes the files from before a time that no version has. */
    void removeOrphans(long modifiedBefore) throws IOException;

    /** As {@link LakeTable#relocate}. */
    default void relocate() throws IOException {}

    /** What the format's own tools call a version. */
    default long snapshotId(long version) throws IOException {
        return version;
    }

    /** As {@link LakeTable#identifier}. */
    default Optional<String> identifier() {
        return Optional.empty();
    }
}
