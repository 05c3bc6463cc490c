package io.firth.lake.delta;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.Maps;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.delta.kernel.internal.actions.Protocol;
import io.delta.kernel.internal.tablefeatures.TableFeatures;
import io.firth.lake.parquet.FileNames;
import io.firth.lake.parquet.LakeFolder;
import io.firth.proto.FileChanges;
import io.firth.proto.FileDeletes;
import io.firth.proto.LakeFile;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/** The actions of one commit, on top of one version. Not thread-safe. */
final class DeltaCommit {
    /** The version of this application's transaction is the number of the seam. */
    static final String APPLICATION = "firth";

    /** The version of this one's is the number of live rows, which can show a write whose commit a clean-up has removed. */
    static final String ROW_COUNT = "firth.rows";

    private static final String ROW_IDS = "delta.rowTracking";

    /** A table may ask that checkpoints leave out transactions from before some time. */
    private static final long NEVER_OLD = Instant.parse("9999-01-01T00:00:00Z").toEpochMilli();

    private final LakeFolder folder;
    private final DeltaLog log;
    private final DeltaFiles files;
    private final Optional<DeltaSnapshot> base;
    private final long version;
    private final long now = System.currentTimeMillis();
    private final List<ObjectNode> actions = new ArrayList<>();
    private DeltaMetadata metadata;
    private Protocol protocol;
    private long addedRows;
    private long lastRowId = -1;

    /** {@code latest} is -1 for a new table. */
    DeltaCommit(LakeFolder folder, DeltaLog log, long latest) {
        this.folder = folder;
        this.log = log;
        files = new DeltaFiles(folder);
        base = latest < 0 ? Optional.empty() : Optional.of(log.at(latest));
        version = latest + 1;
        metadata = base.map(DeltaSnapshot::metadata).orElseGet(() -> DeltaMetadata.empty(folder.table()));
        protocol = base.map(DeltaSnapshot::protocol).orElse(DeltaFeatures.BASIC);
    }

    /** Changes to it are committed. */
    DeltaMetadata metadata() {
        return metadata;
    }

    boolean changesMetadata() {
        return base.isEmpty() || !base.get().metadata().equals(metadata);
    }

    void setMetadata(DeltaMetadata next) {
        metadata = next;
    }

    private static ObjectNode action(String kind, ObjectNode content) {
        return Json.object().set(kind, content);
    }

    private static long liveRows(JsonNode add) {
        return DeltaFiles.statistics(add).path("numRecords").asLong()
                - add.path("deletionVector").path("cardinality").asLong();
    }

    /** As far as the files' statistics say. */
    static long liveRows(DeltaSnapshot snapshot) {
        return snapshot.files().stream().mapToLong(DeltaCommit::liveRows).sum();
    }

    void add(ObjectNode add, boolean changesRows) {
        addedRows += liveRows(add);
        actions.add(action("add", add.deepCopy().put("dataChange", changesRows)));
    }

    void remove(ObjectNode add, boolean changesRows) {
        addedRows -= liveRows(add);
        ObjectNode remove = add.deepCopy()
                .retain("path", "partitionValues", "size", "deletionVector", "baseRowId", "defaultRowCommitVersion");
        actions.add(action(
                "remove",
                remove.put("deletionTimestamp", now)
                        .put("dataChange", changesRows)
                        .put("extendedFileMetadata", true)));
    }

    void apply(FileChanges changes, boolean changesRows) {
        Map<String, ObjectNode> stored = Maps.uniqueIndex(base.orElseThrow().files(), files::location);
        changes.getRemovedList().forEach(file -> remove(requireNonNull(stored.get(file.getPath())), changesRows));
        for (FileDeletes deletes : changes.getDeletesList()) {
            ObjectNode add = requireNonNull(stored.get(deletes.getTarget().getPath()));
            remove(add, changesRows);
            ObjectNode statistics = DeltaFiles.statistics(add)
                    .put("numRecords", deletes.getTarget().getRows())
                    .put("tightBounds", false);
            add(
                    add.deepCopy()
                            .put("stats", Json.text(statistics))
                            .set("deletionVector", files.descriptor(deletes.getFile())),
                    changesRows);
            protocol = DeltaFeatures.with(protocol, TableFeatures.DELETION_VECTORS_RW_FEATURE);
            if (!metadata.property("delta.enableDeletionVectors").equals("true")) {
                metadata.properties().put("delta.enableDeletionVectors", "true");
            }
        }
        DeltaValues values = new DeltaValues(folder.table(), DeltaSchemas.layout(metadata, folder.table()));
        for (LakeFile file : changes.getAddedList()) {
            ObjectNode add = Json.object()
                    .put("path", folder.data().getName() + "/" + FileNames.of(file.getPath()))
                    .put("size", file.getLength())
                    .put("modificationTime", now)
                    .put("stats", values.statistics(file));
            add.set("partitionValues", values.partition(file.getPartitionKey()));
            if (protocol.supportsFeature(TableFeatures.ROW_TRACKING_W_FEATURE)) {
                add.put("baseRowId", takeRowIds(file.getRows())).put("defaultRowCommitVersion", version);
            }
            add(add, changesRows);
        }
    }

    private long takeRowIds(long count) {
        long first = 1
                + (lastRowId >= 0
                        ? lastRowId
                        : base.orElseThrow()
                                .domain(ROW_IDS)
                                .map(ids -> ids.get("rowIdHighWaterMark").asLong())
                                .orElse(-1L));
        lastRowId = first + count - 1;
        return first;
    }

    /** Marks the commit as Firth's. It comes after the changes to files. */
    void setSeam(long number) {
        Map.of(APPLICATION, number, ROW_COUNT, liveRows(base.orElseThrow()) + addedRows)
                .forEach((application, value) -> actions.add(action(
                        "txn",
                        Json.object()
                                .put("appId", application)
                                .put("version", value)
                                .put("lastUpdated", NEVER_OLD))));
    }

    /** Returns the new version, or fails with {@code LAKE_CONFLICT} if that is taken. */
    @CanIgnoreReturnValue
    long commit(String operation) throws IOException {
        ObjectNode info = Json.object()
                .put("timestamp", now)
                .put("operation", operation)
                .put("engineInfo", "Firth")
                .put("txnId", UUID.randomUUID().toString());
        info.put("isBlindAppend", false).putObject("operationParameters");
        if (metadata.property("delta.enableInCommitTimestamps").equals("true")) {
            info.put("inCommitTimestamp", Math.max(now, base.orElseThrow().timestamp() + 1));
        }
        List<ObjectNode> all = new ArrayList<>(List.of(action("commitInfo", info)));
        Protocol needed = changesMetadata() ? DeltaFeatures.needed(protocol, metadata) : protocol;
        if (base.isEmpty()
                || !needed.equals(base.get().protocol())
                || !needed.getWriterFeatures().equals(base.get().protocol().getWriterFeatures())) {
            all.add(action("protocol", Json.of(needed.toRow())));
        }
        if (changesMetadata()) {
            all.add(action("metaData", metadata.json()));
        }
        if (lastRowId >= 0) {
            all.add(action(
                    "domainMetadata",
                    Json.object()
                            .put("domain", ROW_IDS)
                            .put("configuration", Json.text(Json.object().put("rowIdHighWaterMark", lastRowId)))
                            .put("removed", false)));
        }
        all.addAll(actions);
        if (!log.commit(version, all)) {
            throw folder.conflict();
        }
        return version;
    }
}
