package io.firth.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A real MinIO on loopback with one bucket. The program must be on the PATH, where {@code .ci/full} puts it. */
public final class Minio implements AutoCloseable {
    public static final String BUCKET = "lake";
    public static final String USER = "firth";
    public static final String PASSWORD = "only-for-these-tests";

    private final int port;
    private @Nullable Process process;

    /** It does not start yet. */
    public Minio() {
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public String endpoint() {
        return "http://127.0.0.1:" + port;
    }

    /** For Hadoop. With keys and a region, no SDK looks for them anywhere else. */
    public Map<String, String> settings() {
        return Map.of(
                "fs.s3a.endpoint",
                endpoint(),
                "fs.s3a.endpoint.region",
                "us-east-1",
                "fs.s3a.path.style.access",
                "true",
                "fs.s3a.access.key",
                USER,
                "fs.s3a.secret.key",
                PASSWORD);
    }

    /** Does nothing if it runs. */
    public synchronized void start(Path folder) throws IOException, InterruptedException {
        if (process != null) {
            return;
        }
        Files.createDirectories(folder.resolve("objects").resolve(BUCKET));
        ProcessBuilder command = new ProcessBuilder(
                        "minio",
                        "server",
                        "--quiet",
                        "--address",
                        "127.0.0.1:" + port,
                        folder.resolve("objects").toString())
                .redirectErrorStream(true)
                .redirectOutput(folder.resolve("minio.log").toFile());
        command.environment()
                .putAll(Map.of(
                        "HOME",
                        folder.toString(),
                        "MINIO_ROOT_USER",
                        USER,
                        "MINIO_ROOT_PASSWORD",
                        PASSWORD,
                        "MINIO_UPDATE",
                        "off",
                        "MINIO_BROWSER",
                        "off"));
        process = command.start();
        for (int attempt = 0; !isReady(); attempt++) {
            if (attempt == 1200 || !process.isAlive()) {
                throw new IOException("MinIO did not start: " + Files.readString(folder.resolve("minio.log")));
            }
            Thread.sleep(100);
        }
    }

    private boolean isReady() {
        try {
            URI.create(endpoint() + "/minio/health/cluster")
                    .toURL()
                    .openConnection(Proxy.NO_PROXY)
                    .getInputStream()
                    .close();
            return true;
        } catch (IOException notYet) {
            return false;
        }
    }

    @Override
    public synchronized void close() {
        if (process != null) {
            process.destroyForcibly().onExit().join();
            process = null;
        }
    }
}
