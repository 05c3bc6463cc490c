package io.firth.client;

import static io.firth.ErrorCode.UNSUPPORTED;
import static java.util.Comparator.comparing;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.PartitionCommands;
import io.firth.client.write.TableCommands;
import io.firth.proto.Change;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.DatabaseMeta;
import io.firth.proto.DropDatabase;
import io.firth.proto.RenameTable;
import io.firth.proto.TableId;
import io.firth.proto.TierResult;
import io.firth.row.JavaRow;
import io.firth.spec.DeclaredOptions;
import io.firth.spec.Partitions;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/** Manages databases, tables and partitions. Thread-safe. */
public final class Admin {
    private final Cluster cluster;

    Admin(Cluster cluster) {
        this.cluster = cluster;
    }

    /** The names of those that the caller may see. */
    public List<String> listDatabases() {
        return cluster.databases().stream().map(DatabaseMeta::getName).toList();
    }

    /** Fails with {@code DATABASE_EXISTS} if the name is taken. */
    public void createDatabase(String name) {
        cluster.changeOnce(
                Change.newBuilder().setCreateDatabase(DatabaseMeta.newBuilder().setName(name)));
    }

    /** With {@code cascade}, its tables go too; without, it must have none. No view may read it. */
    public void dropDatabase(String name, boolean cascade) {
        cluster.changeOnce(Change.newBuilder()
                .setDropDatabase(DropDatabase.newBuilder().setName(name).setCascade(cascade)));
    }

    /** Those of a database that the caller may see. */
    public List<TablePath> listTables(String database) {
        TableRules.checkName("database", database);
        return cluster.tables(database).getTablesList().stream()
                .map(table -> new TablePath(table.getDatabase(), table.getName()))
                .sorted(comparing(TablePath::name))
                .toList();
    }

    /** Fails with {@code TABLE_EXISTS} if the name is taken. */
    @CanIgnoreReturnValue
    public Table createTable(TablePath path, TableDefinition definition) {
        return new Table(cluster, TableCommands.create(cluster, path, definition));
    }

    /** Sets some options, and returns others to their defaults. If they name another lake, it waits until the rows are copied there. */
    public void alterOptions(TablePath path, Map<String, String> set, Collection<String> unset) {
        TableCommands.alter(cluster, DeclaredOptions.alteration(cluster.table(path), set, unset));
    }

    /** Adds nullable columns at the end. No row is rewritten, and open writers and scanners go on without them. */
    public void addColumns(TablePath path, Field... columns) {
        addColumns(path, Map.of(), columns);
    }

    /** Also sets options in the same change, such as the size of a new vector column. */
    public void addColumns(TablePath path, Map<String, String> options, Field... columns) {
        TableCommands.addColumns(cluster, path, options, List.of(columns));
    }

    /** Ends a lease, be it a user's or that of a stream which will not run again. */
    public void releaseLease(String name) {
        cluster.changeOnce(Change.newBuilder().setReleaseLease(name));
    }

    /** Open writers, scanners and streams go on. */
    public void renameTable(TablePath from, TablePath to) {
        cluster.changeOnce(Change.newBuilder()
                .setRenameTable(RenameTable.newBuilder()
                        .setTableId(cluster.table(from).id())
                        .setDatabase(to.database())
                        .setName(to.name())));
    }

    /** Deletes the table's lake too, unless {@code table.datalake.location} named it. */
    public void dropTable(TablePath path) {
        dropTable(path, false);
    }

    /** With {@code force}, its subscriptions go too; without, it must have none. */
    public void dropTable(TablePath path, boolean force) {
        cluster.changeOnce(Change.newBuilder().setDropTable(id(path)).setForce(force));
    }

    /** The values of each partition, in the order of the partition columns. */
    public List<Row> listPartitions(TablePath path) {
        TableSpec table = partitioned(path);
        return PartitionCommands.list(cluster, table).stream()
                .map(partition -> Partitions.row(table, partition.getKey()))
                .toList();
    }

    /** Makes an empty partition. Writers make the ones that they need by themselves. */
    public void createPartition(TablePath path, Row values) {
        TableSpec table = partitioned(path);
        PartitionCommands.create(cluster, table, List.of(key(table, values)));
    }

    /** Deletes a partition's rows in one commit. Returns whether it existed. */
    @CanIgnoreReturnValue
    public boolean dropPartition(TablePath path, Row values) {
        TableSpec table = partitioned(path);
        return PartitionCommands.clear(cluster, table, List.of(key(table, values)), true);
    }

    /** Where the log of each bucket of each partition stands now. */
    public List<BucketInfo> listBuckets(TablePath path) {
        Cut cut = Cut.take(cluster, cluster.table(path).id());
        return cut.buckets().stream()
                .map(entry -> new BucketInfo(
                        entry.id(),
                        Partitions.row(cut.table(), entry.bucket().partition().getKey()),
                        entry.bucket().index(),
                        entry.start(),
                        entry.end(),
                        cut.view().hasSeam()
                                ? OptionalLong.of(cut.view().getSeam().getEndsOrDefault(entry.id(), 0))
                                : OptionalLong.empty()))
                .toList();
    }

    /** Runs a tiering round now, and waits for it. */
    @CanIgnoreReturnValue
    public TieringResult tier(TablePath path) {
        TierResult result = cluster.askWithoutDeadline(CoordinatorServiceGrpc.getTierMethod(), id(path));
        return new TieringResult(result.getSnapshotId(), result.getRows(), result.getLocation());
    }

    /** Applies retention now. What is not in the lake yet, or is leased, stays. */
    public void expire(TablePath path) {
        cluster.ask(CoordinatorServiceGrpc.getExpireMethod(), id(path));
    }

    private TableId id(TablePath path) {
        return TableId.newBuilder().setId(cluster.table(path).id()).build();
    }

    private TableSpec partitioned(TablePath path) {
        TableSpec table = cluster.table(path);
        if (table.partitionColumns().length == 0) {
            throw UNSUPPORTED.error("%s is not partitioned.", path);
        }
        return table;
    }

    private static ByteString key(TableSpec table, Row values) {
        return Partitions.key(table, new JavaRow(table.fields(table.partitionColumns())).of(values));
    }
}
