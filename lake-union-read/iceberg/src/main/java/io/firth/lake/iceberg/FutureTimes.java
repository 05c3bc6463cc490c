package io.firth.lake.iceberg;

import static io.firth.ErrorCode.UNAVAILABLE;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.firth.lake.parquet.LakeFolder;
import java.io.IOException;
import java.util.List;
import java.util.UUID;
import org.apache.hadoop.fs.Path;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.util.JsonUtil;

/** Iceberg refuses a commit that is a minute older than the last, so a clock that was once ahead would stop a lake for that long. */
final class FutureTimes {
    private static final long TOLERATED_MILLIS = 30_000;

    private FutureTimes() {}

    interface Commit {
        void run() throws IOException;
    }

    /** Runs a commit. One that Iceberg refuses for this machine's clock can be tried again. */
    static void despite(Table lake, LakeFolder folder, Commit commit) throws IOException {
        long began = System.currentTimeMillis();
        try {
            bringBack(lake, folder, began);
            commit.run();
        } catch (IllegalArgumentException refusal) {
            long behind = Math.max(
                            began,
                            ((HasTableOperations) lake).operations().current().lastUpdatedMillis())
                    - System.currentTimeMillis();
            if (behind > TOLERATED_MILLIS) {
                throw UNAVAILABLE.causedBy(
                        refusal,
                        "Iceberg refuses a commit to the lake of %s, since this machine's clock is %d s behind the lake's last change. Tiering goes on once the clock is right.",
                        folder.table(),
                        behind / 1000);
            }
            throw refusal;
        }
    }

    /** Gives the present time to whatever the table's metadata says is yet to happen. No snapshot or file changes. */
    static void bringBack(Table lake, LakeFolder folder, long ownTime) throws IOException {
        TableOperations operations = ((HasTableOperations) lake).operations();
        TableMetadata base = operations.current();
        if (base.lastUpdatedMillis() <= ownTime + TOLERATED_MILLIS) {
            return;
        }
        // It may be this clock that is behind, and the times right.
        long now = Math.max(ownTime, storageTime(folder));
        if (base.lastUpdatedMillis() > now + TOLERATED_MILLIS) {
            ObjectNode json = (ObjectNode) JsonUtil.mapper().readTree(TableMetadataParser.toJson(base));
            // So that it is deleted in its turn.
            json.withArrayProperty("metadata-log")
                    .addObject()
                    .put("timestamp-ms", now)
                    .put("metadata-file", base.metadataFileLocation());
            json.put("last-updated-ms", now);
            for (String list : List.of("snapshots", "snapshot-log", "metadata-log")) {
                for (JsonNode entry : json.path(list)) {
                    ((ObjectNode) entry)
                            .put(
                                    "timestamp-ms",
                                    Math.min(now, entry.get("timestamp-ms").asLong()));
                }
            }
            operations.commit(base, TableMetadataParser.fromJson(json.toString()));
        }
    }

    private static long storageTime(LakeFolder folder) throws IOException {
        Path probe = new Path(folder.path(), "_clock-" + UUID.randomUUID());
        folder.files().create(probe).close();
        try {
            return folder.files().getFileStatus(probe).getModificationTime();
        } finally {
            folder.files().delete(probe, false);
        }
    }
}
