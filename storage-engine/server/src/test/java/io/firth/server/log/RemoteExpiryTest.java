package io.firth.server.log;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.proto.BucketMeta;
import io.firth.proto.Floor;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RemoteExpiryTest {
    /** Any download fails. The segments overlap, as those of two leaders may. */
    @Test
    void remoteSegmentsExpireWholeAndByTheirMetadata(@TempDir Path folder) throws IOException {
        BucketMeta.Builder meta = BucketMeta.newBuilder().setEnd(30);
        meta.addSegmentsBuilder().setEndOffset(10).setLastTimestamp(100).setRemote("a");
        meta.addSegmentsBuilder()
                .setBaseOffset(5)
                .setEndOffset(30)
                .setLastTimestamp(300)
                .setRemote("b");
        BucketLog log = new BucketLog(
                new LogFiles(folder, 1 << 20, new RemoteCache(folder.resolve("cache"), RemoteFiles.NONE, 1 << 20)),
                meta.build());

        assertThat(log.offsetAtTimeOrRemoteSegment(100)).isZero();
        assertThat(log.offsetAtTimeOrRemoteSegment(101)).isEqualTo(10);
        assertThat(log.floorAt(10).map(Floor::getTimestamp)).contains(100L);
        assertThat(log.offsetAtTimeOrRemoteSegment(300)).isEqualTo(10);
        assertThat(log.offsetAtTimeOrRemoteSegment(301)).isEqualTo(30);
    }
}
