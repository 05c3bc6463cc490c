package io.firth.server.group;

import com.google.common.collect.Iterables;
import com.google.protobuf.CodedInputStream;
import io.firth.FirthException;
import io.firth.commit.RefusalMessages;
import io.firth.proto.ArrivalPart;
import io.firth.proto.Fence;
import io.firth.proto.Floor;
import io.firth.proto.GroupCommand;
import io.firth.proto.GroupOutcome;
import io.firth.proto.Offload;
import io.firth.proto.Trim;
import io.firth.proto.WriteRequest;
import io.firth.server.kv.KvMemory;
import io.firth.server.log.RemoteCache;
import io.firth.server.raft.Commands;
import io.firth.server.raft.ReplicatedState;
import io.firth.server.scheduling.Scheduler;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The state machine of a replica group. */
public final class GroupMachine implements ReplicatedState {
    private static final GroupOutcome DONE = GroupOutcome.getDefaultInstance();
    private static final long WRITE_BEHIND_BYTES = 8 << 20;

    private final GroupStore store;
    private final LogWatchers watchers;
    private final BucketWrites writes;
    private final long checkpointBytes;
    private volatile long workAtCheckpoint;
    private volatile long workAtWriteBehind;

    public GroupMachine(
            Path liveFolder,
            KvMemory memory,
            long segmentBytes,
            long checkpointBytes,
            RemoteCache remote,
            Scheduler scheduler) {
        this.store = new GroupStore(liveFolder, memory, segmentBytes, remote, scheduler);
        this.watchers = new LogWatchers(scheduler);
        this.writes = new BucketWrites(store, watchers);
        this.checkpointBytes = checkpointBytes;
    }

    @Override
    public GroupOutcome apply(CodedInputStream bytes) throws IOException {
        GroupCommand command = GroupCommand.parseFrom(bytes);
        Commands.checkSemantics(command.getSemantics());
        store.incarnations().count(command);
        GroupOutcome outcome = apply(command);
        store.digest().endCommand();
        return outcome;
    }

    private GroupOutcome apply(GroupCommand command) throws IOException {
        switch (command.getKindCase()) {
            case WRITE -> {
                return write(command.getWrite(), command.getTime(), command.getSemantics());
            }
            case PUBLISH -> {
                return publish(command);
            }
            case DEFINE_TABLE -> store.define(command.getDefineTable());
            case DROP_TABLE ->
                writes.countFreed(store.drop(command.getDropTable().getId()));
            case DISCARD_COMMIT -> store.discard(command.getDiscardCommit());
            case TRIM -> {
                return trim(command.getTrim(), command.getTime());
            }
            case DEPARTURE -> {
                return BucketChanges.depart(store, command.getDeparture());
            }
            case ARRIVAL -> {
                return arrive(command.getArrival());
            }
            case GRANT_IDS -> store.grant(command.getGrantIds());
            case OFFLOAD -> offload(command.getOffload());
            case FENCE -> fence(command.getFence());
            case READ_UNMARKED -> store.incarnations().noteReadUnmarked(command.getReadUnmarked());
            case SEALS -> writes.countFreed(store.seal(command.getSeals()));
            case EVICTION -> Evictions.apply(store, command.getEviction(), command.getTime());
            case RELOAD -> {
                Evictions.apply(store, command.getReload(), command.getTime());
                writes.count(command.getReload().getPayload().size());
            }
            case ROW_EXPIRY -> writes.expire(command.getRowExpiry(), command.getTime());
            case SCRUB -> {
                return Scrubs.apply(store, command.getScrub());
            }
            case KIND_NOT_SET -> throw Commands.unknown("an unknown kind");
        }
        return DONE;
    }

    private GroupOutcome write(WriteRequest request, long time, int semantics) throws IOException {
        long tableId = request.getRoute().getTableId();
        TableSpec table = store.table(tableId);
        return table == null ? refused(ReplicaGroup.dropped(tableId)) : writes.write(table, request, time, semantics);
    }

    static GroupOutcome refused(FirthException reason) {
        return GroupOutcome.newBuilder().setRefusal(RefusalMessages.of(reason)).build();
    }

    private GroupOutcome publish(GroupCommand command) throws IOException {
        TableSpec table = store.table(command.getPublish().getTableId());
        return table == null
                ? DONE
                : new PublishStep(store, writes, table)
                        .run(Iterables.concat(List.of(command.getPublish()), command.getLaterCommitsList()));
    }

    private GroupOutcome arrive(ArrivalPart part) throws IOException {
        TableSpec table = store.table(part.getTableId());
        writes.count(part.getData().size());
        return table == null
                ? refused(ReplicaGroup.dropped(part.getTableId()))
                : new Arrival(store, table, part).apply();
    }

    private void fence(Fence fence) throws IOException {
        if (!store.isDropped(fence.getTableId())) {
            store.fences().set(fence);
            watchers.wake(fence.getTableId());
        }
    }

    private GroupOutcome trim(Trim trim, long time) throws IOException {
        GroupOutcome outcome = DONE;
        for (Floor floor : trim.getFloorsList()) {
            HostedBucket bucket = store.bucket(floor.getBucket());
            if (bucket != null && (store.isFrozen(bucket) || bucket.standing().getElsewhere())) {
                outcome = refused(BucketChanges.frozen(bucket));
            } else if (bucket != null) {
                writes.countFreed(bucket.trim(floor, time));
            }
        }
        return outcome;
    }

    private void offload(Offload offload) throws IOException {
        HostedBucket bucket = store.bucket(offload.getBucket());
        if (bucket != null && !bucket.standing().getElsewhere()) {
            writes.countFreed(bucket.log().offload(offload.getSegment()));
        }
    }

    @Override
    public void restore(@Nullable Path checkpoint) throws IOException {
        store.restore(checkpoint);
    }

    @Override
    public void checkpoint(Path folder) throws IOException {
        store.checkpoint(folder);
        workAtCheckpoint = writes.work();
    }

    @Override
    public void prepareCheckpoint() throws IOException {
        store.syncAhead(1);
        store.kv().compactDropped();
    }

    @Override
    public long checkpointBytes() throws IOException {
        return store.kv().unflushedBytes();
    }

    @Override
    public void writeBehind() throws IOException {
        workAtWriteBehind = writes.work();
        // Thousands of small files would each cost an fsync, again and again.
        store.syncAhead(WRITE_BEHIND_BYTES / 2);
    }

    @Override
    public boolean wantsWriteBehind() {
        return writes.work() - workAtWriteBehind >= WRITE_BEHIND_BYTES;
    }

    @Override
    public boolean wantsCheckpoint() {
        return writes.work() - workAtCheckpoint >= checkpointBytes;
    }

    GroupStore store() {
        return store;
    }

    LogWatchers watchers() {
        return watchers;
    }

    @Override
    public void close() {
        store.close();
    }
}
