package io.firth.spark.write;

import io.firth.proto.Filter;
import io.firth.spark.connect.Endpoint;
import io.firth.spec.TableSpec;
import java.util.Optional;
import java.util.SortedMap;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;

/**
 * One write to a table, as Spark has planned it.
 *
 * @param stored reads the table
 * @param overwrite the partitions to empty first, by their values
 * @param overwritesWritten whether the partitions that get rows are emptied first
 * @param overwritesRows whether the rows that match the statement's condition, or {@code replaceWhere}, are deleted first
 */
public record WriteSpec(
        Endpoint endpoint,
        TableSpec table,
        Table stored,
        WriteTarget target,
        LogicalWriteInfo info,
        SortedMap<String, String> options,
        Optional<Filter> overwrite,
        boolean overwritesWritten,
        boolean overwritesRows) {}
