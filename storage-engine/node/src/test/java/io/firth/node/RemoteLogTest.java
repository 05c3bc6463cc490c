package io.firth.node;

import static io.firth.node.TestNodes.bulky;
import static io.firth.node.TestNodes.eventually;
import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.Rows.assertSameRows;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import io.firth.ErrorCode;
import io.firth.client.LogScanner;
import io.firth.node.TestNodes.Member;
import io.firth.spec.Bucket;
import io.firth.table.TablePath;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RemoteLogTest {
    @TempDir
    Path folder;

    private List<Path> remoteFiles() throws IOException {
        try (Stream<Path> files = Files.walk(folder.resolve("remote log"))) {
            return files.filter(file -> file.toString().endsWith(".log")).toList();
        }
    }

    private TestNodes nodes() {
        TestNodes nodes = new TestNodes(folder);
        nodes.options.putAll(Map.of(
                "remote.log.location", folder.resolve("remote log").toString(),
                "remote.log.after", "0s",
                "remote.log.cache.size", "64kb",
                "housekeeping.interval", "200ms"));
        return nodes;
    }

    private static void fill(TestNodes nodes, TablePath path) {
        Lists.partition(bulky(0, 4000), 100).forEach(rows -> nodes.write(path, rows));
    }

    @Test
    @Tag("integration")
    void closedSegmentsLeaveEveryReplicaAndAreStillRead() throws Exception {
        try (TestNodes nodes = nodes()) {
            // Replicas need not cut their logs in the same places.
            for (String size : List.of("16kb", "25kb", "40kb")) {
                nodes.add().own.put("log.segment.size", size);
            }
            List<Member> members = nodes.found(3);
            TablePath path = nodes.create(TestTables.LOG.withOption("bucket.num", "1"));
            int group = Bucket.of(nodes.connection()
                            .cluster()
                            .describe(nodes.connection().cluster().table(path).id())
                            .getPartitionsList())
                    .get(0)
                    .group();
            fill(nodes, path);
            Instant between = Instant.now();
            Member leader = nodes.leaderOf(group);
            leader.stop();
            fill(nodes, path);
            leader.start();
            for (Member member : members) {
                eventually()
                        .ignoreExceptions()
                        .until(() -> member.files("live", ".log").size() <= 3);
            }

            assertSameRows(
                    nodes.read(path),
                    List.copyOf(Lists.newArrayList(Iterables.concat(bulky(0, 4000), bulky(0, 4000)))));
            try (LogScanner scanner = nodes.connection()
                    .table(path)
                    .scanLog()
                    .fromTime(between.plusMillis(1))
                    .open()) {
                assertThat(scanner.positions().values()).containsExactly(4000L);
            }
            assertThat(remoteFiles()).hasSizeGreaterThan(10);
            nodes.connection().admin().alterOptions(path, Map.of("table.log.ttl", "1ms"), List.of());
            assertThat(nodes.connection().cluster().leases()).isEmpty();
            eventually().ignoreExceptions().until(() -> remoteFiles().isEmpty());
            nodes.awaitHealthy();
        }
    }

    @Test
    @Tag("slow")
    void retentionDownloadsNoSegment() throws Exception {
        try (TestNodes nodes = nodes()) {
            Member only = nodes.add();
            only.start();
            TablePath kept = nodes.create(TestTables.with(TestTables.LOG, "bucket.num=1", "table.log.ttl=1d"));
            fill(nodes, kept);
            eventually()
                    .ignoreExceptions()
                    .until(() -> only.files("live", ".log").size() <= 1);
            // Each row that expires here shows that another round of retention has been made.
            TablePath brief = nodes.create(TestTables.with(TestTables.LOG, "bucket.num=1", "table.log.ttl=1ms"));
            long id = nodes.connection().cluster().table(brief).id();
            for (long round = 1; round <= 2; round++) {
                nodes.write(brief, bulky(0, 1));
                eventually()
                        .until(
                                () -> nodes.connection().cluster().describe(id).getFloorsMap().values().stream()
                                        .findAny(),
                                Optional.of(round)::equals);
            }
            assertThat(only.data.resolve("cache")).doesNotExist();
        }
    }

    @Test
    void aRemoteSegmentThatIsDamagedOrGoneIsAnErrorAndADroppedTableLeavesNone() throws Exception {
        try (TestNodes nodes = nodes()) {
            Member only = nodes.add();
            only.start();
            TablePath path = nodes.create(TestTables.LOG.withOption("bucket.num", "1"));
            fill(nodes, path);
            eventually()
                    .ignoreExceptions()
                    .until(() -> only.files("live", ".log").size() <= 1);
            only.stop();
            only.start();

            Path segment = remoteFiles().get(0);
            byte[] sound = Files.readAllBytes(segment);
            Files.write(segment, Arrays.copyOf(sound, sound.length - 10));
            assertRefused(ErrorCode.CORRUPT_DATA, segment.getFileName().toString(), () -> nodes.read(path));
            Files.delete(segment);
            assertRefused(ErrorCode.CORRUPT_DATA, segment.getFileName().toString(), () -> nodes.read(path));
            Files.write(segment, sound);
            assertSameRows(nodes.read(path), bulky(0, 4000));
            assertThat(nodes.status().getProblemsList()).isEmpty();

            nodes.connection().admin().dropTableForGood(path);
            eventually().ignoreExceptions().until(() -> remoteFiles().isEmpty());
        }
    }
}
