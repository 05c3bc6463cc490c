package io.firth.server.raft;

import static io.firth.ErrorCode.UNAVAILABLE;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import io.firth.FirthException;
import io.firth.proto.CheckpointOffer;
import io.firth.proto.ReplicaReport;
import io.firth.wire.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntPredicate;
import org.apache.ratis.protocol.ClientId;
import org.apache.ratis.protocol.Message;
import org.apache.ratis.protocol.RaftClientAsynchronousProtocol;
import org.apache.ratis.protocol.RaftClientReply;
import org.apache.ratis.protocol.RaftClientRequest;
import org.apache.ratis.protocol.SnapshotManagementRequest;
import org.apache.ratis.server.RaftServer;

/** This server's member of one Raft group. Thread-safe. */
public final class RaftGroupHandle implements ReplicatedLog {
    private static final long CHECKPOINT_TIMEOUT_MILLIS = 600_000;

    /** Its threads end when idle. */
    private static final Executor CHECKPOINTS = Threads.pool("checkpoint", 8);

    private final int id;
    private final RaftServer.Division division;
    private final ReplicaMachine machine;
    private final ReadBarrier barrier;
    private final Members members;
    private final ClientId client = ClientId.randomId();
    private final AtomicLong calls = new AtomicLong();
    private CompletableFuture<?> checkpointing = CompletableFuture.completedFuture(null);
    private CompletableFuture<?> writingBehind = CompletableFuture.completedFuture(null);
    private volatile boolean closed;

    RaftGroupHandle(int id, RaftServer.Division division, ReplicaMachine machine, Duration electionTimeout) {
        this.id = id;
        this.division = division;
        this.machine = machine;
        barrier = new ReadBarrier(electionTimeout, () -> append(Message.EMPTY));
        members = new Members(division, electionTimeout, barrier);
        // Ratis would only end the request when it times out.
        machine.onHalt(this::failCheckpoint);
    }

    @Override
    public int id() {
        return id;
    }

    @Override
    public long term() {
        return members.term();
    }

    public Members members() {
        return members;
    }

    @Override
    public <T> CompletableFuture<T> propose(MessageLite command, Parser<T> outcome) {
        return append(toMessage(command)).thenApply(reply -> {
            checkpointIfDue();
            try {
                return outcome.parseFrom(reply.getMessage().getContent().asReadOnlyByteBuffer());
            } catch (InvalidProtocolBufferException e) {
                throw FirthException.of(e);
            }
        });
    }

    private CompletableFuture<RaftClientReply> append(Message entry) {
        long now = System.nanoTime();
        return submit(RaftClientRequest.writeRequestType(), entry).thenApply(reply -> {
            barrier.confirm(now);
            return reply;
        });
    }

    @Override
    public void catchUp() {
        checkLeader();
        if (!members.isAlone()) {
            barrier.await();
        }
        if (!hasApplied(division.getRaftLog().getLastCommittedIndex())) {
            Threads.join(submit(RaftClientRequest.readRequestType(), Message.EMPTY));
        }
    }

    private CompletableFuture<RaftClientReply> submit(RaftClientRequest.Type type, Message message) {
        RaftClientRequest request = RaftClientRequest.newBuilder()
                .setClientId(client)
                .setServerId(division.getId())
                .setGroupId(division.getMemberId().getGroupId())
                .setCallId(calls.incrementAndGet())
                .setType(type)
                .setMessage(message)
                .build();
        // Straight to the division: going through the server would add a thread hop.
        return Requests.send(() -> ((RaftClientAsynchronousProtocol) division).submitClientRequestAsync(request))
                .exceptionally(failure -> {
                    checkRunning();
                    throw FirthException.of(failure);
                });
    }

    /** Why this member stopped for good, if it did. */
    public Optional<FirthException> halt() {
        return Optional.ofNullable(machine.halt())
                .map(FirthException::of)
                .map(cause -> cause.code().causedBy(cause, "Group %d has halted: %s", id, cause.getMessage()));
    }

    /** After a read: a halted replica may be half-changed, and a closed one's files may be another's by now. */
    @Override
    public void checkRunning() {
        Optional<FirthException> halt = halt();
        if (halt.isPresent()) {
            throw members.isAlone()
                    ? halt.get()
                    : UNAVAILABLE.error("%s", halt.get().getMessage());
        }
        if (closed) {
            throw UNAVAILABLE.error("This server no longer has group %d.", id);
        }
    }

    @Override
    public void checkLeader() {
        if (!isLeader()) {
            checkRunning();
            throw UNAVAILABLE.error("This server does not lead group %d.", id);
        }
    }

    @Override
    public boolean isLeader() {
        return isRunning() && division.getInfo().isLeaderReady();
    }

    public boolean isRunning() {
        return !closed && machine.halt() == null && division.getInfo().isAlive();
    }

    /** For an empty replica. The result only completes if the copy fails. */
    public CompletableFuture<?> startCopy() {
        return machine.copy().start(any -> true);
    }

    /** Whether it has copied a checkpoint, which it starts from when it is opened again. */
    public boolean hasCopy() {
        return machine.copy().isDone();
    }

    void markClosed() {
        closed = true;
        machine.copy().cancel();
        failCheckpoint(UNAVAILABLE.error("The replica of group %d is closed.", id));
    }

    public ReplicaReport.Builder report() {
        ReplicaReport.Builder report = ReplicaReport.newBuilder().setGroup(id);
        if (isRunning()) {
            members.describe(report);
        }
        return report;
    }

    /** Unlike {@link #checkLeader}, it passes before the leader has committed anything. */
    public void checkElected() {
        checkRunning();
        if (!division.getInfo().isLeader()) {
            checkLeader();
        }
    }

    /**
     * Holds the latest checkpoint, and the log after it, for another member to copy. Nothing may be committed until
     * that member has it.
     */
    public CheckpointOffer offer() {
        checkElected();
        if (division.getInfo().getLastAppliedIndex() < 1) {
            // Ratis takes no checkpoint of a log that has only its first entry.
            Threads.join(append(Message.EMPTY));
        }
        Threads.join(checkpoint());
        try {
            return machine.offer();
        } catch (IOException e) {
            throw FirthException.of(e);
        }
    }

    /** Adds entries after the last, which cannot go while it is among the last two. Returns its index. */
    public long pad() {
        catchUp();
        long last = division.getInfo().getLastAppliedIndex();
        for (int i = 0; i < 3; i++) {
            Threads.join(append(Message.EMPTY));
        }
        return last;
    }

    public boolean hasApplied(long index) {
        checkRunning();
        return division.getInfo().getLastAppliedIndex() >= index;
    }

    /** The next entry begins a new file, so that the earlier ones can go. */
    public void closeSegment() {
        new RatisInternals(division).closeSegment();
    }

    /** Takes a checkpoint, and deletes what it can of the log. Returns whether all up to an entry is gone. */
    public boolean eraseUpTo(long index) throws IOException {
        machine.copy().deleteLeftovers();
        Threads.join(checkpoint());
        machine.purgeLog(member -> true);
        return !machine.hasLogUpTo(index);
    }

    public void checkpointIfDue() {
        if (machine.wantsCheckpoint()) {
            checkpoint();
        } else if (machine.wantsWriteBehind()) {
            writeBehind();
        }
    }

    /** Never beside a checkpoint, which could miss its failure. */
    private synchronized void writeBehind() {
        if (writingBehind.isDone() && checkpointing.isDone()) {
            writingBehind = writingBehind.thenRunAsync(machine::writeBehind, CHECKPOINTS);
        }
    }

    @CanIgnoreReturnValue
    public synchronized Future<?> checkpoint() {
        if (checkpointing.isDone()) {
            checkpointing = writingBehind
                    .thenRunAsync(machine::prepareCheckpoint, CHECKPOINTS)
                    .thenCompose(prepared -> takeSnapshot());
        }
        return checkpointing;
    }

    /** How long ago it last changed. Empty if the latest checkpoint has every change. */
    public Optional<Duration> unsavedFor() {
        return machine.unsavedFor();
    }

    /**
     * Deletes the Raft log that the checkpoint covers. {@code awaited} says by server id for which members it is still
     * kept.
     */
    public void purgeLog(IntPredicate awaited) throws IOException {
        machine.purgeLog(awaited);
    }

    /** The end of the Raft log, which cannot be purged before its file is full or a new term begins. */
    public long unpurgeableBytes() throws IOException {
        return machine.openSegmentBytes();
    }

    private synchronized void failCheckpoint(Throwable cause) {
        checkpointing.completeExceptionally(cause);
    }

    private CompletableFuture<RaftClientReply> takeSnapshot() {
        return division.getRaftServer()
                .snapshotManagementAsync(SnapshotManagementRequest.newCreate(
                        client,
                        division.getId(),
                        division.getMemberId().getGroupId(),
                        calls.incrementAndGet(),
                        CHECKPOINT_TIMEOUT_MILLIS,
                        1));
    }

    static Message toMessage(MessageLite content) {
        return Message.valueOf(
                org.apache.ratis.thirdparty.com.google.protobuf.UnsafeByteOperations.unsafeWrap(content.toByteArray()));
    }
}
