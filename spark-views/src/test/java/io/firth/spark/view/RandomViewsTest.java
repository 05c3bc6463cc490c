package io.firth.spark.view;

import static io.firth.spark.testing.TestSpark.sql;
import static io.firth.spark.testing.TestTable.KEYED;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import io.firth.spark.testing.TestTable;
import io.firth.spark.testing.TestTable.Storage;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Random queries over random changes: each view must equal its query, and get there incrementally. */
@Tag("slow")
class RandomViewsTest {
    /**
     * Every query, and every table here, has the columns a and b (INT), c (STRING) and t (TIMESTAMP). {@code {q}} is
     * another query.
     */
    private static final List<String> OPERATORS = List.of(
            "SELECT * FROM {q} WHERE a % 2 = {n} % 2 OR c IS NULL",
            "SELECT int(get_json_object(to_json(named_struct('x', b)), '$.x')) AS a, nullif(a, {n}) AS b, upper(c) AS c, t FROM {q}",
            "SELECT * FROM {q} UNION ALL SELECT * FROM {q}",
            "SELECT DISTINCT a, b % 2 AS b, c, t FROM {q}",
            "SELECT a, int(sum(b) + count(c)) AS b, min(c) AS c, max(t) AS t FROM {q} GROUP BY a",
            "SELECT int(count(*)) AS a, int(avg(b) * 4) AS b, c, min(t) AS t FROM {q} GROUP BY c HAVING count(*) > {n} % 3",
            "SELECT a, int(count(DISTINCT b) + count(DISTINCT c)) AS b, string(sum(DISTINCT b)) AS c, max(t) AS t FROM {q} GROUP BY a",
            "SELECT int(count(b)) AS a, max(b) AS b, string(avg(decimal(a))) AS c, min(t) AS t FROM {q}",
            "SELECT int(count(*)) AS a, int(sum(b)) AS b, max(c) AS c, window.start AS t FROM {q} GROUP BY window(t, '2 hours')",
            "SELECT a, int(sum(b)) AS b, 'hop' AS c, window.end AS t FROM {q} GROUP BY a, window(t, '3 hours', '1 hour')",
            "SELECT l.a, r.b, l.c, r.t FROM {q} l JOIN {q} r ON l.a = r.b",
            "SELECT r.a, l.b, r.c, l.t FROM {q} l LEFT JOIN {q} r ON l.a = r.a AND l.b <= r.b",
            "SELECT r.a, l.b, r.c, l.t FROM {q} l RIGHT JOIN {q} r ON l.c <=> r.c AND l.t = r.t",
            "SELECT l.a, r.b, coalesce(l.c, r.c) AS c, r.t FROM {q} l FULL JOIN {q} r ON l.b = r.a AND l.c = r.c",
            "SELECT l.a, r.b, l.c, r.t FROM {q} l CROSS JOIN (SELECT * FROM {q} WHERE a = {n}) r",
            "SELECT a, b, c, t FROM (SELECT a, b, c FROM {q}) NATURAL JOIN (SELECT a, c, t FROM {q})",
            "SELECT * FROM {q} l LEFT SEMI JOIN {q} r ON l.a = r.b AND l.t > r.t",
            "SELECT * FROM {q} l LEFT ANTI JOIN {q} r ON l.a = r.b AND l.c = r.c",
            "SELECT * FROM {q} WHERE a IN (SELECT b FROM {q} WHERE c = 'x') OR b = {n}",
            "SELECT * FROM {q} WHERE a NOT IN (SELECT b FROM {q} WHERE a = {n})",
            "SELECT * FROM {q} l WHERE NOT EXISTS (SELECT 1 FROM {q} r WHERE r.a = l.b AND r.c = l.c)",
            "SELECT * FROM {q} WHERE EXISTS (SELECT 1 FROM {q} WHERE a = {n} AND c = 'x')",
            "SELECT * FROM {q} l WHERE b >= (SELECT avg(b) FROM {q} r WHERE r.c = l.c)",
            "SELECT a, b, c, t FROM (SELECT *, row_number() OVER (PARTITION BY c ORDER BY b DESC, a, t) AS place FROM {q}) WHERE place <= 2",
            "SELECT a, place AS b, c, t FROM (SELECT *, rank() OVER (PARTITION BY a ORDER BY b) AS place FROM {q}) WHERE place <= 2",
            "SELECT * FROM {q} EXCEPT ALL SELECT * FROM {q}",
            "SELECT * FROM {q} EXCEPT SELECT * FROM {q}",
            "SELECT a, 0 AS b, c, timestamp_seconds(0) AS t FROM (SELECT a, c FROM {q} INTERSECT SELECT b, c FROM {q})",
            "SELECT a, explode(array(b, {n})) AS b, c, t FROM {q}");

    private static final int SEEDS = 2;
    private static final int KEYS = 24;

    static IntStream seeds() {
        return IntStream.range(0, SEEDS);
    }

    static IntStream moreSeeds() {
        return IntStream.range(SEEDS, Integer.getInteger("views.seeds", 150));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void aViewEqualsItsQuery(int seed) {
        new Trial(seed).run();
    }

    @Tag("soak")
    @ParameterizedTest
    @MethodSource("moreSeeds")
    void forManyMoreQueries(int seed) {
        new Trial(seed).run();
    }

    private static final class Trial {
        private final Random random;
        private final int seed;
        private final TestTable keyed =
                TestTable.create("k INT, a INT, b INT, c STRING, t TIMESTAMP", KEYED, "bucket.num=2");
        private final TestTable tiered = TestTable.create(
                Storage.PAIMON,
                "a INT, b INT, c STRING, t TIMESTAMP",
                "primary.key=a,b",
                "bucket.key=a",
                "bucket.num=1");
        private final TestTable log = TestTable.create("a INT, b INT, c STRING, t TIMESTAMP", "bucket.num=1");
        private final List<String> sources =
                Lists.newArrayList("(SELECT a, b, c, t FROM " + keyed.name() + ")", tiered.name(), log.name());

        Trial(int seed) {
            this.seed = seed;
            random = new Random(seed * 7919L);
        }

        private <T> T any(List<T> choices) {
            return choices.get(random.nextInt(choices.size()));
        }

        private String query(String operator, int depth) {
            return Pattern.compile("\\{[qn]}")
                    .matcher(operator)
                    .replaceAll(slot -> Matcher.quoteReplacement(
                            slot.group().equals("{n}")
                                    ? Integer.toString(random.nextInt(5))
                                    : random.nextInt(3) >= depth
                                            ? any(sources)
                                            : "(" + query(any(OPERATORS), depth - 1) + ")"));
        }

        private String number(boolean nullable) {
            return nullable && random.nextInt(7) == 0 ? "int(null)" : Integer.toString(random.nextInt(5));
        }

        private String values(int count, boolean withKey, boolean nullable) {
            return Stream.generate(() -> "(%s%s, %s, %s, timestamp_seconds(3600 * %s))"
                            .formatted(
                                    withKey ? random.nextInt(KEYS) + ", " : "",
                                    number(nullable),
                                    number(nullable),
                                    any(List.of("'x'", "'y'", "''", "string(null)")),
                                    number(true)))
                    .limit(count)
                    .collect(joining(", ", "VALUES ", ""));
        }

        private void change() {
            List<Runnable> changes = Lists.newArrayList(
                    () -> keyed.insert(values(5, true, true)),
                    () -> keyed.sql("DELETE FROM {t} WHERE a = " + number(false)),
                    () -> tiered.insert(values(4, false, false)),
                    () -> tiered.sql("DELETE FROM {t} WHERE b = " + number(false)),
                    () -> log.insert(values(3, false, true)),
                    tiered::tier,
                    () -> List.of(keyed, tiered, log)
                            .get(random.nextInt(3))
                            .call("rescale", Integer.toString(1 + random.nextInt(3))));
            Collections.shuffle(changes, random);
            changes.subList(0, 4).forEach(Runnable::run);
        }

        void run() {
            keyed.insert(values(16, true, true));
            tiered.insert(values(12, false, false));
            log.insert(values(8, false, true));
            Map<TestTable, String> views = new LinkedHashMap<>();
            for (int i = 0; i < 3; i++) {
                TestTable view = TestTable.unused();
                views.put(
                        view,
                        query(
                                OPERATORS.get((seed * 3 + i) * 4 % OPERATORS.size()),
                                seed < OPERATORS.size() / 3 ? 1 : 2));
                view.sql("CREATE MATERIALIZED VIEW {t} TBLPROPERTIES ('bucket.num' = '1') AS " + views.get(view));
                sources.add(view.name());
            }
            try {
                for (int round = 0; round < 2; round++) {
                    change();
                    views.forEach((view, query) -> {
                        assertThat(view.sql("REFRESH MATERIALIZED VIEW {t}").get(0))
                                .as(query)
                                .startsWith("incremental");
                        assertThat(view.rows()).as(query).isEqualTo(sql(query));
                    });
                }
            } finally {
                Lists.reverse(List.copyOf(views.keySet())).forEach(view -> view.sql("DROP MATERIALIZED VIEW {t}"));
            }
        }
    }
}
