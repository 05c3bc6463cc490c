package io.firth.server.coordinator.commit;

import io.firth.proto.CommitRequest;
import io.firth.spec.TableSpec;

/** What another feature asks of the commits to a table. The leader checks it before it does any work for one. */
public interface CommitGuard {
    /** Refuses by throwing. The request is empty for each table of a commit but its first, which has the properties and holds. */
    void check(TableSpec table, CommitRequest request);
}
