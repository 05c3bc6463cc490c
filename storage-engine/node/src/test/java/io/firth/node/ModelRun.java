package io.firth.node;

import static io.firth.testing.Rows.assertSameRows;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import io.firth.client.UpsertWriter;
import io.firth.client.rpc.Operations;
import io.firth.client.write.RowWriter;
import io.firth.lake.Plan;
import io.firth.lake.plan.Version;
import io.firth.table.ChangeType;
import io.firth.table.Predicate;
import io.firth.table.Row;
import io.firth.testing.RandomValues;
import io.firth.testing.Rows;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;

/**
 * Applies random actions to a node and to a model of its tables. A new action is a method and a line in {@link
 * #actions}.
 */
final class ModelRun {
    private static final int GROUPS = 4;

    private interface Body {
        void run(ModelTable table) throws IOException;
    }

    private record Action(String name, int weight, Body body) {}

    private record Frozen(ModelTable table, Plan plan, List<Row> rows) {}

    private record OpenWriter(int[] columns, RowWriter writer) {}

    private final TestNode node;
    private final TestBackups backups;
    private final Random random;
    private final RandomValues choice;
    private final ModelData data;
    private final List<ModelTable> tables;
    private final List<ModelCommit> open = new ArrayList<>();
    private final List<Frozen> frozen = new ArrayList<>();
    private final List<ModelVersion> versions = new ArrayList<>();
    private final Map<ModelTable, OpenWriter> writers = new HashMap<>();
    private final List<String> history = new ArrayList<>();

    ModelRun(TestNode node, TestBackups backups, ModelKinds kinds, long seed) {
        this.backups = backups;
        this.node = node;
        random = new Random(seed);
        choice = new RandomValues(random);
        data = new ModelData(random);
        tables = kinds.tables().stream()
                .map(kind -> new ModelTable(node.spec(node.create(kind))))
                .toList();
        tables.forEach(this::openWriter);
    }

    private List<Action> actions() {
        return List.of(
                new Action("write", 40, this::write),
                new Action("write with an earlier writer", 14, this::writeWithEarlierWriter),
                new Action("add a column", 10, this::addColumn),
                new Action("note the time", 12, table -> versions.add(ModelVersion.take(node, table, false))),
                new Action("take a lease", 8, table -> versions.add(ModelVersion.take(node, table, true))),
                new Action("travel", 14, table -> travel(random.nextInt(3) == 0)),
                new Action("replay the changelog", 6, this::replay),
                new Action(
                        "stage",
                        40,
                        table -> open.add(new ModelCommit(node.connection().cluster(), table, data, random))),
                new Action("commit", 32, table -> finish(commit -> commit.commit(now()))),
                new Action("abort", 6, table -> finish(ModelCommit::abort)),
                new Action("drop a partition", 8, this::dropPartition),
                new Action("rescale", 12, table -> node.admin().rescale(table.path, 1 + random.nextInt(5))),
                new Action("move buckets", 14, this::moveBuckets),
                new Action("tier", 36, this::tier),
                new Action("enable the lake", 1, this::enableLake),
                new Action("expire", 24, this::expire),
                new Action("back up and restore", 12, this::backUpAndRestore),
                new Action("freeze", 14, this::freeze),
                new Action("thaw", 10, table -> thaw()),
                new Action("restart", 1, table -> restart(false)),
                new Action("crash", 2, table -> restart(true)));
    }

    void run(int steps) {
        List<Action> weighted = actions().stream()
                .flatMap(action -> Collections.nCopies(action.weight(), action).stream())
                .toList();
        try {
            for (int step = 0; step < steps; step++) {
                Action action = choice.oneOf(weighted);
                ModelTable table = choice.oneOf(tables);
                history.add(step + ": " + action.name() + " on " + table);
                action.body().run(table);
                check(table);
            }
            history.add("the last crash");
            restart(true);
            while (!frozen.isEmpty()) {
                thaw();
            }
            while (!versions.isEmpty()) {
                travel(true);
            }
            tables.forEach(this::replay);
        } catch (IOException | RuntimeException | AssertionError e) {
            throw new AssertionError(
                    e.getMessage() + "\nAfter:\n"
                            + String.join("\n", history.subList(Math.max(0, history.size() - 40), history.size())),
                    e);
        }
    }

    private long now() {
        return node.clock().millis();
    }

    private void check(ModelTable table) {
        List<Row> actual = node.read(table.path);
        table.learnIds(actual);
        assertSameRows(actual, table.rows());
        assertThat(node.count(table.path, Version.NOW)).isEqualTo(actual.size());
        ModelData.Query query = data.query(table);
        history.add("    query " + table.path + " " + query);
        assertSameRows(
                node.read(table.path, query.refine(node.scan(table.path), table)), query.answer(table, table.rows()));
    }

    private void backUpAndRestore(ModelTable table) throws IOException {
        backups.take(table.path);
        TestNode other = backups.restoreElsewhere();
        assertSameRows(other.read(table.path), table.rows());
        assertThat(other.count(table.path, Version.NOW)).isEqualTo(table.rows().size());
        assertThat(TestBackups.log(other, table.path)).isEqualTo(TestBackups.log(node, table.path));
        other.admin().dropTable(table.path);
    }

    private void write(ModelTable table) {
        int[] columns = table.spec.keyed() ? data.columns(table) : table.spec.allColumns();
        List<ModelTable.Change> changes = data.changes(table, columns, false);
        if (table.spec.keyed()) {
            try (UpsertWriter writer = node.connection()
                    .table(table.path)
                    .newUpsertWriter(table.spec.names(columns).toArray(String[]::new))) {
                for (ModelTable.Change change : changes) {
                    if (change.type() == ChangeType.DELETE) {
                        writer.delete(Rows.project(change.row(), table.spec.primaryKey()));
                    } else {
                        writer.upsert(change.row());
                    }
                }
            }
        } else {
            node.write(table.path, Lists.transform(changes, ModelTable.Change::row));
        }
        table.apply(changes, now());
    }

    private void openWriter(ModelTable table) {
        int[] columns = data.columns(table);
        writers.put(
                table,
                new OpenWriter(columns, RowWriter.direct(node.connection().cluster(), table.spec, columns)));
    }

    private void writeWithEarlierWriter(ModelTable table) {
        OpenWriter earlier = writers.get(table);
        List<ModelTable.Change> changes = data.changes(table, earlier.columns(), true);
        table.send(changes, earlier.writer());
        table.apply(changes, now());
        openWriter(table);
    }

    private void addColumn(ModelTable table) {
        node.admin().addColumns(table.path, data.newColumn(table));
        table.spec = node.spec(table.path);
    }

    private void travel(boolean lastTime) {
        if (!versions.isEmpty()) {
            int index = random.nextInt(versions.size());
            ModelVersion version = lastTime ? versions.remove(index) : versions.get(index);
            history.add("    read " + version.table() + " at " + version.time() + " " + version.lease());
            version.check(node, data.query(version.table()));
            if (lastTime && version.leased()) {
                node.admin().releaseLease(version.lease());
            }
        }
    }

    private void replay(ModelTable table) {
        if (table.keepsLog() || table.expiredAt == 0) {
            assertSameRows(ModelChangelog.replay(node, table.spec), table.rows());
        }
    }

    private void finish(Consumer<ModelCommit> outcome) {
        if (!open.isEmpty()) {
            ModelCommit commit = open.remove(random.nextInt(open.size()));
            outcome.accept(commit);
            check(commit.table());
        }
    }

    private void dropPartition(ModelTable table) {
        if (table.partitioned()) {
            String region = data.region();
            node.admin().dropPartition(table.path, Row.of(region));
            table.clear(Predicate.eq("region", region));
        }
    }

    private void moveBuckets(ModelTable table) {
        int from = 1 + random.nextInt(GROUPS);
        new Operations(node.connection().cluster())
                .moveBuckets(table.path, from, 1 + (from + random.nextInt(GROUPS - 1)) % GROUPS);
    }

    private void tier(ModelTable table) {
        if (table.hasLake) {
            node.admin().tier(table.path);
            assertSameRows(node.read(table.path, node.scan(table.path).lakeOnly()), table.rows());
        }
    }

    private void enableLake(ModelTable table) {
        node.admin().alterOptions(table.path, Map.of("table.datalake.enabled", "true"), List.of());
        table.hasLake = true;
    }

    private void expire(ModelTable table) {
        node.clock().advance(Duration.ofMinutes(10L * random.nextInt(4)));
        node.admin().expire(table.path);
        // How much a plan's lease spares depends on buckets, of which the model knows nothing.
        boolean leased = frozen.stream().anyMatch(plan -> plan.table().equals(table))
                || versions.stream()
                        .anyMatch(version -> version.leased() && version.table().equals(table));
        table.expire(now(), leased ? node.read(table.path) : List.of());
    }

    private void freeze(ModelTable table) {
        ModelData.Query query = data.query(table);
        frozen.add(new Frozen(
                table,
                query.refine(node.scan(table.path), table)
                        .leaseDuration(Duration.ofDays(1000))
                        .plan(),
                query.answer(table, table.rows())));
    }

    private void thaw() {
        if (!frozen.isEmpty()) {
            Frozen earlier = frozen.remove(random.nextInt(frozen.size()));
            history.add("    read an earlier plan of " + earlier.table());
            try (Plan plan = earlier.plan()) {
                assertSameRows(
                        node.read(earlier.table().path, plan.splits(1 + random.nextInt(50)), node.reader()),
                        earlier.rows());
            }
        }
    }

    private void restart(boolean crash) throws IOException {
        if (crash) {
            node.crash();
        } else {
            node.stop();
        }
        node.start();
        tables.forEach(this::check);
    }
}
