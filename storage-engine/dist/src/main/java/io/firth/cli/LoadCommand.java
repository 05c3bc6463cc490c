package io.firth.cli;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.TABLE_NOT_FOUND;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Ascii;
import io.firth.ErrorCode;
import io.firth.FirthException;
import io.firth.cli.load.RowFile;
import io.firth.cli.text.Progress;
import io.firth.client.Admin;
import io.firth.client.Connection;
import io.firth.client.read.Cut;
import io.firth.client.rpc.Cluster;
import io.firth.client.write.StagedCommit;
import io.firth.disk.TextInput;
import io.firth.gateway.csv.CsvOptions;
import io.firth.proto.CommitRequest;
import io.firth.spec.OptionSet;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "load",
        description = "Writes all rows of a file to a table, or none. It reads Parquet, CSV and JSON Lines.",
        sortOptions = false)
final class LoadCommand implements Callable<Integer> {
    @Parameters(paramLabel = "FILE", description = "Text may be gzipped, and Parquet a folder of parts.")
    private Path path = Path.of("");

    @Option(
            names = "--table",
            paramLabel = "TABLE",
            description = "By default it is named after the file, and made if it is missing.")
    private @Nullable String name;

    @Option(names = "--create", description = "Makes the table from the file, if it is missing.")
    private boolean create;

    @Option(names = "--key", paramLabel = "COLUMN,...", description = "The primary key of a new table.")
    private @Nullable String key;

    @Option(
            names = {"-o", "--option"},
            paramLabel = "NAME=VALUE",
            description = "An option of a new table, such as table.datalake.format=delta.")
    private Map<String, String> options = new HashMap<>();

    @Option(
            names = "--format",
            paramLabel = "parquet|csv|json",
            description = "By default the file's name or its start tells.")
    private RowFile.@Nullable Kind kind;

    @Option(names = "--separator", paramLabel = "CHARACTER", description = "Of CSV, if the file does not tell.")
    private @Nullable String separator;

    @Option(
            names = "--decimal",
            paramLabel = "point|comma",
            description = "What 1,234 means in CSV, if the file does not tell.")
    private @Nullable String decimal;

    @Option(
            names = "--date-order",
            paramLabel = "dmy|mdy",
            description = "What 01/02/2026 means in CSV, if the file does not tell.")
    private @Nullable String dateOrder;

    @Option(names = "--time-zone", paramLabel = "ZONE", description = "Of the times in CSV that have no offset.")
    private @Nullable String timeZone;

    @Option(names = "--null", paramLabel = "TEXT", description = "What stands for null in CSV, besides an empty field.")
    private @Nullable String nullText;

    @Mixin
    private final Target target = new Target();

    private volatile String step = "Reading the file";
    private volatile double done = -1;

    @Override
    public Integer call() throws IOException {
        if (!Files.isDirectory(path)) {
            TextInput.checkReadable(path, "file");
            if (!Files.isRegularFile(path)) {
                throw INVALID_ARGUMENT.error(
                        "%s is a pipe or a device. Save it as a file, since it is read more than once.", path);
            }
        }
        List<String> remarks = new ArrayList<>();
        RowFile file = RowFile.of(path, kind != null ? kind : RowFile.kindOf(path), csvOptions(), remarks::add);
        TablePath table = TablePath.parse(name != null ? name : nameAfterFile());
        boolean mayCreate = create || name == null;
        Map<String, String> wanted = new HashMap<>(options);
        if (key != null) {
            wanted.put(TableDefinition.PRIMARY_KEY, key);
        }
        try (Cluster cluster = target.connectOrRun(mayCreate)) {
            boolean isNew = cluster.findTable(table).isEmpty();
            long rows;
            if (isNew && !mayCreate) {
                throw TABLE_NOT_FOUND.error("There is no table %s. Add --create to make it from the file.", table);
            }
            try (Progress unused = new Progress(() -> done < 0 ? step : "%s, %.0f%%".formatted(step, 100 * done))) {
                rows = isNew
                        ? loadNew(cluster, file, table, wanted)
                        : load(cluster, file, checkHas(cluster.table(table), wanted));
            }
            remarks.forEach(System.err::println);
            if (isNew) {
                TableCommand.printColumns(cluster.table(table));
            }
            StandardOutput.print("Loaded %,d %s into %s%s."
                    .formatted(rows, rows == 1 ? "row" : "rows", isNew ? "the new table " : "", table));
        }
        return 0;
    }

    private CsvOptions csvOptions() {
        Map<String, String> given = new TreeMap<>();
        List<@Nullable String> values = Arrays.asList(separator, decimal, dateOrder, timeZone, nullText);
        for (int i = 0; i < values.size(); i++) {
            if (values.get(i) != null) {
                given.put(CsvOptions.ALL.get(i).name(), requireNonNull(values.get(i)));
            }
        }
        return new CsvOptions(new OptionSet(CsvOptions.ALL).check(given), option -> "--" + option.replace('_', '-'));
    }

    private String nameAfterFile() {
        String plain = String.valueOf(path.toAbsolutePath().normalize().getFileName())
                .toLowerCase(Locale.ROOT)
                .replaceFirst("(\\.[a-z]+)?(\\.gz)?$", "")
                .replaceAll("[^\\p{L}\\p{N}]+", "_")
                .replaceAll("^_|_$", "");
        if (plain.isEmpty()) {
            throw INVALID_ARGUMENT.error("No table can be named after %s. Name one with --table.", path);
        }
        return plain;
    }
    /** The command that made a table can be run again. */
    private static TableSpec checkHas(TableSpec table, Map<String, String> wanted) {
        Map<String, String> present = table.definition().options();
        wanted.forEach((option, value) -> {
            if (!value.replace(" ", "")
                    .equalsIgnoreCase(
                            present.getOrDefault(Ascii.toLowerCase(option), "").replace(" ", ""))) {
                throw INVALID_ARGUMENT.error(
                        "%s exists, and does not have %s=%s. --key and --option are for a new table.",
                        table, option, value);
            }
        });
        return table;
    }

    private long loadNew(Cluster cluster, RowFile file, TablePath table, Map<String, String> wanted)
            throws IOException {
        List<Field> columns = file.columns();
        if (columns.isEmpty()) {
            throw INVALID_ROW.error("%s has no columns to make a table from.", path);
        }
        Admin admin = new Connection(cluster).admin();
        TableSpec made = cluster.table(admin.createTable(
                        table, TableDefinition.of(columns.toArray(Field[]::new)).withOptions(wanted))
                .path());
        try {
            return load(cluster, file, made);
        } catch (IOException | RuntimeException e) {
            // Unless someone else has written it meanwhile, or this commit may have.
            if (FirthException.of(e).code() != ErrorCode.OUTCOME_UNKNOWN
                    && Cut.take(cluster, made.id()).offsets(Cut.Entry::end).isEmpty()) {
                admin.dropTableForGood(table);
            }
            throw e;
        }
    }

    private long load(Cluster cluster, RowFile file, TableSpec table) throws IOException {
        step = "Loading";
        try (StagedCommit commit = new StagedCommit(cluster)) {
            long rows = file.write(commit, table, share -> done = share);
            step = "Committing";
            done = -1;
            commit.commit(CommitRequest.newBuilder().setOperation("LOAD"));
            return rows;
        }
    }
}
