package io.firth.lake.tiering;

import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.IN_USE;
import static io.firth.ErrorCode.TABLE_EXISTS;

import com.google.common.base.Ascii;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.StagedCommit;
import io.firth.lake.format.ExistingLake;
import io.firth.lake.format.FileSystems;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.format.LakeSnapshot;
import io.firth.lake.format.LakeTable;
import io.firth.proto.Change;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.CreateTable;
import io.firth.proto.EnsurePartitions;
import io.firth.proto.InstallTable;
import io.firth.proto.PartitionMeta;
import io.firth.proto.RestoreStep;
import io.firth.proto.TableExtras;
import io.firth.proto.TableId;
import io.firth.proto.TableMeta;
import io.firth.proto.TierResult;
import io.firth.spec.Bucket;
import io.firth.spec.EpochMarks;
import io.firth.spec.TableOptions;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.table.TablePath;
import io.firth.wire.Threads;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import org.apache.hadoop.conf.Configuration;

/**
 * Makes a table of an existing lake, in place. Each bucket's log begins at offset 1, as if one record had expired: that record stands for
 * the adopted rows, so that every reader knows that the log does not have them. The table has no name until its first round has put a
 * seam on the lake's snapshot.
 *
 * @param force whether it takes a lake that may be in use by another Firth table
 */
public record Adopter(Cluster cluster, Configuration hadoop, boolean force) {
    private static final int THREADS = 4;
    private static final int PARTITIONS_AT_ONCE = 500;

    /** An empty key gives a log table. The lake may have buckets of its own, which {@code buckets} must then agree with. */
    public TableSpec adopt(
            TablePath path, TableOptions.Lake format, String place, List<String> key, Optional<String> buckets)
            throws IOException {
        if (cluster.findTable(path).isPresent()) {
            throw TABLE_EXISTS.error("Table %s exists already.", path);
        }
        boolean isName = format == TableOptions.Lake.ICEBERG && !place.contains("/");
        ExistingLake existing = LakeFormat.of(format, path)
                .inspect(isName ? place : TableOptions.LAKE_LOCATION.parse(place), key, hadoop);
        TableSpec table = cluster.spec(cluster.changeOnce(Change.newBuilder()
                        .setCreateTable(CreateTable.newBuilder()
                                .setTable(definition(path, format, existing, key, buckets))
                                .setStaged(true)))
                .getTable());
        TableId id = TableId.newBuilder().setId(table.id()).build();
        // The coordinator drops a staged table after a day, unless a commit to it is open.
        try (StagedCommit keeping = new StagedCommit(cluster)) {
            keeping.begin(table);
            if (!force && mayBeInUse(table)) {
                throw IN_USE.error(
                        "The table at %s is the lake of another Firth table, which adopting it would break. Detach that table first. If it is gone for good, add force => true.",
                        existing.location());
            }
            load(table);
            // They order the recoveries of the cluster that had the lake.
            FileSystems.of(hadoop, existing.location())
                    .delete(FileSystems.path(EpochMarks.folderIn(existing.location())), true);
            TierResult unused = cluster.askWithoutDeadline(CoordinatorServiceGrpc.getTierMethod(), id);
            cluster.changeOnce(Change.newBuilder()
                    .setInstallTable(InstallTable.newBuilder().setTableId(table.id())));
            return table;
        } catch (IOException | RuntimeException e) {
            cluster.changeIfReachable(Change.newBuilder().setAbandonTable(id).build());
            throw e;
        }
    }

    /** Only of this cluster's own tables is it known that they were dropped. */
    private boolean mayBeInUse(TableSpec table) throws IOException {
        if (!LakeFormat.openLakeOf(table, hadoop).isHeld()) {
            return false;
        }
        Optional<LakeSnapshot> last = LakeFormat.openLakeOf(
                        new TableSpec(table.meta().toBuilder().clearAdoption().build()), hadoop)
                .current();
        return last.isPresent()
                && (last.get().isOfAnotherCluster(cluster)
                        || cluster.tables("").getTablesList().stream()
                                .anyMatch(other ->
                                        other.getUid().equals(last.get().seam().getTableUid())));
    }

    private static TableMeta definition(
            TablePath path,
            TableOptions.Lake format,
            ExistingLake existing,
            List<String> key,
            Optional<String> buckets) {
        Map<String, String> options = new HashMap<>(Map.of(
                TableOptions.LAKE_FORMAT.name(),
                Ascii.toLowerCase(format.name()),
                TableOptions.LAKE_LOCATION.name(),
                existing.location()));
        if (!key.isEmpty()) {
            options.put(TableOptions.PRIMARY_KEY.name(), String.join(",", key));
        }
        options.putAll(existing.definition().options());
        if (buckets.isPresent()) {
            String own = options.putIfAbsent(TableOptions.BUCKET_NUM.name(), buckets.get());
            if (own != null && !own.equals(buckets.get())) {
                throw INVALID_OPTION.error(
                        "The table at %s has %s buckets, which it keeps. Leave out 'buckets'.",
                        existing.location(), own);
            }
        }
        return TableRules.toMeta(path, existing.definition().withOptions(options)).toBuilder()
                .setAdoption(existing.adoption())
                .setRestored(true)
                .build();
    }

    private void load(TableSpec table) throws IOException {
        LakeTable lake = LakeFormat.openLakeOf(table, hadoop);
        TableExtras.Builder extras = TableExtras.newBuilder().setTableId(table.id());
        ExecutorService threads = Threads.pool("adoption", THREADS);
        try {
            for (List<ByteString> keys : Iterables.partition(
                    lake.partitions(table.meta().getAdoption().getSnapshotId()), PARTITIONS_AT_ONCE)) {
                List<PartitionMeta> made = cluster.change(Change.newBuilder()
                                .setEnsurePartitions(EnsurePartitions.newBuilder()
                                        .setTableId(table.id())
                                        .addAllKeys(keys)))
                        .getPartitionsList();
                List<Future<PartitionMeta>> loads = made.stream()
                        .map(partition -> threads.submit(() -> {
                            new AdoptedPartition(cluster, table, partition)
                                    .load(lake.adoptedRows(table, partition.getKey()));
                            return partition;
                        }))
                        .toList();
                Bucket.of(Lists.transform(loads, Threads::join))
                        .forEach(bucket -> extras.putFloors(bucket.id(), AdoptedPartition.FIRST_OFFSET));
            }
        } finally {
            Threads.stop(threads);
        }
        cluster.changeOnce(
                Change.newBuilder().setRestore(RestoreStep.newBuilder().setExtras(extras)));
    }
}
