package io.firth.server.recovery;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Maps;
import io.firth.proto.BucketMeta;
import io.firth.proto.GroupState;
import io.firth.proto.TableMeta;
import io.firth.server.group.StoppedGroup;
import io.firth.spec.Bucket;
import io.firth.spec.TableOptions;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/** What a survivor's replica groups held when this was made, by table and bucket. */
final class Holdings {
    private final Set<Integer> missing;
    private final SortedMap<Integer, GroupState> groups;
    private final Map<Integer, Set<Long>> dropped = new HashMap<>();
    private final SortedMap<Long, TableMeta> tables = new TreeMap<>();
    private final Map<Long, BucketMeta> buckets = new HashMap<>();
    /** By bucket id: the group that has the most of it. Two may have one that was moving. */
    private final Map<Long, Integer> hosts = new HashMap<>();

    /** The buckets that a group has given up, or has not got in whole. */
    private final Set<Long> away = new HashSet<>();

    private final ListMultimap<Long, BucketMeta> bucketsByTable = ArrayListMultimap.create();

    Holdings(Survivor survivor) {
        missing = survivor.missing;
        groups = new TreeMap<>(Maps.transformValues(survivor.groups, StoppedGroup::state));
        groups.forEach((id, group) -> {
            dropped.put(id, Set.copyOf(group.getDroppedTablesList()));
            group.getTablesList().forEach(table -> tables.merge(table.getId(), table, Holdings::later));
            for (BucketMeta bucket : group.getBucketsList()) {
                if (bucket.getStanding().getElsewhere()) {
                    away.add(bucket.getId());
                } else if (!buckets.containsKey(bucket.getId()) || bucket.getEnd() > end(bucket.getId())) {
                    buckets.put(bucket.getId(), bucket);
                    hosts.put(bucket.getId(), id);
                }
            }
        });
        buckets.values().forEach(bucket -> bucketsByTable.put(bucket.getTableId(), bucket));
    }

    private static TableMeta later(TableMeta one, TableMeta other) {
        return other.getRevision() > one.getRevision() ? other : one;
    }

    /** By id, each at the latest revision that a group has heard of. */
    Collection<TableMeta> tables() {
        return tables.values();
    }

    TableMeta latest(TableMeta table) {
        return later(table, tables.getOrDefault(table.getId(), table));
    }

    List<BucketMeta> bucketsOf(long tableId) {
        return bucketsByTable.get(tableId);
    }

    long end(long bucketId) {
        return buckets.getOrDefault(bucketId, BucketMeta.getDefaultInstance()).getEnd();
    }

    /** The group that has it here, which may be behind its move or ahead of it. */
    int groupOf(Bucket bucket) {
        return hosts.getOrDefault(bucket.id(), bucket.group());
    }

    /**
     * Also if its group has heard that the table was dropped, and the coordinator has not, or if no group here has it
     * after a move.
     */
    boolean isLost(TableMeta table, Bucket bucket) {
        return bucket.isLost()
                || isMissing(groupOf(bucket))
                || hasDropped(groupOf(bucket), table.getId())
                || isBetweenGroups(bucket)
                || isUnfilled(table, bucket);
    }

    boolean isBetweenGroups(Bucket bucket) {
        return away.contains(bucket.id()) && !hosts.containsKey(bucket.id());
    }

    /** Whether its group has not got as far as the rescale that gave it a keyed table's rows. */
    boolean isUnfilled(TableMeta table, Bucket bucket) {
        return bucket.partition().getOpenedBy() > 0
                && end(bucket.id()) == 0
                && table.containsOptions(TableOptions.PRIMARY_KEY.name());
    }

    boolean isMissing(int group) {
        return missing.contains(group);
    }

    boolean hasDropped(int group, long tableId) {
        return requireNonNull(dropped.get(group)).contains(tableId);
    }

    /** The table's last commit that the group has in whole. */
    long published(int group, long tableId) {
        return requireNonNull(groups.get(group)).getPublishedOrDefault(tableId, 0);
    }

    /** The table's last commit that any group has begun to publish. */
    long lastCommit(long tableId) {
        return Math.max(
                groups.keySet().stream()
                        .mapToLong(group -> published(group, tableId))
                        .max()
                        .orElse(0),
                bucketsOf(tableId).stream()
                        .mapToLong(BucketMeta::getLastCommit)
                        .max()
                        .orElse(0));
    }
}
