package io.firth.spark.scan;

import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.restartNode;
import static io.firth.spark.testing.TestSpark.sql;
import static io.firth.spark.testing.TestTable.KEYED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.firth.spark.testing.TestTable;
import io.firth.spark.testing.TestTable.Storage;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("slow")
class TimeTravelTest {
    @ParameterizedTest
    @CsvSource({"NO_LAKE, ''", "NO_LAKE, primary.key=k", "PAIMON, ''", "PAIMON, primary.key=k"})
    void aTimestampOrALeaseShowsTheTableAsItWas(Storage storage, String key) {
        TestTable t = TestTable.create(storage, "k INT, v STRING", key);
        t.insert("VALUES (1, 'then')");
        t.tier();
        t.insert("VALUES (2, 'then')");
        String then = "SELECT %s FROM {t} TIMESTAMP AS OF timestamp_millis("
                + t.sql("SELECT unix_millis(max(_commit_timestamp)) FROM {t$changelog}")
                        .get(0) + ")";
        t.call("acquire_lease", t.name(), "1h");
        t.sql("INSERT OVERWRITE {t} VALUES (1, 'now'), (3, 'now'), (4, 'now')");
        t.tier();
        assertThat(t.sql(then.formatted("*"))).containsExactly("1|then", "2|then");
        assertThat(t.sql(then.formatted("count(*)"))).containsExactly("2");

        t.sql("ALTER TABLE {t} SET TBLPROPERTIES ('table.log.ttl' = '1ms')");
        t.expire();
        restartNode();
        String pinned = " FROM {t} VERSION AS OF '" + t.name() + "'";
        assertThat(t.sql("SELECT *" + pinned)).containsExactly("1|then", "2|then");
        assertThat(t.sql("SELECT v" + pinned + " WHERE k = 1")).containsExactly("then");
        assertThat(sql("SELECT `table`, kind FROM sys.leases WHERE name = '" + t.name() + "'"))
                .containsExactly("default." + t.name() + "|named");

        sql("CALL sys.release_lease('" + t.name() + "')");
        t.expire();
        assertFails(() -> t.sql("SELECT *" + pinned), "no lease '" + t.name() + "'");
        assertFails(() -> t.sql(then.formatted("*")), "expired");
        assertFails(() -> t.sql("SELECT * FROM {t} TIMESTAMP AS OF '2000-01-01'"), "did not exist");
    }

    @Test
    void aScansLeaseIsRenewedWhileItsQueryRunsAndLapsesAfterwards() throws Exception {
        TestTable t = TestTable.create("k BIGINT", KEYED, "bucket.num=1");
        t.insert("VALUES (1)");
        String leases = "SELECT unix_millis(expires_at) FROM sys.leases WHERE `table` = 'default." + t.name() + "'";
        SPARK.udf()
                .register(
                        "blocked",
                        (UDF1<Long, Long>) value -> Gate.OPEN.await(1, TimeUnit.MINUTES) ? value : null,
                        DataTypes.LongType);
        CompletableFuture<List<String>> query = CompletableFuture.supplyAsync(
                () -> t.sql("SELECT blocked(k) FROM {t} WITH ('scan.lease.duration' = '3s')"));
        long first = Long.parseLong(
                await().until(() -> sql(leases), found -> !found.isEmpty()).get(0));
        await().atMost(Duration.ofSeconds(30))
                .until(() -> sql(leases), found -> !found.isEmpty() && Long.parseLong(found.get(0)) > first + 3000);
        Gate.OPEN.countDown();
        assertThat(query.get()).containsExactly("1");
        await().atMost(Duration.ofSeconds(30)).until(() -> sql(leases).isEmpty());
    }

    private static final class Gate {
        static final CountDownLatch OPEN = new CountDownLatch(1);
    }
}
