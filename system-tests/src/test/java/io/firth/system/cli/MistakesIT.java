package io.firth.system.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.ServerProcess;
import io.firth.testing.FreePorts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Likely mistakes on the command line. Each gets a few words that name it and the way out. Spark's are in {@code MistakesTest}. */
@Tag("slow")
class MistakesIT {
    @TempDir
    static Path shared;

    private static ServerProcess server;

    @TempDir
    Path folder;

    @BeforeAll
    static void start() throws IOException {
        server = new ServerProcess(shared);
        server.start();
    }

    @AfterAll
    static void stop() {
        server.close();
    }

    private void assertTold(Child command, int status, String cause, String wayOut) throws Exception {
        Child.Result result = command.finish();
        assertThat(result.err()).startsWith("firth: ").contains(cause, wayOut).doesNotContain("Exception");
        assertThat(result.err().lines().count()).isLessThanOrEqualTo(status == 1 ? 1 : 3);
        assertThat(result.status()).isEqualTo(status);
        assertThat(result.out()).isEmpty();
        assertThat(folder.resolve("tmp")).isEmptyDirectory();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            sql --servers NOBODY -e x              | 1 | No Firth server answers | firth server
            status --servers HTTP                  | 1 | not the client port     | --listen
            status --servers REPLICATION           | 1 | not the client port     | --listen
            status --data absent                   | 1 | No node is running      | firth server --data
            server --data IN_USE --listen NOBODY   | 1 | Another Firth node      | choose another folder
            server --data ../d --listen TAKEN      | 1 | Cannot listen on        | Choose another
            server --data ../d --config ../wrong   | 1 | line 1: Unknown option  | kv.memory
            server --data ../wrong                 | 1 | ../wrong                | not a folder
            demo --flights absent                  | 1 | absent                  | does not exist
            demo --flights ../wrong                | 1 | wrong                   | is not a Parquet file
            sql --data d -f absent                 | 1 | absent                  | does not exist
            sql --data d -e a -f b                 | 2 | not both                | --help
            sql --server NOBODY                    | 2 | Unknown option          | --servers
            serve                                  | 2 | serve'                  | firth server
            sparkle                                | 2 | sparkle'                | Valid names: demo
            """)
    void inArguments(String arguments, int status, String cause, String wayOut) throws Exception {
        Files.writeString(folder.resolve("wrong"), "kv.memroy: 1mb");
        Map<String, Object> places = Map.of(
                "NOBODY", "127.0.0.1:" + FreePorts.next(),
                "TAKEN", server.address(),
                "REPLICATION", "127.0.0.1:" + (server.port() + 1),
                "HTTP", "127.0.0.1:" + (server.port() + 2),
                "IN_USE", server.data());
        Object[] command = Arrays.stream(arguments.split(" "))
                .map(word -> places.getOrDefault(word, word))
                .toArray();
        assertTold(Child.firth(folder, command), status, cause, wayOut);
        assertThat(folder.resolve("cwd")).isEmptyDirectory();
    }

    @ParameterizedTest
    @CsvSource({"11.0.2, server, is Java 11", "1.8.0_402, server, is Java 8", "25, sql, not work on Java 25"})
    void theWrongJava(String version, String command, String cause) throws Exception {
        Path java = Files.createFile(
                Files.createDirectories(folder.resolve("jdk/bin")).resolve("java"),
                PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        Path home = java.getParent().getParent();
        Files.writeString(home.resolve("release"), "JAVA_VERSION=\"" + version + "\"\n");
        Child firth = new Child(folder, Map.of("JAVA_HOME", home.toString()), List.of(Checkout.LAUNCHER, command));
        assertTold(firth, 1, cause, "JAVA_HOME");
    }
}
