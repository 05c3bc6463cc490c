package io.firth.cli.sql;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import io.firth.cli.text.Failures;
import io.firth.disk.TextInput;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.io.StringReader;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Runs statements in order, up to the first that fails. */
public final class Script {
    /** Runs one statement. */
    public interface Runner {
        void run(String sql) throws Exception;
    }

    private Script() {}

    public static void runText(String sql, Runner runner) throws IOException {
        run(new StringReader(sql), "", statement -> {});
        run(new StringReader(sql), "", runner);
    }

    public static void runFile(Path file, Runner runner) throws IOException {
        TextInput.checkReadable(file, "script");
        // A first pass finds a wrong encoding or an open quote before anything is changed. A pipe allows only one pass.
        for (Runner pass : Files.isRegularFile(file) ? List.<Runner>of(statement -> {}, runner) : List.of(runner)) {
            try (InputStream in = Files.newInputStream(file)) {
                runStream(in, file.toString(), pass);
            }
        }
    }

    public static void runStream(InputStream in, String name, Runner runner) throws IOException {
        try {
            run(TextInput.open(in), name, runner);
        } catch (CharacterCodingException e) {
            throw TextInput.wrongEncoding(name);
        }
    }

    private static void run(Reader in, String name, Runner runner) throws IOException {
        Statements statements = new Statements(in);
        for (ScriptStatement next = statements.next(); next != null; next = statements.next()) {
            try {
                runner.run(next.text());
            } catch (Exception e) {
                String place = name.isEmpty() ? "" : "%s, line %d: ".formatted(name, next.line());
                throw INVALID_ARGUMENT.causedBy(e, "%s%s", place, Failures.describe(e));
            }
        }
    }
}
