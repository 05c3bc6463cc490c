package io.firth.server.coordinator.placement;

import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.PARTITION_EXISTS;
import static io.firth.ErrorCode.UNAVAILABLE;
import static io.firth.ErrorCode.UNSUPPORTED;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import io.firth.key.BucketHasher;
import io.firth.proto.CoordinatorState;
import io.firth.proto.EnsurePartitions;
import io.firth.proto.Filter;
import io.firth.proto.IdRange;
import io.firth.proto.LakeMeta;
import io.firth.proto.PartitionMeta;
import io.firth.proto.Retire;
import io.firth.row.Cells;
import io.firth.row.RowView;
import io.firth.row.Shape;
import io.firth.server.cluster.Topologies;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.coordinator.catalog.PerTable;
import io.firth.server.coordinator.catalog.TableGuard;
import io.firth.server.coordinator.catalog.TableListener;
import io.firth.server.metalog.IdSequence;
import io.firth.spec.Bucket;
import io.firth.spec.Lakes;
import io.firth.spec.PartitionValues;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/** Each table's partitions, and the groups that have their buckets. An unpartitioned table has one, from the start. */
public final class TablePartitions implements TableListener, TableGuard {
    /** Without the dropped ones. */
    public static final int MAX_PARTITIONS = 100_000;

    /** With those that are not forgotten yet. A table that keeps its log for ever never forgets one that had rows. */
    static final int MAX_KNOWN_PARTITIONS = 3 * MAX_PARTITIONS;

    /** Partitions that are new, or have another state. */
    public record Changed(long tableId, List<PartitionMeta> partitions) {}

    private final Catalog catalog;
    private final IdSequence ids;
    private final StoredTopology topology;
    private final PerTable<PartitionIndex> tables;

    public TablePartitions(Catalog catalog, IdSequence ids, StoredTopology topology, CoordinatorState saved) {
        this.catalog = catalog;
        this.ids = ids;
        this.topology = topology;
        tables = new PerTable<>(catalog, saved, PartitionIndex::new);
        catalog.addListener(this);
    }

    public void saveTo(CoordinatorState.Builder state) {
        tables.saveTo(
                state,
                (table, index) -> table.addAllPartitions(index.byId.values()).addAllHosts(index.hosts));
    }

    /** By id: those that a decided commit or a direct writer has used, and that are not forgotten. */
    public List<PartitionMeta> used(long tableId) {
        return tables.get(tableId).byId.values().stream()
                .filter(partition -> partition.getState() != PartitionMeta.State.PENDING && !isForgotten(partition))
                .toList();
    }

    /** By id: those that are on their way out, and the forgotten ones whose buckets are still there. */
    public List<PartitionMeta> spent(long tableId) {
        return tables.get(tableId).byId.values().stream()
                .filter(PartitionMeta::hasSpent)
                .toList();
    }

    /**
     * The ids between a partition's neighbours. They are its own, another table's, or of partitions that were removed
     * before it.
     */
    public IdRange idsAround(long tableId, PartitionMeta partition) {
        NavigableMap<Long, PartitionMeta> byId = tables.get(tableId).byId;
        Map.Entry<Long, PartitionMeta> before = byId.lowerEntry(partition.getId());
        return IdRange.newBuilder()
                .setFirst(before == null ? 0 : lastIdOf(before.getValue()) + 1)
                .setEnd(Objects.requireNonNullElse(byId.higherKey(partition.getId()), lastIdOf(partition) + 1))
                .build();
    }

    /** The groups that have or have had the table's buckets, pending ones too. None once the table is gone. */
    public List<Integer> hosts(long tableId) {
        return tables.find(tableId).map(index -> List.copyOf(index.hosts)).orElse(List.of());
    }

    /** The generation that takes the writes of a partition with these values. */
    public Optional<PartitionMeta> open(long tableId, ByteString key) {
        return tables.get(tableId).find(key);
    }

    public List<PartitionMeta> closed(long tableId, ByteString key) {
        return tables.get(tableId).closed(key);
    }

    PartitionIndex index(long tableId) {
        return tables.get(tableId);
    }

    public Optional<PartitionMeta> find(long tableId, long partitionId) {
        return Optional.ofNullable(tables.get(tableId).byId.get(partitionId));
    }

    public boolean isLive(long tableId, ByteString key) {
        return tables.get(tableId).find(key).filter(TablePartitions::isLive).isPresent();
    }

    private static boolean isLive(PartitionMeta partition) {
        return partition.getState() == PartitionMeta.State.LIVE;
    }

    public static boolean isForgotten(PartitionMeta partition) {
        return partition.getState() == PartitionMeta.State.FORGOTTEN;
    }

    /** How many partitions the table would have after a change, with the dropped ones. */
    public long countAfter(Changed changed) {
        PartitionIndex index = tables.get(changed.tableId());
        return index.byId.size()
                + changed.partitions().stream()
                        .map(PartitionMeta::getId)
                        .distinct()
                        .filter(id -> !index.byId.containsKey(id))
                        .count();
    }

    /** A partition's id comes right before the ids of its buckets. */
    public Optional<Bucket> bucket(long tableId, long bucketId) {
        return Optional.ofNullable(tables.get(tableId).byId.lowerEntry(bucketId))
                .map(Map.Entry::getValue)
                .filter(partition -> bucketId - partition.getFirstBucketId() < partition.getBucketPlacementsCount())
                .map(partition -> new Bucket(partition, (int) (bucketId - partition.getFirstBucketId())));
    }

    /** Of the partitions that match any of the filters. */
    public static List<Bucket> buckets(TableSpec table, List<PartitionMeta> partitions, List<Filter> filters) {
        return Bucket.of(Partitions.matching(
                table,
                partitions,
                Filter.newBuilder().setOp(Filter.Op.OR).addAllChildren(filters).build()));
    }

    /**
     * For a partition that is used, and so is no longer spent. Once it is being sealed, only the groups can say that.
     */
    public static PartitionMeta withState(PartitionMeta partition, PartitionMeta.State state) {
        PartitionMeta.Builder used = partition.toBuilder().setState(state);
        return (partition.getSpent().getSealing() ? used : used.clearSpent()).build();
    }

    /** The result has a partition for each of the request's keys. New ones are pending if a commit wants them. */
    public Changed decideEnsure(TableSpec table, EnsurePartitions request) {
        PartitionIndex index = tables.get(table.id());
        List<ByteString> keys = request.getKeysList().stream()
                .map(key -> checkedKey(table, key, request.getMustBeNew()))
                .toList();
        for (ByteString key : keys) {
            if (index.find(key)
                    .filter(partition -> partition.getSpent().getSealing())
                    .isPresent()) {
                throw UNAVAILABLE.error(
                        "%s is forgetting its empty partition %s, and can make it anew once that partition's groups have answered.",
                        table, Partitions.name(table, key));
            }
        }
        List<ByteString> missing = keys.stream()
                .distinct()
                .filter(key -> index.find(key).isEmpty())
                .toList();
        long revived = keys.stream()
                .distinct()
                .filter(key ->
                        index.find(key).filter(PartitionIndex::isUnlisted).isPresent())
                .count();
        long added = missing.size() + revived;
        if (added > 0 && index.listedCount() + added > MAX_PARTITIONS) {
            throw LIMIT_EXCEEDED.error(
                    "%s would pass the limit of %,d partitions. Drop some, or partition it by a coarser column.",
                    table, MAX_PARTITIONS);
        }
        checkMayKnow(table, missing.size());
        Map<ByteString, PartitionMeta> made = new HashMap<>();
        long id = ids.next();
        for (ByteString key : missing) {
            PartitionMeta partition = place(table, key, id, table.bucketCount());
            made.put(key, partition);
            id = lastIdOf(partition) + 1;
        }
        return new Changed(
                table.id(),
                keys.stream()
                        .map(key -> index.find(key).orElseGet(() -> requireNonNull(made.get(key))))
                        .map(partition -> withState(
                                partition,
                                request.getCommitId() == 0 ? PartitionMeta.State.LIVE : partition.getState()))
                        .toList());
    }

    void checkMayKnow(TableSpec table, int more) {
        if (tables.get(table.id()).byId.size() + more > MAX_KNOWN_PARTITIONS) {
            throw LIMIT_EXCEEDED.error(
                    "%s would pass the limit of %,d partitions with the dropped and rescaled ones that it still needs. Let their log expire with table.log.ttl, or copy its rows to a new table.",
                    table, MAX_KNOWN_PARTITIONS);
        }
    }

    /** For a staged table: partitions like those of a backup. */
    public Changed decideRestore(TableSpec table, List<PartitionMeta> originals) {
        checkMayKnow(table, originals.size());
        List<PartitionMeta> made = new ArrayList<>();
        long id = ids.next();
        for (PartitionMeta original : originals) {
            if (original.getHashFunction() != BucketHasher.functionOf(table)
                    || original.getBucketPlacementsCount() < 1
                    || original.getBucketPlacementsCount() > Bucket.MAX_COUNT) {
                throw UNSUPPORTED.error(
                        "This cluster gives the keys of %s to other buckets than the backup has.", table);
            }
            PartitionMeta.Builder partition = place(
                            table, checkedKey(table, original.getKey(), false), id, original.getBucketPlacementsCount())
                    .toBuilder()
                    .setGeneration(original.getGeneration())
                    .setOpenedBy(original.getOpenedBy())
                    .setFirstOffset(original.getFirstOffset());
            made.add((original.hasClosing()
                            ? partition.setState(PartitionMeta.State.CLOSED).setClosing(original.getClosing())
                            : partition.setState(
                                    original.getState() == PartitionMeta.State.DROPPED
                                            ? original.getState()
                                            : PartitionMeta.State.LIVE))
                    .build());
            id += 1 + partition.getBucketPlacementsCount();
        }
        return new Changed(table.id(), made);
    }

    /** They take the place of the one that an unpartitioned table is made with. */
    public void restore(Changed restored) {
        PartitionIndex index = tables.get(restored.tableId());
        restored.partitions()
                .forEach(partition -> index.find(partition.getKey()).ifPresent(made -> index.remove(made.getId())));
        apply(restored);
    }

    /** Returns the key packed anew, so that equal values are always equal bytes. */
    private ByteString checkedKey(TableSpec table, ByteString given, boolean mustBeNew) {
        RowView values = Partitions.values(table, given);
        List<Field> columns = table.fields(table.partitionColumns());
        for (int i = 0; i < columns.size(); i++) {
            DataType type = columns.get(i).type();
            if (!values.isNull(i) && Shape.of(type) == Shape.NUMBER && !Shape.holds(type, values.getLong(i))) {
                throw INVALID_ROW.error(
                        "Column '%s' of %s is %s, which cannot hold %d.",
                        columns.get(i).name(), table, type, values.getLong(i));
            }
            if (values.isNull(i) && !columns.get(i).nullable()) {
                throw INVALID_ROW.error(
                        "Column '%s' of %s cannot be null.", columns.get(i).name(), table);
            }
        }
        ByteString key = Partitions.key(table, new PartitionValues(table, table.partitionColumns()).of(values));
        if (table.hasLake()) {
            Partitions.checkFitsLake(table, key);
        }
        if (mustBeNew && isLive(table.id(), key)) {
            throw PARTITION_EXISTS.error("%s has the partition %s already.", table, Partitions.name(table, key));
        }
        return key;
    }

    PartitionMeta place(TableSpec table, ByteString key, long id, int buckets) {
        PartitionMeta.Builder partition = PartitionMeta.newBuilder()
                .setId(id)
                .setKey(key)
                .setFirstBucketId(id + 1)
                .setState(PartitionMeta.State.PENDING)
                .setHashFunction(BucketHasher.functionOf(table));
        // Hashing the id spreads tables of few buckets, whatever stride their ids have.
        int first = Hashing.murmur3_32_fixed().hashLong(id).asInt() >>> 2;
        List<Integer> groups = Topologies.formedGroups(topology.get());
        for (int index = 0; index < buckets; index++) {
            partition.addBucketPlacements(groups.get((first + index) % groups.size()));
        }
        return partition.build();
    }

    public static long lastIdOf(PartitionMeta partition) {
        return partition.getId() + partition.getBucketPlacementsCount();
    }

    public Changed decideRetire(Retire request) {
        PartitionIndex index = tables.get(request.getTableId());
        return new Changed(
                request.getTableId(),
                request.getPartitionsList().stream()
                        .map(index.byId::get)
                        .filter(partition -> partition != null && isLive(partition))
                        .map(partition -> withState(partition, PartitionMeta.State.RETIRED))
                        .toList());
    }

    @Override
    public void checkAlter(TableSpec before, TableSpec after) {
        Set<String> known =
                Lakes.all(before.meta()).stream().map(LakeMeta::getLocation).collect(toSet());
        if (!Lakes.all(after.meta()).stream().map(LakeMeta::getLocation).allMatch(known::contains)) {
            tables.get(after.id())
                    .byId
                    .values()
                    .forEach(partition -> Partitions.checkFitsLake(after, partition.getKey()));
        }
    }

    public void apply(Changed changed) {
        for (PartitionMeta partition : changed.partitions()) {
            tables.get(changed.tableId()).put(partition);
            ids.useUpTo(lastIdOf(partition));
            catalog.changes().noteWritten(changed.tableId());
        }
    }

    /** Of forgotten ones. */
    public void remove(long tableId, List<PartitionMeta> partitions) {
        PartitionIndex index = tables.get(tableId);
        partitions.forEach(partition -> index.remove(partition.getId()));
    }

    /**
     * After a commit has ended: the generations that it prepared, and with {@code all} any that is pending. The table
     * may be gone.
     */
    public void removePending(long tableId, long commitId, boolean all) {
        tables.find(tableId)
                .ifPresent(index -> index.pending().stream()
                        .filter(partition -> all || partition.getPreparedBy() == commitId)
                        .forEach(partition -> index.remove(partition.getId())));
    }

    @Override
    public void created(TableSpec table) {
        if (table.partitionColumns().length == 0 && !table.meta().hasSavedQuery()) {
            PartitionMeta whole = place(table, Partitions.key(table, new Cells(0)), ids.next(), table.bucketCount());
            apply(new Changed(table.id(), List.of(withState(whole, PartitionMeta.State.LIVE))));
        }
    }
}
