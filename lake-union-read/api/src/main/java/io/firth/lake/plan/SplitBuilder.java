package io.firth.lake.plan;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Sets;
import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import io.firth.client.read.Cut;
import io.firth.client.read.Lease;
import io.firth.lake.format.LakeSnapshot;
import io.firth.lake.format.LakeTable;
import io.firth.proto.BucketRange;
import io.firth.proto.KeyRange;
import io.firth.proto.LakeFile;
import io.firth.proto.PartitionMeta;
import io.firth.proto.SplitMeta;
import io.firth.proto.Standby;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Makes the splits that read a table at a cut. */
record SplitBuilder(ScanRequest request, Lease lease, Pruning pruning) {
    FrozenPlan withoutLake(Cut cut) {
        List<SplitMeta> splits = new ArrayList<>();
        for (Cut.Entry entry : request.lakeOnly() ? List.<Cut.Entry>of() : cut.buckets()) {
            if (request.table().keyed() && entry.end() > 0) {
                splits.add(split(cut).setKeys(keysOf(entry)).build());
            } else if (entry.visibleStart() < entry.end()) {
                splits.add(
                        union(cut, List.of(), List.of(entry.bucket().range(entry.visibleStart(), entry.end())), true));
            }
        }
        return new FrozenPlan(lease, cut, Optional.empty(), splits);
    }

    private KeyRange keysOf(Cut.Entry entry) {
        KeyRange keys = KeyRange.newBuilder()
                .setBucket(entry.id())
                .setGroup(entry.bucket().group())
                .setIndex(entry.bucket().index())
                .setOffset(entry.end())
                .setEstimatedRows(
                        entry.offsets().getLiveKeys() + entry.offsets().getLiveEnd() - entry.end())
                .build();
        return pruning.narrow(keys, entry.bucket());
    }

    FrozenPlan onLake(Cut cut, LakeTable lake, LakeSnapshot snapshot) throws IOException {
        ListMultimap<ByteString, Cut.Entry> partitions = Multimaps.index(
                cut.buckets(), entry -> entry.bucket().partition().getKey());
        Set<ByteString> inLake = request.lakeOnly()
                ? partitions.keySet()
                : Sets.difference(partitions.keySet(), snapshot.superseded(cut));
        ListMultimap<ByteString, LakeFile> files =
                Multimaps.index(pruning.files(lake, snapshot.id(), inLake), LakeFile::getPartitionKey);
        List<SplitMeta> splits = new ArrayList<>();
        partitions.asMap().forEach((key, buckets) -> addPartition(cut, snapshot, buckets, files.get(key), splits));
        return new FrozenPlan(lease, cut, Optional.of(snapshot), splits);
    }

    /** The partitions of which the servers have no row, and that have not changed since the cut. */
    static Cut evictedPart(Cut cut) {
        Set<PartitionMeta> stored = cut.buckets().stream()
                .filter(entry -> entry.end() != entry.offsets().getLiveEnd()
                        || (entry.end() > 0 && !entry.offsets().getEvicted()))
                .map(entry -> entry.bucket().partition())
                .collect(Collectors.toSet());
        return cut.where(entry -> !stored.contains(entry.bucket().partition()));
    }

    /** The snapshot need only fit the {@link #evictedPart}. All else is read from the servers. */
    FrozenPlan evictedOnLake(Cut cut, LakeTable lake, LakeSnapshot snapshot) throws IOException {
        Cut evicted = evictedPart(cut);
        Set<Cut.Entry> inLake = Set.copyOf(evicted.buckets());
        List<SplitMeta> splits = new ArrayList<>(onLake(evicted, lake, snapshot).splits());
        splits.addAll(withoutLake(cut.where(entry -> !inLake.contains(entry))).splits());
        return new FrozenPlan(lease, cut, Optional.of(snapshot), splits);
    }

    private void addPartition(
            Cut cut,
            LakeSnapshot snapshot,
            Collection<Cut.Entry> buckets,
            List<LakeFile> files,
            List<SplitMeta> splits) {
        ListMultimap<Integer, LakeFile> byBucket =
                Multimaps.index(files, file -> file.hasBucket() ? file.getBucket() : -1);
        List<BucketRange> allTails = new ArrayList<>();
        int first = splits.size();
        for (Cut.Entry entry : buckets) {
            long from = Math.max(snapshot.end(entry.id()), entry.offsets().getVisibleStart());
            List<BucketRange> tail = request.lakeOnly() || from >= entry.end()
                    ? List.of()
                    : List.of(entry.bucket().range(from, entry.end()));
            allTails.addAll(tail);
            if (!tail.isEmpty() || byBucket.containsKey(entry.bucket().index())) {
                splits.add(withStandby(
                        union(cut, byBucket.get(entry.bucket().index()), tail, true), snapshot, List.of(entry)));
            }
        }
        // Such a file may hold any key of the partition, so every tail masks it.
        if (byBucket.containsKey(-1)) {
            splits.add(
                    first,
                    withStandby(
                            union(cut, byBucket.get(-1), request.table().keyed() ? allTails : List.of(), false),
                            snapshot,
                            buckets));
        }
    }

    private SplitMeta withStandby(SplitMeta split, LakeSnapshot snapshot, Collection<Cut.Entry> buckets) {
        if (!request.table().keyed()
                || !request.isOfTable()
                || split.getFilesCount() == 0
                || buckets.stream().anyMatch(entry -> entry.offsets().getEvicted())) {
            return split;
        }
        return split.toBuilder()
                .setStandby(Standby.newBuilder()
                        .setSnapshotId(snapshot.id())
                        .addAllBuckets(buckets.stream().map(this::keysOf).toList()))
                .build();
    }

    /** With the cut's revision of the table, since the request's may be from before the lake was turned on. */
    private SplitMeta.Builder split(Cut cut) {
        return SplitMeta.newBuilder()
                .setTableId(request.table().id())
                .setRevision(cut.view().getTable().getRevision())
                .addAllColumns(Ints.asList(request.columns()))
                .setFilter(request.filter())
                .setLease(lease.name())
                .setLeaseDuration(lease.duration().toMillis());
    }

    private SplitMeta union(Cut cut, List<LakeFile> files, List<BucketRange> tails, boolean emitsTails) {
        SplitMeta.Builder split = split(cut).addAllTails(tails).setEmitsTails(emitsTails);
        for (LakeFile file : files) {
            if (file.hasLayout() && !split.hasLayout()) {
                split.setLayout(file.getLayout());
            }
            LakeFile.Builder listed = file.toBuilder().clearBounds();
            split.addFiles(file.getLayout().equals(split.getLayout()) ? listed.clearLayout() : listed);
        }
        return split.build();
    }
}
