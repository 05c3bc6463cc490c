package io.firth.spark.table;

import static io.firth.spark.testing.TestSpark.assertFails;
import static io.firth.spark.testing.TestSpark.sql;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.TestTable;
import io.firth.spark.testing.TestTable.Storage;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What the procedures for tables change shows through Spark's cache. */
class CachedProceduresTest {
    @AfterEach
    void clear() {
        sql("CLEAR CACHE");
    }

    @Test
    void aRoundShowsInACachedLake() {
        TestTable t = TestTable.create(Storage.PAIMON, "k INT");
        t.insert("VALUES (1)");
        t.sql("CACHE TABLE {t$lake}");
        t.tier();
        assertThat(t.sql("SELECT * FROM {t$lake}")).containsExactly("1");
    }

    @Test
    void retentionShowsInACachedTable() {
        TestTable t = TestTable.create("k INT", "table.log.ttl=1ms");
        t.insert("VALUES (1)");
        t.sql("CACHE TABLE {t}");
        t.expire();
        assertThat(t.rows()).isEmpty();
    }

    @Test
    void aCachedVersionFollowsItsLease() {
        TestTable t = TestTable.create("k INT");
        String version = "SELECT * FROM {t} VERSION AS OF '" + t.name() + "'";
        t.call("acquire_lease", t.name(), "1d");
        assertThat(t.query(version).cache().count()).isZero();
        t.insert("VALUES (1)");
        t.call("acquire_lease", t.name(), "1d");
        assertThat(t.sql(version)).containsExactly("1");
        t.call("release_lease");
        assertFails(() -> t.sql(version), "lease");
    }
}
