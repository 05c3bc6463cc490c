package io.firth.gateway.read;

import static io.firth.testing.Refusals.assertRefused;
import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.ErrorCode;
import io.firth.client.rpc.Cluster;
import io.firth.client.subscribe.RecordFetcher;
import io.firth.proto.TailCursor;
import io.firth.spec.FeedPath;
import io.firth.table.Row;
import io.firth.table.TablePath;
import io.firth.testing.TestCluster;
import io.firth.testing.TestTables;
import io.firth.wire.Framing;
import io.firth.wire.Threads;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class TailTest {
    @RegisterExtension
    static final TestCluster CLUSTER = new TestCluster();

    private final TablePath path = CLUSTER.create(TestTables.LOG.withOption("bucket.num", "1"));
    private final List<Row> seen = new ArrayList<>();

    private Tail tail() {
        Cluster cluster = CLUSTER.connection().cluster();
        return new Tail(
                cluster,
                new RecordFetcher(cluster),
                CLUSTER.spec(path),
                FeedPath.of(path).feed());
    }

    /** Returns the next cursor. */
    private String readFrom(String cursor) {
        Tail tail = tail();
        tail.resume(cursor);
        seen.clear();
        tail.read(Threads.join(tail.next(100, Duration.ZERO)), record -> seen.add(record.row()));
        return tail.cursor();
    }

    @Test
    void aTailStartsInTheMiddleOfTheLog() {
        CLUSTER.write(path, rows(0, 10, "a"));
        Tail tail = tail();
        tail.start("latest", OptionalLong.empty());
        CLUSTER.write(path, rows(10, 20, "a"));
        assertThat(readFrom(tail.cursor())).isNotEqualTo(tail.cursor());
        assertThat(seen).isEqualTo(rows(10, 20, "a"));
    }

    @Test
    void aCursorOfTheFirstReleaseCannotBeInWhatWasWrittenSince() {
        CLUSTER.write(path, rows(0, 10, "a"));
        TailCursor unmarked = TailCursor.newBuilder()
                .setTableUid(CLUSTER.spec(path).meta().getUid())
                .putOffsets(CLUSTER.admin().listBuckets(path).get(0).id(), 5)
                .build();
        assertRefused(
                ErrorCode.INVALID_ARGUMENT,
                "restored from a backup",
                () -> readFrom(Base64.getUrlEncoder().encodeToString(new Framing("FCUR", 1).wrap(unmarked))));
    }

    @Test
    void aCursorPastACopyOfTheFolderIsRefusedForGood() throws IOException {
        Tail first = tail();
        first.start("earliest", OptionalLong.empty());
        CLUSTER.write(path, rows(0, 10, "a"));
        String early = readFrom(first.cursor());
        Path copy = CLUSTER.copyData();
        CLUSTER.write(path, rows(10, 20, "lost"));
        String late = readFrom(early);

        CLUSTER.putBack(copy);
        CLUSTER.start();
        CLUSTER.write(path, rows(20, 40, "new"));

        assertRefused(ErrorCode.INVALID_ARGUMENT, "restored from a backup", () -> readFrom(late));
        assertThat(readFrom(early)).isNotEqualTo(early);
        assertThat(seen).isEqualTo(rows(20, 40, "new"));
    }
}
