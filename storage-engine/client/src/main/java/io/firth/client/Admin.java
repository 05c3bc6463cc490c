package io.firth.client;

import static io.firth.ErrorCode.TABLE_NOT_FOUND;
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
import io.firth.proto.LakeRequest;
import io.firth.proto.RenameTable;
import io.firth.proto.TableId;
import io.firth.proto.TableMeta;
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
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;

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

    /**
     * Sets some options, and returns others to their defaults. If they name another lake, it waits until the rows are
     * copied there.
     */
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
                        .setTableId(cluster.tableOrView(from).id())
                        .setDatabase(to.database())
                        .setName(to.name())));
    }

    /**
     * The table is kept for {@code drop.retention}. Its lake is then deleted too, unless {@code
     * table.datalake.location} named it.
     */
    public void dropTable(TablePath path) {
        dropTable(path, false);
    }

    /** With {@code force}, its subscriptions go too; without, it must have none. */
    public void dropTable(TablePath path, boolean force) {
        cluster.changeOnce(Change.newBuilder().setDropTable(id(path)).setForce(force));
    }

    /** Drops a table with its subscriptions, and keeps nothing of it. */
    public void dropTableForGood(TablePath path) {
        cluster.changeOnce(
                Change.newBuilder().setDropTable(id(path)).setForce(true).setPurge(true));
    }

    /** Brings back the last table that was dropped or replaced under one name, with the same name or another. */
    public void undropTable(TablePath dropped, TablePath name) {
        TableMeta last = keptAs(dropped).stream()
                .findFirst()
                .orElseThrow(() -> TABLE_NOT_FOUND.error(
                        "No dropped table %s is kept. sys.dropped_tables lists those that are.", dropped));
        cluster.changeOnce(Change.newBuilder()
                .setUndropTable(RenameTable.newBuilder()
                        .setTableId(last.getId())
                        .setDatabase(name.database())
                        .setName(name.name())));
    }

    private List<TableMeta> keptAs(TablePath path) {
        return cluster.droppedTables().stream()
                .filter(table -> new TablePath(table.getDatabase(), table.getName()).equals(path))
                .toList();
    }

    /**
     * Forgets a table's history, and the dropped tables of its name. When it returns, no file has a value that was
     * deleted or overwritten before the call.
     */
    public void purge(TablePath path) {
        List<TableMeta> dropped = keptAs(path);
        Optional<TableSpec> named = dropped.isEmpty() ? Optional.of(cluster.table(path)) : cluster.findTable(path);
        // The table first, since a hold may refuse it.
        Stream.concat(named.stream().map(TableSpec::meta), dropped.stream()).forEach(table -> {
            TierResult unused = cluster.askWithoutDeadline(
                    CoordinatorServiceGrpc.getChangeLakeMethod(),
                    LakeRequest.newBuilder()
                            .setTableId(table.getId())
                            .setKind(LakeRequest.Kind.PURGE)
                            .build());
        });
    }

    /**
     * The values of each partition, in the order of the partition columns. A period is text, such as {@code
     * 2026-01-31}.
     */
    public List<Row> listPartitions(TablePath path) {
        TableSpec table = partitioned(path);
        return PartitionCommands.list(cluster, table).stream()
                .map(partition -> Partitions.shown(table, partition.getKey()))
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

    /** Where the log of each bucket of each partition stands now. It leaves out those that a rescale has closed. */
    public List<BucketInfo> listBuckets(TablePath path) {
        return buckets(openBuckets(path));
    }

    private Cut openBuckets(TablePath path) {
        return Cut.take(cluster, cluster.table(path).id())
                .where(entry -> !entry.bucket().isClosed());
    }

    static List<BucketInfo> buckets(Cut cut) {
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

    /**
     * Gives a table, or each of its listed partitions, another number of buckets while it is in use, and waits. It
     * takes effect wholly or not at all. This is also how a stream's shards are split and merged.
     */
    public void rescale(TablePath path, int buckets) {
        TierResult unused = cluster.askWithoutDeadline(
                CoordinatorServiceGrpc.getChangeLakeMethod(),
                LakeRequest.newBuilder()
                        .setKind(LakeRequest.Kind.RESCALE)
                        .setTableId(cluster.table(path).id())
                        .setBuckets(buckets)
                        .build());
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
        return TableId.newBuilder().setId(cluster.tableOrView(path).id()).build();
    }

    private TableSpec partitioned(TablePath path) {
        TableSpec table = cluster.table(path);
        if (table.partitionColumns().length == 0) {
            throw UNSUPPORTED.error("%s is not partitioned.", path);
        }
        return table;
    }

    private static ByteString key(TableSpec table, Row values) {
        return Partitions.keyOfShown(table, new JavaRow(Partitions.shownFields(table)).of(values));
    }
}
