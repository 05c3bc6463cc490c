package io.firth.node.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ConnectorPasswordsTest {
    private static final Map<String, String> ENVIRONMENT =
            Map.of("FIRTH_CONNECTOR_SHOP", "a", "AWS_SECRET_ACCESS_KEY", "b", "OLD", "c", "OLDER", "d");

    @TempDir
    Path folder;

    private static void assertOutOfReach(ConnectorPasswords passwords, String reference) {
        assertThatThrownBy(() -> passwords.follow(reference)).hasMessageContaining("not set aside for connectors");
    }

    @Test
    void byDefaultOnlyVariablesWithThePrefixAreInReach() throws IOException {
        ConnectorPasswords passwords = new ConnectorPasswords(Map.of(), ENVIRONMENT);

        assertThat(passwords.follow("env:FIRTH_CONNECTOR_SHOP")).isEqualTo("a");
        assertThatThrownBy(() -> passwords.follow("env:FIRTH_CONNECTOR_OTHER"))
                .hasMessageContaining("no such variable");
        assertOutOfReach(passwords, "env:AWS_SECRET_ACCESS_KEY");
        assertOutOfReach(passwords, "file:" + Files.writeString(folder.resolve("key"), "e"));
    }

    @Test
    void theOperatorCanNameOthers() throws IOException {
        ConnectorPasswords passwords =
                new ConnectorPasswords(Map.of("connector.password.variables", "OLD"), ENVIRONMENT);

        assertThat(passwords.follow("env:OLD")).isEqualTo("c");
        assertOutOfReach(passwords, "env:OLDER");
    }

    @Test
    void noPathLeadsOutOfTheFolder() throws IOException {
        Path aside = Files.createDirectory(folder.resolve("aside"));
        Path key = Files.writeString(
                Files.createDirectory(folder.resolve("aside2")).resolve("key"), "secret");
        ConnectorPasswords passwords =
                new ConnectorPasswords(Map.of("connector.password.folder", aside.toString()), Map.of());
        Path shop = Files.writeString(aside.resolve("shop"), "\uFEFFp w\r\n");

        // Kubernetes mounts secrets as links.
        assertThat(passwords.follow("file:" + Files.createSymbolicLink(aside.resolve("current"), shop)))
                .isEqualTo("p w");
        assertOutOfReach(passwords, "file:" + key);
        assertOutOfReach(passwords, "file:" + aside.resolve("../aside2/key"));
        assertOutOfReach(passwords, "file:" + Files.createSymbolicLink(aside.resolve("out"), key));
        assertOutOfReach(passwords, "file:" + folder.resolve("absent"));
    }

    @Test
    void aFileHasOneLineAndNoDoubtfulSpace() throws IOException {
        ConnectorPasswords passwords =
                new ConnectorPasswords(Map.of("connector.password.folder", folder.toString()), Map.of());
        Path file = folder.resolve("shop");

        assertThat(passwords.follow("file:" + Files.writeString(file, "\np w\n \n")))
                .isEqualTo("p w");
        assertThatThrownBy(() -> passwords.follow("file:" + Files.writeString(file, "p w \n")))
                .hasMessageContaining("ends with a space");
        assertThatThrownBy(() -> passwords.follow("file:" + Files.writeString(file, "")))
                .hasMessageContaining("0 lines");
        assertThatThrownBy(() -> passwords.follow("file:" + Files.writeString(file, "app\np w")))
                .hasMessageContaining("2 lines");
    }
}
