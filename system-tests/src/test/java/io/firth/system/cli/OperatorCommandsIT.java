package io.firth.system.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Joiner;
import io.firth.FirthException;
import io.firth.client.Connection;
import io.firth.client.rpc.Operations;
import io.firth.lake.format.HadoopSettings;
import io.firth.node.Node;
import io.firth.server.ServerConfig;
import io.firth.system.rig.Child;
import io.firth.table.TablePath;
import io.firth.testing.Authority;
import io.firth.testing.TestCluster;
import io.firth.testing.TestTables;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What an administrator types, against a secured node in the test's JVM. */
@Tag("slow")
class OperatorCommandsIT {
    @TempDir
    static Path folder;

    private static Node node;
    private static Connection root;

    @BeforeAll
    static void start() throws Exception {
        Authority authority = new Authority(folder.resolve("authority"));
        node = Node.start(
                ServerConfig.local(folder.resolve("data"), authority.serverOptions()), HadoopSettings.lazily(Map.of()));
        Map<String, String> login = authority.issue("client.tls.", "root");
        root = Connection.open(node.address(), login);
        Files.writeString(
                folder.resolve("client.yaml"),
                Joiner.on('\n').withKeyValueSeparator(": ").join(login));
    }

    @AfterAll
    static void stop() {
        root.close();
        node.close();
    }

    private static Child.Result firth(String command) throws Exception {
        String line = command + " --servers " + node.address() + " --config ../client.yaml";
        return Child.firth(folder, (Object[]) line.split(" ")).finish();
    }

    @Test
    void statusExitsWithThreeAndNamesWhatNeedsAttention() throws Exception {
        assertThat(firth("status").success()).endsWith("The cluster is healthy.\n");

        TablePath path = TablePath.parse("blocked");
        Path inTheWay = Files.createFile(folder.resolve("file"));
        root.admin()
                .createTable(
                        path,
                        TestTables.LOG
                                .withOption("table.datalake.format", "delta")
                                .withOption(
                                        "table.datalake.location",
                                        inTheWay.resolve("lake").toString()));
        TestCluster.write(root, path, TestTables.rows(0, 1, "a"));
        assertThatThrownBy(() -> root.admin().tier(path)).isInstanceOf(FirthException.class);

        Child.Result status = firth("status");
        assertThat(status.out())
                .contains("Tiering of default.blocked has failed", "firth tier default.blocked")
                .doesNotContain("healthy");
        assertThat(status.status()).isEqualTo(3);
    }

    @Test
    void quotaSetsARateThatQuotasLists() throws Exception {
        new Operations(root.cluster()).setQuota("alice", "read", "unlimited");
        assertThat(firth("quota * write 20MB/s").success()).isEmpty();
        assertThat(firth("quotas").success())
                .containsPattern("\\*\\W+write\\W+20,971,520")
                .containsPattern("alice\\W+read\\W+unlimited");
    }
}
