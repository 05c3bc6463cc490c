package io.firth.lake.delta;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Joiner;
import io.delta.storage.HadoopFileSystemLogStore;
import io.firth.lake.format.AtomicFiles;
import io.firth.lake.format.FileSystems;
import java.io.IOException;
import java.util.Iterator;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;

/** Gives Delta Standalone Firth's file system, for writing checkpoints. It makes this by reflection. */
public final class StandaloneFiles extends HadoopFileSystemLogStore {
    public StandaloneFiles(Configuration hadoop) {
        super(hadoop);
    }

    @Override
    public Iterator<FileStatus> listFrom(Path first, Configuration hadoop) throws IOException {
        // It may name a whole file, which is to be listed too.
        String name = first.getName();
        return FileSystems.listAfter(
                        first.getFileSystem(hadoop),
                        new Path(first.getParent(), name.substring(0, name.indexOf('.') + 1)))
                .iterator();
    }

    /** The note of the last checkpoint. */
    @Override
    public void write(Path file, Iterator<String> lines, Boolean overwrite, Configuration hadoop) throws IOException {
        AtomicFiles.replace(
                file.getFileSystem(hadoop), file, Joiner.on('\n').join(lines).getBytes(UTF_8));
    }

    @Override
    public Boolean isPartialWriteVisible(Path file, Configuration hadoop) {
        return !AtomicFiles.appearsWhole(file);
    }
}
