package io.firth.lake.paimon;

import static java.util.Comparator.comparingLong;

import com.google.protobuf.ByteString;
import io.firth.lake.format.Batches;
import io.firth.lake.parquet.ParquetRows;
import io.firth.lake.parquet.ReplacedKeys;
import io.firth.lake.parquet.SortedRows;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.paimon.Snapshot;
import org.apache.paimon.compact.CompactUnit;
import org.apache.paimon.deletionvectors.BucketedDvMaintainer;
import org.apache.paimon.deletionvectors.DeletionVectorsIndexFile;
import org.apache.paimon.index.IndexFileHandler;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.manifest.FileSource;
import org.apache.paimon.mergetree.LevelSortedRun;
import org.apache.paimon.mergetree.Levels;
import org.apache.paimon.mergetree.SortedRun;
import org.apache.paimon.mergetree.compact.ForceUpLevel0Compaction;
import org.apache.paimon.mergetree.compact.UniversalCompaction;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;

/**
 * One round of a keyed bucket, in Paimon's two steps: the changes are appended to level 0, and a compaction then masks
 * the rows that they replace and lifts them to a level that readers see. Paimon's own writer does the same, but sizes
 * its batches in rows, and holds a row group of every run that it merges. Not thread-safe.
 */
final class KeyedBucket {
    /** It tells a purge which unused files cannot be another tool's that are about to be committed. */
    static final String FILE_PREFIX = "data-firth-";

    /** Six, unless an adopted table has more. With the new run, it is the most that are merged at once. */
    private final int levels;

    private final TableSpec table;
    private final int bucket;
    private final int buckets;
    private final PartitionFiles files;

    /** The columns by which Paimon sorts. */
    private final int[] key;

    private final List<DataFileMeta> stored;
    private final BucketedDvMaintainer masks;

    /** Higher than that of any stored row. */
    private final long sequence;

    KeyedBucket(PaimonFolder folder, ByteString partitionKey, int bucket, int buckets) {
        this.buckets = buckets;
        this.table = folder.table();
        this.bucket = bucket;
        FileStoreTable lake = folder.open(Map.of("data-file.prefix", FILE_PREFIX));
        files = new PartitionFiles(folder, lake, partitionKey, bucket);
        key = lake.schema().trimmedPrimaryKeys().stream()
                .mapToInt(table.schema()::indexOf)
                .toArray();
        Snapshot latest = folder.snapshots().latestSnapshot();
        stored = latest == null
                ? List.of()
                : new PaimonFiles(folder)
                        .splits(latest.id(), Set.of(partitionKey)).stream()
                                .filter(split -> split.bucket() == bucket)
                                .flatMap(split -> split.dataFiles().stream())
                                .toList();
        IndexFileHandler indexes = lake.store().newIndexFileHandler();
        masks = BucketedDvMaintainer.factory(indexes)
                .create(
                        files.partition(),
                        bucket,
                        indexes.scan(
                                latest, DeletionVectorsIndexFile.DELETION_VECTORS_INDEX, files.partition(), bucket));
        sequence =
                stored.stream().mapToLong(DataFileMeta::maxSequenceNumber).max().orElse(-1) + 1;
        levels = Math.max(
                lake.coreOptions().numLevels(),
                stored.stream().mapToInt(DataFileMeta::level).max().orElse(0) + 1);
    }

    KeyedBucket(PaimonFolder folder, Bucket bucket) {
        this(
                folder,
                bucket.partition().getKey(),
                bucket.index(),
                bucket.partition().getBucketPlacementsCount());
    }

    /**
     * All of the bucket's rows as one run on the last level, for a commit that takes away every file that its partition
     * has. Paimon lets only an overwrite change a partition's number of buckets.
     */
    CommitMessage rewrite(Batches rows, boolean overwrites) throws IOException {
        try (SortedRows sorted = new SortedRows(table, key);
                RunWriter writer = new RunWriter(table, files, key, sequence, FileSource.COMPACT)) {
            rows.forEachRow(sorted::put);
            sorted.forEachLive(writer::write);
            List<DataFileMeta> run = writer.finish().stream()
                    .map(file -> file.upgrade(levels - 1))
                    .toList();
            return overwrites
                    ? message(new DataIncrement(run, List.of(), List.of()), CompactIncrement.emptyIncrement())
                    : message(DataIncrement.emptyIncrement(), new CompactIncrement(List.of(), run, List.of()));
        }
    }

    /** Tells of the append's files before it begins the compaction, so that they can be deleted if that fails. */
    void write(Batches changes, Consumer<CommitMessage> written) throws IOException {
        List<DataFileMeta> run;
        try (SortedRows sorted = new SortedRows(table, key);
                RunWriter writer = new RunWriter(table, files, key, sequence, FileSource.APPEND)) {
            changes.forEachRow(sorted::put);
            sorted.forEach(writer::write);
            run = writer.finish();
            written.accept(message(new DataIncrement(run, List.of(), List.of()), CompactIncrement.emptyIncrement()));
            mask(sorted.replaced(), visible());
        }
        written.accept(lift(run));
    }

    /** As {@link LakeTable#rewrite}. Each file keeps its level. */
    CommitMessage rewriteFiles(boolean all) throws IOException {
        RunMerge merge = new RunMerge(table, files, key, masks, sequence);
        merge.rewrite(visible(), all);
        return message(DataIncrement.emptyIncrement(), merge.finish(visible()));
    }

    /** The compaction of a round that ended after its append. */
    CommitMessage finish() throws IOException {
        List<DataFileMeta> newestFirst = stored.stream()
                .filter(file -> file.level() == 0)
                .sorted(comparingLong(DataFileMeta::maxSequenceNumber).reversed())
                .toList();
        try (ReplacedKeys newer = new ReplacedKeys(table, key)) {
            for (DataFileMeta file : newestFirst) {
                mask(newer, List.of(file));
                try (Batches rows = files.read(file, table.allColumns(), false)) {
                    rows.forEachRow((row, change) -> newer.add(row));
                }
            }
            mask(newer, visible());
        }
        return lift(newestFirst);
    }

    /** During a round, level 0 can only have another writer's files, over which its commit will be refused. */
    private List<DataFileMeta> visible() {
        return stored.stream().filter(file -> file.level() > 0).toList();
    }

    private void mask(ReplacedKeys replaced, List<DataFileMeta> older) throws IOException {
        List<Field> columns = table.fields(key);
        for (DataFileMeta file : older) {
            if (replaced.mayBeBetween(
                    new PaimonView(columns).of(file.minKey()), new PaimonView(columns).of(file.maxKey()))) {
                try (ParquetRows keys = files.read(file, key, false)) {
                    for (int position : replaced.positionsIn(keys)) {
                        masks.notifyNewDeletion(file.fileName(), position);
                    }
                }
            }
        }
    }

    /**
     * By a compaction even if no file changes, because Paimon checks only those against what other tools put on the
     * level meanwhile.
     */
    private CommitMessage lift(List<DataFileMeta> added) throws IOException {
        RunMerge merge = new RunMerge(table, files, key, masks, sequence);
        List<DataFileMeta> live = merge.dropEmptied(visible());
        int freeLevel = live.stream().mapToInt(DataFileMeta::level).min().orElse(levels) - 1;
        if (freeLevel > 0) {
            merge.moveTo(freeLevel, added);
        } else if (!added.isEmpty()) {
            List<LevelSortedRun> runs = new ArrayList<>(new Levels(merge.keyOrder(), live, levels).levelSortedRuns());
            runs.add(0, new LevelSortedRun(0, SortedRun.fromSorted(added)));
            // Paimon's choice, with its defaults.
            CompactUnit unit = new ForceUpLevel0Compaction(
                            new UniversalCompaction(200, 1, levels - 1, null, null), null)
                    .pick(levels, runs)
                    .orElseThrow();
            merge.moveTo(unit.outputLevel(), unit.files());
        }
        return message(DataIncrement.emptyIncrement(), merge.finish(visible()));
    }

    private CommitMessage message(DataIncrement append, CompactIncrement compaction) {
        return new CommitMessageImpl(files.partition(), bucket, buckets, append, compaction);
    }
}
