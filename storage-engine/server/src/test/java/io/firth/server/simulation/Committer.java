package io.firth.server.simulation;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.Lists;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.filter.Filters;
import io.firth.proto.Change;
import io.firth.proto.ChangeResult;
import io.firth.proto.Clearing;
import io.firth.proto.CommitRequest;
import io.firth.proto.EnsurePartitions;
import io.firth.proto.TableId;
import io.firth.proto.WriteReply;
import io.firth.proto.WriteRequest;
import io.firth.server.group.GroupWrites;
import io.firth.spec.Bucket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Takes one write through a staged commit, with the calls that the client's {@code StagedCommit} makes. */
final class Committer {
    private static final long LOSING_ATTEMPT = 1;
    private static final long WINNING_ATTEMPT = 2;

    enum Outcome {
        PUBLISHED,
        CONFLICT,
        ABORTED
    }

    private final Client client;
    private final Write write;
    private final List<Long> commitIds = new ArrayList<>();

    Committer(Client client, Write write) {
        this.client = client;
        this.write = write;
    }

    /** {@code terms} are its reads, properties and turn. */
    CompletableFuture<Outcome> commit(CommitRequest.Builder terms) {
        List<Table> tables = Stream.concat(
                        write.rows.keySet().stream().map(Place::table), write.clears.keySet().stream())
                .distinct()
                .toList();
        return Client.forAll(tables, this::stage)
                .thenCompose(parts -> {
                    write.mustLeaveNothing = false;
                    if (client.loop().chance(0.05)) {
                        // As when a job is cancelled. Only the commit's answer says what happened.
                        Future<?> unused = client.think().thenCompose(later -> abort());
                    }
                    return ask(parts.get(0).toBuilder()
                            .addAllTogether(parts.subList(1, parts.size()))
                            .mergeFrom(terms.build())
                            .build());
                })
                .exceptionallyCompose(failure -> {
                    ErrorCode code = FirthException.of(failure).code();
                    return code == ErrorCode.WRITE_CONFLICT || code == ErrorCode.COMMIT_ABORTED
                            ? abort().thenApply(aborted ->
                                    code == ErrorCode.WRITE_CONFLICT ? Outcome.CONFLICT : Outcome.ABORTED)
                            : CompletableFuture.failedFuture(failure);
                });
    }

    private CompletableFuture<List<ChangeResult>> abort() {
        return Client.forAll(commitIds, id -> client.change(Change.newBuilder().setAbortCommit(id)));
    }

    private CompletableFuture<Outcome> ask(CommitRequest request) {
        return client.askCoordinator(request, coordinator -> coordinator.commit(Client.CALLER, request))
                .thenCompose(status -> switch (status.getState()) {
                    case PUBLISHED -> {
                        client.model().acknowledged(write);
                        yield completedFuture(Outcome.PUBLISHED);
                    }
                    case ABORTED -> completedFuture(Outcome.ABORTED);
                    default -> ask(request);
                });
    }

    private CompletableFuture<CommitRequest> stage(Table table) {
        List<Place> places = write.rows.keySet().stream()
                .filter(place -> place.table().equals(table))
                .toList();
        CommitRequest.Builder part = CommitRequest.newBuilder();
        Integer cleared = write.clears.get(table);
        if (cleared != null) {
            part.setClearing(Clearing.newBuilder()
                    .setMatching(cleared == Write.ALL_PARTITIONS ? Filters.ALL : table.filter("p", List.of(cleared))));
        }
        return client.change(
                        Change.newBuilder().setBeginCommit(TableId.newBuilder().setId(table.id())))
                .thenCompose(begun -> {
                    long id = begun.getCommit().getCommitId();
                    commitIds.add(id);
                    client.model().stagedAs(write, id);
                    return buckets(client, table, part.setCommitId(id).getCommitId(), places);
                })
                .thenCompose(buckets -> {
                    part.addAllWrittenPartitions(buckets.stream()
                            .map(bucket -> bucket.partition().getId())
                            .distinct()
                            .toList());
                    return Client.forAll(
                            IntStream.range(0, places.size()).boxed().toList(),
                            i -> stage(part.getCommitId(), places.get(i), buckets.get(i)));
                })
                .thenApply(batches -> {
                    part.addAttemptsBuilder()
                            .setAttempt(WINNING_ATTEMPT)
                            .setBatches(
                                    batches.stream().mapToInt(count -> count).sum());
                    return part.build();
                });
    }

    /** Returns how many batches the rows took. */
    private CompletableFuture<Integer> stage(long commitId, Place place, Bucket bucket) {
        List<List<Table.Change>> batches = Lists.partition(write.rowsIn(place), 1);
        if (client.loop().chance(0.15)) {
            // A task that was run twice. Its batch may come at any time, even after the commit.
            Table.Change row = batches.get(0).get(0);
            WriteRequest losing = request(
                    commitId,
                    place,
                    bucket,
                    LOSING_ATTEMPT,
                    List.of(List.of(new Table.Change(row.type(), row.key(), -1))));
            Future<?> unused = client.think().thenCompose(later -> send(client, place.table(), losing));
        }
        return send(client, place.table(), request(commitId, place, bucket, WINNING_ATTEMPT, batches))
                .thenApply(sent -> batches.size());
    }

    private static WriteRequest request(
            long commitId, Place place, Bucket bucket, long attempt, List<List<Table.Change>> batches) {
        WriteRequest.Builder request = WriteRequest.newBuilder()
                .setRoute(place.table().route(bucket.group()))
                .setCommitId(commitId);
        for (int i = 0; i < batches.size(); i++) {
            request.addBatchesBuilder()
                    .setBucket(bucket.id())
                    .setWriter(attempt)
                    .setSequence(i)
                    .setPayload(place.table().encode(place.partition(), batches.get(i)));
        }
        return request.build();
    }

    static CompletableFuture<WriteReply> send(Client client, Table table, WriteRequest request) {
        return client.askGroup(
                request.getRoute().getGroup(),
                request,
                group -> group.writes().write(table.spec(), request).thenApply(GroupWrites.Written::reply));
    }

    /** The bucket at each place. Partitions are made for the commit, or at once if its id is 0. */
    static CompletableFuture<List<Bucket>> buckets(Client client, Table table, long commitId, List<Place> places) {
        if (!table.isPartitioned() || places.isEmpty()) {
            return completedFuture(Lists.transform(places, client.model()::bucketAt));
        }
        EnsurePartitions.Builder wanted =
                EnsurePartitions.newBuilder().setTableId(table.id()).setCommitId(commitId);
        places.forEach(place -> wanted.addKeys(table.partitionKey(place.partition())));
        return client.change(Change.newBuilder().setEnsurePartitions(wanted)).thenApply(result -> {
            client.model().learn(table, result.getPartitionsList());
            return IntStream.range(0, places.size())
                    .mapToObj(i ->
                            new Bucket(result.getPartitions(i), places.get(i).index()))
                    .toList();
        });
    }
}
