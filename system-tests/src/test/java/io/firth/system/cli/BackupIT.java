package io.firth.system.cli;

import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.client.Connection;
import io.firth.disk.Disk;
import io.firth.lake.format.HadoopSettings;
import io.firth.node.Node;
import io.firth.server.ServerConfig;
import io.firth.system.rig.Child;
import io.firth.system.rig.Child.Result;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.TestCluster;
import io.firth.testing.TestTables;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class BackupIT {
    private static final TablePath TABLE = TablePath.parse("orders");

    @TempDir
    Path folder;

    private static Node open(Path data) {
        return Node.start(ServerConfig.local(data, Map.of()), HadoopSettings.lazily(Map.of()));
    }

    @Test
    void aFolderThatNoNodeRunsOnIsBackedUpAndRestoredIntoANewOne() throws Exception {
        Path lost = folder.resolve("lost");
        Result mistyped = Child.firth(folder, "backup", "--data", lost, "--to", "my backups")
                .finish();
        assertThat(mistyped.err()).contains("is not a data folder");
        assertThat(lost).doesNotExist();

        try (Node node = open(lost);
                Connection connection = Connection.open(node.address())) {
            connection.admin().createTable(TABLE, TestTables.KEYED);
            TestCluster.write(connection, TABLE, rows(0, 10, "a"));
        }
        assertThat(Child.firth(folder, "backup", "--data", lost, "--to", "my backups", "--tables", " Default.Orders,")
                        .finish()
                        .success())
                .contains("Backup 1 of", "1 table,");
        Disk.deleteTree(lost);

        assertThat(Child.firth(folder, "restore", "--from", "my backups", "--list", "--check")
                        .finish()
                        .err())
                .contains("--list only lists");

        Path fresh = folder.resolve("fresh");
        String uri = "file:" + folder.resolve("cwd/my backups");
        assertThat(Child.firth(folder, "restore", "--data", fresh, "--from", uri)
                        .finish()
                        .success())
                .contains("It is restored.");
        try (Node node = open(fresh);
                Connection connection = Connection.open(node.address())) {
            assertThat(connection.table(TABLE).newLookup().get(Row.of(7L))).contains(Row.of(7L, "a"));
        }
    }
}
