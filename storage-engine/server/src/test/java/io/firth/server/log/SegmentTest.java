package io.firth.server.log;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.firth.proto.SegmentMeta;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SegmentTest {
    @Test
    void aFileIsOnlyMissingOnceSomethingWasAppendedToIt(@TempDir Path folder) throws IOException {
        LogFiles files = new LogFiles(folder, 4096, new RemoteCache(folder.resolve("cache"), RemoteFiles.NONE, 0));
        Segment fresh = new Segment(files, 1, SegmentMeta.getDefaultInstance());
        Segment written =
                new Segment(files, 2, SegmentMeta.newBuilder().setLength(100).build());

        assertThatCode(() -> fresh.verify(bytes -> {})).doesNotThrowAnyException();
        assertThatThrownBy(() -> written.verify(bytes -> {})).isInstanceOf(FileNotFoundException.class);
    }
}
