package io.firth.server.coordinator.commit;

import io.firth.proto.CommitRecord;
import io.firth.proto.DecidedCommit;
import io.firth.proto.Decision;
import io.firth.proto.LeaseMeta;
import io.firth.proto.OpenCommit;
import io.firth.proto.PropertyUpdate;
import io.firth.proto.Refusal;
import io.firth.proto.Turn;
import io.firth.server.coordinator.placement.TablePartitions;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.Optional;

/** A step of a commit that has been decided, for {@link CommitLedger} to apply. */
public sealed interface CommitEvent {
    /** Begun or renewed. */
    record Opened(OpenCommit commit) implements CommitEvent {}

    /** {@code reason} is empty unless it was refused for what it read or wrote. */
    record Aborted(long commitId, Refusal reason) implements CommitEvent {}

    /**
     * It takes effect, in all its tables.
     *
     * @param turn the one that it was checked in, if that now lasts until the commit is published
     */
    record Accepted(
            Decision decision,
            List<Part> parts,
            List<PropertyUpdate> properties,
            List<LeaseMeta> holds,
            Optional<Turn> turn,
            long at)
            implements CommitEvent {}

    /** What an accepted commit does to one table. It gets its number as it is applied. */
    record Part(
            DecidedCommit commit,
            CommitRecord record,
            TablePartitions.Changed partitions,
            Optional<TableSpec> altered) {}
}
