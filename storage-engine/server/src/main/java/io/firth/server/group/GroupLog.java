package io.firth.server.group;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.FirthException;
import io.firth.commit.RefusalMessages;
import io.firth.disk.DamagedFile;
import io.firth.proto.GroupCommand;
import io.firth.proto.GroupOutcome;
import io.firth.server.raft.ReplicatedLog;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;

/** Proposes to a group and reads from it, with the checks that go with either. Thread-safe. */
record GroupLog(ReplicatedLog raft, GroupStore store, Host host) {
    CompletableFuture<GroupOutcome> propose(GroupCommand.Builder command) {
        int semantics = host.semantics();
        return raft.propose(
                        command.setSemantics(semantics)
                                .setTime(host.clock().millis())
                                .setIncarnation(store.incarnations().own(semantics))
                                .build(),
                        GroupOutcome.parser())
                .thenApply(outcome -> {
                    RefusalMessages.throwIfAny(outcome.getRefusal());
                    return outcome;
                });
    }

    @CanIgnoreReturnValue
    GroupOutcome apply(GroupCommand.Builder command) {
        return store.scheduler().join(propose(command));
    }

    /** Of one table, which may be dropped meanwhile: its buckets then look empty. With id 0, of none. */
    @CanIgnoreReturnValue
    <T> T read(long tableId, Callable<T> work) {
        try {
            T result = work.call();
            checkStillValid(tableId);
            return result;
        } catch (Exception e) {
            checkStillValid(tableId);
            throw DamagedFile.behind(e).isPresent()
                    ? host.damaged(raft.id(), FirthException.of(e))
                    : FirthException.of(e);
        }
    }

    private void checkStillValid(long tableId) {
        if (store.isDropped(tableId)) {
            throw ReplicaGroup.dropped(tableId);
        }
        raft.checkRunning();
    }
}
