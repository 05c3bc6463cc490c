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
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.MetadataColumn;
import org.apache.spark.sql.connector.catalog.SupportsMetadataColumns;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.jspecify.annotations.Nullable;

/** A table's rows for reading: now, at another moment, or those of its lake alone. */
public class ReadableTable implements SupportsRead, SupportsMetadataColumns {
    /** A column that {@code SELECT *} leaves out. */
    record Hidden(String name, org.apache.spark.sql.types.DataType dataType, boolean isNullable, String comment)
            implements MetadataColumn {}

    static final MetadataColumn BUCKET = new Hidden(
            ScanOutput.BUCKET,
            DataTypes.IntegerType,
            true,
            "The row's bucket. Null for a log table's lake files that another tool rewrote.");

    final Endpoint endpoint;
    final TableSpec table;
    private final String name;
    private final ScanRequest rows;

    ReadableTable(Endpoint endpoint, ScanRequest rows) {
        this(endpoint, rows, rows.table() + (rows.lakeOnly() ? "$lake" : rows.salvages() ? "$salvage" : ""));
    }

    ReadableTable(Endpoint endpoint, ScanRequest rows, String name) {
        this.name = name;
        this.endpoint = endpoint;
        this.table = rows.table();
        this.rows = rows;
    }

    public TableSpec spec() {
        return table;
    }

    public Endpoint endpoint() {
        return endpoint;
    }

    @Override
    public Column[] columns() {
        return Columns.of(table, rows.columns());
    }

    @Override
    public String name() {
        return name;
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
        return Partitioning.of(table);
    }

    @Override
    public Map<String, String> properties() {
        Map<String, String> properties = DeclaredOptions.of(table);
        properties.putAll(Constraints.asProperties(table));
        properties.put(TableCatalog.PROP_PROVIDER, Providers.FIRTH);
        table.find(TableOptions.LAKE_LOCATION)
                .filter(any -> table.hasLake())
                .ifPresent(location -> properties.put(TableCatalog.PROP_LOCATION, location));
        if (table.isView()) {
            properties.keySet().removeAll(List.of(TableOptions.PRIMARY_KEY.name(), TableOptions.BUCKET_KEY.name()));
        }
        if (!table.meta().getComment().isEmpty()) {
            properties.put(TableCatalog.PROP_COMMENT, table.meta().getComment());
        }
        return properties;
    }

    /** For a new table that takes after this one: its properties, less those that the given ones say otherwise. */
    public Map<String, String> propertiesUnder(Map<String, String> given) {
        Map<String, String> all = properties();
        if (Providers.chosenLake(given)
                .filter(lake -> !table.hasLake() || lake != table.get(TableOptions.LAKE_FORMAT))
                .isPresent()) {
            all.keySet().removeIf(name -> name.matches("table[.]datalake[.](format|enabled|iceberg[.].*|delta[.].*)"));
        }
        // These name this table's own lake.
        all.keySet()
                .removeIf(name -> name.equals(TableCatalog.PROP_LOCATION)
                        || name.equals(TableOptions.LAKE_LOCATION.name())
                        || name.equals(TableOptions.ICEBERG_IDENTIFIER.name())
                        || given.keySet().stream().anyMatch(name::equalsIgnoreCase));
        all.putAll(given);
        if (Providers.chosenLake(given).isEmpty()) {
            all.put(TableCatalog.PROP_PROVIDER, Providers.FIRTH);
        }
        return all;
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
                Arrays.stream(metadataColumns()).map(MetadataColumn::name).toList(),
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
                && table.hasVersion(that.table.schemaId())
                && that.table.hasVersion(table.schemaId())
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
