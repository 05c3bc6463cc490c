package io.firth.node;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.client.read.Cut;
import io.firth.client.read.LoggedBatch;
import io.firth.client.read.RangeReader;
import io.firth.client.read.ReadCounters;
import io.firth.client.rpc.Cluster;
import io.firth.filter.Filters;
import io.firth.lake.format.HadoopSettings;
import io.firth.node.backup.Backup;
import io.firth.node.backup.BackupFolder;
import io.firth.node.backup.Restore;
import io.firth.node.backup.TableChoice;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.Rows;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;

/** Backups of one node in a new folder, which are restored into another node. */
final class TestBackups {
    static final Supplier<Configuration> HADOOP = HadoopSettings.lazily(Map.of());

    final Path root;
    final BackupFolder folder;
    private final TestNode original;
    private final TestNode other;

    TestBackups(TestNode original, TestNode other) throws IOException {
        this.original = original;
        this.other = other;
        root = other.scratch().resolve("my backups");
        folder = new BackupFolder(root.toString(), HADOOP.get());
    }

    /** The consumer is called before each table is copied. */
    Backup backup(Consumer<String> meanwhile) {
        return new Backup(original.connection().cluster(), folder, HADOOP, meanwhile);
    }

    @CanIgnoreReturnValue
    Backup.Result take(TablePath... tables) throws IOException {
        return backup(table -> {}).take(new TableChoice(List.of(tables)), false, OptionalInt.empty());
    }

    /** The newest. */
    @CanIgnoreReturnValue
    TestNode restoreElsewhere(TablePath... tables) throws IOException {
        restore(folder.choose(OptionalInt.empty()), tables);
        return other;
    }

    void restore(int number, TablePath... tables) throws IOException {
        new Restore(folder, number, new TableChoice(List.of(tables)))
                .into(other.connection().cluster(), HADOOP, table -> {});
    }

    /**
     * By partition and bucket: its state and offsets, and each record that it has, with its offset, timestamp and
     * change type.
     */
    static Map<String, List<Object>> log(TestNode node, TablePath path) {
        Cluster cluster = node.connection().cluster();
        TableSpec table = node.spec(path);
        Map<String, List<Object>> buckets = new TreeMap<>();
        for (Cut.Entry entry : Cut.take(cluster, table.id()).buckets()) {
            List<Object> records = new ArrayList<>(
                    List.of(entry.bucket().partition().getState(), entry.start(), entry.visibleStart(), entry.end()));
            RangeReader reader = new RangeReader(
                    cluster,
                    table,
                    entry.bucket().range(entry.start(), entry.end()),
                    table.allColumns(),
                    Filters.ALL,
                    new ReadCounters());
            for (LoggedBatch batch = reader.next(); batch != null; batch = reader.next()) {
                List<Row> rows = Rows.of(table.schema().columns(), batch.rows());
                for (int i = 0; i < rows.size(); i++) {
                    records.add(List.of(
                            batch.baseOffset() + i,
                            batch.timestamp(),
                            batch.rows().change(i),
                            Rows.comparable(List.of(rows.get(i)))));
                }
            }
            buckets.put(
                    Partitions.name(table, entry.bucket().partition().getKey()) + " "
                            + entry.bucket().number(),
                    records);
        }
        return buckets;
    }
}
