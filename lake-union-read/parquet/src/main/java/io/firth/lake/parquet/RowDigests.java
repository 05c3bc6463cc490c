package io.firth.lake.parquet;

import com.google.common.collect.Sets;
import com.google.common.hash.Hashing;
import io.firth.batch.ColumnCursor;
import io.firth.batch.RowBatch;
import io.firth.lake.format.Batches;
import io.firth.lake.format.LakeTable;
import io.firth.proto.LakeFile;
import io.firth.row.JavaValues;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.Set;

/** Tells a compaction from a write by the rows alone. */
final class RowDigests {
    private RowDigests() {}

    /** It reads only the files that differ. */
    static boolean haveSameRows(LakeTable lake, TableSpec table, long before, long after) throws IOException {
        Set<LakeFile> first = Set.copyOf(lake.files(before, lake.partitions(before)));
        Set<LakeFile> second = Set.copyOf(lake.files(after, lake.partitions(after)));
        return digest(lake, table, Sets.difference(first, second))
                == digest(lake, table, Sets.difference(second, first));
    }

    /** A sum, so that the order does not count. */
    private static long digest(LakeTable lake, TableSpec table, Set<LakeFile> files) throws IOException {
        long sum = 0;
        for (LakeFile file : files) {
            try (Batches rows = lake.liveRows(file, table.allColumns())) {
                for (RowBatch batch = rows.next(); batch != null; batch = rows.next()) {
                    ColumnCursor cursor = batch.cursor();
                    for (int row = 0; row < batch.rows(); row++) {
                        sum += Hashing.murmur3_128()
                                .hashUnencodedChars(
                                        JavaValues.toRow(table.schema().columns(), cursor.at(row))
                                                .toString())
                                .asLong();
                    }
                }
            }
        }
        return sum;
    }
}
