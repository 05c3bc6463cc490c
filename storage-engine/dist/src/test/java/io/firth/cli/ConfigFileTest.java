package io.firth.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.firth.node.Node;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConfigFileTest {
    @TempDir
    Path folder;

    private Map<String, String> read(String text, Charset charset) throws IOException {
        return ConfigFile.read(Files.writeString(folder.resolve("firth.yaml"), text, charset), Node.OPTIONS);
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
    void readsDottedAndNestedNamesAsWindowsSavesThem(String charset) throws IOException {
        assertThat(read("\ufeff# é\r\nKV.Memory: 64 MB\r\nlog:\r\n  segment.size: '1mb'\r\n", Charset.forName(charset)))
                .isEqualTo(Map.of("kv.memory", "64 MB", "log.segment.size", "1mb"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            tls.certificate     | tls/server.crt        | FOLDER/tls/server.crt
            tls.key             | secret:file:./key     | secret:file:FOLDER/key
            security.passwords  | passwords             | FOLDER/passwords
            warehouse           | lakes                 | FOLDER/lakes
            remote.log.location | a/../log              | FOLDER/log
            hadoop.a.key        | secret:file:key       | secret:file:FOLDER/key
            tls.ca              | /etc/ca.crt           | /etc/ca.crt
            tls.ca              | -----BEGIN CERTIFICATE | -----BEGIN CERTIFICATE
            tls.key             | secret:env:KEY        | secret:env:KEY
            warehouse           | abfss://a@b/c         | abfss://a@b/c
            rack                | zone/a                | zone/a
            """)
    void aRelativePathStartsAtTheFilesFolder(String option, String given, String meant) throws IOException {
        assertThat(read(option + ": '" + given + "'", UTF_8))
                .containsEntry(
                        option, meant.replace("FOLDER", folder.toRealPath().toString()));
    }

    @Test
    void aTildeIsTheHomeFolder() throws IOException {
        assertThat(read("warehouse: ~/lakes", UTF_8))
                .containsEntry("warehouse", System.getProperty("user.home") + "/lakes");
    }

    @Test
    void hadoopKeysKeepTheirLetterCase() throws IOException {
        assertThat(read("Hadoop:\n  fs.AbstractFileSystem.x.impl: a.B\n", UTF_8).entrySet())
                .containsExactly(Map.entry("hadoop.fs.AbstractFileSystem.x.impl", "a.B"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "hadoop.key: *SECRET",
                "hadoop.key: !SECRET!x y",
                "hadoop.key: SECRET: x",
                "hadoop.key=SECRET",
                "hadop.key: SECRET",
                "warehouse: wasb://a@b/c?sig=SECRET"
            })
    void aRefusalQuotesNoSecret(String text) {
        assertThatThrownBy(() -> read(text, UTF_8))
                .hasMessageContaining("line 1")
                .hasMessageNotContaining("SECRET")
                .hasNoCause();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "# nothing yet\n", "---\n", "log:\n  # segment.size: 1mb\n"})
    void mayBeEmpty(String text) throws IOException {
        assertThat(read(text, UTF_8)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            kv.memroy: 1mb                      | Did you mean 'kv.memory'?
            kv.memory: lots                     | 'kv.memory' is 'lots'
            kv.memory:                          | needs one value
            kv.memory: [1mb]                    | needs one value
            kv.memory=1mb                       | 'name: value'
            {kv.memory: 1mb, kv: {memory: 2mb}} | given twice
            &a {kv: *a}                         | 'name: value'
            kv.memory: a: b                     | not valid YAML
            """)
    void refusesByLine(String text, String reason) {
        assertThatThrownBy(() -> read("# a comment\n" + text, UTF_8))
                .hasMessageContainingAll("firth.yaml, line 2", reason);
    }
}
