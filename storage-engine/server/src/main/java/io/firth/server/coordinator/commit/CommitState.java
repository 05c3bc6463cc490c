package io.firth.server.coordinator.commit;

import io.firth.proto.Forgotten;
import io.firth.server.coordinator.catalog.Catalog;
import io.firth.server.coordinator.placement.TablePartitions;
import io.firth.server.coordinator.turn.TurnQueue;
import java.util.function.LongFunction;
import java.util.function.LongPredicate;

/** What the leader's work on commits reads of the coordinator's state. */
public record CommitState(
        Catalog catalog,
        TablePartitions partitions,
        CommitLedger commits,
        CommitDecisions decisions,
        CommitHistory history,
        CommitProperties properties,
        TurnQueue turns,
        LongFunction<Forgotten> forgotten,
        LongPredicate hasDiverged) {}
