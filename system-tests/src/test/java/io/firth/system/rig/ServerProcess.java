package io.firth.system.rig;

import static java.time.format.DateTimeFormatter.RFC_1123_DATE_TIME;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.testing.FreePorts;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** {@code bin/firth server} on loopback, or on another host of the test's own. */
public final class ServerProcess implements AutoCloseable {
    private final Path folder;
    private final Path config;
    private final int port = FreePorts.next();
    private final HttpClient http =
            HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build();
    private String launcher = Checkout.LAUNCHER.toString();
    private String host = "127.0.0.1";
    private Child child;

    public ServerProcess(Path folder, String... configLines) throws IOException {
        this.folder = folder;
        config = Files.write(Files.createDirectories(folder).resolve("server.yaml"), List.of(configLines));
    }

    /** Returns once it is healthy. */
    public void start() throws IOException {
        start(Map.of());
    }

    public void start(Map<String, String> environment) throws IOException {
        launch(environment, List.of());
        awaitHealthy();
    }

    /** Returns at once. */
    public void launch(Map<String, String> environment, List<String> arguments) throws IOException {
        List<Object> command = new ArrayList<>(
                List.of(launcher, "server", "--data", data(), "--listen", address(), "--config", config));
        command.addAll(arguments);
        child = new Child(folder, environment, command);
    }

    public void awaitHealthy() throws IOException {
        child.awaitThat(this::isHealthy);
    }

    public void useLauncher(Path other) {
        launcher = other.toString();
    }

    /** The address to listen on, which its launcher must make it have. */
    public void useHost(String address) {
        host = address;
    }

    public int port() {
        return port;
    }

    public boolean isHealthy() throws InterruptedException {
        try {
            return get("/health").statusCode() == 200;
        } catch (IOException notYet) {
            return false;
        }
    }

    public String metrics() throws IOException, InterruptedException {
        return get("/metrics").body();
    }

    /** By its own clock, to the second. */
    public Instant time() throws IOException, InterruptedException {
        return RFC_1123_DATE_TIME.parse(
                get("/health").headers().firstValue("Date").orElseThrow(), Instant::from);
    }

    private HttpResponse<String> get(String path) throws IOException, InterruptedException {
        return http.send(
                HttpRequest.newBuilder(URI.create("http://" + host + ":" + (port + 2) + path))
                        .timeout(Child.PATIENCE)
                        .build(),
                HttpResponse.BodyHandlers.ofString());
    }

    public String address() {
        return host + ":" + port;
    }

    public String kafkaAddress() {
        return host + ":" + (port + 4);
    }

    public Path data() {
        return folder.resolve("server data");
    }

    public Child child() {
        return child;
    }

    /** With SIGKILL. It must not have ended by itself. */
    public void kill() throws IOException {
        assertThat(child.process().isAlive())
                .as("still running, after: %s", child.err())
                .isTrue();
        child.close();
    }

    /** The most memory that it ever had resident, heap and native together. Linux only. */
    public long peakBytes() throws IOException {
        String status =
                Files.readString(Path.of("/proc", String.valueOf(child.process().pid()), "status"));
        return 1024 * Long.parseLong(status.replaceFirst("(?s).*VmHWM:\\s*(\\d+) kB.*", "$1"));
    }

    @Override
    public void close() {
        if (child != null) {
            child.close();
        }
    }
}
