package io.firth.server;

import com.google.common.collect.MoreCollectors;
import com.google.common.net.HostAndPort;
import com.google.common.primitives.Ints;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import io.firth.filter.Filters;
import io.firth.proto.Change;
import io.firth.proto.ChangeResult;
import io.firth.proto.CommitRequest;
import io.firth.proto.CommitStatus;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.CreateTable;
import io.firth.proto.DescribeTableRequest;
import io.firth.proto.FetchRequest;
import io.firth.proto.FetchedRange;
import io.firth.proto.Filter;
import io.firth.proto.KeyScanRequest;
import io.firth.proto.LogRange;
import io.firth.proto.Nothing;
import io.firth.proto.Route;
import io.firth.proto.StagedAttempt;
import io.firth.proto.StorageServiceGrpc;
import io.firth.proto.TableId;
import io.firth.proto.TableMeta;
import io.firth.proto.TableView;
import io.firth.proto.WriteRequest;
import io.firth.spec.Bucket;
import io.firth.spec.TableRules;
import io.firth.spec.TableSpec;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.testing.Rows;
import io.firth.testing.TestServer;
import io.firth.testing.TestTables;
import io.firth.wire.Addresses;
import io.firth.wire.Statuses;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.StatusRuntimeException;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.ClientCalls;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A server that is spoken to through the published protocol alone, about tables of one bucket. */
final class WiredServer extends TestServer {
    /** A table and its bucket. */
    record Target(TableSpec table, Bucket bucket) {
        Route route() {
            return Route.newBuilder()
                    .setTableId(table.id())
                    .setGroup(bucket.group())
                    .build();
        }
    }

    private ManagedChannel channel;
    private Server running;

    @Override
    protected Running launch(ServerConfig config) {
        running = Server.start(config);
        return new Running(running.address(), running::close);
    }

    /** Why {@code /health} fails, if it does. */
    Optional<String> healthProblem() {
        return running.problem();
    }

    /** What {@code firth status} says needs attention. */
    List<String> problems() {
        return call(CoordinatorServiceGrpc.getStatusMethod(), Nothing.getDefaultInstance())
                .getProblemsList();
    }

    @Override
    public void start() throws IOException {
        super.start();
        HostAndPort server = Addresses.parse(address());
        channel = NettyChannelBuilder.forAddress(server.getHost(), server.getPort())
                .usePlaintext()
                .build();
    }

    @Override
    public void stop() {
        if (channel != null) {
            channel.shutdownNow();
        }
        super.stop();
    }

    @CanIgnoreReturnValue
    <Q, R> R call(MethodDescriptor<Q, R> method, Q request) {
        try {
            return ClientCalls.blockingUnaryCall(
                    channel, method, CallOptions.DEFAULT.withDeadlineAfter(1, TimeUnit.MINUTES), request);
        } catch (StatusRuntimeException e) {
            throw Statuses.decode(e, address());
        }
    }

    @CanIgnoreReturnValue
    ChangeResult change(Change.Builder change) {
        return call(CoordinatorServiceGrpc.getApplyMethod(), change.build());
    }

    Target create(TableDefinition definition) {
        TableMeta meta = TableRules.toMeta(TestTables.freshPath(), definition.withOption("bucket.num", "1"));
        long id = change(Change.newBuilder()
                        .setCreateTable(CreateTable.newBuilder().setTable(meta)))
                .getTable()
                .getId();
        TableView view = call(
                CoordinatorServiceGrpc.getDescribeTableMethod(),
                DescribeTableRequest.newBuilder()
                        .setId(id)
                        .setWithPartitions(true)
                        .build());
        return new Target(new TableSpec(view.getTable()), new Bucket(view.getPartitions(0), 0));
    }

    long begin(Target target) {
        return change(Change.newBuilder()
                        .setBeginCommit(
                                TableId.newBuilder().setId(target.table().id())))
                .getCommit()
                .getCommitId();
    }

    /** Names attempt 1 as the winner. */
    @CanIgnoreReturnValue
    CommitStatus commit(long commitId, int batches) {
        return call(
                CoordinatorServiceGrpc.getCommitMethod(),
                CommitRequest.newBuilder()
                        .setCommitId(commitId)
                        .addAttempts(StagedAttempt.newBuilder().setAttempt(1).setBatches(batches))
                        .build());
    }

    /** As writer 1. */
    void write(Target target, long sequence, List<Row> rows) {
        stage(target, 0, sequence, rows);
    }

    /** As attempt 1. */
    void stage(Target target, long commitId, long sequence, List<Row> rows) {
        send(target, commitId, sequence, Rows.encode(target.table(), rows));
    }

    void send(Target target, long commitId, long sequence, byte[] payload) {
        WriteRequest.Builder request =
                WriteRequest.newBuilder().setRoute(target.route()).setCommitId(commitId);
        request.addBatchesBuilder()
                .setBucket(target.bucket().id())
                .setWriter(1)
                .setSequence(sequence)
                .setPayload(ByteString.copyFrom(payload));
        call(StorageServiceGrpc.getWriteMethod(), request.build());
    }

    FetchedRange fetch(Target target, List<Integer> columns, Filter filter) {
        return call(
                        StorageServiceGrpc.getFetchMethod(),
                        FetchRequest.newBuilder()
                                .setRoute(target.route())
                                .addRanges(LogRange.newBuilder()
                                        .setBucket(target.bucket().id()))
                                .addAllColumns(columns)
                                .setFilter(filter)
                                .build())
                .getRanges(0);
    }

    List<Row> log(Target target) {
        return fetch(target, Ints.asList(target.table().allColumns()), Filters.ALL).getBatchesList().stream()
                .flatMap(batch -> Rows.decode(target.table(), batch.getPayload().toByteArray()).stream())
                .toList();
    }

    List<Row> liveRows(Target target) {
        return Rows.decode(
                target.table(),
                call(
                                StorageServiceGrpc.getScanKeysMethod(),
                                KeyScanRequest.newBuilder()
                                        .setRoute(target.route())
                                        .setBucket(target.bucket().id())
                                        .addAllColumns(
                                                Ints.asList(target.table().allColumns()))
                                        .build())
                        .getPayload()
                        .toByteArray());
    }

    /** The one file under a folder of the server's whose path matches. */
    Path file(String folder, String pattern) throws IOException {
        try (Stream<Path> files = Files.walk(data().resolve(folder))) {
            return files.filter(file -> file.toString().matches(".*" + pattern)).collect(MoreCollectors.onlyElement());
        }
    }
}
