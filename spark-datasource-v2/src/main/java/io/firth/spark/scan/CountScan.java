package io.firth.spark.scan;

import com.google.common.base.Suppliers;
import io.firth.lake.plan.RowCounts;
import io.firth.spark.connect.SparkOptions;
import io.firth.spark.types.SparkTypes;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.read.LocalScan;
import org.apache.spark.sql.types.StructType;

/** {@code count(*)}, answered on the driver from metadata. */
final class CountScan implements LocalScan {
    private final ScanSpec spec;
    private final int copies;
    private final Supplier<Long> count;

    /** A query may ask for the count more than once. */
    CountScan(ScanSpec spec, int copies) {
        SparkOptions.checkBatchOfTable(spec.options(), spec.table());
        this.spec = spec;
        this.copies = copies;
        count = Suppliers.memoize(() -> RowCounts.count(spec.request(), spec.newLease(), spec.endpoint()::hadoop));
    }

    @Override
    public StructType readSchema() {
        return SparkTypes.struct(IntStream.range(0, copies)
                .mapToObj(i -> Field.required("count" + i, DataType.BIGINT))
                .toList());
    }

    @Override
    public InternalRow[] rows() {
        return PartialCounts.of(count.get(), copies);
    }

    @Override
    public String description() {
        return "Firth count of " + spec.table();
    }
}
