package io.firth.lake.lance;

import com.google.common.primitives.Longs;
import io.firth.spec.TableOptions;
import java.io.IOException;
import java.time.Instant;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.lance.Dataset;
import org.lance.Tag;
import org.lance.Version;
import org.lance.cleanup.CleanupPolicy;

/** Tells Firth's versions from other tools', and keeps Firth's with tags for as long as they are needed. Thread-safe. */
final class LanceHistory {
    private static final String TAG = "firth-";
    /** A merge adds columns, which the check of the schema sees. */
    private static final Set<String> KEEPS_ROWS =
            Set.of("Rewrite", "ReserveFragments", "CreateIndex", "UpdateConfig", "Merge");
    /** A clean-up reads every manifest, so it waits until one in this many can go. */
    private static final int CLEAN_UP_SHARE = 10;

    private final LanceFolder folder;
    /** Each bucket of a round asks for it. */
    private volatile @Nullable OwnVersion lastRead;

    LanceHistory(LanceFolder folder) {
        this.folder = folder;
    }

    Optional<OwnVersion> newestOwn(Dataset latest) {
        Optional<OwnVersion> found = own(latest, latest.version());
        if (found.isEmpty()) {
            for (long version :
                    versions(latest).headSet(latest.version(), false).descendingSet()) {
                found = own(latest, version);
                if (found.isPresent()) {
                    break;
                }
            }
        }
        return found;
    }

    Optional<OwnVersion> own(Dataset dataset, long version) {
        OwnVersion known = lastRead;
        if (known != null && known.version() == version) {
            return Optional.of(known);
        }
        try (Dataset then = dataset.checkoutVersion(version)) {
            Optional<OwnVersion> found = OwnVersion.of(then);
            found.ifPresent(own -> lastRead = own);
            return found;
        }
    }

    private static NavigableSet<Long> versions(Dataset dataset) {
        return dataset.listVersions().stream().map(Version::getId).collect(Collectors.toCollection(TreeSet::new));
    }

    /** Firth's versions that are kept. The newest lacks its tag for a moment after its commit. */
    NavigableSet<Long> held(Dataset latest) {
        NavigableSet<Long> versions = tagged(latest);
        newestOwn(latest).ifPresent(own -> versions.add(own.version()));
        return versions;
    }

    void release(Dataset latest) {
        tagged(latest).forEach(version -> latest.tags().delete(TAG + version));
    }

    private static NavigableSet<Long> tagged(Dataset dataset) {
        return dataset.tags().list().stream()
                .filter(tag -> tag.getName().equals(TAG + tag.getVersion()))
                .map(Tag::getVersion)
                .collect(Collectors.toCollection(TreeSet::new));
    }

    /** Whether another tool has moved Firth's rows to other fragments. Fails if it has changed them. */
    boolean wasCompacted(Dataset latest, Optional<OwnVersion> newest) {
        if (newest.isEmpty()) {
            if (!latest.getFragments().isEmpty()) {
                throw folder.diverged("another tool wrote to the lake before its first round");
            }
            return false;
        }
        OwnVersion own = newest.get();
        if (own.isAllOf(latest)) {
            return false;
        }
        // Lance lets a commit pass an append that it raced with, so the versions just before Firth's count too.
        for (long version : versions(latest)
                .subSet(own.readVersion(), false, latest.version(), true)
                .descendingSet()) {
            try (Dataset then = latest.checkoutVersion(version)) {
                if (own.isAllOf(then)) {
                    break;
                }
                if (version != own.version()
                        && !then.readTransaction()
                                .map(transaction -> KEEPS_ROWS.contains(
                                        transaction.operation().name()))
                                .orElse(false)) {
                    throw folder.diverged("another tool wrote to the lake in version " + version);
                }
            }
        }
        if (latest.countRows() != own.rows()) {
            throw folder.diverged("another tool wrote to the lake in a version that it has cleaned up since");
        }
        return true;
    }

    /** Makes a version outlast a power cut and any tool's clean-up. */
    void hold(Dataset dataset, long version) throws IOException {
        folder.syncVersion(version);
        try {
            dataset.tags().create(TAG + version, version);
        } catch (Exception e) {
            // It is there already, unless asking for it fails too.
            if (dataset.tags().getVersion(TAG + version) != version) {
                throw e;
            }
        }
        folder.syncTag(TAG + version);
    }

    void keepFrom(Dataset latest, long wanted) {
        Instant keptSince = Instant.now().minus(folder.table().get(TableOptions.LAKE_RETENTION));
        // Another tool may still be reading the version that was the latest at that time.
        long read = latest.listVersions().stream()
                .filter(version -> !version.getDataTime().toInstant().isAfter(keptSince))
                .mapToLong(Version::getId)
                .max()
                .orElse(0);
        long oldest = Longs.min(
                wanted, read, newestOwn(latest).map(OwnVersion::version).orElse(0L));
        NavigableSet<Long> tagged = tagged(latest);
        Set<Long> unneeded = tagged.headSet(oldest);
        if (unneeded.isEmpty() || unneeded.size() * CLEAN_UP_SHARE < tagged.size()) {
            return;
        }
        for (long version : unneeded) {
            try {
                latest.tags().delete(TAG + version);
            } catch (Exception e) {
                // Another worker may have been first.
                if (tagged(latest).contains(version)) {
                    throw e;
                }
            }
        }
        // Files that no version has are spared for a week, since they may be those of a round under way.
        latest.cleanupWithPolicy(CleanupPolicy.builder()
                .withBeforeVersion(oldest)
                .withErrorIfTaggedOldVersions(false)
                .withDeleteUnverified(false)
                .build());
    }
}
