package io.firth.lake.tiering;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.firth.client.rpc.Cluster;
import io.firth.proto.TableMeta;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Schema;
import io.firth.table.TableDefinition;
import io.firth.testing.TestCluster;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class TakeoverTest {
    @RegisterExtension
    static final TestCluster CLUSTER = new TestCluster();

    private final Cluster cluster = CLUSTER.connection().cluster();

    private static long create(boolean withLake) {
        TableDefinition definition = new TableDefinition(
                new Schema(List.of(Field.of("v", DataType.INT))),
                List.of(),
                Map.of("table.datalake.enabled", String.valueOf(withLake)),
                "");
        return CLUSTER.spec(CLUSTER.create(definition)).id();
    }

    private String ownerOf(long tableId) {
        return cluster.tiering(tableId).getOwner();
    }

    @Test
    void aJobHasTheLakesThatItWantsUntilItEnds() {
        long wanted = create(true);
        long other = create(true);
        long withoutLake = create(false);

        try (Takeover job =
                new Takeover(cluster, "job", table -> table.getId() == wanted || table.getId() == withoutLake)) {
            assertThat(job.tables()).extracting(TableMeta::getId).containsExactly(wanted);
            assertThat(ownerOf(wanted)).isEqualTo("job");
            assertThat(ownerOf(other)).isEqualTo(TieringWorker.NODES);
        }

        assertThat(ownerOf(wanted)).isEqualTo(TieringWorker.NODES);
    }

    @Test
    void aSecondJobGetsATableOnlyOnceTheFirstHasEnded() {
        long id = create(true);
        Takeover first = new Takeover(cluster, "first", table -> table.getId() == id);

        try (Takeover second = new Takeover(cluster, "second", table -> table.getId() == id)) {
            assertThat(second.tables()).hasSize(1);
            assertThat(ownerOf(id)).isEqualTo("first");

            first.close();

            await().until(() -> ownerOf(id).equals("second"));
        }
    }
}
