package io.firth.testing;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;

/** A place for a lake, where a chosen operation goes wrong. Thread-safe. */
public final class FaultyFolder implements AutoCloseable {
    /** What happens at the chosen step. */
    public enum Fault {
        /** The process dies before the change, so nothing later has any effect, not even a clean-up. */
        KILL,
        /** The change is made, but it and all later operations report a failure. */
        LOST_REPLY_THEN_OUTAGE,
        /** The change is made, but reports a failure. Retries and clean-ups then work. */
        LOST_REPLY,
        /** The change fails. Retries and clean-ups then work. */
        REFUSAL,
        /** One read fails. The steps are then the reads. */
        FAILED_READ
    }

    /** An error, since a dead process does not retry. */
    public static final class Killed extends Error {
        private static final long serialVersionUID = 1L;
    }

    interface Change {
        boolean make() throws IOException;
    }

    private interface Step {
        boolean take(Change change) throws IOException;
    }

    private record Trap(boolean onReads, AtomicInteger stepsBefore, Step step) {}

    private static final Map<Path, FaultyFolder> OPEN = new ConcurrentHashMap<>();
    private static final FaultyFolder SOUND = new FaultyFolder(Path.of(""));

    static {
        Configuration.addDefaultResource("faulty-site.xml");
    }

    private final Path root;
    private volatile @Nullable Trap trap;
    private volatile @Nullable String sprungAt;
    private volatile boolean dead;
    private volatile boolean unreachable;

    private FaultyFolder(Path root) {
        this.root = root;
    }

    public static FaultyFolder in(Path root) {
        return OPEN.computeIfAbsent(root, FaultyFolder::new);
    }

    static FaultyFolder holding(Path file) {
        return OPEN.values().stream()
                .filter(folder -> file.startsWith(folder.root))
                .findAny()
                .orElse(SOUND);
    }

    public String location() {
        return FaultyFileSystem.SCHEME + ":" + root.resolve("lake");
    }

    /** In MinIO's bucket, for a client that {@link FaultyS3} has made. */
    public String locationOnS3() {
        return "s3a://" + Minio.BUCKET + root.resolve("lake");
    }

    /** Steps count from 0, from now on. */
    public void failAt(int step, Fault fault) {
        set(new Trap(fault == Fault.FAILED_READ, new AtomicInteger(step), change -> {
            if (fault == Fault.LOST_REPLY || fault == Fault.LOST_REPLY_THEN_OUTAGE) {
                boolean unused = change.make();
            }
            dead = fault == Fault.KILL;
            unreachable = fault == Fault.LOST_REPLY_THEN_OUTAGE;
            checkReachable();
            throw new IOException("Connection reset");
        }));
    }

    /** Runs something just before a change. */
    public void pauseAt(int step, Runnable meanwhile) {
        set(new Trap(false, new AtomicInteger(step), change -> {
            meanwhile.run();
            return change.make();
        }));
    }

    private void set(Trap next) {
        sprungAt = null;
        trap = next;
    }

    /** The operation that was the chosen step, if there were that many. */
    public Optional<String> sprungAt() {
        return Optional.ofNullable(sprungAt);
    }

    public void cutOff() {
        unreachable = true;
    }

    public void mend() {
        trap = null;
        dead = false;
        unreachable = false;
    }

    void checkReachable() throws IOException {
        if (dead) {
            throw new Killed();
        }
        if (unreachable) {
            throw new IOException("No route to the lake");
        }
    }

    void read(org.apache.hadoop.fs.Path file) throws IOException {
        operate(true, "read", file, () -> true);
    }

    @CanIgnoreReturnValue
    boolean change(String verb, org.apache.hadoop.fs.Path file, Change change) throws IOException {
        return operate(false, verb, file, change);
    }

    @CanIgnoreReturnValue
    private boolean operate(boolean reads, String verb, org.apache.hadoop.fs.Path file, Change change)
            throws IOException {
        checkReachable();
        Trap waiting = trap;
        if (waiting == null || waiting.onReads != reads || waiting.stepsBefore.getAndDecrement() != 0) {
            return change.make();
        }
        sprungAt = verb + " " + root.relativize(Path.of(file.toUri().getPath()));
        return waiting.step.take(change);
    }

    @Override
    public void close() {
        OPEN.remove(root);
    }
}
