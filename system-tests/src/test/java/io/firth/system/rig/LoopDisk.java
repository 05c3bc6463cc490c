package io.firth.system.rig;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** An ext4 file system in a sparse file, which can lose its power or fill up. Closing the shell unmounts it. */
public final class LoopDisk {
    private static final String SIZE = "2G";

    /**
     * With the first two, ext4 writes as little as it may unless it is told to sync. The third spares the real disk's flushes, which
     * matter to no cut here.
     */
    private static final String OPTIONS = "loop,commit=300,noauto_da_alloc,nobarrier";

    private final RootShell shell;
    private final Path folder;
    private final Path image;

    /** Mounts it on the folder, and keeps the image beside that. */
    public LoopDisk(RootShell shell, Path folder) throws IOException, InterruptedException {
        this.shell = shell;
        this.folder = Files.createDirectories(folder);
        image = Path.of(folder + ".ext4");
        // The loop device goes with the last file that is open on it.
        shell.undoLater("! mountpoint --quiet \"$1\" || umount --lazy \"$1\"", folder);
        format();
    }

    private void format() throws IOException, InterruptedException {
        Files.deleteIfExists(image);
        shell.run("mkfs.ext4", "-q", "-m", 0, "-E", "lazy_journal_init=1", image, SIZE);
        mount();
    }

    private void mount() throws IOException, InterruptedException {
        shell.run("mount", "-t", "ext4", "-o", OPTIONS, image, folder);
    }

    /** A killed process takes a moment to let go of its files. */
    private void unmount() {
        await().atMost(Child.PATIENCE).pollInSameThread().untilAsserted(() -> shell.run("umount", folder));
    }

    /** Swaps it for an empty one. Its users must have ended. */
    public void replace() throws IOException, InterruptedException {
        unmount();
        format();
    }

    /** Loses what the kernel has not yet written, journal included, and mounts what is left. Its users must have ended. */
    public void cutPower() throws IOException, InterruptedException {
        shell.run("xfs_io", "-x", "-c", "shutdown", folder);
        unmount();
        mount();
    }

    /** To the last block. */
    public void fill() throws IOException, InterruptedException {
        assertThat(shell.attempt("env", "LC_ALL=C", "fallocate", "--length", SIZE, filler())
                        .err())
                .contains("No space left");
    }

    public void makeRoom() throws IOException {
        Files.delete(filler());
    }

    private Path filler() {
        return folder.resolve("filler");
    }
}
