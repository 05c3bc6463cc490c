package io.firth.system.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.firth.client.AppendWriter;
import io.firth.client.Connection;
import io.firth.client.UpsertWriter;
import io.firth.system.rig.Checkout;
import io.firth.system.rig.Child;
import io.firth.system.rig.ServerProcess;
import io.firth.table.Row;
import io.firth.table.TablePath;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** The SQL shell on a real terminal, which util-linux's {@code script} gives it. */
@Tag("integration")
@EnabledOnOs(OS.LINUX)
class ShellIT {
    private static final String CTRL_C = "\u0003";

    @TempDir
    Path folder;

    private Child shell;
    private int seen;

    /** Waits for text after what was last waited for. */
    private void expect(String text) throws IOException {
        try {
            shell.awaitThat(() -> shell.out().indexOf(text, seen) >= 0);
        } catch (org.awaitility.core.ConditionTimeoutException e) {
            throw new AssertionError("No '" + text + "' in: " + shell.out().substring(seen), e);
        }
        seen = shell.out().indexOf(text, seen) + text.length();
    }

    /** JLine turns on bracketed paste when it begins to read a statement. */
    private void enter(String keys) throws IOException {
        expect("\u001b[?2004h");
        shell.type(keys);
    }

    @Test
    void completesEditsFollowsAndCancels() throws Exception {
        try (ServerProcess server = new ServerProcess(folder)) {
            server.start();
            Map<String, String> environment = Map.of(
                    "TERM",
                    "xterm",
                    "SHELL",
                    "/bin/sh",
                    "HOME",
                    folder.toString(),
                    "FIRTH",
                    Checkout.LAUNCHER.toString());
            // A build that runs in the background has SIGINT ignored, which its children would inherit.
            String command =
                    "stty cols 200 rows 50; exec env --default-signal=INT \"$FIRTH\" sql --servers " + server.address();
            try (Child terminal = new Child(folder, environment, List.of("script", "-qfec", command, "/dev/null"));
                    Connection connection = Connection.open(server.address())) {
                shell = terminal;
                enter("CREATE TABLE readings (sensor STRING,\rcelsius INT);\r");
                enter("INSERT INTO readings VALUES ('north;pole', -30), ('attic', 35);\r");
                enter("selec\t* FROM readi\tWHERE celsi\t< 0;\r");
                expect("north;pole |     -30");

                enter("FOLLOW SELECT upper(sensor), sum(celsius) FROM readings WHERE celsius > 0 GROUP BY 1;\r");
                expect("ATTIC         |           35");
                try (AppendWriter writer =
                        connection.table(TablePath.parse("readings")).newAppendWriter()) {
                    writer.append(Row.of("attic", 7));
                }
                expect("ATTIC         |           42");
                shell.type(CTRL_C);
                expect("(2 rows)");

                enter(
                        "SELECT count(*) AS short FROM sys.leases WHERE kind = 'stream' AND expires_at < now() + INTERVAL 1 HOUR;\r");
                expect("-----\r\n    1\r\n");
                enter("CREATE TABLE stock TBLPROPERTIES ('primary.key' = 'id') AS SELECT * FROM range(3);\r");
                enter("FOLLOW SELECT sum(id) FROM stock;\r");
                expect("cannot aggregate the keyed table");
                enter("SELECT sum(id) + 500 AS total FROM stock EMIT CHANGES;\r");
                expect("503");
                try (UpsertWriter writer =
                        connection.table(TablePath.parse("stock")).newUpsertWriter()) {
                    writer.delete(Row.of(2L));
                    writer.flush();
                    expect("delete");
                    expect("503");
                    expect("501");
                    shell.type(CTRL_C);
                    expect("(3 rows)");
                    writer.upsert(Row.of(2L));
                }
                enter("FOLLOW WITH some AS (TABLE stock) TABLE some;\r");
                expect("as a subquery");
                enter("FOLLOW SELECT count(*) + 38 AS changes FROM `stock$changelog` JOIN stock USING (id);\r");
                expect("     43");
                shell.type(CTRL_C);
                expect("(1 row)");
                enter("FOLLOW `stock$changelog` WITH ('scan.startup.mode' = 'full');\r");
                expect("_change_type");
                shell.type(CTRL_C);
                expect(" rows)");

                enter("SELECT max(sha1(string(id))) FROM range(0, 1000000000000, 1, 8);\r");
                expect("0 of 8 tasks done");
                shell.type(CTRL_C);
                expect("cancelled");

                enter("exit\r");
                shell.finish().success();
                assertThat(folder.resolve(".firth_history")).content().contains("FOLLOW");
            }
        }
    }

    @Test
    void bashCompletesCommandsAndOptions() throws Exception {
        String script = """
                source <("$0" completion)
                complete_words() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); COMP_LINE="$*"; _complete_firth; echo "${COMPREPLY[@]}"; }
                complete_words firth reb
                complete_words firth sql --for
                """;
        assertThat(new Child(folder, Map.of(), List.of("bash", "-c", script, Checkout.LAUNCHER))
                        .finish()
                        .success())
                .isEqualTo("rebalance\n--format\n");
    }
}
