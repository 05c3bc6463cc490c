package io.firth.server.rpc;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static io.firth.ErrorCode.UNAVAILABLE;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.collect.Lists;
import com.google.common.util.concurrent.MoreExecutors;
import com.google.protobuf.MessageLite;
import io.firth.proto.BucketKeys;
import io.firth.proto.FetchReply;
import io.firth.proto.FetchRequest;
import io.firth.proto.Grant;
import io.firth.proto.KeyScanReply;
import io.firth.proto.KeyScanRequest;
import io.firth.proto.LogRange;
import io.firth.proto.LookupReply;
import io.firth.proto.LookupRequest;
import io.firth.proto.OffsetsReply;
import io.firth.proto.OffsetsRequest;
import io.firth.proto.Route;
import io.firth.proto.ScrubRequest;
import io.firth.proto.StepsReply;
import io.firth.proto.StepsRequest;
import io.firth.proto.StorageServiceGrpc;
import io.firth.proto.WriteReply;
import io.firth.proto.WriteRequest;
import io.firth.server.coordinator.MetadataQueries.Resolved;
import io.firth.server.group.GroupWrites;
import io.firth.server.group.ReplicaGroup;
import io.firth.server.host.FileEraser;
import io.firth.server.host.Replicas;
import io.firth.server.security.Caller;
import io.firth.spec.Schemaless;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.grpc.Context;
import io.grpc.stub.StreamObserver;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.function.BiFunction;
import java.util.function.Supplier;

/** The replica groups' gRPC service. It is called on network threads, and hands over whatever is slow. */
final class StorageRpc extends StorageServiceGrpc.StorageServiceImplBase {
    /** A request this small is checked in less time than another thread takes to wake. */
    private static final int SMALL_WRITE_BYTES = 4 << 10;

    private static final int LARGE_FETCH_BYTES = 2 << 20;
    private static final int MAX_LOOKUP_KEYS = 100_000;

    /** Work that may take 16 MiB or more before its reply can be counted takes turns. */
    private final Semaphore heavyWork = new Semaphore(8, true);

    private final Replicas replicas;
    private final FileEraser eraser;
    private final Executor threads;
    private final Counter writtenRows;
    private final Counter writtenBytes;
    private final Counter readBytes;

    StorageRpc(Replicas replicas, FileEraser eraser, Executor threads, MeterRegistry metrics) {
        this.replicas = replicas;
        this.eraser = eraser;
        this.threads = threads;
        writtenRows = Counter.builder("firth.written.rows")
                .description("Rows that were written or staged")
                .register(metrics);
        writtenBytes = Counter.builder("firth.written.bytes")
                .description("Bytes of writes")
                .register(metrics);
        readBytes = Counter.builder("firth.read.bytes")
                .description("Bytes of replies to reads")
                .register(metrics);
    }

    /** Goes on in this thread, unless the coordinator has to be asked about the table. */
    private <T> CompletableFuture<T> serve(
            Grant.Right right,
            Route route,
            List<Long> buckets,
            long commitId,
            BiFunction<ReplicaGroup, Resolved, CompletableFuture<T>> work) {
        Caller caller = CallAuthenticator.caller();
        boolean isOld = FirstProtocolCalls.isOne();
        ReplicaGroup group = replicas.group(route.getGroup());
        CompletableFuture<Resolved> resolving = replicas.directory().resolve(route, buckets, commitId);
        Context call = Context.current();
        return resolving.thenComposeAsync(
                found -> {
                    caller.checkById(right, found.table());
                    checkWanted(call);
                    if (isOld) {
                        FirstProtocolCalls.checkUnderstands(found.table());
                    }
                    CompletableFuture<T> reply = work.apply(group, found);
                    // A read that has waited may have rows that were written after a revoke.
                    return right == Grant.Right.READ
                            ? reply.thenApply(read -> {
                                caller.checkById(right, found.table());
                                return read;
                            })
                            : reply;
                },
                resolving.isDone() ? MoreExecutors.directExecutor() : threads);
    }

    private <T extends MessageLite> void read(
            StreamObserver<T> call,
            Route route,
            Supplier<List<Long>> buckets,
            BiFunction<ReplicaGroup, TableSpec, T> work) {
        Replies.later(
                call,
                () -> serve(
                        Grant.Right.READ,
                        route,
                        buckets.get(),
                        0,
                        (group, found) -> CompletableFuture.supplyAsync(
                                () -> counted(work.apply(group, found.table())), threads)));
    }

    /** A call that was cancelled no longer counts against the memory, so its work must not pile up. */
    private static void checkWanted(Context call) {
        if (call.isCancelled()) {
            throw UNAVAILABLE.error("The caller has left.");
        }
    }

    private <T> T heavy(Supplier<T> work) {
        heavyWork.acquireUninterruptibly();
        try {
            return work.get();
        } finally {
            heavyWork.release();
        }
    }

    private <T extends MessageLite> T counted(T reply) {
        readBytes.increment(reply.getSerializedSize());
        return reply;
    }

    private static List<Long> buckets(List<LogRange> ranges) {
        return distinct(Lists.transform(ranges, LogRange::getBucket));
    }

    /** Each repeat would add to the reply, at almost no cost to the request. */
    private static <T> List<T> distinct(List<T> named) {
        Set<T> seen = new HashSet<>();
        if (!named.stream().allMatch(seen::add)) {
            throw INVALID_ARGUMENT.error("A request names a bucket or a column twice.");
        }
        return named;
    }

    @Override
    public void write(WriteRequest request, StreamObserver<WriteReply> call) {
        Replies.later(call, () -> write(request));
    }

    CompletableFuture<WriteReply> write(WriteRequest request) {
        List<Long> buckets = Lists.transform(request.getBatchesList(), io.firth.proto.WriteBatch::getBucket);
        Context context = Context.current();
        Caller caller = CallAuthenticator.caller();
        boolean namesNoReads = FirstProtocolCalls.isOne();
        return serve(Grant.Right.WRITE, request.getRoute(), buckets, request.getCommitId(), (group, found) -> {
                    if (namesNoReads) {
                        group.writes().checkIsNoStatement(found.table(), request);
                    }
                    return write(group.writes(), found, request, caller, context);
                })
                .thenApply(written -> {
                    if (namesNoReads && written.reply().getUnstoredCount() > 0) {
                        throw FirstProtocolCalls.rescaled();
                    }
                    writtenRows.increment((double) written.rows());
                    writtenBytes.increment(request.getSerializedSize());
                    return written.reply();
                });
    }

    private CompletableFuture<GroupWrites.Written> write(
            GroupWrites group, Resolved found, WriteRequest request, Caller caller, Context call) {
        TableSpec table = found.table();
        if (request.getBatchesList().stream().anyMatch(io.firth.proto.WriteBatch::hasRestored)) {
            caller.check(Grant.Right.ADMIN, "", "");
        }
        if (found.idsUsedUp()) {
            throw LIMIT_EXCEEDED.error(
                    "The auto-increment column of %s has used up its %,d ids. Copy the table to one with a BIGINT column.",
                    table, table.merging().maxId());
        }
        boolean prompt = group.writesWithoutWaiting(table);
        boolean hasRules = table.meta().getChecksCount() > 0
                || table.find(TableOptions.MAX_RECORD_SIZE).isPresent()
                || Schemaless.jsonColumn(table) >= 0;
        boolean small = prompt && !hasRules && request.getSerializedSize() <= SMALL_WRITE_BYTES;
        return start(small, () -> {
            checkWanted(call);
            replicas.checkRoom(request.getRoute().getGroup());
            // These rows are decoded to be checked.
            return prompt && !small && (table.keyed() || hasRules)
                    ? heavy(() -> group.write(table, request))
                    : group.write(table, request);
        });
    }

    private <T> CompletableFuture<T> start(boolean here, Supplier<CompletableFuture<T>> work) {
        return here ? work.get() : CompletableFuture.completedFuture(work).thenComposeAsync(Supplier::get, threads);
    }

    @Override
    public void offsets(OffsetsRequest request, StreamObserver<OffsetsReply> call) {
        boolean keepsMarks = !FirstProtocolCalls.isOne();
        read(
                call,
                request.getRoute(),
                () -> distinct(request.getBucketsList()),
                (group, table) -> keepsMarks ? group.offsets(request) : group.offsetsWithoutMarks(request));
    }

    @Override
    public void steps(StepsRequest request, StreamObserver<StepsReply> call) {
        read(call, request.getRoute(), () -> buckets(request.getRangesList()), (group, table) -> group.steps(request));
    }

    @Override
    public void fetch(FetchRequest request, StreamObserver<FetchReply> call) {
        Replies.later(call, () -> fetch(request));
    }

    CompletableFuture<FetchReply> fetch(FetchRequest request) {
        return serve(Grant.Right.READ, request.getRoute(), buckets(request.getRangesList()), 0, (group, found) -> {
            boolean atEnd = group.isAtEnd(request.getRangesList());
            return start(atEnd, () -> {
                CompletableFuture<Boolean> ready = group.whenFetchable(request);
                // Neither a network thread nor the apply thread, which wakes a long poll, may do the
                // reading.
                return ready.thenApplyAsync(
                        woken -> counted(
                                request.getMaxBytes() > LARGE_FETCH_BYTES
                                        ? heavy(() -> group.fetch(found.table(), request))
                                        : group.fetch(found.table(), request)),
                        ready.isDone() && !atEnd ? MoreExecutors.directExecutor() : threads);
            });
        });
    }

    @Override
    public void scanKeys(KeyScanRequest request, StreamObserver<KeyScanReply> call) {
        read(call, request.getRoute(), () -> List.of(request.getBucket()), (group, table) -> {
            checkKeyed(table);
            if (distinct(request.getColumnsList()).stream()
                    .anyMatch(id -> id < 0
                            || id
                                    >= table.at(request.getRoute().getSchemaId())
                                            .schema()
                                            .size())) {
                throw INVALID_ARGUMENT.error("A scan names a column that %s does not have.", table);
            }
            return heavy(() -> group.scan(table, request));
        });
    }

    @Override
    public void lookup(LookupRequest request, StreamObserver<LookupReply> call) {
        read(
                call,
                request.getRoute(),
                () -> Lists.transform(request.getBucketsList(), BucketKeys::getBucket),
                (group, table) -> {
                    checkKeyed(table);
                    if (request.getBucketsList().stream()
                                    .mapToLong(bucket -> Math.max(1, bucket.getKeysCount()))
                                    .sum()
                            > MAX_LOOKUP_KEYS) {
                        throw LIMIT_EXCEEDED.error("One request may look up %,d keys.", MAX_LOOKUP_KEYS);
                    }
                    return heavy(() -> group.lookup(table, request));
                });
    }

    @Override
    public void scrub(ScrubRequest request, StreamObserver<ScrubRequest> call) {
        Replies.later(
                call,
                () -> serve(
                        Grant.Right.ADMIN,
                        request.getRoute(),
                        List.of(request.getBucket()),
                        0,
                        (group, found) -> CompletableFuture.supplyAsync(
                                () -> group.scrub(
                                        found.table(),
                                        request,
                                        eraser.remoteLog(request.getRoute().getGroup())),
                                threads)));
    }

    private static void checkKeyed(TableSpec table) {
        if (!table.keyed()) {
            throw UNSUPPORTED.error("%s has no primary.key, so it has no keys to read.", table);
        }
    }
}
