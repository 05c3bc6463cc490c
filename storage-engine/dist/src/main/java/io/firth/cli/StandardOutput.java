package io.firth.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Throwables;
import io.firth.cli.output.Column;
import io.firth.cli.output.Format;
import io.firth.cli.output.RowPrinter;
import io.firth.cli.text.Printable;
import java.io.BufferedWriter;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Where commands print their results, in UTF-8. */
final class StandardOutput {
    private StandardOutput() {}

    /** Unlike {@link System#out}, it reports a full disk or a closed pipe. */
    static Writer writer() {
        return new BufferedWriter(new OutputStreamWriter(new FileOutputStream(FileDescriptor.out), UTF_8), 1 << 16);
    }

    static void print(String line) throws IOException {
        writer().append(Printable.of(line)).append('\n').flush();
    }

    /** A cell is printed as {@link String#valueOf} gives it, and to the right if it is a number. */
    static void printTable(List<String> names, List<List<Object>> rows) throws IOException {
        Writer out = writer();
        RowPrinter table = Format.TABLE.open(
                IntStream.range(0, names.size())
                        .mapToObj(i -> new Column(
                                names.get(i), !rows.isEmpty() && rows.get(0).get(i) instanceof Number))
                        .toList(),
                out);
        for (List<Object> row : rows) {
            table.print(row.stream().<@Nullable String>map(String::valueOf).toList());
        }
        table.finish();
        out.flush();
    }

    /** Whether the failure only means that the reader has left, as in {@code firth sql | head}. A socket's broken pipe is a real one. */
    static boolean readerLeft(Throwable failure) {
        Throwable root = Throwables.getRootCause(failure);
        return root instanceof IOException
                && "Broken pipe".equals(root.getMessage())
                && Arrays.stream(root.getStackTrace())
                        .limit(1)
                        .anyMatch(frame -> frame.getClassName().equals(FileOutputStream.class.getName()));
    }
}
