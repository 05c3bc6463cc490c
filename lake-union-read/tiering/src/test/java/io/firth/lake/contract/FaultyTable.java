package io.firth.lake.contract;

import static io.firth.lake.contract.LakeTesting.CLUSTER;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;

import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.FaultyFolder;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** A table whose lake is in a {@link FaultyFolder}, with the rows that it should have. */
final class FaultyTable implements AutoCloseable {
    final FaultyFolder folder;
    final TablePath path;

    private final LakeTesting lakes;
    private final boolean keyed;
    private final Map<Object, Row> expected = new TreeMap<>();
    private long nextId;

    FaultyTable(LakeTesting lakes, boolean keyed) throws IOException {
        this(lakes, keyed, true);
    }

    /** No fault can be set in it. */
    static FaultyTable withoutFaults(LakeTesting lakes, boolean keyed) throws IOException {
        return new FaultyTable(lakes, keyed, false);
    }

    private FaultyTable(LakeTesting lakes, boolean keyed, boolean faulty) throws IOException {
        this.lakes = lakes;
        this.keyed = keyed;
        folder = FaultyFolder.in(CLUSTER.scratch());
        path = lakes.create(TestTables.with(
                keyed ? TestTables.KEYED : TestTables.LOG,
                "bucket.num=2",
                "bucket.key=id",
                "table.datalake.location=" + (faulty ? lakes.locationIn(folder) : lakes.newLocation())));
    }

    /** Adds rows. In a keyed table it also updates and deletes some of those that the last call added. */
    void change(int count) {
        long first = keyed ? Math.max(0, nextId - count / 2) : nextId;
        List<Row> written = rows(first, nextId + count, "after " + nextId);
        CLUSTER.write(path, written);
        written.forEach(row -> expected.put(row.get(0), row));
        if (keyed && nextId > 0) {
            List<Row> deleted = rows(first - count / 4, first, "");
            CLUSTER.delete(path, deleted);
            deleted.forEach(row -> expected.remove(row.get(0)));
        }
        nextId += count;
    }

    List<Row> expected() {
        return new ArrayList<>(expected.values());
    }

    /** The union is the table, and the lake is one of these states of it, never a mix. */
    void assertWhole(List<List<Row>> states) {
        assertSameRows(CLUSTER.read(path), expected());
        List<Row> lake = lakes.lakeOnly(path);
        assertSameRows(
                lake,
                states.stream()
                        .filter(state -> state.size() == lake.size())
                        .findAny()
                        .orElse(expected()));
    }

    /** A fresh worker's round brings the lake up to date. */
    void assertRecovers() throws Exception {
        change(12);
        lakes.tier(path);
        lakes.assertTiered(path, expected());
    }

    @Override
    public void close() {
        folder.close();
        CLUSTER.admin().dropTable(path);
    }
}
