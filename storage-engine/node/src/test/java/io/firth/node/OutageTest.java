package io.firth.node;

import static io.firth.node.TestNodes.eventually;
import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.client.Connection;
import io.firth.node.TestNodes.Member;
import io.firth.table.TablePath;
import io.firth.testing.TestCluster;
import io.firth.testing.TestTables;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.LoggerContext;
import org.apache.logging.log4j.core.appender.AbstractAppender;
import org.apache.logging.log4j.core.config.Configurator;
import org.apache.logging.log4j.core.config.LoggerConfig;
import org.apache.logging.log4j.core.config.Property;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What operators and clients are told while servers are away. */
@Tag("integration")
class OutageTest {
    private final List<String> logged = new CopyOnWriteArrayList<>();
    private TestNodes nodes;

    /** With Spark's default level. */
    @BeforeEach
    void listen(@TempDir Path folder) {
        nodes = new TestNodes(folder);
        LoggerContext context = LoggerContext.getContext(false);
        context.reconfigure();
        context.getConfiguration().removeLogger("org.apache.ratis");
        AbstractAppender lines = new AbstractAppender("lines", null, null, true, Property.EMPTY_ARRAY) {
            @Override
            public void append(LogEvent event) {
                logged.add(event.getLoggerName() + ": " + event.getMessage().getFormattedMessage());
            }
        };
        lines.start();
        LoggerConfig root = context.getConfiguration().getRootLogger();
        root.addAppender(lines, null, null);
        Configurator.setRootLevel(Level.INFO);
    }

    @AfterEach
    void stop() {
        LoggerContext.getContext(false).reconfigure();
        nodes.close();
    }

    @Test
    void aRestartIsToldInAFewLinesAndALostMajorityIsRefused() {
        List<Member> members = nodes.found(3);
        TablePath path = nodes.create(TestTables.KEYED);
        Member restarted = members.get(2);
        int id = restarted.id();
        logged.clear();

        AtomicBoolean done = new AtomicBoolean();
        CompletableFuture<?> load = CompletableFuture.runAsync(
                () -> {
                    do {
                        nodes.write(path, rows(0, 100, "a"));
                    } while (!done.get());
                },
                task -> new Thread(task).start());
        restarted.stop();
        eventually().until(() -> logged.toString().contains("Server " + id + " is away."));
        restarted.start();
        eventually().until(() -> logged.toString().contains(restarted.address() + " answers now."));
        done.set(true);
        load.join();
        assertThat(logged)
                .filteredOn(line -> line.startsWith("org.apache.ratis"))
                .hasSizeLessThan(12);

        // A call that waited for its retry timeout would fail without saying for how long the majority is gone.
        Map<String, String> options = Map.of("client.majority.timeout", "3s");
        try (Connection last = Connection.open(members.get(0).address(), options)) {
            members.subList(1, 3).forEach(Member::stop);
            String refusal = "majority of the servers [1, 2, 3], and has lacked one for";
            assertRefused(ErrorCode.UNAVAILABLE, refusal, () -> TestNodes.read(last, path));
            assertRefused(ErrorCode.UNAVAILABLE, refusal, () -> TestCluster.write(last, path, rows(0, 1, "b")));
            assertRefused(ErrorCode.UNAVAILABLE, refusal, () -> last.admin().dropTable(path));

            restarted.start();
            eventually()
                    .ignoreExceptions()
                    .untilAsserted(() -> assertSameRows(TestNodes.read(last, path), rows(0, 100, "a")));
        }
    }
}
