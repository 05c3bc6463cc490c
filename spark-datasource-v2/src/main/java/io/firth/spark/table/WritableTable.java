package io.firth.spark.table;

import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.protobuf.ByteString;
import io.firth.FirthException;
import io.firth.client.write.PartitionCommands;
import io.firth.client.write.StagedCommit;
import io.firth.filter.Filters;
import io.firth.lake.plan.ScanRequest;
import io.firth.proto.Clearing;
import io.firth.proto.Filter;
import io.firth.row.Projection;
import io.firth.row.RowPacker;
import io.firth.spark.connect.Endpoint;
import io.firth.spark.types.ArrowLayoutVector;
import io.firth.spark.types.SparkPredicates;
import io.firth.spark.types.SparkRow;
import io.firth.spark.types.SparkTypes;
import io.firth.spark.write.RowLevelOperations;
import io.firth.spark.write.TableWriteBuilder;
import io.firth.spark.write.WriteTarget;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.analysis.NoSuchPartitionException;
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

/** A log or keyed table. */
public class WritableTable extends ReadableTable
        implements SupportsWrite, SupportsDeleteV2, SupportsRowLevelOperations, SupportsAtomicPartitionManagement {
    private final WriteTarget target;

    WritableTable(Endpoint endpoint, ScanRequest rows, WriteTarget target) {
        super(endpoint, rows);
        this.target = target;
    }

    public TableSpec spec() {
        return table;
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
        return new TableWriteBuilder(
                endpoint, table, info, target, write -> Streaming.PROVIDED.get().write(write));
    }

    @Override
    public RowLevelOperationBuilder newRowLevelOperationBuilder(RowLevelOperationInfo info) {
        return () -> RowLevelOperations.of(table, info.command(), this::newScanBuilder, this::newWriteBuilder);
    }

    private Optional<Filter> wholePartitions(Predicate[] predicates) {
        return new SparkPredicates(table.schema()).translateAll(predicates, table.partitionColumns());
    }

    @Override
    public boolean canDeleteWhere(Predicate[] predicates) {
        return wholePartitions(predicates).isPresent();
    }

    @Override
    public void deleteWhere(Predicate[] predicates) {
        if (table.merging().checkDeletes(table)) {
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
        return SparkTypes.struct(table.fields(table.partitionColumns()));
    }

    private List<ByteString> keys(InternalRow... partitions) {
        SparkRow view = new SparkRow(partitionSchema());
        return Arrays.stream(partitions)
                .map(values -> Partitions.key(table, view.of(values)))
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
        int[] named = table.resolve("PARTITION", List.of(names));
        RowPacker packer = new RowPacker(table.fields(named));
        byte[] wanted = packer.pack(new SparkRow(SparkTypes.struct(table.fields(named))).of(values));
        Projection projection = new Projection(TableSpec.positions(named, table.partitionColumns()));
        return PartitionCommands.list(endpoint.cluster(), table).stream()
                .map(partition -> Partitions.values(table, partition.getKey()))
                .filter(partition -> Arrays.equals(wanted, packer.pack(projection.of(partition))))
                .map(partition -> ArrowLayoutVector.row(table.fields(table.partitionColumns()), partition))
                .toArray(InternalRow[]::new);
    }
}
