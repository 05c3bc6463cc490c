package io.firth.spark.scan;

import io.firth.lake.plan.RowCounts;
import io.firth.spark.connect.SparkOptions;
import io.firth.spark.types.SparkTypes;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.read.LocalScan;
import org.apache.spark.sql.types.StructType;

/** {@code count(*)}, answered on the driver from metadata. */
final class CountScan implements FirthScan, LocalScan {
    private final ScanSpec spec;
    private final int copies;
    private final FrozenRead read;
    private long count;

    /** A query may ask for the count more than once. */
    CountScan(ScanSpec spec, int copies) {
        SparkOptions.checkBatchOfTable(spec.options(), spec.table());
        this.spec = spec;
        this.copies = copies;
        read = FrozenRead.of(spec, (request, lease) -> {
            count = RowCounts.count(request, lease, spec.endpoint()::hadoop);
            return false;
        });
    }

    @Override
    public FrozenRead read() {
        return read;
    }

    @Override
    public StructType readSchema() {
        return SparkTypes.struct(IntStream.range(0, copies)
                .mapToObj(i -> Field.required("count" + i, DataType.BIGINT))
                .toList());
    }

    @Override
    public InternalRow[] rows() {
        read.freezeForGood();
        return PartialCounts.of(count, copies);
    }

    @Override
    public String description() {
        return "Firth count of " + spec.table();
    }
}
