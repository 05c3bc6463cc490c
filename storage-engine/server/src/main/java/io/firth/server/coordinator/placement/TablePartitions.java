package io.firth.server.coordinator.placement;

import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.PARTITION_EXISTS;
import static io.firth.ErrorCode.UNAVAILABLE;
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
import io.firth.proto.StoredTable;
import io.firth.row.Cells;
import io.firth.row.RowView;
import io.firth.row.Shape;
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
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** Each table's partitions, and the groups that have their buckets. An unpartitioned table has one, from the start. */
public final class TablePartitions implements TableListener, TableGuard {
    /** Without the dropped ones. */
    public static final int MAX_PARTITIONS = 100_000;

    /** With those that are not forgotten yet. A table that keeps its log for ever never forgets one that had rows. */
    static final int MAX_KNOWN_PARTITIONS = 3 * MAX_PARTITIONS;

    /** Partitions that are new, or have another state. */
    public record Changed(long tableId, List<PartitionMeta> partitions) {}

    /** Of one table. */
    private static final class Index {
        final NavigableMap<Long, PartitionMeta> byId = new TreeMap<>();
        final Map<ByteString, Long> idsByKey = new HashMap<>();
        int dropped;

        Index(StoredTable stored) {
            stored.getPartitionsList().forEach(this::put);
        }

        void put(PartitionMeta partition) {
            PartitionMeta old = byId.put(partition.getId(), partition);
            dropped += (isDropped(partition) ? 1 : 0) - (old != null && isDropped(old) ? 1 : 0);
            if (isForgotten(partition)) {
                idsByKey.remove(partition.getKey(), partition.getId());
            } else {
                idsByKey.put(partition.getKey(), partition.getId());
            }
        }

        Optional<PartitionMeta> find(ByteString key) {
            return Optional.ofNullable(idsByKey.get(key)).map(byId::get);
        }
    }

    private final IdSequence ids;
    private final StoredTopology topology;
    private final PerTable<Index> tables;

    public TablePartitions(Catalog catalog, IdSequence ids, StoredTopology topology, CoordinatorState saved) {
        this.ids = ids;
        this.topology = topology;
        tables = new PerTable<>(catalog, saved, Index::new);
        catalog.addListener(this);
    }

    public void saveTo(CoordinatorState.Builder state) {
        tables.saveTo(state, (table, index) -> table.addAllPartitions(index.byId.values()));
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

    /** The ids between a partition's neighbours. They are its own, another table's, or of partitions that were removed before it. */
    public IdRange idsAround(long tableId, PartitionMeta partition) {
        NavigableMap<Long, PartitionMeta> byId = tables.get(tableId).byId;
        Map.Entry<Long, PartitionMeta> before = byId.lowerEntry(partition.getId());
        return IdRange.newBuilder()
                .setFirst(before == null ? 0 : lastIdOf(before.getValue()) + 1)
                .setEnd(Objects.requireNonNullElse(byId.higherKey(partition.getId()), lastIdOf(partition) + 1))
                .build();
    }

    /** The groups that have the table's buckets, pending ones too. None once the table is gone. */
    public List<Integer> hosts(long tableId) {
        return tables.find(tableId).stream()
                .flatMap(index -> index.byId.values().stream())
                .flatMap(partition -> partition.getBucketPlacementsList().stream())
                .distinct()
                .limit(topology.get().getGroupsCount() - 1L)
                .toList();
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

    private static boolean isDropped(PartitionMeta partition) {
        return partition.getState() == PartitionMeta.State.DROPPED || isForgotten(partition);
    }

    public static boolean isForgotten(PartitionMeta partition) {
        return partition.getState() == PartitionMeta.State.FORGOTTEN;
    }

    /** How many partitions the table would have after a change, with the dropped ones. */
    public long countAfter(Changed changed) {
        Index index = tables.get(changed.tableId());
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

    /** For a partition that is used, and so is no longer spent. Once it is being sealed, only the groups can say that. */
    public static PartitionMeta withState(PartitionMeta partition, PartitionMeta.State state) {
        PartitionMeta.Builder used = partition.toBuilder().setState(state);
        return (partition.getSpent().getSealing() ? used : used.clearSpent()).build();
    }

    /** The result has a partition for each of the request's keys. New ones are pending if a commit wants them. */
    public Changed decideEnsure(TableSpec table, EnsurePartitions request) {
        Index index = tables.get(table.id());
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
                        index.find(key).filter(TablePartitions::isDropped).isPresent())
                .count();
        long added = missing.size() + revived;
        if (added > 0 && index.byId.size() - index.dropped + added > MAX_PARTITIONS) {
            throw LIMIT_EXCEEDED.error(
                    "%s would pass the limit of %,d partitions. Drop some, or partition it by a coarser column.",
                    table, MAX_PARTITIONS);
        }
        if (index.byId.size() + missing.size() > MAX_KNOWN_PARTITIONS) {
            throw LIMIT_EXCEEDED.error(
                    "%s would pass the limit of %,d partitions with the dropped ones that it still needs. Let their log expire with table.log.ttl, or copy its rows to a new table.",
                    table, MAX_KNOWN_PARTITIONS);
        }
        Map<ByteString, PartitionMeta> made = new HashMap<>();
        long id = ids.next();
        for (ByteString key : missing) {
            PartitionMeta partition = place(table, key, id);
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

    private PartitionMeta place(TableSpec table, ByteString key, long id) {
        PartitionMeta.Builder partition = PartitionMeta.newBuilder()
                .setId(id)
                .setKey(key)
                .setFirstBucketId(id + 1)
                .setState(PartitionMeta.State.PENDING)
                .setHashFunction(BucketHasher.functionOf(table));
        // Hashing the id spreads tables of few buckets, whatever stride their ids have.
        int first = Hashing.murmur3_32_fixed().hashLong(id).asInt() >>> 2;
        int buckets = table.bucketCount();
        for (int index = 0; index < buckets; index++) {
            partition.addBucketPlacements(1 + (first + index) % (topology.get().getGroupsCount() - 1));
        }
        return partition.build();
    }

    public static long lastIdOf(PartitionMeta partition) {
        return partition.getId() + partition.getBucketPlacementsCount();
    }

    public Changed decideRetire(Retire request) {
        Index index = tables.get(request.getTableId());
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
        }
    }

    /** Of forgotten ones. */
    public void remove(long tableId, List<PartitionMeta> partitions) {
        Index index = tables.get(tableId);
        partitions.forEach(partition -> index.dropped -= index.byId.remove(partition.getId()) == null ? 0 : 1);
    }

    /** Once no commit that could want them is open. The table may be gone. */
    public void removePending(long tableId) {
        tables.find(tableId)
                .ifPresent(index -> index.byId
                        .values()
                        .removeIf(partition -> partition.getState() == PartitionMeta.State.PENDING
                                && index.idsByKey.remove(partition.getKey()) != null));
    }

    @Override
    public void created(TableSpec table) {
        if (table.partitionColumns().length == 0 && !table.meta().hasSavedQuery()) {
            PartitionMeta whole = place(table, Partitions.key(table, new Cells(0)), ids.next());
            apply(new Changed(table.id(), List.of(withState(whole, PartitionMeta.State.LIVE))));
        }
    }
}
