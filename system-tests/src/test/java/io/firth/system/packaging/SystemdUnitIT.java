package io.firth.system.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.Network;
import io.firth.system.rig.RootShell;
import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Installs the tarball on a bare Debian as the unit says, and runs the unit's command as systemd would. It does not boot systemd. */
@Tag("integration")
@EnabledOnOs(OS.LINUX)
class SystemdUnitIT {
    private static final String UNIT = "/etc/systemd/system/firth.service";

    @TempDir
    Path folder;

    private Path root;
    private Network.Host host;
    private Properties unit;

    @Test
    void itsCommandServesStopsCleanlyAndStartsAgain() throws Exception {
        try (RootShell shell = new RootShell(folder, "ip", "nsenter", "chroot")) {
            install(shell);
            host = new Network(shell).addHost();
            assertThat(shell.attempt("chroot", root, "systemd-analyze", "verify", UNIT))
                    .isEqualTo(new Child.Result(0, "", ""));
            unit = read(inside(UNIT));
            String user = unit.getProperty("User");
            String state = "/var/lib/" + unit.getProperty("StateDirectory");
            String mode = unit.getProperty("StateDirectoryMode", "0755");
            shell.run("chroot", root, "install", "-d", "-o", user, "-g", user, "-m", mode, state);

            // With no environment file, it listens on loopback.
            Child server = start();
            assertThat(shell.run(host.launcher("chroot"), root, "/opt/firth/bin/firth", "status"))
                    .contains("127.0.0.1:9410", "healthy");
            stop(server);

            String address = host.address() + ":9410";
            Files.write(
                    environmentFile(),
                    List.of(
                            "FIRTH_ARGUMENTS=--listen 0.0.0.0:9410 --advertise " + address,
                            "FIRTH_CONF_SECURITY_ALLOW_UNAUTHENTICATED=true"));
            server = start();
            SmokeTables.writeAndTier(address);
            server.close();
            server = start();
            SmokeTables.assertKept(address);
            stop(server);
        }
    }

    /** On an overlay, which leaves the shared Debian as it is. */
    private void install(RootShell shell) throws IOException, InterruptedException {
        assertThat(Checkout.DEBIAN).as("what '.ci/full install' makes").isDirectory();
        root = Files.createDirectory(folder.resolve("root"));
        String layers = "lowerdir=%s,upperdir=%s,workdir=%s"
                .formatted(
                        Checkout.DEBIAN,
                        Files.createDirectory(folder.resolve("upper")),
                        Files.createDirectory(folder.resolve("work")));
        shell.run("mount", "-t", "overlay", "-o", layers, "overlay", root);
        shell.undoLater("umount --lazy \"$1\"", root);
        shell.run("mount", "-t", "proc", "proc", inside("/proc"));

        Path home = Files.createDirectory(inside("/opt/firth"));
        shell.run("tar", "-xzf", Checkout.tarball(), "--strip-components=1", "-C", home);
        shell.run("chroot", root, "useradd", "--system", "firth");
        shell.run("install", "-D", "-m", "644", home.resolve("deploy/server.yaml"), inside("/etc/firth/server.yaml"));
        shell.run("install", "-m", "644", home.resolve("deploy/firth.service"), inside(UNIT));
    }

    private Path inside(String path) {
        return Path.of(root + path);
    }

    private Path environmentFile() {
        return inside(unit.getProperty("EnvironmentFile").replaceFirst("^-", ""));
    }

    private static Properties read(Path file) throws IOException {
        Properties settings = new Properties();
        if (Files.exists(file)) {
            try (Reader lines = Files.newBufferedReader(file)) {
                settings.load(lines);
            }
        }
        return settings;
    }

    private Child start() throws IOException {
        String user = unit.getProperty("User");
        Properties environment = read(environmentFile());
        List<Object> command = new ArrayList<>(List.of(host.launcher("chroot"), root));
        command.addAll(List.of("setpriv", "--reuid", user, "--regid", user, "--init-groups", "--no-new-privs"));
        command.addAll(List.of("env", "-i", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", "USER=" + user));
        environment.forEach((name, value) -> command.add(name + "=" + value));
        for (String word : unit.getProperty("ExecStart").split(" ")) {
            String expanded = word.startsWith("$") ? environment.getProperty(word.substring(1), "") : word;
            command.addAll(expanded.isEmpty() ? List.of() : List.of(expanded.split(" ")));
        }
        Child server = new Child(folder, Map.of(), command);
        server.awaitThat(() -> server.err().contains("Serving"));
        return server;
    }

    /** Any other status would mark the unit as failed. */
    private void stop(Child server) throws IOException, InterruptedException {
        server.signal("TERM");
        Child.Result result = server.finish();
        assertThat(String.valueOf(result.status())).as(result.err()).isIn("0", unit.getProperty("SuccessExitStatus"));
    }
}
