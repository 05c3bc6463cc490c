package io.firth.spark.table;

import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.collect.Maps;
import com.google.protobuf.ByteString;
import io.firth.FirthException;
import io.firth.client.write.PartitionCommands;
import io.firth.client.write.StagedCommit;
import io.firth.filter.Filters;
import io.firth.lake.plan.ScanRequest;
import io.firth.proto.Clearing;
import io.firth.proto.Filter;
import io.firth.row.JavaRow;
import io.firth.row.Projection;
import io.firth.row.RowPacker;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.connect.SparkOptions;
import io.firth.spark.scan.ScanOutput;
import io.firth.spark.types.ArrowLayoutVector;
import io.firth.spark.types.SparkPredicates;
import io.firth.spark.types.SparkRow;
import io.firth.spark.types.SparkTypes;
import io.firth.spark.write.RowDeletes;
import io.firth.spark.write.RowOperation;
import io.firth.spark.write.TableWriteBuilder;
import io.firth.spark.write.WriteTarget;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import io.firth.table.Schema;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.analysis.NoSuchPartitionException;
import org.apache.spark.sql.catalyst.analysis.PartitionsAlreadyExistException;
import org.apache.spark.sql.connector.catalog.MetadataColumn;
import org.apache.spark.sql.connector.catalog.SupportsAtomicPartitionManagement;
import org.apache.spark.sql.connector.catalog.SupportsDeleteV2;
import org.apache.spark.sql.connector.catalog.SupportsRowLevelOperations;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.RowLevelOperationBuilder;
import org.apache.spark.sql.connector.write.RowLevelOperationInfo;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** A log or keyed table. */
public class WritableTable extends ReadableTable
        implements SupportsWrite, SupportsDeleteV2, SupportsRowLevelOperations, SupportsAtomicPartitionManagement {
    private final WriteTarget target;

    WritableTable(Endpoint endpoint, ScanRequest rows, WriteTarget target) {
        this(endpoint, rows, target, rows.table().toString());
    }

    private WritableTable(Endpoint endpoint, ScanRequest rows, WriteTarget target, String name) {
        super(endpoint, rows, name);
        this.target = target;
    }

    /** This table with the columns of another version. */
    public WritableTable with(TableSpec changed) {
        return new WritableTable(endpoint, ScanRequest.everything(changed), target, name());
    }

    /** Under the name that Spark's plans and errors show. */
    public WritableTable named(String shown) {
        return new WritableTable(endpoint, ScanRequest.everything(table), target, shown);
    }

    @Override
    public MetadataColumn[] metadataColumns() {
        return table.keyed()
                ? super.metadataColumns()
                : new MetadataColumn[] {
                    BUCKET,
                    new Hidden(
                            ScanOutput.ROW,
                            ScanOutput.rowType(table),
                            false,
                            "What DELETE, UPDATE and MERGE know a row by.")
                };
    }

    @Override
    public Set<TableCapability> capabilities() {
        return EnumSet.of(
                TableCapability.BATCH_READ,
                TableCapability.MICRO_BATCH_READ,
                TableCapability.BATCH_WRITE,
                TableCapability.STREAMING_WRITE,
                TableCapability.TRUNCATE,
                TableCapability.OVERWRITE_BY_FILTER,
                TableCapability.OVERWRITE_DYNAMIC);
    }

    @Override
    public TableWriteBuilder newWriteBuilder(LogicalWriteInfo info) {
        // No rule has seen the columns of a stream.
        TableSpec written = SparkOptions.mergesSchema(info.options())
                ? SchemaEvolution.merge(endpoint, table, info.schema())
                : table;
        CaseInsensitiveStringMap options = new CaseInsensitiveStringMap(
                Maps.filterEntries(info.options().asCaseSensitiveMap(), option -> !isLocation(option)));
        return new TableWriteBuilder(
                endpoint,
                written,
                with(written),
                info,
                options,
                target,
                write -> Streaming.PROVIDED.get().write(write));
    }

    /** Spark takes this option of {@code saveAsTable} for a LOCATION, and passes it on all the same. */
    private boolean isLocation(Map.Entry<String, String> option) {
        return target != WriteTarget.FORMAT
                && option.getKey().equalsIgnoreCase("path")
                && Definitions.isAt(table, option.getValue());
    }

    @Override
    public RowLevelOperationBuilder newRowLevelOperationBuilder(RowLevelOperationInfo info) {
        return () -> new RowOperation(table, info.command(), this::newScanBuilder, this::newWriteBuilder);
    }

    private Optional<Filter> wholePartitions(Predicate[] predicates) {
        return new SparkPredicates(table.schema()).translateAll(predicates, table.constantColumns());
    }

    @Override
    public boolean canDeleteWhere(Predicate[] predicates) {
        return wholePartitions(predicates).isPresent();
    }

    @Override
    public void deleteWhere(Predicate[] predicates) {
        // An emptied partition of a log table would have no records of its rows.
        if (!table.keyed()) {
            RowDeletes.runAgain(new WritableTable(endpoint, ScanRequest.everything(table), target) {
                @Override
                public boolean canDeleteWhere(Predicate[] any) {
                    return false;
                }
            });
        } else if (table.merging().checkDeletes(table)) {
            StagedCommit.clearNow(
                    endpoint.cluster(),
                    table,
                    Clearing.newBuilder()
                            .setMatching(wholePartitions(predicates).orElseThrow()));
        }
    }

    /** Unlike DELETE, it is not subject to {@code table.delete.behavior}. */
    @Override
    public boolean truncateTable() {
        StagedCommit.clearNow(endpoint.cluster(), table, Clearing.newBuilder().setMatching(Filters.ALL));
        return true;
    }

    @Override
    public StructType partitionSchema() {
        return SparkTypes.struct(Partitions.shownFields(table));
    }

    private List<ByteString> keys(InternalRow... partitions) {
        SparkRow view = new SparkRow(partitionSchema());
        return Arrays.stream(partitions)
                .map(values -> Partitions.keyOfShown(table, view.of(values)))
                .toList();
    }

    @Override
    public void createPartitions(InternalRow[] partitions, Map<String, String>[] properties) {
        if (Arrays.stream(properties).anyMatch(given -> !given.isEmpty())) {
            throw noPartitionProperties();
        }
        PartitionCommands.create(endpoint.cluster(), table, keys(partitions));
    }

    @Override
    public boolean dropPartitions(InternalRow[] partitions) {
        return PartitionCommands.clear(endpoint.cluster(), table, keys(partitions), true);
    }

    @Override
    public boolean renamePartition(InternalRow from, InternalRow to)
            throws NoSuchPartitionException, PartitionsAlreadyExistException {
        if (!partitionExists(from)) {
            throw new NoSuchPartitionException(name(), from, partitionSchema());
        }
        if (partitionExists(to)) {
            throw new PartitionsAlreadyExistException(name(), to, partitionSchema());
        }
        new PartitionMove(endpoint, Tables.checkWritable(table)).run(keys(from).get(0), keys(to).get(0));
        return true;
    }

    @Override
    public boolean truncatePartitions(InternalRow[] partitions) throws NoSuchPartitionException {
        if (!PartitionCommands.clear(endpoint.cluster(), table, keys(partitions), false)) {
            InternalRow missing = Arrays.stream(partitions)
                    .filter(partition -> !partitionExists(partition))
                    .findFirst()
                    .orElse(partitions[0]);
            throw new NoSuchPartitionException(name(), missing, partitionSchema());
        }
        return true;
    }

    @Override
    public boolean truncatePartition(InternalRow partition) throws NoSuchPartitionException {
        return truncatePartitions(new InternalRow[] {partition});
    }

    @Override
    public void replacePartitionMetadata(InternalRow partition, Map<String, String> properties) {
        throw noPartitionProperties();
    }

    @Override
    public Map<String, String> loadPartitionMetadata(InternalRow partition) {
        return Map.of();
    }

    private FirthException noPartitionProperties() {
        return UNSUPPORTED.error("Partitions of %s have no location or properties of their own.", table);
    }

    @Override
    public InternalRow[] listPartitionIdentifiers(String[] names, InternalRow values) {
        Schema shown = new Schema(Partitions.shownFields(table));
        int[] named = Arrays.stream(names).mapToInt(shown::indexOf).toArray();
        RowPacker packer = new RowPacker(shown.select(named));
        byte[] wanted = packer.pack(new SparkRow(SparkTypes.struct(shown.select(named))).of(values));
        JavaRow view = new JavaRow(shown.columns());
        Projection projection = new Projection(named);
        return PartitionCommands.list(endpoint.cluster(), table).stream()
                .map(partition -> Partitions.shown(table, partition.getKey()))
                .filter(partition -> Arrays.equals(wanted, packer.pack(projection.of(view.of(partition)))))
                .map(partition -> ArrowLayoutVector.row(shown.columns(), view.of(partition)))
                .toArray(InternalRow[]::new);
    }
}
