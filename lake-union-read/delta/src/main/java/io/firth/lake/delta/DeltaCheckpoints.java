package io.firth.lake.delta;

import io.delta.standalone.internal.DeltaLogImpl;
import io.firth.lake.parquet.LakeFolder;
import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Writes a checkpoint every few versions, and takes away most of the earlier ones, since each lists the whole table. */
record DeltaCheckpoints(LakeFolder folder, DeltaLog log) {
    private static final Logger logger = LoggerFactory.getLogger(DeltaCheckpoints.class);
    private static final int INTERVAL = 10;

    /** The last few stay, for readers that have just found them, and so does one in this many versions, for time travel. */
    private static final int LASTING_INTERVAL = 100;

    private static final int RECENT = 3;

    /** The commit stands even if this fails, and the next checkpoint makes up for it. */
    void afterCommit(long version) {
        if (version == 0 || version % INTERVAL != 0) {
            return;
        }
        try {
            write(log.at(version));
            long old = version - RECENT * INTERVAL;
            // Without the commits before it, it may be the only way to its own version.
            if (old > Math.max(0, folder.adoptedVersion())
                    && old % LASTING_INTERVAL != 0
                    && log.actions(old - 1).isPresent()) {
                folder.files().delete(log.file(old, "checkpoint.parquet"), false);
            }
        } catch (IOException | RuntimeException e) {
            logger.warn("Cannot write a checkpoint of the Delta lake of {}: {}", folder.table(), e.getMessage(), e);
        }
    }

    /** Kernel's have the columns of every newer feature, which the oldest readers of the basic protocol have never seen. */
    void write(DeltaSnapshot snapshot) throws IOException {
        if (!snapshot.protocol().equals(DeltaFeatures.BASIC)) {
            snapshot.writeCheckpoint();
            return;
        }
        Configuration hadoop = new Configuration(folder.hadoop());
        // Those are for Delta's own connector, whose classes are not the ones in the runtime jar.
        hadoop.getValByRegex("^(spark[.])?delta[.]logStore[.]").keySet().forEach(hadoop::unset);
        hadoop.set("delta.logStore.class", StandaloneFiles.class.getName());
        DeltaLogImpl basic = (DeltaLogImpl) io.delta.standalone.DeltaLog.forTable(hadoop, folder.path());
        // A later version may have another protocol.
        basic.checkpoint(
                basic.snapshot().version() == snapshot.version()
                        ? basic.snapshot()
                        : basic.getSnapshotForVersionAsOf(snapshot.version()));
    }
}
