package io.firth.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.disk.Disk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ReplacementTest {
    /** What a replacement renames, in its order. */
    private static final List<List<String>> RENAMES = List.of(
            List.of("recovering", "recovered"),
            List.of("raft", "recovered/old"),
            List.of("recovered/raft", "raft"),
            List.of("recovered/identity", "identity"),
            List.of("recovered/old", "damaged/7"));

    private static void fill(Path folder, String content) throws IOException {
        Files.writeString(Files.createDirectories(folder.resolve("raft")).resolve("log"), content);
        Files.writeString(folder.resolve("identity"), content);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3, 4, 5})
    void anInterruptedOneLeavesAllOfTheOldFolderOrAllOfTheNew(int renamed, @TempDir Path root) throws IOException {
        DataFolder.lock(root).close();
        Replacement replacement = new Replacement(root);
        fill(root, "old");
        fill(replacement.draft(), "new");
        Path kept = replacement.keepOldAs("7");
        Files.createDirectory(root.resolve("damaged"));
        for (List<String> rename : RENAMES.subList(0, renamed)) {
            Disk.rename(root.resolve(rename.get(0)), root.resolve(rename.get(1)));
        }

        DataFolder.lock(root).close();

        for (String file : List.of("identity", "raft/log")) {
            assertThat(root.resolve(file)).hasContent(renamed == 0 ? "old" : "new");
        }
        assertThat(Files.exists(kept.resolve("log"))).isEqualTo(renamed > 0);
        assertThat(Disk.list(root))
                .noneMatch(path -> path.getFileName().toString().startsWith("recover"));
    }
}
