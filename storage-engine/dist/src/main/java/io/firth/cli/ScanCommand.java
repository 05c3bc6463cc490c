package io.firth.cli;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.google.common.collect.Lists;
import io.firth.batch.ColumnCursor;
import io.firth.batch.RowBatch;
import io.firth.cli.output.Column;
import io.firth.cli.output.Format;
import io.firth.cli.output.RowPrinter;
import io.firth.client.read.Lease;
import io.firth.client.rpc.Cluster;
import io.firth.gateway.read.JsonFilters;
import io.firth.gateway.read.SplitRows;
import io.firth.json.ValueWriter;
import io.firth.lake.plan.Planner;
import io.firth.lake.plan.ScanRequest;
import io.firth.proto.SplitMeta;
import io.firth.row.JavaValues;
import io.firth.row.Shape;
import io.firth.spec.TableSpec;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import io.firth.table.TablePath;
import java.io.IOException;
import java.io.Writer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "scan", description = "Prints a table's rows, as of one moment.", sortOptions = false)
final class ScanCommand implements Callable<Integer> {
    private static final Pattern CONDITION = Pattern.compile(
            "(?is)\\s*(?:`([^`]+)`|([^<>=!]+?))\\s*(?:(?<=[\\s`])(is null|is not null)|(<=|>=|!=|<>|==?|<|>|(?<=[\\s`])starts with\\s)\\s*(?:'((?:[^']|'')*+)'|\"([^\"]*)\"|([^'\"\\s]+(?: [\\d:.+Z-]+)?)))\\s*");

    @Parameters(paramLabel = "TABLE")
    private String name = "";

    @Option(names = "--columns", paramLabel = "COLUMN", split = ",", description = "Only these, in this order.")
    private List<String> names = new ArrayList<>();

    @Option(
            names = "--where",
            paramLabel = "CONDITION",
            description = "Such as 'total >= 20' or \"city = 'Oslo'\". If it is given again, all must hold.")
    private List<String> conditions = new ArrayList<>();

    @Option(names = "--limit", paramLabel = "N", description = "Stops after this many rows.")
    private long left = Long.MAX_VALUE;

    @Option(names = "--lake-only", description = "Leaves out the rows that are not in the lake yet.")
    private boolean lakeOnly;

    @Option(names = "--format", paramLabel = "table|csv|json", description = "Default: table.")
    private Format format = Format.TABLE;

    @Mixin
    private final Target target = new Target();

    @Override
    public Integer call() throws IOException {
        if (left < 0) {
            throw INVALID_ARGUMENT.error("--limit cannot be negative.");
        }
        Supplier<Configuration> hadoop = target.hadoop();
        try (Cluster cluster = target.connectOrRun(false)) {
            ScanRequest scan = request(cluster.table(TablePath.parse(name)));
            Lease lease = Lease.named(cluster, scan.table().id(), "scan", ScanRequest.LEASE_DURATION.get(Map.of()));
            List<SplitMeta> splits = new Planner(scan, lease, hadoop).plan().splits();
            Writer out = StandardOutput.writer();
            try {
                RowPrinter printer = format.open(
                        Lists.transform(
                                scan.table().fields(scan.columns()),
                                field -> new Column(field.name(), Shape.isNumeric(field.type()))),
                        out);
                for (SplitMeta split : splits) {
                    try (SplitRows rows = new SplitRows(cluster, split, 0, hadoop)) {
                        print(scan, rows, printer);
                    }
                }
                printer.finish();
                out.flush();
            } finally {
                lease.release();
            }
        }
        return 0;
    }

    private ScanRequest request(TableSpec table) {
        ScanRequest scan =
                ScanRequest.everything(table).from(lakeOnly ? ScanRequest.Base.LAKE_ONLY : ScanRequest.Base.ANY);
        for (String condition : conditions) {
            scan = scan.where(new JsonFilters(table.schema()).bind(parse(condition)));
        }
        return names.isEmpty() ? scan : scan.select(table.resolve("--columns", Lists.transform(names, String::strip)));
    }

    private static ArrayNode parse(String condition) {
        Matcher parts = CONDITION.matcher(condition);
        if (!parts.matches()) {
            throw INVALID_ARGUMENT.error(
                    "--where takes one column, an operator and a value, as in \"city = 'New York'\", and not: %s",
                    condition);
        }
        ArrayNode filter = JsonNodeFactory.instance.arrayNode();
        IntStream.rangeClosed(1, parts.groupCount())
                .filter(group -> parts.group(group) != null)
                .forEach(group -> filter.add(group == 5 ? parts.group(group).replace("''", "'") : parts.group(group)));
        return filter;
    }

    private void print(ScanRequest scan, SplitRows rows, RowPrinter printer) throws IOException {
        List<Field> fields = scan.table().fields(scan.columns());
        while (left > 0 && rows.hasNext()) {
            RowBatch batch = rows.next(left, Long.MAX_VALUE);
            left -= batch.rows();
            ColumnCursor cursor = batch.cursor();
            for (int i = 0; i < batch.rows(); i++) {
                Row row = JavaValues.toRow(fields, cursor.at(i));
                printer.print(
                        format == Format.JSON
                                ? List.of(ValueWriter.toText(scan.table(), scan.columns(), row))
                                : IntStream.range(0, fields.size())
                                        .<@Nullable String>mapToObj(column ->
                                                cell(fields.get(column).type(), row.get(column)))
                                        .toList());
            }
        }
    }
    /** As {@code table load} reads it. */
    private static @Nullable String cell(DataType type, @Nullable Object value) {
        return value == null
                ? null
                : type.children().isEmpty() ? ValueWriter.text(value) : ValueWriter.toText(type, value);
    }
}
