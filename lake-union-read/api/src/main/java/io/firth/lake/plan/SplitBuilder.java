package io.firth.lake.plan;

import static io.firth.ErrorCode.OFFSET_EXPIRED;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Sets;
import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import io.firth.client.read.Cut;
import io.firth.client.read.Lease;
import io.firth.lake.format.LakeSnapshot;
import io.firth.lake.format.LakeTable;
import io.firth.lake.format.Layouts;
import io.firth.lake.read.DeletedRows;
import io.firth.proto.BucketRange;
import io.firth.proto.Deletions;
import io.firth.proto.KeyRange;
import io.firth.proto.LakeFile;
import io.firth.proto.PartitionMeta;
import io.firth.proto.SplitMeta;
import io.firth.proto.Standby;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Makes the splits that read a table at a cut. */
record SplitBuilder(ScanRequest request, Lease lease, Pruning pruning) {
    FrozenPlan withoutLake(Cut cut) {
        List<SplitMeta> splits = new ArrayList<>();
        for (Cut.Entry entry :
                request.lakeOnly() ? List.<Cut.Entry>of() : cut.inForce().buckets()) {
            if (request.table().keyed() && entry.end() > 0) {
                splits.add(split(cut).setKeys(keysOf(entry)).build());
            } else if (entry.recordsFrom(entry.visibleStart()) > 0) {
                List<BucketRange> tail = List.of(entry.bucket().range(entry.visibleStart(), entry.end()));
                splits.add(union(cut, List.of(), tail, true, Deletes.in(entry, request.table(), tail)));
            }
        }
        return new FrozenPlan(lease, cut, Optional.empty(), splits);
    }

    private KeyRange keysOf(Cut.Entry entry) {
        KeyRange keys = KeyRange.newBuilder()
                .setBucket(entry.id())
                .setGroup(entry.bucket().group())
                .setIndex(entry.bucket().number())
                .setOffset(entry.end())
                .setEstimatedRows(
                        entry.offsets().getLiveKeys() + entry.offsets().getLiveEnd() - entry.end())
                .build();
        return pruning.narrow(keys, entry.bucket());
    }

    FrozenPlan onLake(Cut cut, LakeTable lake, LakeSnapshot snapshot) throws IOException {
        ListMultimap<ByteString, Cut.Entry> partitions = Multimaps.index(
                (request.lakeOnly() ? cut.inForceAt(snapshot::end) : cut.inForce()).buckets(),
                entry -> entry.bucket().partition().getKey());
        Set<ByteString> superseded = request.lakeOnly() ? Set.of() : snapshot.superseded(cut);
        Set<ByteString> inLake = Sets.difference(partitions.keySet(), superseded);
        boolean hasDeletes = cut.buckets().stream()
                .anyMatch(entry -> entry.deletesFrom(snapshot.end(entry.id())).isPresent());
        ListMultimap<ByteString, LakeFile> files = Multimaps.index(
                pruning.files(
                        lake,
                        snapshot.id(),
                        inLake,
                        hasDeletes ? DeletedRows.boundedColumns(request.table()) : new int[0]),
                LakeFile::getPartitionKey);
        List<SplitMeta> splits = new ArrayList<>();
        partitions.asMap().forEach((key, buckets) -> {
            if (request.table().keyed() && superseded.contains(key)) {
                // Until the next round, only the servers have the rows in these buckets.

                buckets.forEach(
                        entry -> splits.add(split(cut).setKeys(keysOf(entry)).build()));
            } else {
                addPartition(cut, snapshot, buckets, files.get(key), splits);
            }
        });
        return new FrozenPlan(lease, cut, Optional.of(snapshot), splits);
    }

    /** The partitions of which the servers have no row, and that have not changed since the cut. */
    static Cut evictedPart(Cut whole) {
        Cut cut = whole.inForce();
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
        Set<Long> inLake = evicted.buckets().stream().map(Cut.Entry::id).collect(Collectors.toSet());
        List<SplitMeta> splits = new ArrayList<>(onLake(evicted, lake, snapshot).splits());
        withoutLake(cut).splits().stream()
                .filter(split -> !inLake.contains(split.getKeys().getBucket()))
                .forEach(splits::add);
        return new FrozenPlan(lease, cut, Optional.of(snapshot), splits);
    }

    private void addPartition(
            Cut cut,
            LakeSnapshot snapshot,
            Collection<Cut.Entry> buckets,
            List<LakeFile> files,
            List<SplitMeta> splits) {
        ListMultimap<Integer, LakeFile> byBucket =
                Multimaps.index(files, file -> file.hasBucket() ? numberIn(file.getBucket()) : -1);
        Map<Cut.Entry, List<BucketRange>> tails = Maps.toMap(buckets, entry -> {
            long from = Math.max(snapshot.end(entry.id()), entry.offsets().getVisibleStart());
            return request.lakeOnly() || entry.recordsFrom(from) == 0
                    ? List.of()
                    : List.of(entry.bucket().range(from, entry.end()));
        });
        List<BucketRange> allTails =
                tails.values().stream().flatMap(List::stream).toList();
        Cut partition = new Cut(request.table(), cut.view(), List.copyOf(buckets));
        if (byBucket.containsKey(-1)) {
            Deletes all = Deletes.in(partition, allTails);
            if (all.uneven()) {
                // Which rows the shared files lose depends on what every bucket has of its own.
                splits.add(union(
                        cut,
                        files.stream().sorted(comparing(LakeFile::hasBucket)).toList(),
                        allTails,
                        true,
                        all));
                return;
            }
            // Such a file may hold any row of the partition, so every tail masks it.
            splits.add(withStandby(
                    union(cut, byBucket.get(-1), request.table().keyed() ? allTails : List.of(), false, all),
                    snapshot,
                    buckets));
        }
        tails.forEach((entry, tail) -> {
            if (!tail.isEmpty() || byBucket.containsKey(numberIn(entry.bucket().number()))) {
                splits.add(withStandby(
                        union(
                                cut,
                                byBucket.get(numberIn(entry.bucket().number())),
                                tail,
                                true,
                                Deletes.in(entry, request.table(), tail)),
                        snapshot,
                        List.of(entry)));
            }
        });
    }

    /** A keyed table's lake has one generation of a partition, and Paimon's knows its buckets by their indexes. */
    private int numberIn(int number) {
        return request.table().keyed() ? Bucket.indexOf(number) : number;
    }

    /**
     * What some tails of a log table have besides rows. {@code uneven} is whether their deletes may leave equal rows.
     */
    private record Deletes(List<BucketRange> ranges, boolean uneven, boolean gaps) {
        static Deletes in(Cut cut, List<BucketRange> tails) {
            Map<Long, Cut.Entry> byId = Maps.uniqueIndex(cut.buckets(), Cut.Entry::id);
            List<Deletes> each = tails.stream()
                    .map(tail -> in(requireNonNull(byId.get(tail.getBucket())), cut.table(), List.of(tail)))
                    .toList();
            return new Deletes(
                    each.stream().flatMap(one -> one.ranges().stream()).toList(),
                    each.stream().anyMatch(Deletes::uneven),
                    each.stream().anyMatch(Deletes::gaps));
        }

        static Deletes in(Cut.Entry entry, TableSpec table, List<BucketRange> tail) {
            Deletions all = entry.offsets().getDeletions();
            List<BucketRange> ranges = tail.stream()
                    .flatMap(range -> entry.deletesFrom(range.getFrom()).stream())
                    .toList();
            // Rows that differed when they were deleted may be equal in other columns.
            return new Deletes(
                    ranges,
                    ranges.stream()
                            .anyMatch(range ->
                                    range.getFrom() < all.getUnevenTo() || all.getSchemaId() != table.schemaId()),
                    tail.stream().anyMatch(range -> range.getFrom() < all.getGapsTo()));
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
                .setSchemaId(request.table().schemaId())
                .addAllColumns(Ints.asList(request.columns()))
                .setFilter(request.filter())
                .setLease(lease.name())
                .setLeaseDuration(lease.duration().toMillis());
    }

    private SplitMeta union(
            Cut cut, List<LakeFile> files, List<BucketRange> tails, boolean emitsTails, Deletes deletes) {
        SplitMeta.Builder split = split(cut)
                .addAllTails(tails)
                .setEmitsTails(emitsTails)
                .addAllDeletes(deletes.ranges())
                .setIndivisible(deletes.uneven())
                .setHasGaps(deletes.gaps());
        int[] read = request.readColumns();
        for (LakeFile file : files) {
            for (int column : read) {
                if (Layouts.child(file.getLayout(), column).getLost()) {
                    throw OFFSET_EXPIRED.error(
                            "The lake of %s no longer has a snapshot with its column '%s' as it was then.",
                            request.table(),
                            request.table().schema().column(column).name());
                }
            }
            if (file.hasLayout() && !split.hasLayout()) {
                split.setLayout(file.getLayout());
            }
            LakeFile.Builder listed =
                    deletes.ranges().isEmpty() ? file.toBuilder().clearBounds() : file.toBuilder();
            split.addFiles(file.getLayout().equals(split.getLayout()) ? listed.clearLayout() : listed);
        }
        return split.build();
    }
}
