package io.firth.kafka.produce;

import static io.firth.ErrorCode.UNAVAILABLE;

import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.aggregate.Aggregate;
import io.firth.batch.ColumnCursor;
import io.firth.batch.RowBatch;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.RowWriter;
import io.firth.client.write.StagedCommit;
import io.firth.commit.Conditions;
import io.firth.kafka.wire.KafkaErrors;
import io.firth.merge.RowMerger;
import io.firth.proto.CommitRequest;
import io.firth.spec.TableSpec;
import java.util.Arrays;
import java.util.Collection;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * Writes each batch as a commit, for a table whose buckets may refuse a row for what they already hold. One bucket's
 * refusal then leaves nothing in the others.
 */
record BatchCommits(Cluster cluster, Executor threads) {
    static boolean areFor(TableSpec table) {
        return RowMerger.mayOverflow(table)
                || Arrays.stream(table.allColumns())
                        .anyMatch(column -> table.merging()
                                .aggregate(column)
                                .flatMap(Aggregate::bitmaps)
                                .isPresent());
    }
    /** One after another. The result fails at the first that may be sent again. */
    CompletableFuture<Boolean> send(Collection<Shipment> shipments) {
        CompletableFuture<Boolean> last = CompletableFuture.completedFuture(true);
        for (Shipment shipment : shipments) {
            last = last.thenComposeAsync(before -> send(shipment), threads);
        }
        return last;
    }

    private CompletableFuture<Boolean> send(Shipment shipment) {
        return CompletableFuture.completedFuture(shipment)
                .thenCompose(this::commit)
                .handle((published, failure) -> {
                    if (failure != null) {
                        FirthException cause = FirthException.of(failure);
                        if (cause.code() == ErrorCode.COMMIT_ABORTED || KafkaErrors.isPassing(KafkaErrors.of(cause))) {
                            throw UNAVAILABLE.causedBy(cause, "%s", cause.getMessage());
                        }
                        shipment.fail(PieceSender.errorOf(cause));
                    }
                    return true;
                });
    }

    private CompletableFuture<Void> commit(Shipment shipment) {
        if (shipment.bytes() == 0) {
            return CompletableFuture.allOf();
        }
        RowBatch rows = shipment.rows();
        ColumnCursor cursor = rows.cursor();
        try (StagedCommit commit = new StagedCommit(cluster)) {
            RowWriter writer = commit.writer(shipment.topic.table());
            for (int row = 0; row < rows.rows(); row++) {
                writer.write(cursor.at(row), rows.change(row));
            }
            return commit.commitLater(CommitRequest.newBuilder()
                    .setOperation("KAFKA")
                    .addProperties(Conditions.idempotencyKey(shipment.identity(), 0)));
        }
    }
}
