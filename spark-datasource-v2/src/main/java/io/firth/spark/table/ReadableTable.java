package io.firth.spark.table;

import io.firth.lake.plan.ScanRequest;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.scan.ScanOutput;
import io.firth.spark.scan.TableScanBuilder;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.DeclaredOptions;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.MetadataColumn;
import org.apache.spark.sql.connector.catalog.SupportsMetadataColumns;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.jspecify.annotations.Nullable;

/** A table's rows for reading: now, at another moment, or those of its lake alone. */
class ReadableTable implements SupportsRead, SupportsMetadataColumns {
    /** The hidden column {@code _bucket}. */
    static final MetadataColumn BUCKET = new MetadataColumn() {
        @Override
        public String name() {
            return ScanOutput.BUCKET;
        }

        @Override
        public org.apache.spark.sql.types.DataType dataType() {
            return DataTypes.IntegerType;
        }

        @Override
        public String comment() {
            return "The row's bucket. Null for a log table's lake files that another tool rewrote.";
        }
    };

    final Endpoint endpoint;
    final TableSpec table;
    private final ScanRequest rows;

    ReadableTable(Endpoint endpoint, ScanRequest rows) {
        this.endpoint = endpoint;
        this.table = rows.table();
        this.rows = rows;
    }

    @Override
    public String name() {
        return table + (rows.lakeOnly() ? "$lake" : rows.salvages() ? "$salvage" : "");
    }

    @Override
    @SuppressWarnings("deprecation") // Spark 4.0 still requires it.
    public StructType schema() {
        return SparkTypes.declared(table.fields(rows.columns()));
    }

    @Override
    public MetadataColumn[] metadataColumns() {
        return new MetadataColumn[] {BUCKET};
    }

    @Override
    public Transform[] partitioning() {
        return table.names(table.partitionColumns()).stream()
                .map(name -> Expressions.identity(SparkTypes.quoted(name)))
                .toArray(Transform[]::new);
    }

    @Override
    public Map<String, String> properties() {
        Map<String, String> properties = DeclaredOptions.of(table);
        properties.put(TableCatalog.PROP_PROVIDER, Providers.FIRTH);
        if (table.isView()) {
            properties.keySet().removeAll(List.of(TableOptions.PRIMARY_KEY.name(), TableOptions.BUCKET_KEY.name()));
        }
        if (!table.meta().getComment().isEmpty()) {
            properties.put(TableCatalog.PROP_COMMENT, table.meta().getComment());
        }
        return properties;
    }

    @Override
    public Set<TableCapability> capabilities() {
        return Set.of(TableCapability.BATCH_READ);
    }

    @Override
    public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
        return new TableScanBuilder(
                endpoint,
                rows,
                options,
                (scan, checkpoint) -> Streaming.PROVIDED.get().read(scan, checkpoint));
    }

    /** Spark finds a cached table again by this. */
    @Override
    public final boolean equals(@Nullable Object other) {
        return other instanceof ReadableTable that
                && rows.base() == that.rows.base()
                && rows.version().equals(that.rows.version())
                && table.meta().getUid().equals(that.table.meta().getUid())
                && Arrays.equals(rows.columns(), that.rows.columns());
    }

    @Override
    public final int hashCode() {
        return table.meta().getUid().hashCode();
    }

    @Override
    public String toString() {
        return name();
    }
}
