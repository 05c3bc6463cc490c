package io.firth.server.simulation;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Multiset;
import io.firth.proto.WriteBatch;
import io.firth.proto.WriteRequest;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Writes one batch at a time, with no commit. */
final class DirectWriter {
    private final Client client;
    private final long id;

    /** By bucket id. */
    private final Multiset<Long> batchesSent = HashMultiset.create();

    DirectWriter(Client client) {
        this.client = client;
        id = client.process().randomId() | 1;
    }

    /** Of rows in one bucket. */
    CompletableFuture<Void> write(Write write) {
        Place place = Iterables.getOnlyElement(write.rows.keySet());
        Table table = place.table();
        return Committer.buckets(client, table, 0, List.of(place))
                .thenCompose(buckets -> {
                    int group = buckets.get(0).group();
                    WriteBatch batch = WriteBatch.newBuilder()
                            .setBucket(buckets.get(0).id())
                            .setWriter(id)
                            .setSequence(batchesSent.add(buckets.get(0).id(), 1))
                            .setPayload(table.encode(place.partition(), write.rowsIn(place)))
                            .build();
                    WriteRequest request = WriteRequest.newBuilder()
                            .setRoute(table.route(group))
                            .addBatches(batch)
                            .build();
                    write.mustLeaveNothing = false;
                    client.model().sentAs(write, batch);
                    return Committer.send(client, table, request);
                })
                .thenRun(() -> client.model().acknowledged(write));
    }
}
