package io.firth.spark.view;

import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * Stands for a table in a view's query until a refresh puts a cut or some changes in its place. Nothing can be pushed into it, so the
 * optimizer leaves the whole query to be seen.
 *
 * @param width how many of the table's columns the query sees
 */
record SourceTable(Endpoint endpoint, TableSpec table, int width) implements SupportsRead {
    /** Set in the session of a view alone, as {@code UID=WIDTH:SCHEMA_ID,...}. */
    static final String WIDTHS = "spark.firth.view.sources";

    static Optional<Table> inViewSession(Endpoint endpoint, TableSpec table) {
        return Optional.ofNullable(SQLConf.get().getConfString(WIDTHS, null)).map(widths -> {
            String width = Splitter.on(',')
                    .omitEmptyStrings()
                    .withKeyValueSeparator('=')
                    .split(widths)
                    .get(table.meta().getUid());
            if (width == null) {
                return new SourceTable(endpoint, table, table.visibleColumns().size());
            }
            List<Integer> numbers = Lists.transform(Splitter.on(':').splitToList(width), Integer::parseInt);
            return new SourceTable(endpoint, table.at(numbers.get(1)), numbers.get(0));
        });
    }

    @Override
    public String name() {
        return table.toString();
    }

    @Override
    @SuppressWarnings("deprecation") // Spark 4.0 still requires it.
    public StructType schema() {
        return SparkTypes.declared(table.schema().columns().subList(0, width));
    }

    @Override
    public Set<TableCapability> capabilities() {
        return Set.of(TableCapability.BATCH_READ);
    }

    @Override
    public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
        return () -> this::schema;
    }

    @Override
    public String toString() {
        return name();
    }
}
