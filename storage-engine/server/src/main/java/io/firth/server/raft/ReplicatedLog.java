package io.firth.server.raft;

import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import java.util.concurrent.CompletableFuture;

/** What the coordinator and the groups need of consensus, through this server's member of one group. Thread-safe. */
public interface ReplicatedLog {
    int id();

    /** Rises with every election that this member hears of. */
    long term();

    /** It may have been replaced without knowing it. */
    boolean isLeader();

    void checkLeader();

    void checkRunning();

    /** Completes once the command is durable on a majority and applied here. After a failure it may still take effect. */
    <T> CompletableFuture<T> propose(MessageLite command, Parser<T> outcome);

    /** Waits until the local state has everything that was committed before the call, so that reading it is linearizable. */
    void catchUp();
}
