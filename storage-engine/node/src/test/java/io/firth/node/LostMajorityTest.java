package io.firth.node;

import static io.firth.node.TestNodes.bulky;
import static io.firth.node.TestNodes.eventually;
import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import io.firth.ErrorCode;
import io.firth.client.Connection;
import io.firth.disk.Disk;
import io.firth.node.TestNodes.Member;
import io.firth.spec.TableSpec;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One server of three is recovered, and the other two turn out not to be gone. */
@Tag("integration")
class LostMajorityTest {
    @TempDir
    Path folder;

    private List<Path> remoteSegments() throws IOException {
        try (Stream<Path> files = Files.walk(folder.resolve("remote"))) {
            return files.filter(file -> file.toString().endsWith(".log")).toList();
        }
    }

    @Test
    void theOldMembersCanHarmNothingAndNewOnesRestoreTheReplicas() throws Exception {
        try (TestNodes nodes = new TestNodes(folder)) {
            nodes.options.putAll(Map.of(
                    "remote.log.location", folder.resolve("remote").toString(),
                    "remote.log.after", "0s",
                    "housekeeping.interval", "100ms"));
            List<Member> members = nodes.found(3);
            Member survivor = members.get(2);
            List<Member> others = members.subList(0, 2);
            TablePath log = nodes.create(TestTables.LOG.withOption("bucket.num", "1"));
            TablePath tiered =
                    nodes.create(TestTables.with(TestTables.KEYED, "bucket.num=1", "table.datalake.enabled=true"));
            Lists.partition(bulky(0, 1000), 100).forEach(rows -> nodes.write(log, rows));
            nodes.write(tiered, bulky(0, 10));
            nodes.connection().admin().tier(tiered);
            eventually()
                    .ignoreExceptions()
                    .until(() -> survivor.files("live", ".log").stream()
                                    .filter(file -> file.getParent().endsWith("log"))
                                    .count()
                            <= 2);
            nodes.awaitHealthy();
            survivor.stop();
            List<Path> segments = remoteSegments();
            assertThat(segments).isNotEmpty();

            assertThat(survivor.recover(true))
                    .contains("shut out for good", others.get(0).address(), "Its last write on this server");

            // The others are a majority, and have not met the recovered server.
            nodes.reconnect(others.get(0), others.get(1));
            Connection old = nodes.connection();
            TableSpec lake = old.cluster().table(tiered);
            nodes.write(tiered, bulky(10, 20));
            assertRefused(
                    ErrorCode.CLUSTER_REPLACED, "made later", () -> old.admin().tier(tiered));
            old.admin().dropTableForGood(tiered);
            old.admin().dropTableForGood(log);
            TablePath own = nodes.create(TestTables.KEYED.withOption("table.datalake.enabled", "true"));
            Path ownLake = Path.of(old.admin().tier(own).location());
            old.admin().dropTableForGood(own);
            eventually().until(() -> !Files.exists(ownLake));
            assertThat(Path.of(lake.meta().getLakeLocation())).isDirectory();
            List<CompletableFuture<?>> replaced = List.copyOf(Lists.transform(others, Member::whenReplaced));

            survivor.start();
            eventually().until(() -> replaced.stream().allMatch(CompletableFuture::isDone));
            others.forEach(Member::stop);
            assertRefused(
                    ErrorCode.CLUSTER_REPLACED,
                    "Connect anew",
                    () -> old.admin().listDatabases());
            assertRefused(ErrorCode.CLUSTER_REPLACED, "empty folder", others.get(0)::start);
            assertThat(remoteSegments()).containsAll(segments);

            nodes.reconnect(members.toArray(Member[]::new));
            assertSameRows(nodes.read(log), bulky(0, 1000));
            assertSameRows(nodes.read(tiered), bulky(0, 10));
            nodes.write(tiered, bulky(20, 30));
            assertThat(nodes.connection().admin().tier(tiered).rows()).isEqualTo(10);

            for (Member member : others) {
                Disk.deleteTree(member.data);
                member.start();
            }
            eventually()
                    .untilAsserted(() -> assertThat(nodes.status().getView().getGroupsList())
                            .allMatch(group -> group.getInSyncCount() == 3));
            nodes.awaitHealthy();
            survivor.stop();
            assertSameRows(nodes.read(log), bulky(0, 1000));
            nodes.connection().admin().dropTableForGood(log);
            eventually()
                    .ignoreExceptions()
                    .until(() -> remoteSegments().stream().noneMatch(segments::contains));
        }
    }
}
