package io.firth.server.coordinator;

import io.firth.proto.LakeRequest;
import io.firth.proto.TableMeta;
import io.firth.proto.TierResult;
import java.util.concurrent.CompletableFuture;

/** What a server needs done with lakes, though it knows no format itself. Thread-safe. */
public interface LakeOperations {
    /** A table before and after a change. A new one was empty before. */
    record Proposal(TableMeta before, TableMeta after) {}

    CompletableFuture<TierResult> run(LakeRequest request);

    /** Refuses a change that would put a lake where a table is, or turn off one that has the only copy of some rows. */
    void check(Proposal proposal);
}
