package io.firth.spark.sys;

import io.firth.batch.BatchBuilder;
import io.firth.row.JavaRow;
import io.firth.spark.types.ArrowLayoutVector;
import io.firth.spark.types.SparkTypes;
import io.firth.table.Field;
import io.firth.table.Row;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.read.LocalScan;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** A small read-only table whose rows the driver works out each time it is queried. */
public record ListedTable(String name, List<Field> fields, Supplier<List<Row>> rows) implements SupportsRead {
    private record Listing(StructType readSchema, InternalRow[] rows) implements LocalScan {}

    public static final String SYSTEM_DATABASE = "sys";

    public static ListedTable system(String name, List<Field> fields, Supplier<List<Row>> rows) {
        return new ListedTable(SYSTEM_DATABASE + "." + name, fields, rows);
    }

    static Scan scanOf(List<Field> fields, List<Row> rows) {
        BatchBuilder batch = BatchBuilder.strict(fields);
        JavaRow view = new JavaRow(fields);
        rows.forEach(row -> batch.append(view.of(row)));
        StructType schema = SparkTypes.struct(fields);
        ColumnarBatch columns = ArrowLayoutVector.batch(schema, batch.view());
        return new Listing(
                schema,
                IntStream.range(0, rows.size())
                        .mapToObj(i -> columns.getRow(i).copy())
                        .toArray(InternalRow[]::new));
    }

    @Override
    @SuppressWarnings("deprecation") // Spark 4.0 still requires it.
    public StructType schema() {
        return SparkTypes.struct(fields);
    }

    @Override
    public Set<TableCapability> capabilities() {
        return Set.of(TableCapability.BATCH_READ);
    }

    @Override
    public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
        return () -> scanOf(fields, rows.get());
    }

    @Override
    public String toString() {
        return name;
    }
}
