package io.firth.node.backup;

import com.google.protobuf.ByteString;
import io.firth.client.read.Cut;
import io.firth.client.read.LogMarks;
import io.firth.client.rpc.Cluster;
import io.firth.lake.format.SmallFiles;
import io.firth.proto.BackupFile;
import io.firth.proto.BucketBackup;
import io.firth.proto.PartitionBackup;
import io.firth.proto.TableBackup;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What a new backup of a table can use of the last one. */
final class EarlierCopy {
    /** By partition id: those whose files are all there. */
    private final Map<Long, PartitionBackup> partitions = new HashMap<>();

    /** By source. */
    private final Map<ByteString, BackupFile> lakeFiles = new HashMap<>();

    /** {@code lengths} are of the files that the backups' folder has, by name. */
    EarlierCopy(Cluster cluster, Cut cut, TableBackup last, Map<String, Long> lengths) {
        Map<Long, Long> ends = new HashMap<>();
        last.getPartitionsList().stream()
                .flatMap(partition -> partition.getBucketsList().stream())
                .map(BucketBackup::getOffsets)
                .forEach(offsets -> ends.put(offsets.getBucket(), offsets.getEnd()));
        // A data folder that was put back from a copy has other rows at the same offsets.
        // Files from before a purge have what it erased, and those with gaps do not say where they end.
        if (!cut.table().hasVersion(last.getTable().getSchemaId())
                || cut.table().meta().getPurgedRevision() != last.getTable().getPurgedRevision()
                || cut.buckets().stream()
                        .anyMatch(entry -> entry.offsets().getDeletions().getGapsTo()
                                > Math.max(
                                        entry.start(),
                                        entry.bucket().partition().getFirstOffset()))
                || LogMarks.isLost(cluster, cut, ends, last.getMarksMap())) {
            return;
        }
        for (PartitionBackup partition : last.getPartitionsList()) {
            if (BackupFolder.filesOf(partition).stream()
                    .allMatch(file -> lengths.getOrDefault(file.getName(), -1L) == file.getLength())) {
                partitions.put(partition.getPartition().getId(), partition);
                partition.getRowsList().forEach(file -> lakeFiles.put(file.getSource(), file));
            }
        }
    }

    static long endOf(BackupFile log) {
        return log.getBaseOffset() + log.getRows();
    }

    Optional<BackupFile> lakeFile(ByteString source) {
        return Optional.ofNullable(lakeFiles.get(source));
    }

    /**
     * A keyed partition whose rows, with the log since, still give its rows of now. It is empty if the cluster has lost
     * a part of that log, or if the backup would keep more expired records than a new copy has rows.
     */
    Optional<PartitionBackup> keyedRows(List<Cut.Entry> buckets) {
        return Optional.ofNullable(
                        partitions.get(buckets.get(0).bucket().partition().getId()))
                .filter(partition -> {
                    long expired = 0;
                    for (Cut.Entry entry : buckets) {
                        BucketBackup copied =
                                partition.getBuckets(entry.bucket().index());
                        if (copied.getOffsets().getEnd() < entry.start()
                                || copied.getOffsets().getStart() > entry.start()) {
                            return false;
                        }
                        expired += Math.max(0, entry.start() - copied.getRowsEnd());
                    }
                    return expired
                            <= partition.getRowsList().stream()
                                    .mapToLong(BackupFile::getRows)
                                    .sum();
                });
    }

    /** The files that have a bucket's log from an offset on, as far as they go. The cluster has the rest. */
    List<BackupFile> log(Cut.Entry entry, long from) {
        PartitionBackup partition = partitions.get(entry.bucket().partition().getId());
        List<BackupFile> files = partition == null
                ? List.of()
                : partition.getBuckets(entry.bucket().index()).getLogList().stream()
                        .filter(file -> endOf(file) > from)
                        .toList();
        if (files.isEmpty()
                || files.get(0).getBaseOffset() > from
                || endOf(files.get(files.size() - 1)) < entry.start()) {
            return List.of();
        }
        // Or frequent backups would leave a file each, for as long as the log is kept.
        List<BackupFile> small = SmallFiles.toMerge(files, BackupFile::getLength);
        boolean merges = !small.isEmpty()
                && endOf(files.get(files.size() - 1)) < entry.end()
                && small.get(0).getBaseOffset() >= entry.start();
        return merges ? files.subList(0, files.size() - small.size()) : files;
    }
}
