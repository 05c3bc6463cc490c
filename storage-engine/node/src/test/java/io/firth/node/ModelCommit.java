package io.firth.node;

import io.firth.client.rpc.Cluster;
import io.firth.client.write.RowWriter;
import io.firth.client.write.StagedCommit;
import io.firth.commit.Conditions;
import io.firth.filter.Filters;
import io.firth.proto.Clearing;
import io.firth.proto.CommitRequest;
import io.firth.proto.StagedAttempt;
import io.firth.table.Predicate;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** A commit that is staged the way a Spark job does it, and is decided some steps later. */
final class ModelCommit {
    private static final String QUERY = "stream";

    private final ModelTable table;
    private final StagedCommit commit;
    private final CommitRequest.Builder request = CommitRequest.newBuilder();
    private final List<ModelTable.Change> changes = new ArrayList<>();
    private Predicate cleared = Predicate.or();

    ModelCommit(Cluster cluster, ModelTable table, ModelData data, Random random) {
        this.table = table;
        commit = new StagedCommit(cluster);
        long id = commit.begin(table.spec);

        // Attempt ids fall, so that the order of publication cannot come from them by accident.
        for (int attempt = random.nextInt(4); attempt > 0; attempt--) {
            int[] columns = data.columns(table);
            List<ModelTable.Change> staged = data.changes(table, columns, true);
            RowWriter writer = RowWriter.staged(cluster, table.spec, columns, id, attempt, attempt);
            table.send(staged, writer);
            if (random.nextInt(4) > 0) {
                commit.accept(
                        table.spec,
                        StagedAttempt.newBuilder().setAttempt(attempt).setBatches(writer.batchesSent()),
                        writer.partitionIds());
                changes.addAll(staged);
            }
        }
        if (random.nextInt(5) == 0) {
            cleared = table.partitioned() ? Predicate.le("region", data.region()) : Predicate.and();
            commit.clear(
                    table.spec,
                    Clearing.newBuilder()
                            .setMatching(Filters.bind(cleared, table.spec.schema()))
                            .setDrop(random.nextBoolean()));
        }
        if (random.nextBoolean()) {
            request.addProperties(
                    Conditions.epoch(table.spec.id(), QUERY, Math.max(0, table.epoch + random.nextInt(-1, 3))));
        }
    }

    ModelTable table() {
        return table;
    }

    void commit(long now) {
        commit.commit(request);
        long epoch = request.getPropertiesCount() == 0
                ? table.epoch
                : request.getProperties(0).getProperty().getNumber();
        if (request.getPropertiesCount() == 0 || epoch > table.epoch) {
            table.epoch = epoch;
            table.clear(cleared);
            table.apply(changes, now);
        }
    }

    void abort() {
        commit.close();
    }
}
