package io.firth.system.faults;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.SYNC;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.firth.client.Connection;
import io.firth.disk.Disk;
import io.firth.system.rig.Child;
import io.firth.system.rig.LoopDisk;
import io.firth.system.rig.Network;
import io.firth.system.rig.RootShell;
import io.firth.system.rig.ServerProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** The fault harness itself: its faults are real, its checks can fail, and it leaves nothing behind. */
@Tag("integration")
@EnabledOnOs(OS.LINUX)
class HarnessIT {
    @TempDir
    Path folder;

    @Test
    void aPowerCutKeepsOnlyWhatWasSynced() throws Exception {
        Path mounted = folder.resolve("it's a disk");
        try (RootShell shell = new RootShell(folder, ProcessCluster.PROGRAMS)) {
            LoopDisk disk = new LoopDisk(shell, mounted);
            Files.writeString(mounted.resolve("log"), "synced", CREATE, SYNC);
            Files.writeString(mounted.resolve("log"), " and not", APPEND);
            Files.writeString(mounted.resolve("unsynced"), "lost");
            disk.cutPower();
            assertThat(mounted.resolve("log")).hasContent("synced");
            assertThat(mounted.resolve("unsynced")).doesNotExist();

            disk.fill();
            assertThatThrownBy(() -> Files.write(mounted.resolve("more"), new byte[1 << 20]))
                    .hasMessageContaining("No space");
            disk.makeRoom();
            Files.write(mounted.resolve("more"), new byte[1 << 20]);
        }
        assertThat(mounted).isEmptyDirectory();
    }

    @Test
    void aCutLinkIsSilentAndNothingOutlivesTheNetwork() throws Exception {
        Child lingering;
        Network.Host first;
        try (RootShell shell = new RootShell(folder, "ip", "nsenter")) {
            Network network = new Network(shell);
            first = network.addHost();
            Network.Host second = network.addHost();
            lingering = new Child(folder, Map.of(), List.of(second.launcher("sleep"), 600));
            // Nothing listens there, so a host that is reached refuses.
            Object[] knock = {first.launcher("timeout"), 2, "bash", "-c", ": </dev/tcp/" + second.address() + "/9"};
            assertThat(shell.attempt(knock).err()).contains("refused");
            second.losePacketsTo(first);
            assertThat(shell.attempt(knock).err()).isEmpty();
            second.loseNoPackets();
            assertThat(shell.attempt(knock).err()).contains("refused");
            second.unplug();
            assertThat(shell.attempt(knock).err()).isEmpty();
            second.plugIn();
            assertThat(shell.attempt(knock).err()).contains("refused");
        }
        assertThat(lingering.finish().status()).isEqualTo(128 + 9);
        assertThat(new Child(folder, Map.of(), List.of("ip", "route")).finish().success())
                .doesNotContain(first.address().replaceFirst("\\d+$", "0/24"));
    }

    /** As if the disk had only pretended to sync. */
    @Test
    void theHistoryShowsWritesThatWereLostOnPurpose() throws Exception {
        Path copy = folder.resolve("copy");
        try (ServerProcess server = new ServerProcess(folder)) {
            server.start();
            try (Connection connection = Connection.open(server.address())) {
                Workload workload = new Workload(Workload.Kind.STAGED_APPEND, "paimon", connection);
                connection.admin().alterOptions(workload.path(), Map.of("table.datalake.freshness", "1d"), List.of());
                workload.writeWhile(() -> workload.acknowledgedSteps() < 3);
                server.kill();
                new Child(folder, Map.of(), List.of("cp", "-a", server.data(), copy))
                        .finish()
                        .success();
                server.start();
                workload.writeWhile(() -> workload.acknowledgedSteps() < 5);
                workload.check();

                server.kill();
                Disk.deleteTree(server.data());
                Files.move(copy, server.data());
                server.start();
                assertThatThrownBy(workload::check)
                        .hasMessageContaining("row 600 is missing, though 1000 were acknowledged");
            }
        }
    }
}
