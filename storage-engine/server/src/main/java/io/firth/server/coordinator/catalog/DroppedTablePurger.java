package io.firth.server.coordinator.catalog;

import io.firth.proto.CoordinatorCommand;
import io.firth.proto.GroupOrder;
import io.firth.proto.TableId;
import io.firth.server.group.GroupClient;
import io.firth.server.metalog.MetadataLog;
import io.firth.spec.TableSpec;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Has the groups delete the buckets of dropped tables, for the coordinator's leader. Thread-safe. */
public final class DroppedTablePurger {
    private final MetadataLog<Catalog> metadata;
    private final GroupClient groups;

    /** By table id: the groups that could not be reached. The others need not log the drop again and again. */
    private final Map<Long, Collection<Integer>> left = new ConcurrentHashMap<>();

    public DroppedTablePurger(MetadataLog<Catalog> metadata, GroupClient groups) {
        this.metadata = metadata;
        this.groups = groups;
    }

    public void purge() {
        List<Long> unpurged = metadata.peek(Catalog::unpurged);
        left.keySet().retainAll(Set.copyOf(unpurged));
        for (long tableId : unpurged) {
            TableId table = TableId.newBuilder().setId(tableId).build();
            Set<Integer> failed = groups.tryEach(
                            left.getOrDefault(tableId, groups.ids()),
                            group -> GroupOrder.newBuilder().setDropTable(table))
                    .failures()
                    .keySet();
            if (failed.isEmpty()) {
                metadata.propose(CoordinatorCommand.newBuilder().setPurgedTable(table));
            } else {
                left.put(tableId, List.copyOf(failed));
            }
        }
    }

    /** Tells the groups of the tables that are kept since a time, or their direct writers would go on until the servers next ask. */
    public void stopWritersSince(long time) {
        for (TableSpec table : metadata.peek(catalog -> catalog.keptTables().stream()
                .filter(kept -> kept.meta().getDroppedAt() >= time)
                .toList())) {
            groups.tryEach(groups.ids(), group -> GroupOrder.newBuilder().setDefineTable(table.meta()));
        }
    }
}
