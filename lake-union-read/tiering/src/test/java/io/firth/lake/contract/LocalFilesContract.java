package io.firth.lake.contract;

import static io.firth.testing.TestTables.rows;
import static org.assertj.core.api.Assertions.assertThat;

import io.firth.table.TablePath;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What only a local folder has: permissions. */
public interface LocalFilesContract extends LakeTesting {
    @Test
    default void whoeverTheUmaskLetsInCanReadALakesFiles() throws Exception {
        TablePath path = create(true);
        writeAndTier(path, rows(0, 10, "a"));
        writeAndTier(path, rows(0, 1, "b"));
        Path usualFolder = Files.createDirectory(CLUSTER.scratch().resolve("usual"));
        Path usualFile = Files.createFile(usualFolder.resolve("usual"));
        try (Stream<Path> lake = Files.walk(Path.of(CLUSTER.spec(path).meta().getLakeLocation()))) {
            assertThat(lake)
                    .allSatisfy(entry -> assertThat(readers(entry))
                            .as("%s", entry)
                            .isEqualTo(readers(Files.isDirectory(entry) ? usualFolder : usualFile)));
        }
    }

    private static String readers(Path entry) throws IOException {
        return PosixFilePermissions.toString(Files.getPosixFilePermissions(entry))
                .replace('w', '-');
    }
}
