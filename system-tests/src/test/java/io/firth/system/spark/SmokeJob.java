package io.firth.system.spark;

import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.Trigger;

/** What {@link SparkReleasesIT} submits: a little of everything that touches Spark's internals. */
public final class SmokeJob {
    private static SparkSession spark;

    private SmokeJob() {}

    private static void show(String label, String query) {
        System.out.println(label + ": "
                + spark.sql(query).collectAsList().stream()
                        .map(row -> row.mkString("|"))
                        .sorted()
                        .toList());
    }

    public static void main(String[] arguments) throws Exception {
        spark = SparkSession.builder().getOrCreate();
        spark.sql("USE firth.default");
        for (String format : List.of("paimon", "iceberg", "delta")) {
            spark.sql("""
                    CREATE TABLE %1$s TBLPROPERTIES ('primary.key' = 'id', 'bucket.num' = '2', 'table.datalake.enabled' = 'true',
                      'table.datalake.format' = '%1$s') AS SELECT id, 1L AS n, array(id) AS a FROM range(1000)""".formatted(format));
            spark.sql("CALL sys.tier('" + format + "')");
            spark.sql("INSERT INTO " + format + " (id, n) VALUES (5, 10), (1000, 10)");
            show(format, "SELECT count(*), sum(n), sum(a[0]) FROM " + format);
        }

        spark.sql("CALL sys.acquire_lease('paimon', 'before', '1h')");
        spark.sql("UPDATE paimon SET n = 3 WHERE id = 7");
        spark.sql("DELETE FROM paimon WHERE id BETWEEN 10 AND 19");
        spark.sql("""
                MERGE INTO paimon t USING (SELECT id FROM range(999, 1002)) s ON t.id = s.id
                WHEN MATCHED THEN UPDATE SET n = 0 WHEN NOT MATCHED THEN INSERT (id, n) VALUES (s.id, 100)""");
        spark.sql("SELECT 2000L AS id").writeTo("paimon").append();
        show("changed", "SELECT count(*), sum(n) FROM paimon");
        show("leased", "SELECT count(*), sum(n) FROM paimon VERSION AS OF 'before'");
        show("feed", "SELECT before.n, after.n FROM `paimon$binlog` WHERE _change_type = 'update' AND after.id = 7");

        String join = "SELECT sum(n) FROM range(4, 8) JOIN paimon USING (id)";
        show("join", join);
        System.out.println("by lookups: "
                + spark.sql("EXPLAIN " + join).head().getString(0).contains("FirthLookupJoin"));

        spark.sql(
                "CREATE MATERIALIZED VIEW sums AS SELECT p.n, sum(double(d.n)) AS total, max(p.id) AS top FROM paimon p LEFT JOIN delta d USING (id) GROUP BY 1");
        spark.sql(
                "CREATE MATERIALIZED VIEW best AS SELECT n FROM (SELECT n, row_number() OVER (ORDER BY top DESC) AS place FROM sums) WHERE place < 3");
        spark.sql("DELETE FROM paimon WHERE id = 2000");
        for (String view : List.of("sums", "best")) {
            System.out.println(view + ": "
                    + spark.sql("REFRESH MATERIALIZED VIEW " + view).head().getString(0));
        }
        show("view", "SELECT * FROM best");

        spark.sql("CREATE TABLE visits (uid INT, day CHAR(3)) PARTITIONED BY (day)");
        spark.sql("INSERT INTO visits VALUES (1, 'a'), (2, 'a'), (1, 'b'), (3, 'c')");
        spark.sql("INSERT OVERWRITE visits PARTITION (day = 'b') VALUES (4), (1)");
        spark.sql("DELETE FROM visits WHERE day = 'c'");
        show("bitmap", "SELECT sys.rbm32_cardinality(sys.rbm32_build(collect_list(uid))) FROM visits");

        spark.sql("CREATE TABLE totals (n BIGINT, count BIGINT) TBLPROPERTIES ('primary.key' = 'n')");
        for (int run = 0; run < 2; run++) {
            spark.readStream()
                    .table("iceberg")
                    .groupBy("n")
                    .count()
                    .writeStream()
                    .outputMode("update")
                    .option("checkpointLocation", "checkpoint")
                    .trigger(Trigger.AvailableNow())
                    .toTable("totals")
                    .awaitTermination();
            spark.sql("INSERT INTO iceberg (id, n) VALUES (3000, 10)");
        }
        show("stream", "SELECT * FROM totals");
        if (!spark.version().startsWith("4.0.")
                && !spark.sql("SHOW PROCEDURES IN sys")
                        .collectAsList()
                        .toString()
                        .contains("tier")) {
            throw new IllegalStateException("The procedures are not listed.");
        }
        spark.stop();
    }
}
