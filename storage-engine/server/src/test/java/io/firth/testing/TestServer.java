package io.firth.testing;

import com.google.common.net.HostAndPort;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.disk.Disk;
import io.firth.server.Server;
import io.firth.server.ServerConfig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * A real server in this JVM, on a temporary folder and a manual clock. Register it as a static extension, or start and
 * close it by hand. Its port changes with each start, and retention runs only on request.
 */
public class TestServer implements BeforeAllCallback, AfterAllCallback, AutoCloseable {
    /** What {@link #launch} started. */
    public record Running(String address, Runnable stop) {}

    private final Map<String, String> options =
            new HashMap<>(Map.of("housekeeping.interval", "1d", "kv.memory", "32mb", "disk.reserve", "1mb"));
    private final ManualClock clock = new ManualClock();
    private Path root;
    private Running running;
    private volatile String address;

    /** Takes effect at the next start. */
    @CanIgnoreReturnValue
    public TestServer option(String name, String value) {
        options.put(name, value);
        return this;
    }

    protected Running launch(ServerConfig config) {
        Server server = Server.start(config);
        return new Running(server.address(), server::close);
    }

    public void start() throws IOException {
        root = root == null ? Files.createTempDirectory("firth-test-").toRealPath() : root;
        options.put("warehouse", root.resolve("warehouse").toString());
        running = launch(new ServerConfig(
                data(), HostAndPort.fromParts("127.0.0.1", 0), Optional.empty(), Map.copyOf(options), clock));
        address = running.address();
    }

    /** Cleanly, with a checkpoint. */
    public void stop() {
        if (running != null) {
            running.stop().run();
            running = null;
        }
    }

    /** Leaves the folder as a kill would have at this moment, at which the server must be idle. */
    public void crash() throws IOException {
        putBack(copyData());
    }

    /** The server must be stopped or idle. */
    public Path copyData() throws IOException {
        Path image = scratch().resolve("image");
        copy(data(), image);
        return image;
    }

    /** Stops the server, and moves a copy into the place of its folder. */
    public void putBack(Path copy) throws IOException {
        stop();
        Disk.deleteTree(data());
        Files.move(copy, data());
    }

    /** Copies a folder that a server has or had, or a part of one. */
    public static void copy(Path from, Path to) throws IOException {
        // Opening the lock file would release this JVM's lock, and RocksDB is never idle in its live folder.
        if (from.endsWith("lock")
                || (from.endsWith("kv") && from.getParent().getParent().endsWith("live"))) {
            return;
        }
        Files.copy(from, to);
        for (Path child : Disk.list(from)) {
            copy(child, to.resolve(child.getFileName()));
        }
    }

    public String address() {
        return address;
    }

    public ManualClock clock() {
        return clock;
    }

    public Path data() {
        return root.resolve("data");
    }

    /** A folder beside the server's, which is deleted with it. */
    public Path scratch() throws IOException {
        return Files.createTempDirectory(root, "scratch");
    }

    @Override
    public void beforeAll(ExtensionContext context) throws IOException {
        start();
    }

    @Override
    public void afterAll(ExtensionContext context) throws IOException {
        close();
    }

    @Override
    public void close() throws IOException {
        stop();
        if (root != null) {
            Disk.deleteTree(root);
            root = null;
        }
    }
}
