package io.firth.server;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.TestTables.rows;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.primitives.Bytes;
import io.firth.ErrorCode;
import io.firth.disk.Disk;
import io.firth.filter.Filters;
import io.firth.proto.Change;
import io.firth.proto.TableId;
import io.firth.spec.TableOptions;
import io.firth.table.Row;
import io.firth.testing.TestTables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Stops, crashes and damaged files. */
@Tag("slow")
class RecoveryTest {
    private final WiredServer server = new WiredServer();

    @BeforeEach
    void start() throws IOException {
        server.start();
    }

    @AfterEach
    void close() throws IOException {
        server.close();
    }

    private WiredServer.Target uncompressedLog() {
        return server.create(TestTables.LOG.withOption(TableOptions.COMPRESSION.name(), "none"));
    }

    private Path raftLog(WiredServer.Target target) throws IOException {
        return server.file("raft", "0" + target.bucket().group() + "/current/log_inprogress_\\d+");
    }

    private Path segment(WiredServer.Target target) throws IOException {
        return server.file("raft", "/" + target.bucket().id() + "-0\\.log");
    }

    private void assertStopped(WiredServer.Target target, String cause) {
        assertRefused(ErrorCode.CORRUPT_DATA, cause, () -> server.log(target));
        assertThat(server.healthProblem().orElseThrow()).contains(cause, "firth recover --data");
        assertThat(server.problems().toString()).contains(cause, "firth recover --data");
    }

    /** Zeroes bytes from where some text is. */
    private static void erase(Path file, String text, int length) throws IOException {
        byte[] bytes = Files.readAllBytes(file);
        int at = Bytes.indexOf(bytes, text.getBytes(UTF_8));
        Arrays.fill(bytes, at, at + length, (byte) 0);
        Files.write(file, bytes);
    }

    @Test
    void replaysWhatCameAfterTheCheckpoint() throws IOException {
        WiredServer.Target log = server.create(TestTables.LOG);
        WiredServer.Target keyed = server.create(TestTables.KEYED);
        long commit = server.begin(log);
        server.write(log, 0, rows(0, 5, "a"));
        server.write(keyed, 0, rows(0, 5, "old"));
        server.stage(log, commit, 0, rows(10, 15, "a"));
        server.stop();
        server.start();
        server.write(log, 1, rows(5, 10, "a"));
        server.write(keyed, 1, rows(0, 8, "new"));
        server.stage(log, commit, 1, rows(15, 20, "a"));
        List<Row> changelog = server.log(keyed);
        server.crash();
        server.start();

        // Retries from before the crash are still known as retries.
        server.write(log, 1, rows(5, 10, "a"));
        server.write(keyed, 0, rows(0, 5, "old"));
        server.commit(commit, 2);
        assertThat(server.log(log)).isEqualTo(rows(0, 20, "a"));
        assertThat(server.liveRows(keyed)).isEqualTo(rows(0, 8, "new"));
        assertThat(server.log(keyed)).hasSize(18).isEqualTo(changelog);
    }

    @Test
    void dropsATornEntryAtTheEndOfTheRaftLog() throws IOException {
        WiredServer.Target log = uncompressedLog();
        server.write(log, 0, rows(0, 5, "whole"));
        server.write(log, 1, rows(5, 10, "unfinished"));
        server.crash();
        erase(raftLog(log), "unfinished", 1000);
        server.start();
        server.write(log, 1, rows(5, 10, "whole"));
        server.crash();
        server.start();
        assertThat(server.log(log)).isEqualTo(rows(0, 10, "whole"));
    }

    @Test
    void damageInTheMiddleOfARaftLogStopsOnlyItsGroup() throws IOException {
        WiredServer.Target log = uncompressedLog();
        WiredServer.Target other = Stream.generate(this::uncompressedLog)
                .filter(table -> table.bucket().group() != log.bucket().group())
                .findFirst()
                .orElseThrow();
        server.write(other, 0, rows(0, 5, "a"));
        server.write(log, 0, rows(0, 5, "damaged"));
        server.write(log, 1, rows(5, 10, "whole"));
        server.crash();
        erase(raftLog(log), "damaged", 1);
        server.start();
        assertStopped(log, raftLog(log).toString());
        server.write(other, 1, rows(5, 10, "a"));
        assertThat(server.log(other)).isEqualTo(rows(0, 10, "a"));
    }

    @Test
    void dropsATornTailOfASegmentButRefusesAShortOne() throws IOException {
        WiredServer.Target log = uncompressedLog();
        server.write(log, 0, rows(0, 5, "a"));
        server.stop();
        Files.writeString(segment(log), "half an envelope", StandardOpenOption.APPEND);
        server.start();
        server.write(log, 1, rows(5, 10, "a"));
        assertThat(server.log(log)).isEqualTo(rows(0, 10, "a"));
        server.stop();
        Files.writeString(segment(log), "short");
        server.start();
        assertStopped(log, segment(log).toString());
    }

    @Test
    void aCorruptBatchSparesOtherColumnsAndIsReportedUntilItIsGone() throws IOException {
        WiredServer.Target log = uncompressedLog();
        server.write(log, 0, rows(0, 5, "ab"));
        server.stop();
        erase(segment(log), "ababab", 1);
        server.start();
        assertRefused(ErrorCode.CORRUPT_DATA, segment(log).getFileName().toString(), () -> server.log(log));
        assertThat(server.fetch(log, List.of(0), Filters.ALL).getNext()).isEqualTo(5);
        assertThat(server.healthProblem().orElseThrow()).contains("damaged");
        assertThat(server.problems().toString())
                .contains(segment(log).getFileName().toString(), log.table().toString(), "DROP TABLE ... PURGE");

        server.stop();
        server.start();
        await().atMost(Duration.ofMinutes(1))
                .until(() -> server.healthProblem().orElse("").contains("damaged"));

        server.change(Change.newBuilder()
                .setDropTable(TableId.newBuilder().setId(log.table().id()))
                .setPurge(true));
        await().atMost(Duration.ofMinutes(1)).until(server::healthProblem, Optional::isEmpty);
        assertThat(server.problems()).isEmpty();
    }

    @Test
    void refusesAFolderThatIsInUseOrNewerOrLacksALog() throws IOException {
        WiredServer.Target log = uncompressedLog();
        assertRefused(
                ErrorCode.FOLDER_IN_USE,
                server.data().toString(),
                () -> Server.start(ServerConfig.local(server.data(), Map.of())));
        server.crash();
        Disk.deleteTree(raftLog(log).getParent().getParent());
        server.start();
        assertStopped(log, "missing");
        server.stop();
        Files.writeString(server.file("raft", "00/current/raft-meta"), "noise");
        assertRefused(ErrorCode.CORRUPT_DATA, "raft-meta is damaged", server::start);
        Files.writeString(server.data().resolve("format"), "firth data folder, version 99\n");
        assertRefused(ErrorCode.UNKNOWN_VERSION, "version 99", server::start);
    }

    @Test
    void aVoteThatAFullDiskLeftEmptyIsTakenBack() throws IOException {
        server.stop();
        Path vote = server.file("raft", "00/current/raft-meta");
        long term = termIn(vote);
        // As Ratis does when it cannot write the next one.
        Disk.replace(vote, new byte[0]);

        server.start();

        assertThat(termIn(vote)).isGreaterThan(term);
    }

    private static long termIn(Path vote) throws IOException {
        return Long.parseLong(Files.readString(vote).replaceFirst("(?s).*term=(\\d+).*", "$1"));
    }

    @Test
    void belowTheDiskReserveWritesAreRefusedButCommitsArePublished() throws IOException {
        WiredServer.Target log = uncompressedLog();
        long commit = server.begin(log);
        server.stage(log, commit, 0, rows(0, 5, "a"));
        server.stop();
        server.option("disk.reserve", "1000000tb").start();
        assertRefused(ErrorCode.DISK_FULL, "reserve", () -> server.write(log, 0, rows(5, 10, "a")));
        server.commit(commit, 1);
        assertThat(server.log(log)).isEqualTo(rows(0, 5, "a"));
    }
}
