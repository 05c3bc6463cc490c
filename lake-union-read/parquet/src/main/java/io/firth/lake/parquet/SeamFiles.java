package io.firth.lake.parquet;

import com.google.common.primitives.Longs;
import io.firth.lake.format.AtomicFiles;
import io.firth.lake.format.FileSystems;
import io.firth.lake.format.LakeSnapshot;
import io.firth.proto.Seam;
import java.io.IOException;
import java.io.OutputStream;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** A folder of seams, by their numbers. */
public record SeamFiles(FileSystem files, Path folder) {
    private static final String PREFIX = "seam-";

    public Path path(long number) {
        return new Path(folder, PREFIX + number);
    }

    /** Nothing names it yet, so half a file does no harm. */
    public void write(long number, Seam seam) throws IOException {
        try (OutputStream out = files.create(path(number), true)) {
            out.write(LakeSnapshot.SEAM_FILE.wrap(seam));
        }
    }

    /** A lake that the first release began keeps up its folder, since jobs of that release read it all through a rolling upgrade. */
    public void writeIfInUse(long number, Seam seam) throws IOException {
        if (files.exists(folder)) {
            write(number, seam);
        }
    }

    public Optional<Seam> read(long number) throws IOException {
        return AtomicFiles.read(files, path(number))
                .map(bytes -> LakeSnapshot.SEAM_FILE.unwrap(bytes, Seam.parser(), path(number)));
    }

    /** By number: when each was written, by the file system's clock. */
    public NavigableMap<Long, Long> list() throws IOException {
        NavigableMap<Long, Long> seams = new TreeMap<>();
        for (FileStatus file : FileSystems.list(files, folder)) {
            Long number = Longs.tryParse(file.getPath().getName().replace(PREFIX, ""));
            if (number != null) {
                seams.put(number, file.getModificationTime());
            }
        }
        return seams;
    }

    public void delete(long number) throws IOException {
        files.delete(path(number), false);
    }
}
