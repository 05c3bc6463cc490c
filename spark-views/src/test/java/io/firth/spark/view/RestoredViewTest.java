package io.firth.spark.view;

import static io.firth.spark.testing.TestSpark.sql;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.client.rpc.Cluster;
import io.firth.lake.format.HadoopSettings;
import io.firth.node.backup.Backup;
import io.firth.node.backup.BackupFolder;
import io.firth.node.backup.Restore;
import io.firth.node.backup.TableChoice;
import io.firth.spark.testing.TestSpark;
import io.firth.table.TablePath;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A view that is restored from a backup goes on from its last refresh, with the changes that were waiting for it. */
@Tag("slow")
class RestoredViewTest {
    private static final String LAKE = "'table.datalake.enabled' = 'true', 'table.datalake.freshness' = '1000d'";
    private static final String QUERY =
            "SELECT k, sum(v * w) AS total FROM saved.facts JOIN saved.weights USING (k) GROUP BY k";

    private static void tier() {
        List.of("facts", "weights")
                .forEach(name -> TestSpark.connection().admin().tier(new TablePath("saved", name)));
    }

    private static void dropAndRestore() throws IOException {
        Cluster cluster = TestSpark.cluster("firth");
        Supplier<Configuration> hadoop = HadoopSettings.lazily(Map.of());
        BackupFolder folder = new BackupFolder(TestSpark.scratch().toString(), hadoop.get());
        int number = new Backup(cluster, folder, hadoop, table -> {})
                .take(new TableChoice(List.of(new TablePath("saved", "totals"))), false, OptionalInt.empty())
                .number();
        TestSpark.connection().admin().dropDatabase("saved", true);
        new Restore(folder, number, TableChoice.ALL).into(cluster, hadoop, table -> {});
    }

    private static String refresh() {
        sql("REFRESH MATERIALIZED VIEW saved.totals");
        assertThat(sql("TABLE saved.totals")).isEqualTo(sql(QUERY));
        Cluster cluster = TestSpark.cluster("firth");
        return cluster.describe(cluster.table(new TablePath("saved", "totals")).id())
                .getView()
                .getFullReason();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void itIsIncrementalUnlessALogTablesLakeHasMovedOn(boolean tieredSince) throws IOException {
        sql("CREATE DATABASE saved");
        sql("CREATE TABLE saved.facts (k INT, v INT) TBLPROPERTIES (" + LAKE + ")");
        sql("CREATE TABLE saved.weights (k INT, w INT) TBLPROPERTIES ('primary.key' = 'k', " + LAKE + ")");
        sql("INSERT INTO saved.facts VALUES (1, 1), (2, 2)");
        sql("INSERT INTO saved.weights VALUES (1, 10), (2, 20)");
        tier();
        sql("CREATE MATERIALIZED VIEW saved.totals AS " + QUERY);
        sql("INSERT INTO saved.facts VALUES (1, 3)");
        sql("INSERT INTO saved.weights VALUES (1, 100)");
        if (tieredSince) {
            tier();
        }

        dropAndRestore();
        assertThat(sql("TABLE saved.totals")).containsExactly("1|10", "2|40");
        assertThat(refresh())
                .isEqualTo(tieredSince ? "it was restored from a backup, or its cluster was recovered" : "");
        sql("INSERT INTO saved.weights VALUES (2, 200)");
        assertThat(refresh()).isEmpty();
        TestSpark.connection().admin().dropDatabase("saved", true);
    }
}
