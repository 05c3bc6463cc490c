package io.firth.lake.read;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Lists;
import io.firth.batch.ColumnCursor;
import io.firth.batch.RowBatch;
import io.firth.key.KeyEncoder;
import io.firth.lake.format.Batches;
import io.firth.lake.format.LakeTable;
import io.firth.proto.LakeFile;
import io.firth.proto.SplitMeta;
import io.firth.proto.Standby;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The live rows of some of a keyed snapshot's files, found without those files: the rows of their buckets whose keys
 * are neither in the tail nor in any other file. Each key is live in one place, so that holds whichever files other
 * tasks could read. Not thread-safe.
 */
final class StandbyRows implements Batches {
    private final KeyOffsets elsewhere;
    private final Batches rows;

    private StandbyRows(KeyOffsets elsewhere, Batches rows) {
        this.elsewhere = elsewhere;
        this.rows = rows;
    }

    static Batches open(
            ReadContext context, LakeTable lake, SplitMeta split, List<LakeFile> replaced, Overlay tail, int[] columns)
            throws IOException {
        KeyOffsets elsewhere = new KeyOffsets(context.overlayBytes());
        try {
            addKeysOfOthers(context.table(), lake, split.getStandby(), replaced, elsewhere);
        } catch (IOException | RuntimeException e) {
            elsewhere.close();
            throw e;
        }
        int[] withKey = TableSpec.union(columns, context.table().storedKey());
        KeyEncoder keys = KeyEncoder.of(context.table(), withKey);
        Batches all = Batches.concat(Lists.transform(
                split.getStandby().getBucketsList(),
                range -> () -> new KeyRangeReader(context, range, withKey, split.getFilter())));
        return new StandbyRows(elsewhere, all.map(batch -> {
            ColumnCursor cursor = batch.cursor();
            return batch.filter(
                    row -> elsewhere.get(keys.encode(cursor.at(row))) < 0 && !tail.contains(cursor, keys),
                    columns.length);
        }));
    }

    private static void addKeysOfOthers(
            TableSpec table, LakeTable lake, Standby standby, List<LakeFile> replaced, KeyOffsets found)
            throws IOException {
        Set<String> paths = replaced.stream().map(LakeFile::getPath).collect(toSet());
        Set<Integer> buckets = standby.getBucketsList().stream()
                .map(range -> Bucket.indexOf(range.getIndex()))
                .collect(toSet());
        KeyEncoder keys = KeyEncoder.of(table, table.storedKey());
        for (LakeFile other :
                lake.files(standby.getSnapshotId(), Set.of(replaced.get(0).getPartitionKey()))) {
            if (!paths.contains(other.getPath())
                    && (!other.hasBucket() || buckets.contains(Bucket.indexOf(other.getBucket())))) {
                try (Batches live = lake.liveRows(other, table.storedKey())) {
                    live.forEachRow((key, change) -> found.put(keys.encode(key), 0));
                }
            }
        }
    }

    @Override
    public @Nullable RowBatch next() throws IOException {
        return rows.next();
    }

    @Override
    public void close() throws IOException {
        try (elsewhere) {
            rows.close();
        }
    }
}
