package io.firth.server.coordinator.commit;

import io.firth.proto.GroupOrder;
import io.firth.proto.Nothing;
import io.firth.server.group.GroupClient;
import io.firth.server.metalog.MetadataLog;
import java.util.List;

/** Has the groups discard the batches of commits that will never be published, for the coordinator's leader. Thread-safe. */
public final class OrphanedBatchSweeper {
    private final MetadataLog<CommitLedger> metadata;
    private final GroupClient groups;

    public OrphanedBatchSweeper(MetadataLog<CommitLedger> metadata, GroupClient groups) {
        this.metadata = metadata;
        this.groups = groups;
    }

    /** A group that cannot be reached waits for the next time. */
    public void sweep() {
        // The groups are asked first: a commit that one knows was begun before the coordinator is read.
        groups.tryEach(groups.ids(), group -> GroupOrder.newBuilder().setListStaged(Nothing.getDefaultInstance()))
                .given()
                .forEach((group, answer) -> {
                    for (long commitId : answer.getStagedCommitsList()) {
                        if (!metadata.read(commits -> commits.isUnfinished(commitId))) {
                            groups.tryEach(
                                    List.of(group),
                                    same -> GroupOrder.newBuilder().setDiscardCommit(commitId));
                        }
                    }
                });
    }
}
