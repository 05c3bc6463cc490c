package io.firth.kafka.produce;

import com.google.common.collect.Multimaps;
import io.firth.FirthException;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Placements;
import io.firth.gateway.backend.Backend;
import io.firth.kafka.produce.Shipment.Piece;
import io.firth.kafka.wire.KafkaErrors;
import io.firth.proto.StorageServiceGrpc;
import io.firth.proto.WriteRequest;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.stream.IntStream;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;

/**
 * Writes pieces to the groups that have their buckets, and gives each piece its outcome. Sending one again adds
 * nothing.
 */
record PieceSender(Backend backend, Cluster cluster, long tableId) {
    private static final long REQUEST_BYTES = 2 << 20;

    /** It fails only if buckets are moving for too long. */
    CompletableFuture<?> send(List<Piece> pieces) {
        return cluster.placements()
                .follow(
                        tableId,
                        () ->
                                CompletableFuture.allOf(Multimaps.index(
                                                pieces,
                                                piece -> cluster.placements().groupOf(piece.bucket))
                                        .asMap()
                                        .entrySet()
                                        .stream()
                                        .map(group -> sendInOrder(
                                                group.getKey(), List.copyOf(group.getValue()), REQUEST_BYTES))
                                        .toArray(CompletableFuture<?>[]::new)));
    }

    private CompletableFuture<Boolean> sendInOrder(int group, List<Piece> pieces, long maxBytes) {
        if (pieces.isEmpty()) {
            return CompletableFuture.completedFuture(true);
        }
        WriteRequest.Builder request = WriteRequest.newBuilder()
                .setRoute(cluster.route(tableId, group))
                .setCommitId(pieces.get(0).shipment.commitId);
        long bytes = 0;
        for (Piece piece : pieces) {
            bytes += 1 + piece.payload.size();
            if (request.getBatchesCount() > 0
                    && (bytes > maxBytes || piece.shipment.commitId != request.getCommitId())) {
                break;
            }
            request.addBatches(piece.batch());
        }
        List<Piece> taken = pieces.subList(0, request.getBatchesCount());
        List<Piece> rest = pieces.subList(taken.size(), pieces.size());
        WriteRequest write = request.build();
        return backend.nearby(
                        group,
                        own -> own.write(write),
                        () -> cluster.send(group, StorageServiceGrpc.getWriteMethod(), write))
                .<CompletionStage<Boolean>>handle((reply, failure) -> {
                    if (failure == null) {
                        IntStream.range(0, taken.size()).forEach(i -> {
                            taken.get(i).placed = reply.getPlaced(i);
                            taken.get(i).error = ApiError.NONE;
                        });
                        return sendInOrder(group, rest, maxBytes);
                    }
                    if (Placements.isMove(failure)) {
                        return CompletableFuture.<Boolean>failedFuture(failure);
                    }
                    ApiError error = errorOf(FirthException.of(failure));
                    if (KafkaErrors.isPassing(error)) {
                        pieces.forEach(piece -> piece.error = error);
                        return CompletableFuture.completedFuture(false);
                    }

                    // One piece may have been at fault, so each is tried alone.

                    if (taken.size() > 1) {
                        return sendInOrder(group, pieces, 0);
                    }
                    taken.get(0).error = error;
                    return sendInOrder(group, rest, maxBytes);
                })
                .thenCompose(next -> next);
    }

    static ApiError errorOf(FirthException failure) {
        return switch (failure.code()) {
            case COMMIT_ABORTED -> new ApiError(Errors.INVALID_PRODUCER_EPOCH, failure.getMessage());
            case INVALID_ARGUMENT, UNSUPPORTED, LIMIT_EXCEEDED ->
                new ApiError(Errors.INVALID_RECORD, KafkaErrors.of(failure).message());
            default -> KafkaErrors.of(failure);
        };
    }
}
