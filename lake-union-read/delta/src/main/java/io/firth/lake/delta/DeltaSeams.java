package io.firth.lake.delta;

import io.firth.lake.format.AtomicFiles;
import io.firth.lake.format.LakeSnapshot;
import io.firth.lake.parquet.LakeFolder;
import io.firth.lake.parquet.SeamFiles;
import io.firth.proto.Seam;
import java.io.IOException;
import java.util.NavigableMap;
import java.util.Optional;
import org.apache.hadoop.fs.Path;

/**
 * A Delta lake's seams. They are files inside {@code _delta_log}, which VACUUM and its like pass over, and not parts of their commits,
 * which a clean-up of the log removes. A version whose seam is gone has been given up. Thread-safe.
 */
final class DeltaSeams {
    private final SeamFiles seams;
    private final SeamFiles former;

    DeltaSeams(LakeFolder folder, DeltaLog log) {
        seams = new SeamFiles(folder.files(), new Path(log.folder(), "_seams"));
        former = new SeamFiles(folder.files(), folder.formerSeams());
    }

    Optional<Seam> read(long number) throws IOException {
        Optional<Seam> seam = seams.read(number);
        return seam.isPresent() ? seam : former.read(number);
    }

    void write(long number, Seam seam) throws IOException {
        seams.write(number, seam);
        former.writeIfInUse(number, seam);
    }

    /** Copies those that the first release wrote. It can be repeated. */
    void copyFormer() throws IOException {
        for (long number : former.list().keySet()) {
            Optional<Seam> seam = former.read(number);
            if (seam.isPresent()) {
                AtomicFiles.replace(seams.files(), seams.path(number), LakeSnapshot.SEAM_FILE.wrap(seam.get()));
            }
        }
    }

    /** By number: when each was written. A file from before that time is of that seam's round or an earlier one, or of one that lost. */
    NavigableMap<Long, Long> list() throws IOException {
        return seams.list();
    }

    boolean exist() throws IOException {
        return !seams.list().isEmpty() || !former.list().isEmpty();
    }

    void delete(long number) throws IOException {
        former.delete(number);
        seams.delete(number);
    }

    void deleteAll() throws IOException {
        seams.files().delete(seams.folder(), true);
        former.files().delete(former.folder(), true);
    }
}
