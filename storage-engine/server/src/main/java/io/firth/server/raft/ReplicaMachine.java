package io.firth.server.raft;

import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.MessageLite;
import com.google.protobuf.UnsafeByteOperations;
import io.firth.FirthException;
import io.firth.disk.Disk;
import io.firth.proto.CheckpointOffer;
import io.firth.proto.Nothing;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import org.apache.ratis.proto.RaftProtos.RaftConfigurationProto;
import org.apache.ratis.protocol.Message;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftGroupMemberId;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.raftlog.RaftLog;
import org.apache.ratis.server.storage.RaftStorage;
import org.apache.ratis.statemachine.SnapshotInfo;
import org.apache.ratis.statemachine.StateMachineStorage;
import org.apache.ratis.statemachine.TransactionContext;
import org.apache.ratis.statemachine.impl.BaseStateMachine;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs a {@link ReplicatedState} under Ratis. */
final class ReplicaMachine extends BaseStateMachine {
    private static final Logger log = LoggerFactory.getLogger(ReplicaMachine.class);
    // Ratis keeps every entry's position in memory until a checkpoint lets it purge the log.
    private static final int MAX_ENTRIES_PER_CHECKPOINT = 50_000;

    private final int group;
    private final ReplicaFolders folders;
    private final ReplicatedState state;
    private final Checkpoints checkpoints;
    private final CheckpointOffers offers;
    private final CheckpointCopy copy;
    private final LogSyncs syncs;
    private final LogPurger purger;

    private final CompletableFuture<Throwable> halting = new CompletableFuture<>();

    /** When it last applied a command or a change of members, in nanoseconds. Null if the latest checkpoint has that. */
    private volatile @Nullable Long changedAt;

    private volatile @Nullable RaftStorage storage;
    private volatile @Nullable Throwable halt;

    ReplicaMachine(
            ReplicaFolders folders,
            ReplicatedState state,
            CheckpointOffers offers,
            CheckpointCopy copy,
            LogSyncs.FolderSync disk) {
        this.group = folders.group();
        this.folders = folders;
        this.state = state;
        this.offers = offers;
        this.copy = copy;
        checkpoints = new Checkpoints(folders.checkpoints());
        syncs = new LogSyncs(folders, disk, failure -> notifyLogFailed(failure, null));
        purger = new LogPurger(group, offers);
    }

    @Override
    public void initialize(RaftServer server, RaftGroupId id, RaftStorage storage) throws IOException {
        super.initialize(server, id, storage);
        this.storage = storage;
        try {
            // Ratis may have just made these folders, and is about to vote.
            syncs.sync();
            Disk.sync(folders.log());
            Disk.sync(ReplicaFolders.logs(folders.root()));
            checkpoints.init(storage);
            state.restore(checkpoints.latestFolder());
        } catch (IOException | RuntimeException e) {
            throw halted(e);
        }
        SnapshotInfo snapshot = checkpoints.getLatestSnapshot();
        if (snapshot != null) {
            setLastAppliedTermIndex(snapshot.getTermIndex());
        }
        purger.noteCheckpoint(snapshot == null ? -1 : snapshot.getIndex(), false);
    }

    @Override
    public LogSyncs data() {
        return syncs;
    }

    /** Comes after Ratis has stored the term, and before it acts in it as the leader or as a follower. */
    @Override
    public void notifyLeaderChanged(RaftGroupMemberId member, RaftPeerId leader) {
        try {
            syncs.syncVote();
        } catch (IOException e) {
            log.debug("Group {} has halted, and stores no entry of this term.", group, e);
        }
    }

    @Override
    public void notifyConfigurationChanged(long term, long index, RaftConfigurationProto members) {
        changedAt = System.nanoTime();
        // On a full disk Ratis leaves it empty and goes on. The log has the members only until the next checkpoint.
        if (folders.membersFile().toFile().length() == 0) {
            notifyLogFailed(
                    new IOException(folders.membersFile() + " could not be written. The disk may be full."), null);
        }
    }

    /** Ratis keeps its lock on the log's folder when a group fails to open. */
    void releaseStorage() throws IOException {
        RaftStorage opened = storage;
        if (opened != null) {
            opened.close();
        }
    }

    /** Never throws: Ratis's thread would spin for ever if the replica was being closed just then. Every entry after a halt fails. */
    @Override
    public CompletableFuture<Message> applyTransaction(TransactionContext transaction) {
        Throwable earlier = halt;
        if (earlier != null) {
            return CompletableFuture.failedFuture(earlier);
        }
        try {
            CodedInputStream command = UnsafeByteOperations.unsafeWrap(
                            transaction.getStateMachineLogEntry().getLogData().toByteArray())
                    .newCodedInput();
            command.enableAliasing(true);
            // An empty entry only proves who leads.
            MessageLite outcome = command.isAtEnd() ? Nothing.getDefaultInstance() : applyCommand(command);
            updateLastAppliedTermIndex(TermIndex.valueOf(transaction.getLogEntry()));
            return CompletableFuture.completedFuture(RaftGroupHandle.toMessage(outcome));
        } catch (IOException | RuntimeException | Error e) {
            return CompletableFuture.failedFuture(halted(e));
        }
    }

    private MessageLite applyCommand(CodedInputStream command) throws IOException {
        changedAt = System.nanoTime();
        MessageLite outcome = state.apply(command);
        purger.noteCommand(command.getTotalBytesRead());
        return outcome;
    }

    private FirthException halted(Throwable cause) {
        halt = cause;
        log.error("Group {} halts.", group, cause);
        halting.complete(cause);
        return FirthException.of(cause);
    }

    @Override
    public void notifyLogFailed(Throwable cause, org.apache.ratis.proto.RaftProtos.@Nullable LogEntryProto entry) {
        halt = cause;
        halting.complete(cause);
    }

    void onHalt(Consumer<Throwable> listener) {
        Future<?> unused = halting.thenAcceptAsync(listener);
    }

    /** Readers only need to know that everything committed is applied; they then read the state itself. */
    @Override
    public CompletableFuture<Message> query(Message request) {
        return CompletableFuture.completedFuture(Message.EMPTY);
    }

    @Override
    public long takeSnapshot() throws IOException {
        if (halt != null) {
            throw new IOException("Group " + group + " has halted.", halt);
        }
        TermIndex position = getLastAppliedTermIndex();
        boolean early = !wantsCheckpoint();
        try {
            // The members' file must outlast the entries that it was made from.
            syncs.sync();
            checkpoints.write(state, position);
        } catch (IOException | RuntimeException e) {
            // After a failed fsync the page cache may lie, so the next one must not be believed.
            throw new IOException("Group " + group + " cannot write a checkpoint.", halted(e));
        }
        changedAt = null;
        purger.noteCheckpoint(position.getIndex(), early);
        purgeLog(member -> true);
        // Any other answer would have Ratis purge up to it, and must never fall.
        return RaftLog.INVALID_LOG_INDEX;
    }

    /** Deletes the closed segments that the checkpoint covers, as far as the awaited members have them. */
    void purgeLog(IntPredicate awaited) throws IOException {
        RaftServer.Division division = division();
        Future<?> unused = division.getRaftLog().purge(purger.purgeable(division, awaited));
    }

    /** Whether a file of the Raft log has an entry up to this one. */
    boolean hasLogUpTo(long index) throws IOException {
        return SegmentFile.in(folders.segments()).stream().anyMatch(file -> file.first() <= index);
    }

    /** How long ago it last changed. Empty if the latest checkpoint has every change. */
    Optional<Duration> unsavedFor() {
        return Optional.ofNullable(changedAt).map(at -> Duration.ofNanos(System.nanoTime() - at));
    }

    /** Of the segment that Ratis appends to, which no purge deletes. */
    long openSegmentBytes() throws IOException {
        return SegmentFile.in(folders.segments()).stream()
                .filter(SegmentFile::isOpen)
                .mapToLong(file -> file.path().toFile().length())
                .sum();
    }

    private RaftServer.Division division() throws IOException {
        return getServer().join().getDivision(getGroupId());
    }

    CheckpointOffer offer() throws IOException {
        synchronized (checkpoints) {
            Path latest = checkpoints.latestFolder();
            if (latest == null) {
                throw UNAVAILABLE.error("Group %d has no checkpoint yet.", group);
            }
            return offers.offer(folders, latest);
        }
    }

    CheckpointCopy copy() {
        return copy;
    }

    /** After a copy the result never completes: the replica is opened anew, and tells the leader that it has the checkpoint. */
    @Override
    public CompletableFuture<TermIndex> notifyInstallSnapshotFromLeader(
            org.apache.ratis.proto.RaftProtos.RoleInfoProto role, TermIndex firstInLog) {
        return copy.start(offered -> {
            try {
                return offered.getIndex() > getLastAppliedIndex()
                        && !division().getRaftLog().contains(offered);
            } catch (IOException closed) {
                return false;
            }
        });
    }

    private long getLastAppliedIndex() {
        return getLastAppliedTermIndex().getIndex();
    }

    private interface Sync {
        void run() throws IOException;
    }

    void writeBehind() {
        sync(state::writeBehind);
    }

    boolean wantsWriteBehind() {
        return state.wantsWriteBehind();
    }

    void prepareCheckpoint() {
        sync(state::prepareCheckpoint);
    }

    private void sync(Sync sync) {
        try {
            sync.run();
        } catch (IOException | RuntimeException e) {
            // The system reports a failed write to one fsync only, so the checkpoint's own would succeed.
            throw halted(e);
        }
    }

    boolean wantsCheckpoint() {
        SnapshotInfo snapshot = checkpoints.getLatestSnapshot();
        long entries = getLastAppliedTermIndex().getIndex() - (snapshot == null ? 0 : snapshot.getIndex());
        return entries > MAX_ENTRIES_PER_CHECKPOINT || (entries > 0 && state.wantsCheckpoint());
    }

    @Nullable
    Throwable halt() {
        return halt;
    }

    @Override
    public StateMachineStorage getStateMachineStorage() {
        return checkpoints;
    }
}
