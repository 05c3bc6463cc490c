package io.firth.server.raft;

import static io.firth.ErrorCode.UNAVAILABLE;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.Lists;
import com.google.common.net.HostAndPort;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.MessageLite;
import io.firth.proto.Founding;
import io.firth.proto.Identity;
import io.firth.proto.Topology;
import io.firth.testing.FreePorts;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.stream.LongStream;
import org.apache.ratis.proto.RaftProtos.AppendEntriesReplyProto;
import org.apache.ratis.proto.RaftProtos.AppendEntriesRequestProto;
import org.apache.ratis.proto.RaftProtos.InstallSnapshotReplyProto;
import org.apache.ratis.proto.RaftProtos.InstallSnapshotRequestProto;
import org.apache.ratis.proto.RaftProtos.InstallSnapshotResult;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.RaftRpcRequestProto;
import org.apache.ratis.proto.RaftProtos.RequestVoteRequestProto;
import org.apache.ratis.proto.RaftProtos.StateMachineLogEntryProto;
import org.apache.ratis.proto.RaftProtos.TermIndexProto;
import org.apache.ratis.proto.grpc.RaftServerProtocolServiceGrpc;
import org.apache.ratis.thirdparty.io.grpc.CallOptions;
import org.apache.ratis.thirdparty.io.grpc.ClientCall;
import org.apache.ratis.thirdparty.io.grpc.ManagedChannel;
import org.apache.ratis.thirdparty.io.grpc.Metadata;
import org.apache.ratis.thirdparty.io.grpc.MethodDescriptor;
import org.apache.ratis.thirdparty.io.grpc.Status;
import org.apache.ratis.thirdparty.io.grpc.netty.NettyChannelBuilder;
import org.apache.ratis.util.ProtoUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Plays server 2 to a real server 1. */
@Timeout(60)
class PeerRequestsTest {
    private final CompletableFuture<Boolean> writing = new CompletableFuture<>();
    private final CompletableFuture<Boolean> mayWrite = new CompletableFuture<>();
    private Topology topology;
    private RaftNode node;
    private ManagedChannel channel;

    @BeforeEach
    void start(@TempDir Path folder) throws IOException {
        Topology.Builder planned = Topology.newBuilder().setUid(7);
        planned.addGroupsBuilder().addMembers(1).addMembers(2);
        for (int id = 1; id <= 3; id++) {
            planned.addServersBuilder().setId(id).setReplicationAddress("127.0.0.1:" + FreePorts.next());
        }
        topology = planned.build();
        node = new RaftNode(
                folder,
                Identity.newBuilder()
                        .setServerId(1)
                        .setTopology(topology)
                        .setFounding(topology)
                        .build(),
                new RaftSettings(HostAndPort.fromParts("127.0.0.1", 0), Duration.ofMinutes(1), Optional.empty()),
                1 << 20,
                log -> {
                    if (!SegmentFile.in(log).isEmpty()) {
                        writing.complete(true);
                        mayWrite.join();
                    }
                });
        channel = NettyChannelBuilder.forAddress("127.0.0.1", node.port())
                .usePlaintext()
                .build();
    }

    @AfterEach
    void stop() throws IOException {
        mayWrite.complete(true);
        channel.shutdownNow();
        node.close();
    }

    @CanIgnoreReturnValue
    private RaftGroupHandle open(Runnable whileRestoring) throws IOException {
        return node.open(0, new Empty(whileRestoring), group -> {
            throw UNAVAILABLE.error("There is no leader.");
        });
    }

    private RaftRpcRequestProto header() {
        return RaftRpcRequestProto.newBuilder()
                .setRequestorId(Members.peerId(2).toByteString())
                .setReplyId(Members.peerId(1).toByteString())
                .setRaftGroupId(
                        ProtoUtils.toRaftGroupIdProtoBuilder(node.folders(0).id()))
                .build();
    }

    private <Q, R> Future<R> send(MethodDescriptor<Q, R> method, Q request) {
        CompletableFuture<R> reply = new CompletableFuture<>();
        ClientCall<Q, R> call = channel.newCall(method, CallOptions.DEFAULT);
        call.start(
                new ClientCall.Listener<>() {
                    @Override
                    public void onMessage(R message) {
                        reply.complete(message);
                    }

                    @Override
                    public void onClose(Status status, Metadata trailers) {
                        reply.completeExceptionally(status.asRuntimeException());
                    }
                },
                new Metadata());
        call.request(1);
        call.sendMessage(request);
        if (method.getType().clientSendsOneMessage()) {
            call.halfClose();
        }
        return reply;
    }

    private Future<InstallSnapshotReplyProto> notifyOfCheckpoint() {
        return notifyOfCheckpoint(InstallSnapshotRequestProto.newBuilder().setLeaderTerm(5));
    }

    private Future<InstallSnapshotReplyProto> notifyOfCheckpoint(InstallSnapshotRequestProto.Builder notice) {
        notice.setServerRequest(header());
        notice.getNotificationBuilder()
                .getFirstAvailableTermIndexBuilder()
                .setTerm(5)
                .setIndex(100);
        return send(RaftServerProtocolServiceGrpc.getInstallSnapshotMethod(), notice.build());
    }

    private LogEntryProto members(long term, long index, Integer... ids) {
        LogEntryProto.Builder entry = LogEntryProto.newBuilder().setTerm(term).setIndex(index);
        Members.peers(topology, List.of(ids))
                .forEach(peer -> entry.getConfigurationEntryBuilder().addPeers(peer.getRaftPeerProto()));
        return entry.build();
    }

    /** From the log's start, where the members are named. */
    private Future<AppendEntriesReplyProto> append(long term, int entries) {
        List<LogEntryProto> log = Lists.newArrayList(members(term, 0, 1, 2));
        for (int index = 1; index < entries; index++) {
            log.add(LogEntryProto.newBuilder()
                    .setTerm(term)
                    .setIndex(index)
                    .setStateMachineLogEntry(StateMachineLogEntryProto.getDefaultInstance())
                    .build());
        }
        return append(term, log);
    }

    private Future<AppendEntriesReplyProto> append(long term, List<LogEntryProto> log) {
        return send(
                RaftServerProtocolServiceGrpc.getAppendEntriesMethod(),
                AppendEntriesRequestProto.newBuilder()
                        .setServerRequest(header())
                        .setLeaderTerm(term)
                        .setLeaderCommit(-1)
                        .setInitializing(true)
                        .addAllEntries(log)
                        .build());
    }

    private static void awaitThreeMembers(RaftGroupHandle replica) {
        await().untilAsserted(
                        () -> assertThat(replica.report().getMembersList()).containsExactly(1, 2, 3));
    }

    @Test
    void aChangeOfMembersCountsThoughItReplacesOtherEntries() throws Exception {
        mayWrite.complete(true);
        RaftGroupHandle replica = open(() -> {});
        append(1, List.of(members(1, 0, 1, 2), members(1, 1, 1, 2))).get();

        append(2, List.of(members(1, 0, 1, 2), members(2, 1, 1, 2), members(2, 2, 1, 2, 3)))
                .get();

        awaitThreeMembers(replica);
    }

    @Test
    void aChangeOfMembersCountsThoughEarlierEntriesComeAgain() throws Exception {
        mayWrite.complete(true);
        RaftGroupHandle replica = open(() -> {});
        append(1, List.of(members(1, 0, 1, 2), members(1, 1, 1, 2, 3))).get();

        append(1, 1).get();

        awaitThreeMembers(replica);
    }

    @Test
    void aLateNoticeDoesNotBringEarlierMembersBack() throws Exception {
        mayWrite.complete(true);
        RaftGroupHandle replica = open(() -> {});
        append(2, List.of(members(1, 0, 1, 2), members(2, 1, 1, 2, 3))).get();
        InstallSnapshotRequestProto.Builder notice =
                InstallSnapshotRequestProto.newBuilder().setLastRaftConfigurationLogEntryProto(members(1, 0, 1, 2));

        assertThatThrownBy(() -> notifyOfCheckpoint(notice.setLeaderTerm(1)).get())
                .hasMessageContaining("UNAVAILABLE");
        notifyOfCheckpoint(notice.setLeaderTerm(2)).get();

        awaitThreeMembers(replica);
    }

    @Test
    void aLeaderWhoseLogBeginsJustAfterTheCheckpointIsCopiedFromIfItInsists() throws Exception {
        mayWrite.complete(true);
        RaftGroupHandle replica = open(() -> {});
        List<LogEntryProto> log = LongStream.range(0, 100)
                .mapToObj(index -> members(5, index, 1, 2))
                .toList();
        send(
                        RaftServerProtocolServiceGrpc.getAppendEntriesMethod(),
                        AppendEntriesRequestProto.newBuilder()
                                .setServerRequest(header())
                                .setLeaderTerm(5)
                                .setLeaderCommit(99)
                                .addAllEntries(log)
                                .build())
                .get();
        send(
                        RaftServerProtocolServiceGrpc.getAppendEntriesMethod(),
                        AppendEntriesRequestProto.newBuilder()
                                .setServerRequest(header())
                                .setLeaderTerm(5)
                                .setLeaderCommit(99)
                                .setPreviousLog(
                                        TermIndexProto.newBuilder().setTerm(5).setIndex(99))
                                .build())
                .get();
        await().until(() -> replica.report().getBacklog() == 0);
        replica.checkpoint().get();
        node.close(replica);
        open(() -> {});

        assertThat(notifyOfCheckpoint().get().getResult()).isEqualTo(InstallSnapshotResult.ALREADY_INSTALLED);
        assertThat(notifyOfCheckpoint().get().getResult()).isEqualTo(InstallSnapshotResult.IN_PROGRESS);
    }

    @Test
    void aNoticeThatComesWhileTheReplicaOpensIsRefusedAndDoesNoHarm() throws Exception {
        node.folders(0).markFounding(Founding.getDefaultInstance());
        RaftGroupHandle replica = open(
                () -> assertThatThrownBy(() -> notifyOfCheckpoint().get()).hasMessageContaining(RaftNode.NOT_OPEN));

        notifyOfCheckpoint().get();

        assertThat(replica.members().term()).isEqualTo(5);
        node.close(replica);
    }

    @Test
    void entriesThatAreSentAgainWithMoreAreAllStoredBeforeTheyAreAcknowledged() throws Exception {
        node.folders(0).markFounding(Founding.getDefaultInstance());
        open(() -> {});
        Future<?> first = append(1, 1);
        writing.get();

        Future<AppendEntriesReplyProto> again = append(1, 3);
        assertThatThrownBy(() -> again.get(1, SECONDS)).isInstanceOf(TimeoutException.class);
        mayWrite.complete(true);

        first.get();
        assertThat(again.get().getMatchIndex()).isEqualTo(2);
        assertThat(SegmentFile.in(node.folders(0).segments()).get(0).read().sound())
                .isEqualTo(3);
    }

    @Test
    void aNewMemberVotesThoughTheLeaderThatAddedItIsGone() throws Exception {
        mayWrite.complete(true);
        open(() -> {});
        append(1, 2).get();

        RequestVoteRequestProto.Builder vote =
                RequestVoteRequestProto.newBuilder().setServerRequest(header()).setCandidateTerm(2);
        vote.getCandidateLastEntryBuilder().setTerm(1).setIndex(1);

        assertThat(send(RaftServerProtocolServiceGrpc.getRequestVoteMethod(), vote.build())
                        .get()
                        .getServerReply()
                        .getSuccess())
                .isTrue();
    }

    private record Empty(Runnable whileRestoring) implements ReplicatedState {
        @Override
        public void restore(Path checkpoint) {
            whileRestoring.run();
        }

        @Override
        public MessageLite apply(CodedInputStream command) {
            throw new AssertionError("Nothing is proposed.");
        }

        @Override
        public void checkpoint(Path folder) {}

        @Override
        public boolean wantsCheckpoint() {
            return false;
        }

        @Override
        public void close() {}
    }
}
