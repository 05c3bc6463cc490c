package io.firth.spark.scan;

import static io.firth.spark.testing.TestSpark.SPARK;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.testing.PlainSession;
import io.firth.spark.testing.RacingTables;
import io.firth.spark.testing.TestSpark;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;

/** A query sees one moment, with the extensions or without. */
class QueryMomentTest {
    @Test
    void allScansOfAQueryReadOneMoment() {
        try (RacingTables tables = new RacingTables()) {
            String query = """
                    SELECT (SELECT count(*) FROM %s) - (SELECT count(a.n) FROM %1$s a JOIN %1$s b ON a.n = b.k),
                        (SELECT count(n) FROM `%1$s$changelog`) - (SELECT count(n) FROM %s) BETWEEN 0 AND 1""".formatted(tables.first.name(), tables.second.name());
            for (SparkSession session : List.of(SPARK, PlainSession.SPARK, SPARK, PlainSession.SPARK)) {
                assertThat(TestSpark.rows(session.sql(query))).containsExactly("0|true");
            }
        }
    }
}
