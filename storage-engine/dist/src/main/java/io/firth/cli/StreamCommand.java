package io.firth.cli;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.google.common.base.Ascii;
import com.google.common.collect.Lists;
import io.firth.client.Connection;
import io.firth.client.rpc.Cluster;
import io.firth.client.subscribe.RecordFetcher;
import io.firth.client.write.StagedCommit;
import io.firth.gateway.read.Tail;
import io.firth.gateway.write.IncomingRows;
import io.firth.json.JsonRows;
import io.firth.proto.CommitRequest;
import io.firth.proto.RecordRange;
import io.firth.spec.FeedPath;
import io.firth.spec.Schemaless;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.spec.TypeNames;
import io.firth.table.ChangeType;
import io.firth.table.Field;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import io.firth.wire.Threads;
import java.io.IOException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "stream",
        description = "Manages streams, appends to them and reads them. Any log table is one.",
        scope = CommandLine.ScopeType.INHERIT,
        footer = {
            "  firth stream create clicks --value json",
            "  firth stream create orders --schema 'id BIGINT, total INT' --key id -o table.log.ttl=30d",
            "  firth stream append clicks --key alice -f clicks.jsonl",
            "  firth stream read clicks --from latest --follow",
            "  firth stream list",
            "  firth stream shards clicks",
            "  firth stream delete clicks --force"
        })
final class StreamCommand {
    private static final Duration WAIT = Duration.ofSeconds(10);

    @Command(description = "Makes a stream. Without --schema, its records are a key and a value.", sortOptions = false)
    void create(
            @Parameters(paramLabel = "NAME") String name,
            @Option(names = "--schema", paramLabel = "COLUMNS", description = "Names and types, as in Spark SQL.")
                    @Nullable
                    String schema,
            @Option(
                            names = "--key",
                            paramLabel = "COLUMN,...",
                            description = "With --schema: what chooses a record's shard.")
                    @Nullable
                    String key,
            @Option(names = "--value", paramLabel = "raw|json", description = "Without --schema. Default: raw.")
                    TableOptions.@Nullable ValueFormat value,
            @Option(names = "--shards", paramLabel = "N", description = "Default: 4.") @Nullable String shards,
            @Option(
                            names = {"-o", "--option"},
                            paramLabel = "NAME=VALUE",
                            description = "A table option, such as table.log.ttl or table.record.max-size.")
                    @Nullable
                    Map<String, String> given,
            @Mixin Target target)
            throws IOException {
        if (schema == null ? key != null : value != null) {
            throw INVALID_ARGUMENT.error("--key goes with --schema, and --value goes without it.");
        }
        TableDefinition columns = schema == null
                ? Schemaless.definition(Objects.requireNonNullElse(value, TableOptions.ValueFormat.RAW))
                : TableDefinition.of(TypeNames.columns(schema).toArray(Field[]::new));
        Map<String, String> options = TableOptions.ALL.check(Objects.requireNonNullElse(given, Map.of()));
        Optional.ofNullable(key).ifPresent(names -> options.put(TableOptions.BUCKET_KEY.name(), names));
        Optional.ofNullable(shards).ifPresent(count -> options.put(TableOptions.BUCKET_NUM.name(), count));
        try (Connection connection = new Connection(target.connect())) {
            connection.streams().create(TablePath.parse(name), columns.withOptions(options));
        }
    }

    @Command(description = "Lists the streams.")
    void list(@Mixin Target target) throws IOException {
        Cluster cluster = target.connect();
        try (Connection connection = new Connection(cluster)) {
            StandardOutput.printTable(
                    List.of("stream", "created", "shards", "retention", "columns"),
                    Lists.transform(connection.streams().list(), stream -> {
                        TableDefinition definition = stream.definition();
                        TableSpec table = cluster.table(stream.path());
                        return List.of(
                                stream.path(),
                                stream.createdAt().truncatedTo(ChronoUnit.SECONDS),
                                TableOptions.BUCKET_NUM.get(definition.options()),
                                table.logRetention().isPresent() ? table.logTtl() : "for ever",
                                TableOptions.VALUE_FORMAT
                                        .find(definition.options())
                                        .map(format -> "key, " + Ascii.toLowerCase(format.name()) + " value")
                                        .orElse(String.join(
                                                ", ", definition.schema().names())));
                    }));
        }
    }

    @Command(description = "Lists a stream's shards, with the hashes of the keys that go to each.")
    void shards(@Parameters(paramLabel = "NAME") String name, @Mixin Target target) throws IOException {
        try (Connection connection = new Connection(target.connect())) {
            StandardOutput.printTable(
                    List.of("shard", "partition", "hash range", "start offset", "end offset"),
                    Lists.transform(
                            connection.streams().shards(TablePath.parse(name)),
                            shard -> List.of(
                                    shard.bucket().id(),
                                    shard.bucket().partition().size() == 0
                                            ? ""
                                            : shard.bucket().partition(),
                                    "[" + shard.firstHash() + ", " + shard.endHash()
                                            + (shard.closed() ? "), closed" : ")"),
                                    shard.bucket().startOffset(),
                                    shard.bucket().endOffset())));
        }
    }

    @Command(description = "Deletes a stream and its records.")
    void delete(
            @Parameters(paramLabel = "NAME") String name,
            @Option(names = "--force", description = "Also deletes its subscriptions.") boolean force,
            @Mixin Target target)
            throws IOException {
        try (Connection connection = new Connection(target.connect())) {
            connection.streams().delete(TablePath.parse(name), force);
        }
    }

    @Command(
            description =
                    "Appends all of its input when that ends, or nothing: JSON objects, or a value on each line if there is no schema.",
            sortOptions = false)
    void append(@Parameters(paramLabel = "NAME") String name, @Mixin StreamInput input, @Mixin Target target)
            throws IOException {
        try (Cluster cluster = target.connect()) {
            TableSpec table = cluster.table(TablePath.parse(name));
            try (StagedCommit commit = new StagedCommit(cluster)) {
                IncomingRows rows = new IncomingRows(commit, table, table.allColumns(), ChangeType.INSERT);
                input.read(table, new JsonRows(table, table.allColumns(), rows::add));
                commit.commit(CommitRequest.newBuilder());
                StandardOutput.print(String.format(Locale.ROOT, "Appended %,d to %s.", rows.count(), table));
            }
        }
    }

    @Command(
            description = "Prints the records of a stream, a table or a change feed, as JSON Lines.",
            sortOptions = false)
    void read(
            @Parameters(paramLabel = "NAME") String name,
            @Option(
                            names = "--from",
                            paramLabel = "PLACE",
                            defaultValue = "earliest",
                            description = "earliest, latest, a time, or a record's id, which keeps to its shard.")
                    String from,
            @Option(names = "--shard", paramLabel = "ID", description = "Only this shard.") @Nullable Long shard,
            @Mixin RecordPrinter printer,
            @Mixin Target target)
            throws IOException {
        try (Cluster cluster = target.connect()) {
            FeedPath source = FeedPath.parse(name);
            Tail tail = new Tail(cluster, new RecordFetcher(cluster), cluster.table(source.table()), source.feed());
            tail.start(from, shard == null ? OptionalLong.empty() : OptionalLong.of(shard));
            if (!printer.follows()) {
                tail.endAtPresent();
            }
            boolean more = true;
            while (more && printer.wanted() > 0) {
                List<RecordRange> ranges =
                        Threads.join(tail.next(printer.wanted(), printer.follows() ? WAIT : Duration.ZERO));
                tail.read(ranges, printer);
                printer.flush();
                more = printer.follows() || !ranges.isEmpty();
            }
        }
    }
}
