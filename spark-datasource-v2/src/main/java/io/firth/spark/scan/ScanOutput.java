package io.firth.spark.scan;

import io.firth.batch.RowBatch;
import io.firth.spark.types.ArrowLayoutVector;
import io.firth.spark.types.SparkTypes;
import io.firth.spark.types.StructVector;
import io.firth.spec.Bucket;
import io.firth.spec.TableSpec;
import java.io.Serializable;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.function.IntFunction;
import org.apache.spark.sql.execution.vectorized.ConstantColumnVector;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/**
 * The columns that Spark wants of a table.
 *
 * @param columns the ids of those that are stored; they come first in the schema
 * @param withBucket whether {@code _bucket} follows them
 */
public record ScanOutput(StructType schema, int[] columns, boolean withBucket) implements Serializable {
    public static final String BUCKET = "_bucket";
    /**
     * What tells a log table's rows apart: a struct of all columns, and then the bucket's {@linkplain Bucket#number
     * number}. It comes last.
     */
    public static final String ROW = "_firth_row";

    /** A struct is read whole even if Spark wants only a part of it. */
    public static ScanOutput of(TableSpec table, List<String> names) {
        boolean withRow = names.contains(ROW);
        int[] columns = withRow
                ? table.allColumns()
                : names.stream()
                        .filter(name -> !name.equalsIgnoreCase(BUCKET))
                        .mapToInt(table.schema()::indexOf)
                        .toArray();
        StructType stored = SparkTypes.struct(table.fields(columns));
        boolean withBucket = names.stream().anyMatch(BUCKET::equalsIgnoreCase);
        StructType schema = withBucket ? stored.add(BUCKET, DataTypes.IntegerType) : stored;
        return new ScanOutput(withRow ? schema.add(ROW, rowType(table), false) : schema, columns, withBucket);
    }

    public static StructType rowType(TableSpec table) {
        return SparkTypes.struct(table.schema().columns()).add(BUCKET, DataTypes.IntegerType);
    }

    /** The bucket is given by its number, or as -1 if it is not known. */
    public ColumnarBatch batch(RowBatch rows, int bucket) {
        return batch(
                i -> new ArrowLayoutVector(
                        schema.apply(i).dataType(), rows.columns().get(i)),
                rows.rows(),
                bucket);
    }

    ColumnarBatch batch(IntFunction<ColumnVector> stored, int rows, int bucket) {
        ColumnVector[] vectors = new ColumnVector[schema.size()];
        Arrays.setAll(vectors, i -> i < columns.length ? stored.apply(i) : constant(Bucket.indexOf(bucket), rows));
        int last = vectors.length - 1;
        if (last >= columns.length && schema.apply(last).dataType() instanceof StructType row) {
            ColumnVector[] fields = Arrays.copyOf(vectors, columns.length + 1);
            fields[columns.length] = constant(bucket, rows);
            vectors[last] = new StructVector(row, fields, new BitSet());
        }
        return new ColumnarBatch(vectors, rows);
    }

    public static ColumnVector constant(int bucket, int rows) {
        ConstantColumnVector vector = new ConstantColumnVector(rows, DataTypes.IntegerType);
        if (bucket < 0) {
            vector.setNull();
        } else {
            vector.setInt(bucket);
        }
        return vector;
    }
}
