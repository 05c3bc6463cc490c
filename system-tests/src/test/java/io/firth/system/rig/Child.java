package io.firth.system.rig;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.Lists;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;

/** A process that a test started. Closing it kills it and its descendants. */
public final class Child implements AutoCloseable {
    /** Only ends a hung test. */
    public static final Duration PATIENCE = Duration.ofMinutes(8);

    public record Result(int status, String out, String err) {
        /** The output of a command that must have succeeded. */
        public String success() {
            assertThat(status).as("exit status, after: %s", err).isZero();
            return out;
        }
    }

    private final Process process;
    private final Path out;
    private final Path err;

    /** Runs in {@code cwd} under the folder, with {@code tmp} beside it as its temporary folder if it is {@code bin/firth}. */
    public Child(Path folder, Map<String, String> environment, List<?> command) throws IOException {
        out = Files.createTempFile(folder, "child", ".out");
        err = Files.createTempFile(folder, "child", ".err");
        ProcessBuilder builder = new ProcessBuilder(
                        command.stream().map(String::valueOf).toList())
                .directory(Files.createDirectories(folder.resolve("cwd")).toFile())
                .redirectOutput(out.toFile())
                .redirectError(err.toFile());
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        builder.environment().remove("FIRTH_LOG");
        builder.environment().putAll(environment);
        builder.environment()
                .merge(
                        "FIRTH_JAVA_OPTS",
                        // Few live long enough to repay the optimizing compiler.
                        "-XX:TieredStopAtLevel=1 -Djava.io.tmpdir=" + Files.createDirectories(folder.resolve("tmp")),
                        (given, defaults) -> defaults + " " + given);
        process = builder.start();
    }

    public static Child firth(Path folder, Object... arguments) throws IOException {
        return new Child(folder, Map.of(), Lists.asList(Checkout.LAUNCHER, arguments));
    }

    /** Such as {@code STOP}. */
    public void signal(String name) throws IOException, InterruptedException {
        signal(name, List.of(this));
    }

    /** To all at once. */
    public static void signal(String name, List<Child> children) throws IOException, InterruptedException {
        String ids = String.join(" ", Lists.transform(children, child -> String.valueOf(child.process.pid())));
        assertThat(new ProcessBuilder("bash", "-c", "kill -" + name + " " + ids)
                        .start()
                        .waitFor())
                .isZero();
    }

    public Process process() {
        return process;
    }

    public Child type(String text) throws IOException {
        process.getOutputStream().write(text.getBytes(UTF_8));
        process.getOutputStream().flush();
        return this;
    }

    /** Fails at once if the process ends first. */
    public void awaitThat(Callable<Boolean> condition) throws IOException {
        await().atMost(PATIENCE).until(() -> !process.isAlive() || condition.call());
        assertThat(process.isAlive()).as("still running, after: %s", err()).isTrue();
    }

    public String out() throws IOException {
        return new String(Files.readAllBytes(out), UTF_8);
    }

    public String err() throws IOException {
        return new String(Files.readAllBytes(err), UTF_8);
    }

    /** Once it has ended. */
    public void deleteOutput() throws IOException {
        Files.delete(out);
        Files.delete(err);
    }

    public Result finish() throws IOException, InterruptedException {
        return finish(PATIENCE);
    }

    /** Ends its input and waits for it. */
    public Result finish(Duration patience) throws IOException, InterruptedException {
        try {
            process.getOutputStream().close();
            assertThat(process.waitFor(patience.toSeconds(), TimeUnit.SECONDS))
                    .as("ended, after: %s", err())
                    .isTrue();
            return new Result(process.exitValue(), out(), err());
        } finally {
            close();
        }
    }

    @Override
    public void close() {
        List<ProcessHandle> descendants = process.descendants().toList();
        process.destroyForcibly().onExit().join();
        descendants.forEach(ProcessHandle::destroyForcibly);
    }
}
