package io.firth.lake.paimon;

import static io.firth.ErrorCode.LAKE_CONFLICT;

import com.google.common.base.Throwables;
import io.firth.FirthException;
import io.firth.proto.Seam;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import org.apache.paimon.Snapshot;
import org.apache.paimon.catalog.RenamingSnapshotCommit;
import org.apache.paimon.catalog.SnapshotCommit;
import org.apache.paimon.manifest.ManifestCommittable;
import org.apache.paimon.partition.PartitionStatistics;
import org.apache.paimon.table.CatalogEnvironment;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.apache.paimon.utils.SnapshotManager;
import org.jspecify.annotations.Nullable;

/** Commits rounds, each on the condition that no other has come in between. */
final class PaimonCommits {
    static final String USER = "firth";

    /** Paimon retries a refusal like any other failure, by default for eleven seconds. Being write-only, a commit expires nothing. */
    private static final Map<String, String> OPTIONS =
            Map.of("commit.min-retry-wait", "1ms", "commit.max-retry-wait", "20ms", "write-only", "true");

    private final PaimonFolder folder;
    private final PaimonHistory history;

    PaimonCommits(PaimonFolder folder, PaimonHistory history) {
        this.folder = folder;
        this.history = history;
    }

    /**
     * @param previous the name of the seam that the changes build on, or null in the first round
     * @param seen the id of a snapshot from before the changes were prepared
     */
    void commit(@Nullable String previous, long seen, String seamName, Seam seam, List<CommitMessage> changes)
            throws IOException {
        ManifestCommittable committable = new ManifestCommittable(seam.getRound(), null, changes);
        PaimonHistory.properties(seamName, seam).forEach(committable::addProperty);
        // A name of its own, or Paimon would take another worker's commit of the same round for this one.
        try (TableCommitImpl commit =
                folder.open(OPTIONS, new Fenced(previous, seen, seamName)).newCommit(USER + "-" + UUID.randomUUID())) {
            // A round without changes still needs a snapshot, but an empty one before a compaction would have the seam
            // too early.
            commit.ignoreEmptyCommit(changes.stream()
                            .anyMatch(change -> !((CommitMessageImpl) change)
                                    .compactIncrement()
                                    .isEmpty()))
                    .commit(committable);
        } catch (Exception e) {
            // Paimon may have found the clash of files first.
            checkUnchanged(Long.MAX_VALUE, previous, seamName);
            if (!isClashOfFiles(e) && !isCompactedAfter(seen)) {
                throw FirthException.of(e);
            }
            // Once the append is in, only its compaction has lost. The caller sees whether the rows show without it.
            if (seamName.equals(previous) || !seamName.equals(lastSeam(Long.MAX_VALUE))) {
                throw compacted(e);
            }
        }
    }

    /** Under another user's name, since the snapshot copies the properties of the one before. */
    void compactManifests() throws IOException {
        try (TableCommitImpl commit = folder.open(OPTIONS).newCommit("manifests-" + UUID.randomUUID())) {
            commit.compactManifests();
        } catch (Exception e) {
            throw FirthException.of(e);
        }
    }

    private FirthException compacted(@Nullable Throwable cause) {
        return new FirthException(
                LAKE_CONFLICT,
                "Another worker or tool has compacted the lake of " + folder.table() + " meanwhile.",
                cause);
    }

    /** Paimon accepts a deletion vector for a file that a compaction has replaced, and the row then stays. */
    private boolean isCompactedAfter(long seen) {
        return folder.table().keyed() && history.foreignCompactionAfter(seen).isPresent();
    }

    /** Paimon has no exception of its own for this. */
    private static boolean isClashOfFiles(Exception failure) {
        return Throwables.getCausalChain(failure).stream()
                .anyMatch(
                        cause -> String.valueOf(cause.getMessage()).contains("conflicts detected! Give up committing"));
    }

    private @Nullable String lastSeam(long upTo) {
        return history.lastOwn(upTo).map(history::seamName).orElse(null);
    }

    private void checkUnchanged(long upTo, @Nullable String previous, String own) {
        String last = lastSeam(upTo);
        if (!own.equals(last) && !Objects.equals(previous, last)) {
            throw LAKE_CONFLICT.error("Another worker has tiered %s meanwhile.", folder.table());
        }
    }

    /** Checks inside each of Paimon's attempts. The snapshot's id is taken atomically, so what it follows cannot change. */
    private final class Fenced extends CatalogEnvironment {
        private static final long serialVersionUID = 1L;

        private final @Nullable String previous;
        private final long seen;
        private final String own;

        Fenced(@Nullable String previous, long seen, String own) {
            super(null, null, null, null, null, null, false, false);
            this.previous = previous;
            this.seen = seen;
            this.own = own;
        }

        @Override
        public SnapshotCommit snapshotCommit(SnapshotManager snapshots) {
            return new RenamingSnapshotCommit(snapshots, org.apache.paimon.operation.Lock.empty()) {
                @Override
                public boolean commit(
                        String baseUuid, Snapshot snapshot, String branch, List<PartitionStatistics> statistics)
                        throws Exception {
                    checkUnchanged(snapshot.id() - 1, previous, own);
                    if (isCompactedAfter(seen)) {
                        throw compacted(null);
                    }
                    return super.commit(baseUuid, snapshot, branch, statistics);
                }
            };
        }
    }
}
