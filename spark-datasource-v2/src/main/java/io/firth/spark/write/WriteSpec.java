package io.firth.spark.write;

import io.firth.proto.Filter;
import io.firth.spark.connect.Endpoint;
import io.firth.spec.TableSpec;
import java.util.Optional;
import java.util.SortedMap;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;

/**
 * One write to a table, as Spark has planned it.
 *
 * @param overwrite the partitions to empty first, by their values
 * @param overwritesWritten whether the partitions that get rows are emptied first
 */
public record WriteSpec(
        Endpoint endpoint,
        TableSpec table,
        WriteTarget target,
        LogicalWriteInfo info,
        SortedMap<String, String> options,
        Optional<Filter> overwrite,
        boolean overwritesWritten) {}
