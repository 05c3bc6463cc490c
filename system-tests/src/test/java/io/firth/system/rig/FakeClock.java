package io.firth.system.rig;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** The wall clock of some processes, which libfaketime moves while they run. Their monotonic clock and their files' times stay true. */
public final class FakeClock {
    private final Path file;

    public FakeClock(Path file) throws IOException {
        this.file = file;
        set(Duration.ZERO);
    }

    /** For a process that is to use it. */
    public Map<String, String> environment() {
        return Map.of(
                "LD_PRELOAD", "/usr/$LIB/faketime/libfaketimeMT.so.1",
                "FAKETIME_TIMESTAMP_FILE", file.toString(),
                "FAKETIME_CACHE_DURATION", "1",
                "FAKETIME_DONT_FAKE_MONOTONIC", "1",
                // With it, the JVM's timed waits return at once.
                "FAKETIME_FORCE_MONOTONIC_FIX", "0",
                "NO_FAKE_STAT", "1");
    }

    /** The shared memory that the library makes for a process. A killed one leaves it, and the next with its id could not start. */
    public static List<Path> leftovers(Child child) {
        long id = child.process().pid();
        return List.of(Path.of("/dev/shm/faketime_shm_" + id), Path.of("/dev/shm/sem.faketime_sem_" + id));
    }

    /** Takes effect within two seconds. */
    public void set(Duration ahead) throws IOException {
        Files.move(Files.writeString(Path.of(file + ".new"), "%+d\n".formatted(ahead.toSeconds())), file, ATOMIC_MOVE);
    }
}
