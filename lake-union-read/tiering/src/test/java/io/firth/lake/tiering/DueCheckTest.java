package io.firth.lake.tiering;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.firth.client.rpc.Cluster;
import io.firth.proto.TableMeta;
import io.firth.testing.TestCluster;
import io.firth.testing.TestTables;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.appender.AbstractAppender;
import org.apache.logging.log4j.core.config.Configurator;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("slow")
class DueCheckTest {
    @RegisterExtension
    static final TestCluster CLUSTER = new TestCluster();

    @Test
    void aFailureThatLastsIsLoggedOnce() {
        TableMeta table = CLUSTER.spec(CLUSTER.create(TestTables.LOG)).meta();
        List<String> logged = new ArrayList<>();
        AbstractAppender lines =
                new AbstractAppender(
                        "lines", null, null, true, org.apache.logging.log4j.core.config.Property.EMPTY_ARRAY) {
                    @Override
                    public void append(LogEvent event) {
                        logged.add(event.getMessage().getFormattedMessage());
                    }
                };
        lines.start();
        Logger log = (Logger) LogManager.getLogger(DueCheck.class);
        log.addAppender(lines);
        Configurator.setLevel(log.getName(), org.apache.logging.log4j.Level.WARN);
        DueCheck check = new DueCheck();
        try (Cluster impatient = new Cluster(() -> List.of(CLUSTER.address()), Map.of("client.retry.timeout", "1ms"))) {
            CLUSTER.stop();
            for (int i = 0; i < 3; i++) {
                check.begin(impatient, table.getId(), 0);
                await().pollInSameThread().until(() -> !check.foundRows(table, 0) && !check.isUnderWay());
            }
        } finally {
            log.removeAppender(lines);
        }

        assertThat(logged).singleElement().asString().contains(table.getName());
    }
}
