package io.firth.node;

import static io.firth.testing.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.ByteString;
import io.firth.ErrorCode;
import io.firth.client.read.Lease;
import io.firth.client.rpc.Cluster;
import io.firth.client.rpc.Connectors;
import io.firth.client.write.RowWriter;
import io.firth.client.write.StagedCommit;
import io.firth.commit.Conditions;
import io.firth.commit.Owners;
import io.firth.proto.Change;
import io.firth.proto.CommitRequest;
import io.firth.proto.ConnectorChange;
import io.firth.proto.ConnectorMeta;
import io.firth.proto.ConnectorProgress;
import io.firth.proto.ConnectorState;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.LeaseMeta;
import io.firth.proto.StagedAttempt;
import io.firth.proto.WorkerOutcome;
import io.firth.row.JavaRow;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the coordinator promises a connector's process. These nodes run none, so the test plays it. */
class ConnectorClaimsTest {
    @TempDir
    Path folder;

    private static ConnectorChange.Builder change(long epoch) {
        return ConnectorChange.newBuilder().setName("Shop").setEpoch(epoch);
    }

    private static CommitRequest staged(Cluster cluster, TablePath path, int value) {
        TableSpec table = cluster.table(path);
        long id = new StagedCommit(cluster).begin(table);
        RowWriter writer = RowWriter.staged(cluster, table, table.allColumns(), id, 1, 0);
        writer.write(new JavaRow(table.schema().columns()).of(Row.of(value)), ChangeType.INSERT);
        writer.flush();
        return CommitRequest.newBuilder()
                .setCommitId(id)
                .addAttempts(StagedAttempt.newBuilder().setAttempt(1).setBatches(1))
                .build();
    }

    private static final ConnectorMeta SHOP = ConnectorMeta.newBuilder()
            .setName("Shop")
            .setUid("0".repeat(32))
            .setUrl("mysql://app@127.0.0.1/shop")
            .addTables("t")
            .build();

    private static void advance(Cluster cluster, long epoch, String position, CommitRequest... commits) {
        CommitRequest.Builder commit = Conditions.together(List.of(commits))
                .addProperties(Conditions.claim(SHOP, epoch))
                .addProperties(Conditions.position(SHOP, "at", ByteString.copyFromUtf8(position)));
        cluster.ask(CoordinatorServiceGrpc.getCommitMethod(), commit.build());
    }

    @Test
    void rowsAndPositionAreCommittedTogetherAndOnlyByTheOwner() throws Exception {
        try (TestNodes nodes = new TestNodes(folder)) {
            TestNodes.Member node = nodes.found(1).get(0);
            Cluster cluster = nodes.connection().cluster();
            Connectors connectors = new Connectors(cluster);
            TablePath one = nodes.create(TableDefinition.of(Field.of("n", DataType.INT)));
            TablePath two = nodes.create(TableDefinition.of(Field.of("n", DataType.INT)));
            connectors.change(change(0).setCreate(SHOP));
            long first = connectors.change(change(0).setClaim("a"));
            assertRefused(
                    ErrorCode.IN_USE,
                    "claimed",
                    () -> connectors.change(change(0).setClaim("b")));
            connectors.change(change(first).setRelease(WorkerOutcome.getDefaultInstance()));
            long second = connectors.change(change(0).setClaim("b"));

            assertRefused(
                    ErrorCode.IN_USE, "taken it over", () -> advance(cluster, first, "stale", staged(cluster, one, 1)));
            CommitRequest aborted = staged(cluster, two, 2);
            cluster.change(Change.newBuilder().setAbortCommit(aborted.getCommitId()));
            assertRefused(
                    ErrorCode.COMMIT_ABORTED,
                    "no longer open",
                    () -> advance(cluster, second, "half", staged(cluster, one, 2), aborted));
            advance(cluster, second, "whole", staged(cluster, one, 3), staged(cluster, two, 3));
            ConnectorProgress.Builder progress = ConnectorProgress.newBuilder()
                    .setPhase(ConnectorState.Phase.RUNNING)
                    .setReached(System.currentTimeMillis() - 60_000);
            connectors.change(change(second).setProgress(progress));
            assertThat(connectors.describe("shop").lagMs()).isGreaterThanOrEqualTo(60_000);
            connectors.change(change(second).setProgress(progress.setCaughtUp(true)));
            assertThat(connectors.withPosition("shop").getConnectors(0))
                    .matches(state -> state.getReached() == state.getReportedAt(), "has no lag");
            connectors.pause("shop");
            assertRefused(
                    ErrorCode.IN_USE, "stopped", () -> advance(cluster, second, "paused", staged(cluster, one, 4)));
            Lease lease = new Lease(cluster, cluster.table(one).id(), "connector-shop", Duration.ofMillis(1));
            lease.put(LeaseMeta.newBuilder().setOwner(Owners.connector(SHOP)));
            lease.holdAll();
            assertRefused(
                    ErrorCode.IN_USE,
                    "belongs to",
                    () -> cluster.change(Change.newBuilder().setReleaseLease(lease.name())));
            node.stop();
            node.start();

            assertThat(connectors
                            .withPosition("shop")
                            .getConnectors(0)
                            .getPositionOrThrow("at")
                            .toStringUtf8())
                    .isEqualTo("whole");
            assertThat(connectors.describe("shop").state()).isEqualTo("PAUSED");
            await().atMost(Duration.ofMinutes(1))
                    .untilAsserted(() -> assertThat(List.of(nodes.read(one), nodes.read(two)))
                            .containsOnly(List.of(Row.of(3))));
            assertThat(cluster.leases()).extracting(LeaseMeta::getName).contains(lease.name());
            connectors.change(change(0).setDelete(SHOP.getUid()));
            assertThat(cluster.leases()).extracting(LeaseMeta::getName).doesNotContain(lease.name());
        }
    }
}
