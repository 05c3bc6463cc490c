package io.firth.server.simulation;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.MessageLite;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.filter.Filters;
import io.firth.proto.Change;
import io.firth.proto.ChangeResult;
import io.firth.proto.MomentRequest;
import io.firth.server.coordinator.Coordinator;
import io.firth.server.group.ReplicaGroup;
import io.firth.server.security.Caller;
import io.firth.server.security.Rights;
import io.firth.wire.Router;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** One life of a client: its calls, which it repeats until they are answered. It never waits on the stack. */
record Client(SimulatedProcess process, EventLoop loop, Network network, Model model) {
    static final Caller CALLER = Rights.OPEN.of("simulation");
    private static final Duration FOR_EVER = Duration.ofDays(1);

    <R> CompletableFuture<R> askCoordinator(MessageLite request, Function<Coordinator, CompletableFuture<R>> work) {
        return network.call(process, Router.COORDINATOR, request, FOR_EVER, server -> work.apply(server.coordinator()));
    }

    <R> CompletableFuture<R> askGroup(
            int group, MessageLite request, Function<ReplicaGroup, CompletableFuture<R>> work) {
        return network.call(process, group, request, FOR_EVER, server -> work.apply(server.ledGroup(group)));
    }

    String newId() {
        return Long.toHexString(process.randomId());
    }

    CompletableFuture<ChangeResult> change(Change.Builder wanted) {
        Change change = wanted.setRequestId(newId()).build();
        return askCoordinator(change, coordinator -> completedFuture(coordinator.apply(CALLER, change)));
    }

    /** A cut of each table. */
    CompletableFuture<List<Cut>> moment(List<Table> tables) {
        MomentRequest.Builder wanted = MomentRequest.newBuilder();
        tables.forEach(table -> wanted.addTablesBuilder().setId(table.id()).addFilters(Filters.ALL));
        MomentRequest request = wanted.build();
        long beganAt = model.tick();
        return askCoordinator(request, coordinator -> coordinator.takeMoment(CALLER, request))
                .thenApply(reply -> {
                    List<Cut> cuts = IntStream.range(0, tables.size())
                            .mapToObj(i -> Cut.of(
                                    tables.get(i),
                                    reply.getTables(i).getView(),
                                    reply.getTables(i).getBucketsList()))
                            .toList();
                    cuts.forEach(cut -> model.learn(cut.table(), cut.view().getPartitionsList()));
                    model.saw(cuts, beganAt);
                    return cuts;
                });
    }

    /** Mostly for a moment, and sometimes for long. */
    CompletableFuture<Void> think() {
        return process.pause(loop.millis(0.1, loop.chance(0.1) ? 3000 : 30));
    }

    /** Starts all at once. It fails once all are over, if any has failed. */
    static <T, R> CompletableFuture<List<R>> forAll(List<T> items, Function<T, CompletableFuture<R>> work) {
        List<CompletableFuture<R>> results = items.stream().map(work).toList();
        return CompletableFuture.allOf(results.toArray(CompletableFuture<?>[]::new))
                .thenApply(done -> results.stream().map(CompletableFuture::join).toList());
    }

    /** Goes on otherwise if the work fails with this code. */
    static <R> CompletableFuture<R> unless(
            ErrorCode code, CompletableFuture<R> work, Supplier<CompletableFuture<R>> otherwise) {
        return work.exceptionallyCompose(failure ->
                FirthException.of(failure).code() == code ? otherwise.get() : CompletableFuture.failedFuture(failure));
    }
}
