package io.firth.system.packaging;

import io.firth.system.rig.Child;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A user who is not root, with an empty home folder. */
record Newcomer(Path home) {
    private static final boolean WE_ARE_ROOT = System.getProperty("user.name").equals("root");
    private static final String NOBODY = "65534";

    static Newcomer in(Path folder) throws IOException {
        Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxr-xr-x"));
        Path home = Files.createDirectories(folder.resolve("home/.m2")).getParent();
        // They may name a mirror.
        Path settings = Path.of(System.getProperty("user.home"), ".m2/settings.xml");
        if (Files.exists(settings)) {
            Files.copy(settings, home.resolve(".m2/settings.xml"));
        }
        Files.createDirectory(home.resolve("cwd"));
        Files.createDirectory(home.resolve("tmp"));
        return new Newcomer(home);
    }

    /** After this process has put files into the home folder. */
    void takeOver() throws IOException, InterruptedException {
        if (WE_ARE_ROOT) {
            new Child(home, Map.of(), List.of("chown", "-R", NOBODY, home))
                    .finish()
                    .success();
        }
    }

    Child.Result run(Object... command) throws IOException, InterruptedException {
        List<Object> whole = new ArrayList<>(
                WE_ARE_ROOT ? List.of("setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups") : List.of());
        whole.addAll(List.of(command));
        Map<String, String> environment =
                Map.of("HOME", home.toString(), "MAVEN_OPTS", "-XX:TieredStopAtLevel=1 -Duser.home=" + home);
        return new Child(home, environment, whole).finish(Duration.ofMinutes(15));
    }
}
