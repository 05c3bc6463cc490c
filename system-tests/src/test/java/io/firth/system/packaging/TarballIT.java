package io.firth.system.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import io.firth.disk.Disk;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.ServerProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The server tarball, unpacked somewhere else, and the operator's commands that come with it. */
@Tag("integration")
class TarballIT {
    /** Hides the modules that only a JDK has. */
    private static final String JRE =
            "--limit-modules=java.se,jdk.unsupported,jdk.management,jdk.httpserver,jdk.crypto.ec,jdk.security.auth,jdk.net,jdk.zipfs";

    @TempDir
    Path folder;

    private Path launcher;

    private Child.Result firth(Object... arguments) throws Exception {
        return new Child(folder, Map.of("FIRTH_JAVA_OPTS", JRE), Lists.asList(launcher, arguments)).finish();
    }

    @Test
    void runsWithoutSparkOrMavenAndTakesAnOperatorsCommands() throws Exception {
        Path home = Files.createDirectory(folder.resolve("some where"));
        new Child(folder, Map.of(), List.of("tar", "-xzf", Checkout.tarball(), "--strip-components=1", "-C", home))
                .finish()
                .success();
        launcher = home.resolve("bin/firth");
        assertThat(Disk.list(home.resolve("lib")).stream()
                        .map(file -> file.getFileName().toString()))
                .noneMatch(name -> name.startsWith("spark-") || name.startsWith("zookeeper"))
                .containsAll(Lists.transform(
                        List.of(Files.readString(home.resolve("lib/classpath"))
                                .strip()
                                .split(":")),
                        jar -> jar.substring(2)));
        assertThat(firth("sql", "-e", "SELECT 1").err()).contains("needs Spark");

        try (ServerProcess server = new ServerProcess(folder, Files.readString(home.resolve("deploy/server.yaml")))) {
            server.useLauncher(launcher);
            server.start(Map.of("FIRTH_CONF_RACK", "north", "FIRTH_JAVA_OPTS", JRE));
            SmokeTables.writeAndTier(server.address());
            String at = "--servers=" + server.address();
            firth("rebalance", "tag", "1", "temporary_offline", at).success();
            assertThat(firth("rebalance", "start", "--wait", at).success()).contains("COMPLETED");
            assertThat(firth("rebalance", "untag", "7", "temporary_offline", at).err())
                    .contains("no server 7");
            assertThat(firth("status", "--data", server.data()).success())
                    .contains(
                            server.address(),
                            "north",
                            "TEMPORARY_OFFLINE",
                            "healthy",
                            System.getProperty("firth.version"));
            firth("rebalance", "untag", "1", "temporary_offline", at).success();
            assertThat(firth("rebalance", "list", at).success()).contains("COMPLETED");
            firth("grant", "alice", "write", "sales.*", at).success();
            assertThat(firth("grants", at).success()).containsPattern("alice +[|] write +[|] sales\n");
            firth("revoke", "alice", "write", "sales.*", at).success();
            assertThat(firth("grants", at).success()).doesNotContain("alice");
        }
        assertThat(new Child(folder, Map.of(), List.of(launcher, "password", "alice"))
                        .type("secret\r\n")
                        .finish()
                        .success())
                .startsWith("alice:pbkdf2-sha256:600000:");
    }
}
