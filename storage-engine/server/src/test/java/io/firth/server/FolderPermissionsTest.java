package io.firth.server;

import static java.nio.file.attribute.PosixFilePermission.GROUP_EXECUTE;
import static java.nio.file.attribute.PosixFilePermission.OTHERS_EXECUTE;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Sets;
import com.google.common.net.HostAndPort;
import io.firth.disk.Disk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Clock;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FolderPermissionsTest {
    @TempDir
    Path folder;

    private static String permissions(Path path) throws IOException {
        return PosixFilePermissions.toString(Files.getPosixFilePermissions(path));
    }

    @Test
    void othersCanOnlyPassThroughANewDataFolder() throws IOException {
        Path data = folder.resolve("data");
        ServerConfig config = new ServerConfig(
                data,
                HostAndPort.fromParts("127.0.0.1", 0),
                Optional.empty(),
                Map.of("kv.memory", "32mb", "replication.groups", "1"),
                Clock.systemUTC());
        try (Server unused = Server.start(config)) {
            Path usual = Files.createDirectory(folder.resolve("usual"));
            assertThat(permissions(data)).matches("rwx--.--.");
            assertThat(Files.getPosixFilePermissions(data))
                    .containsAll(Sets.intersection(
                            Files.getPosixFilePermissions(usual), Set.of(GROUP_EXECUTE, OTHERS_EXECUTE)));
            assertThat(Disk.list(data))
                    .filteredOn(entry -> !entry.endsWith("lock") && !entry.endsWith("address"))
                    .contains(data.resolve("raft"), data.resolve("live"), data.resolve("identity"))
                    .allSatisfy(entry ->
                            assertThat(permissions(entry)).as("%s", entry).endsWith("------"));
        }
    }
}
