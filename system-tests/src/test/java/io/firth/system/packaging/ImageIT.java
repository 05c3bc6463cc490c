package io.firth.system.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.Network;
import io.firth.system.rig.RootShell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Builds the Dockerfile with buildah on a local base, and runs the image's own command. It is on a host that reaches no registry. */
@Tag("integration")
@EnabledOnOs(OS.LINUX)
class ImageIT {
    @TempDir
    Path folder;

    private Path buildah;

    @Test
    void aServerRunsFromTheImageAndKeepsItsDataInTheVolume() throws Exception {
        try (RootShell shell = new RootShell(folder, "ip", "nsenter", "buildah")) {
            assertThat(Checkout.DEBIAN).as("what '.ci/full install' makes").isDirectory();
            Network.Host host = new Network(shell).addHost();
            buildah = shell.script(
                    host.launcher("env"),
                    "BUILDAH_ISOLATION=chroot",
                    "TMPDIR=" + Files.createDirectory(folder.resolve("scratch")),
                    "buildah",
                    "--storage-driver=vfs",
                    "--root=" + folder.resolve("images"),
                    "--runroot=" + folder.resolve("run"));
            String base = buildah("from", "scratch");
            buildah("add", base, Checkout.DEBIAN, "/");
            buildah("config", "--env", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", base);
            buildah("commit", "--rm", base, "localhost/base");

            Path home = Files.createDirectory(folder.resolve("unpacked"));
            shell.run("tar", "-xzf", Checkout.tarball(), "--strip-components=1", "-C", home);
            Path dockerfile = home.resolve("deploy/Dockerfile");
            buildah("build", "--pull-never", "--build-arg=BASE=localhost/base", "-t=firth", "-f", dockerfile, home);
            JsonNode config = new ObjectMapper()
                    .readTree(buildah("inspect", "--type=image", "firth"))
                    .at("/OCIv1/config");
            List<String> command = new ArrayList<>();
            config.get("Entrypoint").forEach(word -> command.add(word.asText()));
            config.get("Cmd").forEach(word -> command.add(word.asText()));

            // Docker fills a new volume from the image, owner and all.
            String data = config.get("Volumes").fieldNames().next();
            String container = newContainer(data);
            Path volume = folder.resolve("volume");
            shell.run("cp", "-a", buildah("mount", container) + data, volume);
            String mount = "--volume=" + volume + ":" + data;
            Files.writeString(folder.resolve("hosts"), host.address() + " firth\n");

            assertThat(run(List.of(mount, container), command).finish().err()).contains("security.authentication");

            String open = "--env=FIRTH_CONF_SECURITY_ALLOW_UNAUTHENTICATED=true";
            String address = host.address() + ":9410";
            try (Child server = run(List.of(mount, open, container), command)) {
                server.awaitThat(() -> server.err().contains("Serving"));
                SmokeTables.writeAndTier(address);
            }
            assertThat(Files.getAttribute(volume.resolve("lake"), "unix:uid")).isEqualTo(10001);

            buildah("rm", container);
            try (Child server = run(List.of(mount, open, newContainer(data)), command)) {
                server.awaitThat(() -> server.err().contains("Serving"));
                SmokeTables.assertKept(address);
            }
        }
    }

    /** Without the image's own volume, which buildah would mount over the one that it is given. */
    private String newContainer(String volume) throws IOException, InterruptedException {
        String container = buildah("from", "--pull-never", "firth");
        buildah("config", "--volume=" + volume + "-", container);
        return container;
    }

    @CanIgnoreReturnValue
    private String buildah(Object... arguments) throws IOException, InterruptedException {
        return start(List.of(arguments)).finish().success().strip();
    }

    private Child run(List<String> options, List<String> command) throws IOException {
        // As in Docker, a container can look up its own name, which the server advertises.
        List<String> arguments = new ArrayList<>(List.of(
                "run", "--hostname=firth", "--no-hosts", "--volume=" + folder.resolve("hosts") + ":/etc/hosts"));
        arguments.addAll(options);
        arguments.add("--");
        arguments.addAll(command);
        return start(arguments);
    }

    private Child start(List<?> arguments) throws IOException {
        List<Object> command = new ArrayList<>(List.of(buildah));
        command.addAll(arguments);
        return new Child(folder, Map.of(), command);
    }
}
