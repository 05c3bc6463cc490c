package io.firth.spark.model;

import static io.firth.spark.model.TableModel.key;
import static io.firth.spark.testing.TestSpark.SPARK;
import static io.firth.spark.testing.TestSpark.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.spark.model.TableModel.Column;
import io.firth.spark.testing.TestSpark;
import io.firth.spark.testing.TestTable;
import io.firth.table.TablePath;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Changes a table's rows and columns at random, with rounds, restarts, restores and purges in between, and compares it
 * with a model after each step.
 */
@Tag("slow")
class RandomChangesTest {
    private static final int STEPS = Integer.getInteger("firth.steps", 30);
    private static final int KEYS = 12;

    private final List<String> done = new ArrayList<>();
    private final NavigableMap<Long, TableModel> versions = new TreeMap<>();
    private TableModel model = new TableModel();
    private Random random;
    private TestTable t;
    private boolean keyed;
    private int lastId;

    @ParameterizedTest
    @CsvSource({
        "'', false, false",
        "'', true, true",
        "paimon, false, true",
        "paimon, true, false",
        "iceberg, false, false",
        "iceberg, true, true",
        "delta, false, true",
        "delta, true, false"
    })
    void theTableFollowsItsModel(String lake, boolean withKey, boolean partitioned) {
        long seed =
                Long.getLong("firth.seed", 1) * 1000 + List.of(lake, withKey).hashCode() % 1000;
        random = new Random(seed);
        keyed = withKey;
        boolean byDay = partitioned ^ (Long.getLong("firth.seed", 1) % 2 == 0);
        t = new TestTable(
                TestTable.create(
                                "k INT, at TIMESTAMP, a INT, s STRUCT<b: INT>" + (byDay ? " / days(at)" : ""),
                                keyed ? "primary.key=k,at" : "",
                                lake.isEmpty() ? "" : "table.datalake.format=" + lake,
                                "table.datalake.freshness=1d",
                                "bucket.num=2")
                        .name(),
                !lake.isEmpty());
        model.columns.addAll(List.of(new Column(++lastId, "a", false, false), new Column(++lastId, "b", true, false)));
        List<Runnable> steps = List.of(
                this::insert,
                this::insert,
                this::insert,
                this::delete,
                this::delete,
                this::update,
                this::update,
                this::merge,
                this::overwrite,
                this::changeColumn,
                this::changeColumn,
                this::changeColumn,
                this::changeColumn,
                this::tier,
                this::tier,
                this::tier,
                this::restore,
                this::readVersion,
                this::interrupt,
                () -> run("CALL sys.rescale('%s', %d)".formatted(t.name(), 1 + random.nextInt(4))),
                this::purge);
        try {
            for (int step = 0; step < STEPS; step++) {
                any(step < 2 ? steps.subList(0, 1) : steps).run();
                assertThat(t.sql("SELECT " + model.selection() + " FROM {t}")).isEqualTo(model.expected());
                versions.put(
                        TestSpark.cluster("firth")
                                .describe(TestSpark.cluster("firth")
                                        .table(TablePath.parse(t.name()))
                                        .id())
                                .getCommit(),
                        model.copy());
            }
            assertThat(t.sql("SELECT count(*) FROM {t}")).containsExactly("" + model.rows.size());
            tier();
        } catch (Exception | AssertionError e) {
            throw new AssertionError("After:\n" + String.join("\n", done), e);
        }
    }

    private <T> T any(List<T> some) {
        return some.get(random.nextInt(some.size()));
    }

    private void run(String statement) {
        done.add(statement);
        t.sql(statement);
    }

    /** Few values, so that a log table has equal rows. */
    private List<Map<Integer, Long>> newRows(int from, int to) {
        return random.ints(4, from, to)
                .distinct()
                .mapToObj(key -> {
                    Map<Integer, Long> row = new HashMap<>(Map.of(TableModel.KEY, (long) key));
                    model.columns.stream()
                            .filter(column -> random.nextInt(4) > 0)
                            .forEach(column ->
                                    row.put(column.id(), random.nextInt(2) * (column.wide() ? 5_000_000_000L : 1)));
                    return row;
                })
                .toList();
    }

    private void add(List<Map<Integer, Long>> rows) {
        for (Map<Integer, Long> row : rows) {
            model.rows.removeIf(old -> keyed && key(old) == key(row));
            model.rows.add(row);
        }
    }

    private void insert() {
        List<Map<Integer, Long>> rows = newRows(0, KEYS);
        run("INSERT INTO {t} BY NAME " + model.query(rows));
        add(rows);
    }

    private void delete() {
        Column column = any(model.columns);
        int rest = random.nextInt(3);
        run("DELETE FROM {t} WHERE k %% 3 = %d AND NOT (%s <=> 1)".formatted(rest, column.path()));
        model.rows.removeIf(row -> key(row) % 3 == rest && !Long.valueOf(1).equals(row.get(column.id())));
    }

    private void update() {
        Column column = any(model.columns);
        int from = random.nextInt(KEYS);
        run("UPDATE {t} SET %s = coalesce(%<s, 0) + 1 WHERE k >= %d".formatted(column.path(), from));
        model.rows.stream().filter(row -> key(row) >= from).forEach(row -> row.merge(column.id(), 1L, Long::sum));
    }

    private void merge() {
        List<Map<Integer, Long>> rows = newRows(0, KEYS);
        run(
                "MERGE INTO {t} t USING (" + model.query(rows)
                        + ") n ON t.k = n.k WHEN MATCHED AND t.k < 4 THEN DELETE WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *");
        for (Map<Integer, Long> row : rows) {
            long matches =
                    model.rows.stream().filter(old -> key(old) == key(row)).count();
            model.rows.removeIf(old -> key(old) == key(row));
            for (long i = matches == 0 ? 1 : key(row) < 4 ? 0 : matches; i > 0; i--) {
                model.rows.add(new HashMap<>(row));
            }
        }
    }

    private void overwrite() {
        boolean whole = random.nextInt(3) == 0;
        List<Map<Integer, Long>> rows = newRows(3, 7);
        done.add("overwrite " + whole + " " + model.query(rows));
        SPARK.sql(model.query(rows))
                .write()
                .mode("overwrite")
                .options(whole ? Map.of() : Map.of("replaceWhere", "k BETWEEN 3 AND 6"))
                .saveAsTable(t.name());
        model.rows.removeIf(row -> whole || (key(row) >= 3 && key(row) <= 6));
        add(rows);
    }

    /** Few names, so that they come back. */
    private void changeColumn() {
        Column column = any(model.columns);
        int place = model.columns.indexOf(column);
        List<Column> siblings = model.columns.stream()
                .filter(other -> other.nested() == column.nested())
                .toList();
        Optional<String> free = Stream.of("a", "b", "c")
                .filter(name ->
                        siblings.stream().noneMatch(other -> other.name().equals(name)))
                .findFirst();
        int kind = random.nextInt(5);
        if (kind == 0 && siblings.size() > 1) {
            run("ALTER TABLE {t} DROP COLUMN " + column.path());
            model.columns.remove(column);
        } else if (kind <= 1 && free.isPresent()) {
            Column added = new Column(++lastId, free.get(), column.nested(), false);
            boolean first = random.nextBoolean();
            run("ALTER TABLE {t} ADD COLUMN " + added.path() + " INT" + (first ? " FIRST" : ""));
            model.columns.add(first ? 0 : model.columns.size(), added);
        } else if (kind == 2 && free.isPresent()) {
            run("ALTER TABLE {t} RENAME COLUMN " + column.path() + " TO " + free.get());
            model.columns.set(place, new Column(column.id(), free.get(), column.nested(), column.wide()));
        } else if (kind == 3) {
            run("ALTER TABLE {t} ALTER COLUMN " + column.path() + " TYPE BIGINT");
            model.columns.set(place, new Column(column.id(), column.name(), column.nested(), true));
        } else {
            run("ALTER TABLE {t} ALTER COLUMN " + column.path() + " FIRST");
            model.columns.add(0, model.columns.remove(place));
        }
    }

    private void tier() {
        if (t.hasLake()) {
            done.add("tier");
            t.tier();
            assertThat(t.sql("SELECT " + model.selection() + " FROM {t$lake}")).isEqualTo(model.expected());
        }
    }

    private void readVersion() {
        if (!versions.isEmpty()) {
            long version = any(List.copyOf(versions.keySet()));
            TableModel then = versions.get(version);
            done.add("read version " + version);
            assertThat(t.sql("SELECT " + then.selection() + " FROM {t} VERSION AS OF " + version))
                    .isEqualTo(then.expected());
        }
    }

    /** A column stays as wide as it is, and one that was dropped comes back as a new one. */
    private void restore() {
        if (versions.isEmpty()) {
            return;
        }
        long version = any(List.copyOf(versions.keySet()));
        run("RESTORE TABLE {t} TO VERSION AS OF " + version);
        TableModel restored = versions.get(version).copy();
        restored.columns.replaceAll(then -> model.columns.stream()
                .filter(now -> now.id() == then.id())
                .findFirst()
                .map(now -> new Column(then.id(), then.name(), then.nested(), now.wide()))
                .orElseGet(() -> {
                    int id = ++lastId;
                    restored.rows.stream()
                            .filter(row -> row.containsKey(then.id()))
                            .forEach(row -> row.put(id, row.get(then.id())));
                    return new Column(id, then.name(), then.nested(), then.wide());
                }));
        model = restored;

        // Those that were added at the end soon after the version stay, and are null.

        for (String name : List.of("a", "b", "c")) {
            if (List.of(t.query("SELECT * FROM {t}").columns()).contains(name)
                    && model.columns.stream().noneMatch(column -> column.path().equals(name))) {
                assertThat(t.sql("SELECT count(" + name + ") FROM {t}")).containsExactly("0");
                run("ALTER TABLE {t} DROP COLUMN " + name);
            }
        }
    }

    private void interrupt() {
        boolean dropped = random.nextBoolean();
        if (dropped) {
            run("DROP TABLE {t}");
        }
        done.add("restart");
        TestSpark.restartNode();
        if (dropped) {
            run("UNDROP TABLE {t}");
        }
    }

    private void purge() {
        run("CALL sys.purge('" + t.name() + "')");
        versions.clear();
    }
}
