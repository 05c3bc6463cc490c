package io.firth.spark.feed;

import io.firth.batch.ColumnBuilder;
import io.firth.batch.ColumnData;
import io.firth.batch.RowBatch;
import io.firth.client.read.LoggedBatch;
import io.firth.proto.BucketRange;
import io.firth.row.JavaRow;
import io.firth.spark.scan.ScanOutput;
import io.firth.spark.types.ArrowLayoutVector;
import io.firth.spark.types.SelectedVector;
import io.firth.spark.types.StructVector;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Row;
import java.io.Serializable;
import java.util.Arrays;
import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/**
 * The columns that Spark wants of a feed, put together from the table's without copying them.
 *
 * @param stored the table's columns that they need, and its bucket
 */
record FeedOutput(Feed feed, StructType schema, ScanOutput stored) implements Serializable {
    /** {@code wanted} may have only some fields of {@code before} and {@code after}. */
    static FeedOutput of(Feed feed, TableSpec table, StructType wanted) {
        Set<String> needed = new LinkedHashSet<>(List.of(ScanOutput.BUCKET));
        StructType whole = feed.schema(table).add(ScanOutput.BUCKET, DataTypes.IntegerType);
        StructType schema = new StructType();
        for (StructField field : wanted.fields()) {
            if (feed == Feed.BINLOG && field.dataType() instanceof StructType image) {
                needed.addAll(List.of(image.fieldNames()));
                schema = schema.add(
                        field.name(),
                        ScanOutput.of(table, List.of(image.fieldNames())).schema());
            } else {
                if (table.schema().find(field.name()) >= 0) {
                    needed.add(field.name());
                }
                schema = schema.add(whole.apply(field.name()));
            }
        }
        return new FeedOutput(feed, schema, ScanOutput.of(table, List.copyOf(needed)));
    }

    /** The changes of a whole stored batch whose offsets are in a range. */
    ColumnarBatch ofLog(LoggedBatch logged, BucketRange range) {
        RowBatch records = logged.rows();
        long base = logged.baseOffset();
        int[] rows = IntStream.range(0, records.rows())
                .filter(row -> base + row >= range.getFrom()
                        && base + row < range.getTo()
                        && (feed != Feed.BINLOG || records.change(row) != ChangeType.UPDATE_BEFORE))
                .toArray();
        return assemble(
                stored.batch(records, range.getIndex()),
                rows,
                records::change,
                feed == Feed.CHANGES && logged.commit() == 0
                        ? ColumnData.nulls(DataType.BIGINT, rows.length)
                        : ColumnData.ofLongs(
                                DataType.BIGINT,
                                rows.length,
                                i -> feed == Feed.CHANGES ? logged.commit() : base + rows[i]),
                ColumnData.ofLongs(DataType.TIMESTAMP, rows.length, i -> logged.timestamp() * 1000));
    }

    /** A table's rows as inserts. */
    ColumnarBatch ofCurrent(ColumnarBatch current) {
        int count = current.numRows();
        return assemble(
                current,
                IntStream.range(0, count).toArray(),
                row -> ChangeType.INSERT,
                ColumnData.nulls(DataType.BIGINT, count),
                ColumnData.nulls(DataType.TIMESTAMP, count));
    }

    private ColumnarBatch assemble(
            ColumnarBatch source,
            int[] rows,
            IntFunction<ChangeType> change,
            ColumnData positionsInLog,
            ColumnData timestamps) {
        ColumnVector[] vectors = new ColumnVector[schema.size()];
        for (int i = 0; i < vectors.length; i++) {
            StructField field = schema.apply(i);
            if (field.name().equals(Feed.CHANGE_TYPE.name())) {
                vectors[i] = labels(rows, change);
            } else if (field.name().equals(feed.position().name())
                    || field.name().equals(Feed.COMMIT_TIMESTAMP.name())) {
                vectors[i] = new ArrowLayoutVector(
                        field.dataType(), field.name().equals(feed.position().name()) ? positionsInLog : timestamps);
            } else if (feed == Feed.BINLOG && field.dataType() instanceof StructType type) {
                vectors[i] = image(type, field.name().equals(Feed.BEFORE), source, rows, change);
            } else {
                vectors[i] = rows.length == source.numRows()
                        ? column(source, field.name())
                        : new SelectedVector(column(source, field.name()), rows, rows.length);
            }
        }
        return new ColumnarBatch(vectors, rows.length);
    }

    private ColumnVector column(ColumnarBatch source, String name) {
        return source.column(stored.schema().fieldIndex(name));
    }

    private ColumnVector labels(int[] rows, IntFunction<ChangeType> change) {
        ColumnBuilder dictionary = new ColumnBuilder(DataType.STRING);
        JavaRow label = new JavaRow(List.of(Feed.CHANGE_TYPE));
        for (ChangeType type : ChangeType.values()) {
            dictionary.append(label.of(Row.of(feed.label(type))), 0);
        }
        return new SelectedVector(
                new ArrowLayoutVector(DataTypes.StringType, dictionary.view()),
                Arrays.stream(rows).map(row -> change.apply(row).code()).toArray(),
                rows.length);
    }

    private ColumnVector image(
            StructType type, boolean before, ColumnarBatch source, int[] rows, IntFunction<ChangeType> change) {
        int[] positions = rows.clone();
        BitSet nulls = new BitSet(rows.length);
        for (int i = 0; i < rows.length; i++) {
            nulls.set(i, change.apply(rows[i]) == (before ? ChangeType.INSERT : ChangeType.DELETE));
            // An update's two records are always next to each other in one batch.
            positions[i] -= before && change.apply(rows[i]) == ChangeType.UPDATE_AFTER ? 1 : 0;
        }
        return new StructVector(
                type,
                Arrays.stream(type.fieldNames())
                        .map(name -> new SelectedVector(column(source, name), positions, rows.length))
                        .toArray(ColumnVector[]::new),
                nulls);
    }
}
