package io.firth.spark.scan;

import com.google.common.primitives.Ints;
import io.firth.batch.BatchBuilder;
import io.firth.client.read.ReadCounters;
import io.firth.key.KeyEncoder;
import io.firth.lake.read.Overlay;
import io.firth.lake.read.SplitParts;
import io.firth.proto.LakeFile;
import io.firth.spark.types.SelectedVector;
import io.firth.spark.types.SparkRow;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.Arrays;
import java.util.BitSet;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.jspecify.annotations.Nullable;

/** Reads one lake file, and masks in place the rows that are deleted in the lake or changed in the tail. */
final class LakeFileReader implements ScanTask.Piece {
    private final ScanTask.Piece parquet;
    private final ScanOutput output;
    private final int bucket;
    private final Overlay overlay;
    private final BitSet deleted = new BitSet();
    /** The place of the key's first column among those read. */
    private final int firstKey;
    /** Of that column's values if Spark has them as ints or longs, and otherwise 0. */
    private final int firstKeyBytes;

    private final KeyEncoder keys;
    private final SparkRow view;
    private final ReadCounters counters;
    private final RowMask mask = new RowMask();
    /** For each of the output's columns: its place among those read, or -1 for a partition column. */
    private final int[] sources;

    private final ColumnarBatch partitionValues;
    private int[] firstRow = new int[0];

    LakeFileReader(SplitParts split, LakeFile file, ScanOutput output, SparkParquet reader, ReadCounters counters)
            throws IOException {
        this.output = output;
        this.counters = counters;
        bucket = file.hasBucket() ? file.getBucket() : -1;
        overlay = split.overlay();
        split.deletedPositions(file).forEach((org.roaringbitmap.IntConsumer) deleted::set);
        int[] columns = columns(split.table(), output, true);
        keys = KeyEncoder.of(split.table(), columns);
        view = new SparkRow(SparkTypes.struct(split.table().fields(columns)));
        TableSpec table = split.table();
        firstKey = overlay.isEmpty() ? -1 : Ints.indexOf(columns, table.storedKey()[0]);
        firstKeyBytes = firstKey < 0
                ? 0
                : switch (table.schema().column(columns[firstKey]).type().kind()) {
                    case INT, DATE -> 4;
                    case BIGINT, TIMESTAMP, TIMESTAMP_NTZ -> 8;
                    default -> 0;
                };
        sources = TableSpec.positions(output.columns(), columns);
        BatchBuilder constants = BatchBuilder.lenient(table.fields(output.columns()));
        constants.append(Partitions.constants(table, file.getPartitionKey(), output.columns()));
        partitionValues = output.batch(constants.view(), bucket);
        parquet = reader.open(file);
    }

    /**
     * What is read from a file: the output's columns less the partition's, which it may lack, and the key if a tail may
     * mask rows.
     */
    static int[] columns(TableSpec table, ScanOutput output, boolean masked) {
        int[] stored = Arrays.stream(output.columns())
                .filter(id -> !Ints.contains(table.constantColumns(), id))
                .toArray();
        return masked ? TableSpec.union(stored, table.storedKey()) : stored;
    }

    @Override
    public @Nullable ColumnarBatch next() throws IOException {
        ColumnarBatch batch = parquet.next();
        if (batch == null) {
            return null;
        }
        mask.start(batch.numRows());
        if (!overlay.isEmpty() || !deleted.isEmpty()) {
            maskRows(batch);
        }
        int count = mask.finish();
        counters.lakeRows += count;
        firstRow = Ints.ensureCapacity(firstRow, count, 0);
        ColumnVector[] columns = new ColumnVector[sources.length];
        Arrays.setAll(
                columns,
                i -> sources[i] < 0
                        ? new SelectedVector(partitionValues.column(i), firstRow, count)
                        : mask.apply(batch.column(sources[i])));
        return output.batch(i -> columns[i], count, bucket);
    }

    private void maskRows(ColumnarBatch batch) {
        ColumnVector positions = batch.column(batch.numCols() - 1);
        boolean checksPositions = !deleted.isEmpty();
        boolean exact = firstKeyBytes > 0 && overlay.isExact();
        ColumnVector leading = firstKey < 0 ? null : batch.column(firstKey);
        for (int row = 0, rows = batch.numRows(); row < rows; row++) {
            if ((checksPositions && deleted.get((int) positions.getLong(row)))
                    || (leading != null
                            && mayBeChanged(leading, row)
                            && (exact || overlay.contains(view.of(batch.getRow(row)), keys)))) {
                mask.mask(row);
            }
        }
    }

    private boolean mayBeChanged(ColumnVector leading, int row) {
        return firstKeyBytes == 0
                || overlay.mayContain(firstKeyBytes == 8 ? leading.getLong(row) : leading.getInt(row));
    }

    @Override
    public void close() throws IOException {
        parquet.close();
    }
}
