package io.firth.server.rpc;

import static io.firth.ErrorCode.UNKNOWN_VERSION;
import static io.firth.ErrorCode.UNSUPPORTED;

import io.firth.proto.AdminReply;
import io.firth.proto.AdminRequest;
import io.firth.proto.Change;
import io.firth.proto.ChangeResult;
import io.firth.proto.ClusterStatus;
import io.firth.proto.ClusterView;
import io.firth.proto.CommitList;
import io.firth.proto.CommitRequest;
import io.firth.proto.CommitStatus;
import io.firth.proto.ConnectorList;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.DatabaseList;
import io.firth.proto.DescribeTableRequest;
import io.firth.proto.EraseRequest;
import io.firth.proto.Grant;
import io.firth.proto.LakeRequest;
import io.firth.proto.LeaseList;
import io.firth.proto.ListCommitsRequest;
import io.firth.proto.ListConnectorsRequest;
import io.firth.proto.ListLeasesRequest;
import io.firth.proto.ListTablesRequest;
import io.firth.proto.MomentReply;
import io.firth.proto.MomentRequest;
import io.firth.proto.Nothing;
import io.firth.proto.Property;
import io.firth.proto.TableId;
import io.firth.proto.TableList;
import io.firth.proto.TableProperty;
import io.firth.proto.TableView;
import io.firth.proto.TierResult;
import io.firth.proto.Turn;
import io.firth.server.cluster.ClusterDescriptions;
import io.firth.server.cluster.Peers;
import io.firth.server.coordinator.LakeOperations;
import io.firth.server.host.FileEraser;
import io.firth.server.host.Replicas;
import io.firth.server.security.Caller;
import io.firth.server.security.Security;
import io.firth.spec.TableSpec;
import io.grpc.stub.StreamObserver;

/** The coordinator's gRPC service, on one listener. */
final class CoordinatorRpc extends CoordinatorServiceGrpc.CoordinatorServiceImplBase {
    private final Replicas replicas;
    private final Peers peers;
    private final Security security;
    private final String listener;
    private final LakeOperations lakes;
    private final FileEraser eraser;

    CoordinatorRpc(
            Replicas replicas,
            Peers peers,
            Security security,
            String listener,
            LakeOperations lakes,
            FileEraser eraser) {
        this.eraser = eraser;
        this.replicas = replicas;
        this.peers = peers;
        this.security = security;
        this.listener = listener;
        this.lakes = lakes;
    }

    @Override
    public void describeCluster(Nothing request, StreamObserver<ClusterView> call) {
        Replies.now(call, () -> ClusterDescriptions.cluster(peers.observed(), listener));
    }

    @Override
    public void status(Nothing request, StreamObserver<ClusterStatus> call) {
        Replies.now(call, () -> {
            CallAuthenticator.caller().check(Grant.Right.READ, "", "");
            return ClusterDescriptions.status(peers.observed());
        });
    }

    @Override
    public void administer(AdminRequest request, StreamObserver<AdminReply> call) {
        Replies.now(call, () -> {
            if (request.getSetQuota().getBytesPerSecond() > 0 && security.tls().isEmpty()) {
                throw UNSUPPORTED.error(
                        "Without TLS, the cluster cannot tell its clients from its servers, so a quota would limit nobody. Set security.authentication first.");
            }
            if (request.hasMoveBuckets()) {
                replicas.coordinator().moveBuckets(CallAuthenticator.caller(), request.getMoveBuckets());
                return AdminReply.getDefaultInstance();
            }
            return replicas.coordinator().topology().administer(CallAuthenticator.caller(), request);
        });
    }

    @Override
    public void listDatabases(Nothing request, StreamObserver<DatabaseList> call) {
        Replies.now(call, () -> replicas.coordinator().queries().databases(CallAuthenticator.caller()));
    }

    @Override
    public void listTables(ListTablesRequest request, StreamObserver<TableList> call) {
        Replies.now(call, () -> replicas.coordinator().queries().tables(CallAuthenticator.caller(), request));
    }

    @Override
    public void describeTable(DescribeTableRequest request, StreamObserver<TableView> call) {
        Replies.now(call, () -> {
            TableView view = replicas.coordinator().queries().describe(CallAuthenticator.caller(), request);
            if (FirstProtocolCalls.isOne()) {
                FirstProtocolCalls.checkUnderstands(new TableSpec(view.getTable()));
                if (view.getPartitionsList().stream()
                        .anyMatch(partition -> partition.getGeneration() > 0 || partition.hasClosing())) {
                    throw FirstProtocolCalls.rescaled();
                }
            }
            if (view.getForgotten().getRecords() > 0 && FirstProtocolCalls.isOne()) {
                throw UNKNOWN_VERSION.error(
                        "%s has forgotten partitions, and a client of release 0.1.0 would not notice if it needed their rows. Upgrade the client.",
                        new TableSpec(view.getTable()));
            }
            return view;
        });
    }

    @Override
    public void listLeases(ListLeasesRequest request, StreamObserver<LeaseList> call) {
        Replies.now(call, () -> replicas.coordinator().queries().leases(CallAuthenticator.caller(), request));
    }

    @Override
    public void listConnectors(ListConnectorsRequest request, StreamObserver<ConnectorList> call) {
        Replies.now(call, () -> replicas.coordinator().queries().connectors(CallAuthenticator.caller(), request));
    }

    @Override
    public void apply(Change request, StreamObserver<ChangeResult> call) {
        Replies.now(call, () -> {
            if (request.hasClaimTiering() && FirstProtocolCalls.isOne()) {
                throw UNKNOWN_VERSION.error(
                        "A tiering job must be of the servers' release. Upgrade it. Until then the servers tier its tables.");
            }
            return replicas.coordinator().apply(CallAuthenticator.caller(), request, lakes::check);
        });
    }

    @Override
    public void commit(CommitRequest request, StreamObserver<CommitStatus> call) {
        Replies.later(call, () -> {
            Caller caller = request.getOnBehalfOf().isEmpty()
                    ? CallAuthenticator.caller()
                    : Security.onBehalf(CallAuthenticator.caller(), request.getOnBehalfOf());
            return replicas.coordinator().commit(caller, request);
        });
    }

    @Override
    public void takeTurn(Turn request, StreamObserver<Turn> call) {
        Replies.later(call, () -> replicas.coordinator().takeTurn(CallAuthenticator.caller(), request));
    }

    @Override
    public void takeMoment(MomentRequest request, StreamObserver<MomentReply> call) {
        Replies.later(call, () -> replicas.coordinator().takeMoment(CallAuthenticator.caller(), request));
    }

    @Override
    public void getProperty(TableProperty request, StreamObserver<Property> call) {
        Replies.now(call, () -> replicas.coordinator().queries().property(CallAuthenticator.caller(), request));
    }

    @Override
    public void expire(TableId request, StreamObserver<Nothing> call) {
        Replies.now(call, () -> {
            replicas.coordinator().expire(CallAuthenticator.caller(), request.getId());
            return Nothing.getDefaultInstance();
        });
    }

    @Override
    public void tier(TableId request, StreamObserver<TierResult> call) {
        changeLake(LakeRequest.newBuilder().setTableId(request.getId()).build(), call);
    }

    @Override
    public void changeLake(LakeRequest request, StreamObserver<TierResult> call) {
        Replies.later(call, () -> {
            replicas.coordinator().checkMay(CallAuthenticator.caller(), request);
            return lakes.run(request);
        });
    }

    @Override
    public void listCommits(ListCommitsRequest request, StreamObserver<CommitList> call) {
        Replies.now(call, () -> replicas.coordinator().queries().commits(CallAuthenticator.caller(), request));
    }

    @Override
    public void eraseFiles(EraseRequest request, StreamObserver<Nothing> call) {
        Replies.now(call, () -> {
            CallAuthenticator.caller().checkAdministersCluster("have its replicas erase files");
            replicas.coordinator().removeLeftovers();
            eraser.eraseEverywhere(request);
            return Nothing.getDefaultInstance();
        });
    }
}
