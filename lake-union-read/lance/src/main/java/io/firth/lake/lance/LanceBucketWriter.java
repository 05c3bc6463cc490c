package io.firth.lake.lance;

import io.firth.lake.format.Batches;
import io.firth.lake.parquet.FileNames;
import io.firth.lake.parquet.SortedRows;
import io.firth.proto.LakeFile;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.lance.Dataset;
import org.lance.Fragment;
import org.lance.FragmentMetadata;
import org.roaringbitmap.RoaringBitmap;

/** One bucket's share of a round: writes its rows, deletes those that they replace, and compacts. Not thread-safe. */
final class LanceBucketWriter {
    private final LanceFolder folder;
    private final TableSpec table;
    private final Dataset base;
    private final LakeFile place;
    private final List<ListedFragment> existing;

    /** {@code existing} are the bucket's fragments in {@code base}. */
    LanceBucketWriter(LanceFolder folder, Dataset base, LakeFile place, List<ListedFragment> existing) {
        this.folder = folder;
        this.table = folder.table();
        this.base = base;
        this.place = place;
        this.existing = existing;
    }

    BucketChange write(Batches changes, Map<LakeFile, RoaringBitmap> deleted, FragmentWriter writer)
            throws IOException {
        Map<String, RoaringBitmap> byName = new HashMap<>();
        deleted.forEach((file, positions) -> byName.put(FileNames.of(file.getPath()), positions));
        try (SortedRows changed = new SortedRows(table)) {
            if (table.keyed()) {
                changes.forEachRow(changed::put);
                changed.forEachLive((row, change) -> writer.write(row));
            } else {
                writer.write(changes);
            }
            List<ListedFragment> added = writer.cut();
            List<ListedFragment> earlier = new ArrayList<>();
            for (List<ListedFragment> group : Compaction.groups(existing)) {
                for (ListedFragment fragment : group) {
                    carryOver(
                                    fragment,
                                    RoaringBitmap.or(
                                            outdated(fragment, changed),
                                            byName.getOrDefault(
                                                    FileNames.of(fragment.file().getPath()), new RoaringBitmap())),
                                    group.size() > 1,
                                    writer)
                            .ifPresent(earlier::add);
                }
                earlier.addAll(writer.cut());
            }
            return new BucketChange(place, earlier, added, writer.finish());
        }
    }

    /** Returns the fragment if it stays, with more deleted rows. If not, the rows that are left go to the writer. */
    private Optional<ListedFragment> carryOver(
            ListedFragment fragment, RoaringBitmap outdated, boolean joins, FragmentWriter writer) throws IOException {
        if (!joins && outdated.isEmpty()) {
            return Optional.of(fragment);
        }
        RoaringBitmap gone =
                FragmentReader.deletedPositions(base, fragment.metadata().getId(), fragment.file());
        outdated.andNot(gone);
        gone.or(outdated);
        if (joins || gone.getLongCardinality() > fragment.file().getRows() / 2) {
            try (Batches left = FragmentReader.without(gone, folder, fragment.file())) {
                writer.write(left);
            }
            return Optional.empty();
        }
        if (outdated.isEmpty()) {
            return Optional.of(fragment);
        }
        FragmentMetadata thinned = new Fragment(base, fragment.metadata())
                .deleteRows(outdated.stream().boxed().toList());
        folder.syncDeletions(thinned);
        return Optional.of(fragment.with(thinned));
    }

    /** The positions of the rows whose keys have changed, be they deleted already or not. */
    private RoaringBitmap outdated(ListedFragment fragment, SortedRows changed) throws IOException {
        RoaringBitmap positions = new RoaringBitmap();
        if (!changed.replaced().isEmpty()) {
            AtomicInteger next = new AtomicInteger();
            try (Batches stored = new FragmentReader(folder, fragment.file(), table.storedKey())) {
                stored.forEachRow((key, change) -> {
                    int position = next.getAndIncrement();
                    if (changed.replaced().contains(key)) {
                        positions.add(position);
                    }
                });
            }
        }
        return positions;
    }
}
