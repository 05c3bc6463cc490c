package io.firth.cli.load;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.UNSUPPORTED;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.base.Ascii;
import io.firth.client.write.StagedCommit;
import io.firth.gateway.csv.CsvOptions;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.DoubleConsumer;

/** A file of rows, in any of the formats that can be loaded. */
public interface RowFile {
    enum Kind {
        PARQUET,
        CSV,
        JSON
    }
    /** For a table that is made from it. */
    List<Field> columns() throws IOException;
    /** It tells {@code progress} how far it is, from 0 to 1. Returns the number of rows. */
    long write(StagedCommit commit, TableSpec table, DoubleConsumer progress) throws IOException;
    /** By the name's ending, or else by how the file begins. A folder has the parts of a table in Parquet. */
    static Kind kindOf(Path path) throws IOException {
        String name = Ascii.toLowerCase(path.toString());
        if (Files.isDirectory(path) || name.endsWith(".parquet")) {
            return Kind.PARQUET;
        }
        if (name.matches("(?s).*\\.(xlsx?|ods|zip)")) {
            throw UNSUPPORTED.error("%s is a workbook or an archive. Save its rows as CSV.", path);
        }
        try (InputStream in = new TextFile(path).open(done -> {})) {
            String start = new String(in.readNBytes(1024), ISO_8859_1);
            return start.startsWith("PAR1") && !name.matches("(?s).*\\.[ct]sv")
                    ? Kind.PARQUET
                    : name.matches("(?s).*\\.(jsonl?|ndjson)(\\.gz)?")
                                    || (!name.matches("(?s).*\\.[ct]sv(\\.gz)?")
                                            && start.replaceAll("[^!-~]", "").matches("(?s)\\[?\\{.*"))
                            ? Kind.JSON
                            : Kind.CSV;
        }
    }

    static RowFile of(Path path, Kind kind, CsvOptions options, Consumer<String> remarks) throws IOException {
        if (kind != Kind.CSV && !options.given().isEmpty()) {
            throw INVALID_ARGUMENT.error(
                    "%s is for CSV, and %s is none.",
                    options.spelling().apply(options.given().keySet().iterator().next()), path);
        }
        return switch (kind) {
            case PARQUET -> ParquetParts.of(path);
            case CSV -> new CsvRows(new TextFile(path), options, remarks);
            case JSON -> new JsonFile(new TextFile(path));
        };
    }
}
