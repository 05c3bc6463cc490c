package io.firth.lake.read;

import io.firth.lake.format.Batches;
import io.firth.proto.LakeFile;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A split's lake files one after another, in an engine's own batches. If a keyed split's file fails before it gives a batch, the
 * key-value store stands in for it and for the rest. Not thread-safe.
 */
public final class FileSequence<B> implements Closeable {
    /** Gives null at the end. */
    public interface Next<B> {
        @Nullable
        B get() throws IOException;
    }

    /** Some rows, and what to close after them. */
    public record Part<B>(Next<B> next, Closeable source) {}

    /** Opens one of the split's files. */
    public interface Opener<B> {
        Part<B> open(LakeFile file) throws IOException;
    }

    private final SplitParts split;
    private final List<LakeFile> files;
    private final int[] columns;
    private final Opener<B> opener;
    private final Function<Batches, Part<B>> adapter;
    private @Nullable Part<B> current;
    private int nextFile;

    /** {@code adapter} turns rows with these columns into the engine's batches. */
    public FileSequence(SplitParts split, int[] columns, Opener<B> opener, Function<Batches, Part<B>> adapter) {
        this.split = split;
        this.columns = columns;
        this.opener = opener;
        this.adapter = adapter;
        files = split.files();
    }

    /** Null at the end. */
    public @Nullable B next() throws IOException {
        B batch = current == null ? null : current.next().get();
        while (batch == null && nextFile < files.size()) {
            close();
            batch = firstOf(nextFile++);
        }
        return batch;
    }

    private @Nullable B firstOf(int file) throws IOException {
        try {
            current = opener.open(files.get(file));
            return current.next().get();
        } catch (IOException | RuntimeException failure) {
            close();
            current = adapter.apply(split.insteadOfFilesFrom(file, columns, failure));
            nextFile = files.size();
            return current.next().get();
        }
    }

    @Override
    public void close() throws IOException {
        Part<B> closing = current;
        current = null;
        if (closing != null) {
            closing.source().close();
        }
    }
}
