package io.firth.server.coordinator.catalog;

import io.firth.proto.CoordinatorCommand;
import io.firth.proto.GroupOrder;
import io.firth.proto.TableId;
import io.firth.server.group.GroupClient;
import io.firth.server.metalog.MetadataLog;

/** Has the groups delete the buckets of dropped tables, for the coordinator's leader. Thread-safe. */
public final class DroppedTablePurger {
    private final MetadataLog<Catalog> metadata;
    private final GroupClient groups;

    public DroppedTablePurger(MetadataLog<Catalog> metadata, GroupClient groups) {
        this.metadata = metadata;
        this.groups = groups;
    }

    public void purge() {
        for (long tableId : metadata.peek(Catalog::unpurged)) {
            TableId table = TableId.newBuilder().setId(tableId).build();
            groups.askAll(GroupOrder.newBuilder().setDropTable(table));
            metadata.propose(CoordinatorCommand.newBuilder().setPurgedTable(table));
        }
    }
}
