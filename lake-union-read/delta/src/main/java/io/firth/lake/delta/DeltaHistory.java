package io.firth.lake.delta;

import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.Streams;
import io.firth.lake.format.LakeColumns;
import io.firth.lake.parquet.FileNames;
import io.firth.lake.parquet.LakeFolder;
import io.firth.lake.parquet.TableLog;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Tells Firth's commits from those of other tools. Thread-safe. */
final class DeltaHistory {
    private final LakeFolder folder;
    private final DeltaLog log;
    private final DeltaSeams seams;

    DeltaHistory(LakeFolder folder, DeltaLog log, DeltaSeams seams) {
        this.folder = folder;
        this.log = log;
        this.seams = seams;
    }

    private static Optional<JsonNode> ownTransaction(List<ObjectNode> actions) {
        return actions.stream()
                .map(action -> action.path("txn"))
                .filter(txn -> txn.path("appId").asText().equals(DeltaCommit.APPLICATION))
                .findAny();
    }

    /** Reads go by the last version that only compacted, since another tool's VACUUM may take the files of Firth's own. */
    TableLog.Head head() throws IOException {
        long latest = log.latestVersion();
        long foreign = -1;
        for (long version = latest; version > folder.adoptedVersion(); version--) {
            Optional<List<ObjectNode>> actions = log.actions(version);
            if (actions.isEmpty()) {
                return afterCleanUp(latest, foreign);
            }
            Optional<JsonNode> own = ownTransaction(actions.get());
            if (own.isPresent()) {
                boolean intact = foreign < 0 || isRestored(latest, version) || isRestored(latest, foreign - 1);
                return new TableLog.Head(
                        latest,
                        own.get().get("version").asLong(),
                        intact ? latest : foreign - 1,
                        intact ? -1 : foreign);
            }
            foreign = isWrite(version, actions.get()) || takesEmptyPartition(actions.get()) ? version : foreign;
        }
        return new TableLog.Head(latest, -1, -1, foreign);
    }

    /** Firth's last commit is gone, and so may be others after it. */
    private TableLog.Head afterCleanUp(long latest, long foreign) {
        Optional<Long> seam = log.at(latest).transaction(DeltaCommit.APPLICATION);
        long last = foreign < 0 ? latest : foreign - 1;
        boolean intact = seam.isPresent()
                && log.find(last).filter(DeltaHistory::hasItsRowCount).isPresent();
        return new TableLog.Head(latest, seam.orElse(-1L), intact ? last : -1, intact ? foreign : latest);
    }

    private static boolean hasItsRowCount(DeltaSnapshot snapshot) {
        return snapshot.transaction(DeltaCommit.ROW_COUNT)
                .map(rows -> rows == DeltaCommit.liveRows(snapshot))
                .orElse(true);
    }

    private boolean isWrite(long version, List<ObjectNode> actions) {
        return actions.stream()
                .anyMatch(action -> action.path("add").path("dataChange").asBoolean()
                        || action.path("remove").path("dataChange").asBoolean()
                        || (action.has("metaData")
                                && version > 0
                                && altersColumns(version, new DeltaMetadata((ObjectNode) action.get("metaData")))));
    }

    /** Firth's own changes name the new version of the columns. */
    private boolean altersColumns(long version, DeltaMetadata after) {
        return !log.find(version - 1)
                .map(before -> DeltaSchemas.continues(before.metadata(), after)
                        || !before.metadata()
                                .property(LakeColumns.PROPERTY)
                                .equals(after.property(LakeColumns.PROPERTY)))
                .orElseGet(() -> DeltaSchemas.fits(after, folder.table()));
    }

    /** Delta's own writers turn an empty partition value into null, even when they only compact. */
    private boolean takesEmptyPartition(List<ObjectNode> actions) {
        return actions.stream()
                .map(action -> action.path("remove"))
                .anyMatch(remove -> Streams.stream(remove.path("partitionValues"))
                                .anyMatch(value -> "".equals(value.textValue()))
                        && FileNames.bucketOf(folder.table(), remove.get("path").asText())
                                .isPresent());
    }

    /** Whether other tools have changed rows without meaning to. */
    boolean hasOnlyCompacted(TableLog.Head head) throws IOException {
        if (head.seam() < 0 || head.readable() < 0) {
            return false;
        }
        for (long version = head.foreignWrite(); version <= head.latest(); version++) {
            Optional<List<ObjectNode>> actions = log.actions(version);
            if (actions.isEmpty() || isWrite(version, actions.get())) {
                return false;
            }
        }
        return true;
    }

    /** Whether a version has the very files and columns of an earlier one, as after a RESTORE. */
    private boolean isRestored(long version, long earlier) {
        DeltaSnapshot now = log.at(version);
        return log.find(earlier)
                .filter(then -> identities(then).equals(identities(now))
                        && DeltaSchemas.continues(then.metadata(), now.metadata()))
                .isPresent();
    }

    static Set<List<JsonNode>> identities(DeltaSnapshot snapshot) {
        return snapshot.files().stream().map(DeltaFiles::identity).collect(toSet());
    }

    /** Firth's last commit up to a version, if the log still has it. */
    private Optional<Map.Entry<Long, JsonNode>> lastOwn(long upTo) throws IOException {
        for (long version = upTo; version > folder.adoptedVersion(); version--) {
            Optional<List<ObjectNode>> actions = log.actions(version);
            if (actions.isEmpty()) {
                break;
            }
            Optional<JsonNode> own = ownTransaction(actions.get());
            if (own.isPresent()) {
                return Optional.of(Map.entry(version, own.get()));
            }
        }
        return Optional.empty();
    }

    Optional<TableLog.Own> ownUpTo(long upTo) throws IOException {
        Optional<TableLog.Own> own = lastOwn(upTo)
                .map(found -> new TableLog.Own(
                        found.getKey(), found.getValue().get("version").asLong()));
        // Delta's log outlasts the files of the versions that Firth has given up.
        return own.isPresent() && seams.read(own.get().seam()).isPresent() ? own : Optional.empty();
    }

    /** The first release gave its transactions no time. */
    boolean isOfFirstRelease(long latest) throws IOException {
        return lastOwn(latest)
                .map(own -> !own.getValue().hasNonNull("lastUpdated"))
                .orElse(true);
    }

    Optional<TableLog.Own> oldestKept() throws IOException {
        Optional<TableLog.Own> oldest = Optional.empty();
        for (long low = folder.adoptedVersion() + 1, high = log.latestVersion(); low <= high; ) {
            long middle = (low + high) >>> 1;
            Optional<TableLog.Own> found = ownUpTo(middle);
            if (found.isPresent()) {
                oldest = found;
                high = found.get().version() - 1;
            } else {
                low = middle + 1;
            }
        }
        return oldest;
    }
}
