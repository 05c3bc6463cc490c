package io.firth.cli;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import io.firth.batch.Limits;
import io.firth.disk.TextInput;
import io.firth.json.JsonRows;
import io.firth.spec.Schemaless;
import io.firth.spec.TableSpec;
import io.firth.table.Row;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The arguments that say what {@code stream append} reads, and the reading itself. */
final class StreamInput {
    @Option(
            names = {"-f", "--file"},
            paramLabel = "FILE",
            description = "By default, standard input.")
    private @Nullable Path file;

    @Option(names = "--key", paramLabel = "KEY", description = "In a schemaless stream, the key of every line.")
    private @Nullable String key;

    @Option(
            names = "--key-separator",
            paramLabel = "TEXT",
            description = "In a schemaless stream, each line is a key, this, and a value.")
    private @Nullable String separator;

    void read(TableSpec table, JsonRows rows) throws IOException {
        if (separator != null && (key != null || separator.isEmpty())) {
            throw INVALID_ARGUMENT.error("Give --key, or a --key-separator that is not empty, but not both.");
        }
        if (!Schemaless.is(table) && (key != null || separator != null)) {
            throw INVALID_ARGUMENT.error("%s has a schema, so its keys are fields of its rows.", table);
        }
        if (file != null) {
            TextInput.checkReadable(file, "file");
        }
        try (InputStream input = file == null ? System.in : Files.newInputStream(file)) {
            if (Schemaless.is(table)) {
                readLines(TextInput.open(input), Schemaless.jsonColumn(table) >= 0, rows);
            } else {
                rows.readAll(input);
            }
        } catch (CharacterCodingException e) {
            throw TextInput.wrongEncoding(file == null ? "The input" : file.toString());
        }
    }

    private void readLines(Reader text, boolean json, JsonRows rows) throws IOException {
        StringBuilder line = new StringBuilder();
        long number = 1;
        int before = -1;
        for (int next = text.read(); next >= 0 || !line.isEmpty(); before = next, next = text.read()) {
            if (next == '\n' && before == '\r') {
                continue;
            }
            if (next < 0 || next == '\n' || next == '\r') {
                if (json ? !line.toString().isBlank() : !line.isEmpty()) {
                    rows.accept(record(line.toString(), number, json), ", line " + number);
                }
                line.setLength(0);
                number++;
            } else if (line.append((char) next).length() > Limits.MAX_ROW_BYTES) {
                throw LIMIT_EXCEEDED.error("Line %d passes the limit of 8 MiB.", number);
            }
        }
    }

    private Row record(String line, long number, boolean json) {
        List<String> parts = separator == null
                ? List.of(line)
                : Splitter.on(separator).limit(2).splitToList(line);
        if (separator != null && parts.size() < 2) {
            throw INVALID_ROW.error("Line %d has no '%s' after its key.", number, separator);
        }
        String value = parts.get(parts.size() - 1);
        return Row.of(separator == null ? key : parts.get(0), json ? value : value.getBytes(UTF_8));
    }
}
