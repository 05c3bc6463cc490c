package io.firth.spark.write;

import io.firth.spark.scan.ScanOutput;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.write.DeltaWriteBuilder;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.SupportsDelta;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** A DELETE, an UPDATE or a MERGE. It names a keyed table's rows by their keys, and a log table's by all of their values. */
public record RowOperation(
        TableSpec table,
        Command command,
        Function<CaseInsensitiveStringMap, ScanBuilder> scans,
        Function<LogicalWriteInfo, DeltaWriteBuilder> writes)
        implements SupportsDelta {
    public RowOperation {
        if (command == Command.DELETE) {
            table.merging().checkDeletes(table);
        }
    }

    @Override
    public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
        return scans.apply(options);
    }

    @Override
    public DeltaWriteBuilder newWriteBuilder(LogicalWriteInfo info) {
        return writes.apply(info);
    }

    @Override
    public NamedReference[] rowId() {
        return (table.keyed() ? table.names(table.primaryKey()) : List.of(ScanOutput.ROW))
                .stream().map(SparkTypes::reference).toArray(NamedReference[]::new);
    }

    @Override
    public String description() {
        return command + " in " + table;
    }
}
