package io.firth.system.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.system.rig.Child;
import io.firth.system.rig.ServerProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code firth stream} and {@code firth subscription}, against a server's process. */
@Tag("slow")
class StreamsIT {
    @TempDir
    static Path folder;

    private static ServerProcess server;

    @BeforeAll
    static void start() throws IOException {
        server = new ServerProcess(folder);
        server.start();
    }

    @AfterAll
    static void stop() {
        server.close();
    }

    /** The arguments are separated by spaces, and a tilde stands for one inside an argument. */
    private static Child firth(String arguments) throws IOException {
        return Child.firth(
                folder,
                Arrays.stream((arguments + " --servers " + server.address()).split(" "))
                        .map(word -> word.replace('~', ' '))
                        .toArray());
    }

    private static String run(String arguments) throws Exception {
        return firth(arguments).finish().success();
    }

    @Test
    void linesAreAppendedReadAndConsumed() throws Exception {
        run("stream create lines --shards 2 -o table.log.ttl=30d");
        run("subscription create printer lines -o delivery=key_ordered");
        assertThat(firth("stream append lines --key-separator :")
                        .type("\uFEFFk:één\r\n\r\nk:a:b\u001b\nk:last")
                        .finish()
                        .success())
                .isEqualTo("Appended 3 to default.lines.\n");
        assertThat(run("stream list")).containsPattern("default.lines +[|] 20\\S+Z [|] +2 [|] 30d +[|] key, raw value");
        assertThat(run("stream shards lines")).contains("[0, 2147483648)", "[2147483648, 4294967296)");

        String first = run("subscription consume printer --limit 1");
        assertThat(first)
                .contains("\"row\":{\"key\":\"k\",\"value\":\"w6nDqW4=\"}")
                .hasLineCount(1);
        assertThat(run("stream read lines --values --from " + first.split("\"")[3]))
                .isEqualTo("één\na:b\\u001b\nlast\n");
        try (Child following = firth("subscription consume printer --values --follow")) {
            following.awaitThat(() -> following.out().equals("a:b\\u001b\nlast\n"));
            assertThat(firth("subscription delete printer").finish().err()).contains("has the consumers", "--force");
            following.signal("TERM");
            assertThat(following.finish().err()).isEmpty();
        }
        assertThat(run("subscription list"))
                .containsPattern("printer +[|] default.lines +[|] 20\\S+Z [|] +0 [|] +0 [|]");

        assertThat(firth("stream delete lines").finish().err()).contains("[printer]", "--force");
        run("stream delete lines --force");
    }

    @Test
    void aFileIsAppendedWholeOrNotAtAll() throws Exception {
        run("stream create typed --schema id~BIGINT,~tags~ARRAY<STRING> --key id");
        Path file = Files.writeString(folder.resolve("rows.jsonl"), "{\"id\": 1, \"tags\": [\"a\"]}\n");
        run("stream append typed -f " + file);
        Child.Result refused = firth("stream append typed")
                .type("{\"id\": 2}\n{\"id\": \"three\"}\n")
                .finish();

        assertThat(refused)
                .isEqualTo(new Child.Result(
                        1, "", "firth: Row 2, line 2: Field 'id' is BIGINT and cannot take \"three\".\n"));
        assertThat(run("stream read typed --values")).isEqualTo("{\"id\":1,\"tags\":[\"a\"]}\n");
    }
}
