package io.firth.bench;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

/** A process that a benchmark started. */
public final class Child implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofMinutes(2);
    private static final List<String> OPENED = List.of(
            "java.io",
            "java.lang",
            "java.lang.invoke",
            "java.lang.reflect",
            "java.net",
            "java.nio",
            "java.util",
            "java.util.concurrent",
            "java.util.concurrent.atomic",
            "jdk.internal.ref",
            "sun.nio.ch",
            "sun.nio.cs",
            "sun.security.action",
            "sun.util.calendar");

    private final Path log;
    private final Process process;

    public Child(Path log, List<String> command) throws IOException {
        this(log, Map.of(), command);
    }

    public Child(Path log, Map<String, String> environment, List<String> command) throws IOException {
        this.log = log;
        ProcessBuilder builder = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.appendTo(log.toFile()));
        builder.environment().put("SPARK_LOCAL_IP", "127.0.0.1");
        builder.environment().putAll(environment);
        process = builder.start();
    }

    /** The arguments are the JVM's options, the main class and its arguments. */
    public static List<String> java(String classPath, String... arguments) {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Dfirth.home=" + Checkout.HOME,
                "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
                "-cp",
                classPath));
        OPENED.forEach(name -> command.add("--add-opens=java.base/" + name + "=ALL-UNNAMED"));
        command.addAll(List.of(arguments));
        return command;
    }

    /** The first of fifteen free ports, below those of outgoing connections. */
    public static int freePorts() throws IOException {
        for (int attempt = 0; attempt < 100; attempt++) {
            int first = ThreadLocalRandom.current().nextInt(22_000, 32_000);
            if (IntStream.range(first, first + 15).allMatch(Child::isFree)) {
                return first;
            }
        }
        throw new IOException("No free ports.");
    }

    private static boolean isFree(int port) {
        try (ServerSocket probe = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
            return probe.isBound();
        } catch (IOException taken) {
            return false;
        }
    }

    public void awaitPort(int port) throws IOException, InterruptedException {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        while (!accepts(port)) {
            if (!process.isAlive() || System.nanoTime() > deadline) {
                throw new IOException("A server did not start:\n" + Files.readString(log));
            }
            Thread.sleep(10);
        }
    }

    private static boolean accepts(int port) {
        try (java.net.Socket probe = new java.net.Socket(InetAddress.getLoopbackAddress(), port)) {
            return probe.isConnected();
        } catch (IOException notYet) {
            return false;
        }
    }

    public int waitFor() throws InterruptedException {
        return process.waitFor();
    }

    /** Its folder in Linux's {@code /proc}. */
    public Path status() {
        return Path.of("/proc", Long.toString(process.pid()));
    }

    public double peakMegabytes() throws IOException {
        return Long.parseLong(
                        Files.readString(status().resolve("status")).replaceFirst("(?s).*VmHWM:\\s*(\\d+) kB.*", "$1"))
                * 1024
                / 1e6;
    }

    public Duration cpuTime() {
        return process.info().totalCpuDuration().orElseThrow();
    }

    public void kill() {
        process.destroyForcibly();
    }

    /** Lets it shut down cleanly first. */
    @Override
    public void close() {
        List<ProcessHandle> descendants = process.descendants().toList();
        process.destroy();
        process.onExit().completeOnTimeout(process, 30, TimeUnit.SECONDS).join();
        process.destroyForcibly().onExit().join();
        descendants.forEach(ProcessHandle::destroyForcibly);
    }
}
