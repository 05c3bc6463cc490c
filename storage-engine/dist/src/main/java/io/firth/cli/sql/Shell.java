package io.firth.cli.sql;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.firth.FirthException;
import io.firth.cli.text.Failures;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jline.reader.EOFError;
import org.jline.reader.EndOfFileException;
import org.jline.reader.LineReader;
import org.jline.reader.LineReaderBuilder;
import org.jline.reader.ParsedLine;
import org.jline.reader.Parser;
import org.jline.reader.UserInterruptException;
import org.jline.reader.impl.DefaultParser;
import org.jline.terminal.Terminal;
import org.jline.terminal.TerminalBuilder;

/** Reads statements from a terminal, with editing and history. A failure ends the statement, not the shell. */
public final class Shell {
    private static final Pattern QUIT = Pattern.compile("(?i)\\s*(exit|quit|\\\\q)\\s*;?\\s*");
    private static final int HISTORY_ENTRIES = 1000;

    private Shell() {}

    public static void run(SqlSession session) throws IOException {
        System.err.println("""
                Starting Spark. End a statement with ';'. Tab completes, and FOLLOW before a table or a query streams it.
                Ctrl-C cancels a statement, and Ctrl-D or 'exit' leaves.""");
        session.connect();
        try (Terminal terminal =
                TerminalBuilder.builder().encoding(UTF_8).dumb(true).build()) {
            terminal.handle(Terminal.Signal.INT, signal -> session.cancel());
            LineReader reader = reader(terminal, session);
            for (String entry = read(reader); !QUIT.matcher(entry).matches(); entry = read(reader)) {
                try {
                    Script.runText(entry, session::run);
                } catch (FirthException e) {
                    System.err.println(Failures.describe(e));
                }
            }
        }
    }

    private static String read(LineReader reader) {
        try {
            return reader.readLine("firth> ");
        } catch (UserInterruptException e) {
            return "";
        } catch (EndOfFileException e) {
            return "exit";
        }
    }

    private static LineReader reader(Terminal terminal, SqlSession session) {
        LineReaderBuilder builder = LineReaderBuilder.builder()
                .terminal(terminal)
                .parser(Shell::parse)
                .completer(new SqlCompleter(session::collect))
                .option(LineReader.Option.CASE_INSENSITIVE, true)
                .variable(LineReader.SECONDARY_PROMPT_PATTERN, "    -> ")
                .variable(LineReader.HISTORY_SIZE, HISTORY_ENTRIES)
                .variable(LineReader.HISTORY_FILE_SIZE, HISTORY_ENTRIES)
                // Else it would rewrite "!=" and drop backslashes.
                .option(LineReader.Option.DISABLE_EVENT_EXPANSION, true)
                .option(LineReader.Option.INSERT_TAB, true);
        historyFile().ifPresent(file -> builder.variable(LineReader.HISTORY_FILE, file));
        return builder.build();
    }

    private static ParsedLine parse(String entry, int cursor, Parser.ParseContext context) {
        if (context == Parser.ParseContext.ACCEPT_LINE
                && !QUIT.matcher(entry).matches()
                && !Statements.isComplete(entry)) {
            throw new EOFError(-1, cursor, "The statement goes on.");
        }
        DefaultParser words = new DefaultParser() {
            @Override
            public boolean isDelimiterChar(CharSequence text, int position) {
                return SqlCompleter.BETWEEN_WORDS.matches(text.charAt(position));
            }
        };
        return words.quoteChars(new char[0]).escapeChars(null).parse(entry, cursor, Parser.ParseContext.COMPLETE);
    }

    /** For its owner alone, since statements can hold secrets. */
    private static Optional<Path> historyFile() {
        Path file = Path.of(System.getenv().getOrDefault("HOME", System.getProperty("user.home")), ".firth_history");
        try {
            if (!Files.exists(file)) {
                Files.createFile(
                        file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
            }
            return Optional.of(file);
        } catch (IOException e) {
            System.err.println("History is not saved, since " + file + " cannot be made.");
            return Optional.empty();
        }
    }
}
