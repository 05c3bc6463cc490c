package io.firth.system.rig;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.sun.security.auth.module.UnixSystem;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Runs commands that change the machine, and undoes them when it is closed or its JVM dies. Linux only. */
public final class RootShell implements AutoCloseable {
    private final Path folder;
    private final Child undoer;

    /** Fails unless this is root and the programs are there. */
    public RootShell(Path folder, String... programs) throws IOException {
        assertThat(new UnixSystem().getUid())
                .withFailMessage(
                        "This test mounts file systems or makes network namespaces, so it must run as root. "
                                + "It also needs the programs %s, which '.ci/full install' installs.",
                        List.of(programs))
                .isZero();
        List<String> missing =
                Stream.of(programs).filter(name -> !isInstalled(name)).toList();
        assertThat(missing)
                .withFailMessage("This test needs the programs %s. Run '.ci/full install'.", missing)
                .isEmpty();
        this.folder = Files.createDirectories(folder);
        // Its input ends however the JVM does, and in a session of its own it outlives a Ctrl-C.
        undoer = new Child(folder, Map.of(), List.of("setsid", "bash", "-c", "eval \"$(tac)\""));
    }

    private static boolean isInstalled(String program) {
        return Stream.of(System.getenv("PATH").split(":")).anyMatch(bin -> Files.isExecutable(Path.of(bin, program)));
    }

    /** Returns its output. It must succeed. */
    @CanIgnoreReturnValue
    public String run(Object... command) throws IOException, InterruptedException {
        return attempt(command).success();
    }

    public Child.Result attempt(Object... command) throws IOException, InterruptedException {
        Child child = new Child(folder, Map.of(), List.of(command));
        Child.Result result = child.finish();
        child.deleteOutput();
        return result;
    }

    /** One line of bash, which is given the subject as {@code $1}. The last that was added runs first. */
    public void undoLater(String line, Object subject) throws IOException {
        undoer.type("set -- " + quoted(subject) + "; " + line + "\n");
    }

    /** A script that runs a command, followed by the script's own arguments. */
    public Path script(Object... command) throws IOException {
        Path script = Files.writeString(
                Files.createTempFile(folder, "script", ".sh"),
                Stream.of(command).map(RootShell::quoted).collect(joining(" ", "#!/bin/sh\nexec ", " \"$@\"\n")));
        assertThat(script.toFile().setExecutable(true)).isTrue();
        return script;
    }

    private static String quoted(Object word) {
        return "'" + word.toString().replace("'", "'\\''") + "'";
    }

    @Override
    public void close() throws IOException {
        try {
            assertThat(undoer.finish().err()).as("errors while cleaning up").isEmpty();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IOException(e);
        }
    }
}
