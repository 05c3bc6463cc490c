package io.firth.spark.testing;

import io.firth.client.UpsertWriter;
import io.firth.table.Row;
import io.firth.table.TablePath;
import java.util.concurrent.CompletableFuture;

/** Two tables that are written in turn until this is closed. At any one moment, the first has at most one row more. */
public final class RacingTables implements AutoCloseable {
    public final TestTable first = TestTable.create("k INT, n INT", TestTable.KEYED);
    public final TestTable second = TestTable.create("k INT, n INT", TestTable.KEYED);

    private volatile boolean writing = true;
    private final CompletableFuture<Void> writer =
            CompletableFuture.runAsync(this::write, task -> new Thread(task).start());

    private void write() {
        for (int n = 1; writing; n++) {
            upsert(first, n);
            upsert(second, n);
        }
    }

    private static void upsert(TestTable table, int n) {
        try (UpsertWriter rows = TestSpark.connection()
                .table(new TablePath("default", table.name()))
                .newUpsertWriter()) {
            rows.upsert(Row.of(n, n));
        }
    }

    @Override
    public void close() {
        writing = false;
        writer.join();
    }
}
