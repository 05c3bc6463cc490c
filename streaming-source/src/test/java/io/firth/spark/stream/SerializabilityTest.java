package io.firth.spark.stream;

import static io.firth.spark.testing.TestSpark.SPARK;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.connect.SparkReleases;
import io.firth.spark.races.Races;
import io.firth.spark.scan.FirthScan;
import io.firth.spark.testing.PlainSession;
import io.firth.spark.testing.TestSpark;
import io.firth.spark.testing.TestTable;
import io.firth.spark.types.Scala;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@code -Draces.seed} and {@code -Draces.statements} give other and longer histories. */
@Tag("slow")
class SerializabilityTest {
    private static final long SEED = Long.getLong("races.seed", 1);
    private static final int STATEMENTS = Integer.getInteger("races.statements", 60);

    private static Races race(SparkSession session, java.util.function.Predicate<Races> goesOn) throws Exception {
        Races races =
                new Races(session, TestSpark.connection(), TestTable.unused().name(), SEED);
        races.run(TestSpark.scratch(), Duration.ofMillis(600), () -> goesOn.test(races));
        return races;
    }

    @Test
    void racingWritersLeaveASerialHistoryAndNoStatementIsRefused() throws Exception {
        Races races = race(SPARK, running -> running.committedStatements() < STATEMENTS);
        assertThat(races.violations()).isEmpty();
        assertThat(races.refusedStatements()).isZero();
    }

    @Test
    void withoutTheExtensionsThoseThatLoseAreRefusedAndLeaveNothing() throws Exception {
        Races races = race(
                PlainSession.SPARK,
                running -> running.committedStatements() < STATEMENTS / 2 || running.refusedStatements() == 0);
        assertThat(races.violations()).isEmpty();
    }

    /** Hides each scan from the commit, which then takes the statement for a write that read nothing. */
    private static final class HideReads extends Rule<LogicalPlan> {
        @Override
        public LogicalPlan apply(LogicalPlan plan) {
            if (plan instanceof DataSourceV2ScanRelation relation && relation.scan() instanceof FirthScan scan) {
                Object plain = Proxy.newProxyInstance(
                        Scan.class.getClassLoader(),
                        new Class<?>[] {Scan.class},
                        (proxy, method, arguments) -> method.getName().equals("equals")
                                ? proxy == arguments[0]
                                : method.invoke(scan, arguments));
                return SparkReleases.copy(relation, Map.of("scan", plain));
            }
            return plan.mapChildren(this::apply);
        }
    }

    @Test
    void theCheckerFindsFaultWhenValidationIsOff() throws Exception {
        SparkSession session = SPARK.newSession();
        session.experimental().extraOptimizations_$eq(Scala.seq(List.of(new HideReads())));
        assertThat(race(session, running -> running.committedStatements() < 40).violations())
                .anyMatch(violation -> violation.contains("but had read"))
                .anyMatch(violation -> violation.contains("must come before"));
    }
}
