package io.firth.system.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.client.Connection;
import io.firth.system.rig.ServerProcess;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

@Tag("integration")
@EnabledOnOs(OS.LINUX)
class JoiningIT {
    @TempDir
    Path folder;

    @Test
    void aServerThatGoesWhileItIsBeingAddedDoesNotHoldUpABusyGroup() throws Exception {
        try (ServerProcess first = new ServerProcess(folder.resolve("first"), "replication.groups: 1");
                ServerProcess deaf = new ServerProcess(folder.resolve("deaf"));
                ServerProcess third = new ServerProcess(folder.resolve("third"));
                // Its replication port has no such link, so adding it never ends.
                Link link = new Link("127.0.1.1", deaf.port())) {
            first.start();
            try (Connection connection = Connection.open(first.address())) {
                Workload workload = new Workload(Workload.Kind.APPEND, "paimon", connection, "1d");
                workload.pace(Duration.ofMillis(50));
                AtomicBoolean writing = new AtomicBoolean(true);
                CompletableFuture<Void> writer = CompletableFuture.runAsync(
                        () -> workload.writeWhile(writing::get), task -> new Thread(task).start());
                try {
                    deaf.launch(
                            Map.of(), List.of("--join", first.address(), "--advertise", "127.0.1.1:" + deaf.port()));
                    first.child().awaitThat(() -> first.child().err().contains("Group 1: add server 2"));
                    deaf.kill();

                    third.launch(Map.of(), List.of("--join", first.address()));
                    third.awaitHealthy();
                    assertThat(connection
                                    .cluster()
                                    .status()
                                    .getView()
                                    .getGroups(1)
                                    .getMembersList())
                            .containsExactly(1, 3);
                } finally {
                    writing.set(false);
                }
                writer.get();
                workload.check();
            }
        }
    }
}
