package io.firth.server.raft;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.MessageLite;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** What a Raft group replicates. {@link #restore}, {@link #apply} and {@link #checkpoint} are called by one thread at a time, and the rest beside them. */
public interface ReplicatedState extends Closeable {
    /** Returns to a checkpoint, or to the empty state. */
    void restore(@Nullable Path checkpoint) throws IOException;

    /** Must be deterministic. A refusal is an outcome; anything thrown halts the replica. */
    MessageLite apply(CodedInputStream command) throws IOException;

    /** Syncs files while they grow. All at once, they would fill the disk's queue, and every write to a Raft log would wait for them. */
    default void writeBehind() throws IOException {}

    default boolean wantsWriteBehind() {
        return false;
    }

    /** Does beside the applies what would otherwise make them wait for {@link #checkpoint}. */
    default void prepareCheckpoint() throws IOException {}

    /** About how much more of the disk a checkpoint would take now, before it frees any. */
    default long checkpointBytes() throws IOException {
        return 0;
    }

    /** Fills an empty folder with durable files. */
    void checkpoint(Path folder) throws IOException;

    /** Whether a replay of what came since the last checkpoint would take long. */
    boolean wantsCheckpoint();
}
