package io.firth.cli.sql;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import io.firth.FirthException;
import java.io.IOException;
import java.io.PushbackReader;
import java.io.Reader;
import java.io.StringReader;
import org.jspecify.annotations.Nullable;

/** Splits SQL at its semicolons by Spark's rules for quotes and comments. It reads no further than it has to. */
final class Statements {
    static final int LONGEST = 16 << 20;

    private static final int END = -1;
    private static final char BYTE_ORDER_MARK = 0xfeff;

    private final PushbackReader in;
    private final StringBuilder text = new StringBuilder();
    private int line = 1;

    Statements(Reader in) {
        this.in = new PushbackReader(in);
    }

    /** Whether the text could run as it is: no statement, quote or comment is left open. */
    static boolean isComplete(String sql) {
        Statements statements = new Statements(new StringReader(sql));
        try {
            for (ScriptStatement next = statements.next(); next != null; next = statements.next()) {
                if (!next.terminated()) {
                    return false;
                }
            }
            return true;
        } catch (IOException | FirthException e) {
            return false;
        }
    }

    /** Null at the end of the input. */
    @Nullable
    ScriptStatement next() throws IOException {
        text.setLength(0);
        int start = line;
        for (int c = read(); c != END; c = read()) {
            if (text.isEmpty()) {
                start = line;
            }
            if (c == ';' && !text.isEmpty()) {
                return new ScriptStatement(text.toString().strip(), start, true);
            } else if (c == '-' && follows('-')) {
                skipLineComment();
            } else if (c == '/' && follows('*')) {
                blockComment();
            } else if (c == '\'' || c == '"' || c == '`') {
                quoted(c, c != '`' && !endsWithRawPrefix());
            } else if (!text.isEmpty() || !isFiller(c)) {
                keep(c);
            }
        }
        return text.isEmpty() ? null : new ScriptStatement(text.toString().strip(), start, false);
    }

    private static boolean isFiller(int c) {
        // Joining files leaves byte order marks between statements.
        return c == ';' || c == BYTE_ORDER_MARK || CharMatcher.whitespace().matches((char) c);
    }

    /** Left out, since Spark would take a backslash at its end to comment out the next line too. */
    private void skipLineComment() throws IOException {
        int c = read();
        while (c != '\n' && c != END) {
            c = read();
        }
        if (!text.isEmpty()) {
            keep('\n');
        }
    }

    /** They nest. Inside a statement one is kept, since it may be a hint. */
    private void blockComment() throws IOException {
        int opened = line;
        boolean leading = text.isEmpty();
        text.append("/*");
        for (int depth = 1; depth > 0; ) {
            int c = keep(readInside("comment", opened));
            if (c == '/' && follows('*')) {
                keep('*');
                depth++;
            } else if (c == '*' && follows('/')) {
                keep('/');
                depth--;
            }
        }
        if (leading) {
            text.setLength(0);
        }
    }

    private void quoted(int quote, boolean escapes) throws IOException {
        int opened = line;
        String what = "quote " + (char) quote;
        keep(quote);
        for (int c = keep(readInside(what, opened)); c != quote; c = keep(readInside(what, opened))) {
            if (c == '\\' && escapes) {
                keep(readInside(what, opened));
            }
        }
    }

    /** As in {@code r'C:\'}, but not in {@code OR'x'}. */
    private boolean endsWithRawPrefix() {
        int length = text.length();
        return length > 0
                && Ascii.toLowerCase(text.charAt(length - 1)) == 'r'
                && (length == 1 || !Character.isJavaIdentifierPart(text.charAt(length - 2)));
    }

    private int keep(int c) {
        if (text.length() >= LONGEST) {
            throw LIMIT_EXCEEDED.error(
                    "The statement at line %d is longer than %d Mi characters. Is a semicolon or a quote missing?",
                    line, LONGEST >> 20);
        }
        text.append((char) c);
        return c;
    }

    private int readInside(String what, int opened) throws IOException {
        int c = read();
        if (c == END) {
            throw INVALID_ARGUMENT.error("The %s that opens on line %d is never closed.", what, opened);
        }
        return c;
    }

    /** Every kind of line end reads as a line feed, so a script means the same wherever it was saved. */
    private int read() throws IOException {
        int c = in.read();
        if (c == '\r') {
            follows('\n');
            c = '\n';
        }
        if (c == '\n') {
            line++;
        } else if (c == 0) {
            throw INVALID_ARGUMENT.error("Line %d has a NUL character. Save the script as UTF-8 text.", line);
        }
        return c;
    }

    /** Takes the next character if it is this one. */
    private boolean follows(char wanted) throws IOException {
        int c = in.read();
        if (c != wanted && c != END) {
            in.unread(c);
        }
        return c == wanted;
    }
}
