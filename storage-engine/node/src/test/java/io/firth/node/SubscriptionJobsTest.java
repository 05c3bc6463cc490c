package io.firth.node;

import static io.firth.node.TestNodes.eventually;
import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.TestTables.rows;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.io.Resources;
import io.firth.ErrorCode;
import io.firth.client.Delivery;
import io.firth.client.Subscriber;
import io.firth.client.SubscriptionInfo;
import io.firth.client.Subscriptions;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.Rows;
import io.firth.testing.TestTables;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a node does for subscriptions: it moves their dead letters, and reports their backlog. */
class SubscriptionJobsTest {
    @TempDir
    static Path folder;

    private static TestNodes nodes;
    private static TestNodes.Member node;

    @BeforeAll
    static void start() {
        nodes = new TestNodes(folder);
        node = nodes.add();
        node.start();
    }

    @AfterAll
    static void stop() {
        nodes.close();
    }

    @Test
    void aScrapeHasTheBacklog() throws Exception {
        TablePath path = nodes.create(TestTables.LOG);
        nodes.connection().subscriptions().create("web", path.name(), Map.of());
        nodes.write(path, rows(0, 1, "a"));
        assertThat(Resources.toString(
                        URI.create("http://127.0.0.1:" + (node.port + 2) + "/metrics")
                                .toURL(),
                        UTF_8))
                .contains("firth_subscription_backlog_records{subscription=\"web\"} 1.0");
    }

    @Test
    void aRecordThatKeepsFailingGoesToTheDeadLetterTableAndItsKeyGoesOn() {
        TablePath path = nodes.create(TestTables.KEYED.withOption("bucket.num", "1"));
        TablePath dead = TablePath.parse("dead");
        Subscriptions subscriptions = nodes.connection().subscriptions();
        assertRefused(
                ErrorCode.INVALID_OPTION,
                "not a dead-letter table",
                () -> subscriptions.create(
                        "picky",
                        path.name(),
                        Map.of("deadLetterTable", nodes.create(TestTables.LOG).name())));
        subscriptions.create(
                "picky",
                path.name(),
                Map.of("deadLetterTable", "dead", "maxAttempts", "3", "retryDelay", "0", "delivery", "key_ordered"));
        assertThat(nodes.read(dead)).isEmpty();
        nodes.connection().admin().addColumns(path, Field.of("added", DataType.INT));
        nodes.write(path, List.of(Row.of(1L, "fine", 1), Row.of(2L, "poison", 2), Row.of(3L, "fine", 3)));

        List<String> seen = new ArrayList<>();
        try (Subscriber subscriber = subscriptions.join("picky")) {
            eventually().pollInSameThread().until(() -> {
                for (Delivery record : subscriber.poll(10, Duration.ZERO)) {
                    seen.add(record.row().get(0) + "#" + record.attempt());
                    if (record.row().get(1).equals("poison")) {
                        subscriber.reject(record);
                        break;
                    }
                    subscriber.acknowledge(record);
                }
                return seen.size() >= 5;
            });
        }

        assertThat(seen).containsExactly("1#1", "2#1", "2#2", "2#3", "3#1");
        assertThat(nodes.read(dead))
                .map(row -> Rows.project(row, new int[] {0, 2, 3, 5, 6, 7}))
                .containsExactly(Row.of("picky", "insert", 3, 2L, "poison", 2));
        assertThat(subscriptions.describe("picky"))
                .extracting(SubscriptionInfo::backlog, SubscriptionInfo::deadLetters)
                .containsExactly(0L, 1L);
    }

    @Test
    void recordsWaitWhileTheirDeadLetterTableCannotTakeThem() {
        TablePath path = nodes.create(TestTables.LOG);
        TablePath dead = TablePath.parse("narrow");
        Subscriptions subscriptions = nodes.connection().subscriptions();
        subscriptions.create(
                "blocked", path.name(), Map.of("deadLetterTable", "narrow", "maxAttempts", "2", "retryDelay", "0"));
        nodes.connection().admin().alterOptions(dead, Map.of("table.record.max-size", "1"), List.of());
        nodes.write(path, rows(0, 1, "a"));
        try (Subscriber subscriber = subscriptions.join("blocked")) {
            subscriber.poll(1, Duration.ofMinutes(1)).forEach(subscriber::reject);
            subscriber.poll(1, Duration.ofMinutes(1)).forEach(subscriber::reject);
        }
        eventually()
                .until(
                        () -> subscriptions.describe("blocked"),
                        info -> info.error().contains("max-size") && info.backlog() == 1);

        nodes.connection().admin().dropTable(dead);
        eventually()
                .until(
                        () -> subscriptions.describe("blocked"),
                        info -> info.error().isEmpty() && info.backlog() == 0);
        assertThat(nodes.read(dead)).hasSize(1);
    }
}
