package io.firth.lake.iceberg;

import static io.firth.ErrorCode.IN_USE;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Strings;
import com.google.common.collect.Sets;
import com.google.common.collect.Streams;
import io.firth.lake.parquet.FileNames;
import io.firth.lake.parquet.LakeFolder;
import io.firth.lake.parquet.SeamFiles;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.fs.Path;
import org.apache.iceberg.DataOperations;
import org.apache.iceberg.ExpireSnapshots;
import org.apache.iceberg.ManageSnapshots;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestReader;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;

/** Expires Firth's snapshots, and deletes the files that no snapshot has. What an adopted table had before is left to its owner. */
record IcebergCleaner(LakeFolder folder, Table lake) {
    /** Each version of the metadata lists every snapshot, so time travel gets only about this many over the time that the log is kept. */
    private static final int SNAPSHOTS_OF_THE_PAST = 100;

    /** Users turn this off for a table whose files another table shares. */
    private boolean mayDelete() {
        return Boolean.parseBoolean(lake.properties().getOrDefault(TableProperties.GC_ENABLED, "true"));
    }

    /** As {@link TableLog#expire}. Expiry reads the manifests of every snapshot, so it waits until a quarter of Firth's can go. */
    void expire(List<Snapshot> own, long needed, long past, long replacedBefore) throws IOException {
        long spacing = folder.table().logRetention().orElse(Duration.ZERO).toMillis() / SNAPSHOTS_OF_THE_PAST;
        List<Snapshot> expired = new ArrayList<>();
        Snapshot lastKept = null;
        int old = 0;
        for (;
                old + 1 < own.size()
                        && own.get(old).sequenceNumber() < needed
                        && own.get(old + 1).timestampMillis() <= replacedBefore;
                old++) {
            if (own.get(old).sequenceNumber() >= past
                    && (lastKept == null
                            || own.get(old + 1).timestampMillis() - lastKept.timestampMillis() > spacing)) {
                lastKept = own.get(old);
            } else {
                expired.add(own.get(old));
            }
        }
        if (expired.isEmpty() || 4 * expired.size() < own.size()) {
            return;
        }
        removeTags(expired);
        if (mayDelete()) {
            expireUntaggedBefore(own.get(old).sequenceNumber());
        }
        SeamFiles former = new IcebergSeams(folder).former();
        Set<Long> kept = own.stream()
                .filter(snapshot -> !expired.contains(snapshot))
                .map(IcebergSeams::numberOf)
                .collect(toSet());
        for (long number : Sets.difference(former.list().keySet(), kept)) {
            former.delete(number);
        }
    }

    void removeTags(List<Snapshot> own) {
        ManageSnapshots tags = lake.manageSnapshots();
        own.forEach(snapshot -> tags.removeTag(IcebergLog.TAG + snapshot.sequenceNumber()));
        tags.commit();
    }

    /** Firth's rounds, and compactions. */
    private void expireUntaggedBefore(long version) {
        Set<Long> named =
                lake.refs().values().stream().map(SnapshotRef::snapshotId).collect(toSet());
        ExpireSnapshots expiry = lake.expireSnapshots().expireOlderThan(0);
        for (Snapshot snapshot : lake.snapshots()) {
            if (snapshot.sequenceNumber() > folder.adoptedVersion()
                    && snapshot.sequenceNumber() < version
                    && !named.contains(snapshot.snapshotId())
                    && (IcebergSeams.numberOf(snapshot) >= 0 || DataOperations.REPLACE.equals(snapshot.operation()))) {
                expiry.expireSnapshotId(snapshot.snapshotId());
            }
        }
        expiry.commit();
    }

    void removeOrphans(long modifiedBefore, Snapshot lastRound) throws IOException {
        if (mayDelete()) {
            // By the file system's clock. A file from before it is of that round or an earlier one, or of one that
            // lost.
            long before = Math.min(
                    modifiedBefore,
                    folder.files()
                            .getFileStatus(new Path(lastRound.manifestListLocation()))
                            .getModificationTime());
            Set<String> used = usedFiles();
            folder.deleteIn(
                    folder.data(),
                    before,
                    name -> (name.endsWith(".parquet") || FileNames.isOwn(name)) && !used.contains(name));
            folder.deleteIn(
                    new Path(folder.path(), "metadata"),
                    before,
                    name -> name.endsWith(".avro") && !used.contains(name));
        }
    }

    /** {@code tagged} are Firth's earlier snapshots. */
    void eraseBefore(Snapshot kept, List<Snapshot> tagged) throws IOException {
        if (!mayDelete()) {
            throw IN_USE.error(
                    "The lake of %s cannot be purged, because its %s is false.",
                    folder.table(), TableProperties.GC_ENABLED);
        }
        removeTags(tagged);
        lake.refs().forEach((name, ref) -> {
            if (lake.snapshot(ref.snapshotId()).sequenceNumber() < kept.sequenceNumber()) {
                throw IN_USE.error(
                        "The lake of %s keeps its past under the tag or branch '%s'. Drop that with Iceberg's own tools, and purge again.",
                        folder.table(), name);
            }
        });
        ExpireSnapshots expiry = lake.expireSnapshots().expireOlderThan(0);
        Streams.stream(lake.snapshots())
                .filter(snapshot -> snapshot.sequenceNumber() < kept.sequenceNumber())
                .forEach(snapshot -> expiry.expireSnapshotId(snapshot.snapshotId()));
        expiry.commit();
        long before = folder.files()
                .getFileStatus(new Path(kept.manifestListLocation()))
                .getModificationTime();
        Set<String> used = usedFiles();
        folder.eraseUnused(used, before);
        // A commit that began earlier has to write its manifest list again, but may keep its manifests.
        folder.deleteIn(
                new Path(folder.path(), "metadata"),
                Math.min(before, System.currentTimeMillis() - Duration.ofDays(1).toMillis()),
                name -> name.endsWith(".avro") && !used.contains(name));
    }

    /** The names of every snapshot's manifests and of the files in them. */
    private Set<String> usedFiles() throws IOException {
        Set<String> names = new HashSet<>();
        for (Snapshot snapshot : lake.snapshots()) {
            names.add(FileNames.of(Strings.nullToEmpty(snapshot.manifestListLocation())));
            for (ManifestFile manifest : snapshot.allManifests(lake.io())) {
                if (names.add(FileNames.of(manifest.path()))) {
                    try (ManifestReader<?> files = manifest.content() == ManifestContent.DATA
                            ? ManifestFiles.read(manifest, lake.io(), lake.specs())
                            : ManifestFiles.readDeleteManifest(manifest, lake.io(), lake.specs())) {
                        files.forEach(file -> names.add(FileNames.of(file.location())));
                    }
                }
            }
        }
        return names;
    }
}
