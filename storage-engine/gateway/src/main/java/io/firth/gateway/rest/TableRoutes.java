package io.firth.gateway.rest;

import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import io.firth.gateway.http.Call;
import io.firth.gateway.http.Reply;
import io.firth.gateway.http.Routes;
import io.firth.gateway.json.Documents;
import io.firth.gateway.read.Page;
import io.firth.lake.plan.Versions;
import io.firth.proto.CommitRecord;
import io.firth.proto.CoordinatorServiceGrpc;
import io.firth.proto.Grant;
import io.firth.proto.TableId;
import io.firth.proto.TableMeta;
import io.firth.spec.Option;
import io.firth.spec.Schemaless;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import io.firth.spec.TypeNames;
import io.firth.spec.ValueRules;
import io.firth.table.Field;
import io.firth.table.TableDefinition;
import io.firth.table.TablePath;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Databases and tables. */
final class TableRoutes {
    private static final Option<String> DATABASE = Option.text("database");
    private static final Option<Long> VERSIONS =
            Option.number("limit", 1, 10_000).byDefault("100");

    record NewDatabase(@Nullable String name) {}

    record Column(
            @Nullable String name,
            @Nullable String type,
            @Nullable Boolean nullable,
            @Nullable String comment) {
        static Column of(Field field) {
            return new Column(field.name(), field.type().toString(), field.nullable(), field.comment());
        }

        Field toField() {
            return new Field(
                    Documents.required(name, "columns.name"),
                    TypeNames.type(Documents.required(type, "columns.type")),
                    nullable == null || nullable,
                    Strings.nullToEmpty(comment));
        }
    }

    record NewTable(
            @Nullable String database,
            @Nullable String name,
            @Nullable List<Column> columns,
            @Nullable List<String> partitionedBy,
            @Nullable Map<String, String> options,
            @Nullable String comment) {}

    record Described(
            String database,
            String name,
            Instant createdAt,
            List<Column> columns,
            List<String> partitionedBy,
            List<String> defaulted,
            Map<String, String> options,
            String comment) {}

    record Listed(String database, String name, Instant createdAt) {}

    /** A snapshot's id is text, since JavaScript would round it. */
    record Round(String snapshotId, long rows, String location) {}

    record Commit(
            long version,
            Instant timestamp,
            String operation,
            @Nullable String principal,
            long rowsWritten,
            @Nullable Long rowsDeleted) {
        static Commit of(CommitRecord commit) {
            return new Commit(
                    commit.getNumber(),
                    Instant.ofEpochMilli(commit.getDecidedAt()),
                    commit.getOperation(),
                    Strings.emptyToNull(commit.getPrincipal()),
                    commit.getRowsWritten(),
                    commit.getCleared() ? null : commit.getRowsDeleted());
        }
    }

    private TableRoutes() {}

    static void addTo(Routes routes) {
        routes.add(
                "GET",
                "/v1/databases",
                call -> Reply.ok(Map.of("databases", call.access().databases())));
        routes.add("POST", "/v1/databases", call -> {
            call.access()
                    .createDatabase(
                            Documents.required(call.document(NewDatabase.class).name(), "name"));
            return Reply.created(Map.of());
        });
        routes.add("GET", "/v1/tables", TableRoutes::list, DATABASE);
        routes.add("POST", "/v1/tables", TableRoutes::create);
        routes.add(
                "GET",
                "/v1/tables/{db}/{table}",
                call -> Reply.ok(describe(call.access().table(Grant.Right.READ, call.tablePath()))));
        routes.add("GET", "/v1/tables/{db}/{table}/history", TableRoutes::history, VERSIONS);
        routes.addWaiting("POST", "/v1/tables/{db}/{table}/tier", TableRoutes::tier);
        routes.add(
                "DELETE",
                "/v1/tables/{db}/{table}",
                call -> {
                    call.access().dropTable(call.tablePath(), call.get(Parameters.FORCE));
                    return Reply.done();
                },
                Parameters.FORCE);
    }

    private static Reply list(Call call) {
        return Reply.ok(Map.of(
                "tables",
                Lists.transform(
                        call.access().tables(call.find(DATABASE).orElse("")),
                        table -> new Listed(
                                table.getDatabase(), table.getName(), Instant.ofEpochMilli(table.getCreatedAt())))));
    }

    private static Reply history(Call call) {
        List<CommitRecord> all = Versions.history(
                call.access().cluster(),
                call.access().table(Grant.Right.READ, call.tablePath()).id());
        return Reply.ok(Map.of(
                "versions",
                all.stream().limit(call.get(VERSIONS)).map(Commit::of).toList()));
    }

    private static CompletableFuture<Reply> tier(Call call) {
        TableId table = TableId.newBuilder()
                .setId(call.access().table(Grant.Right.WRITE, call.tablePath()).id())
                .build();
        Duration unused = call.admitWait(Page.LONGEST_WAIT);
        return call.scope()
                .untilLeft(call.access()
                        .cluster()
                        .sendWithoutDeadline(CoordinatorServiceGrpc.getTierMethod(), table)
                        .copy())
                .thenApply(round -> Reply.ok(
                        new Round(Long.toString(round.getSnapshotId()), round.getRows(), round.getLocation())));
    }

    private static Reply create(Call call) throws IOException {
        NewTable request = call.document(NewTable.class);
        Map<String, String> options = TableOptions.ALL.check(Objects.requireNonNullElse(request.options(), Map.of()));
        Optional<TableOptions.ValueFormat> format = TableOptions.VALUE_FORMAT.find(options);
        TableDefinition columns = format.isPresent() && request.columns() == null
                ? Schemaless.definition(format.get())
                : TableDefinition.of(Documents.required(request.columns(), "columns").stream()
                        .map(Column::toField)
                        .toArray(Field[]::new));
        TableDefinition definition = new TableDefinition(
                columns.schema(),
                Objects.requireNonNullElse(request.partitionedBy(), List.of()),
                columns.options(),
                Strings.nullToEmpty(request.comment()));
        TablePath path = new TablePath(
                Objects.requireNonNullElse(request.database(), "default"), Documents.required(request.name(), "name"));
        return Reply.created(describe(call.access().createTable(path, definition.withOptions(options))));
    }

    private static Described describe(TableSpec table) {
        TableMeta meta = table.meta();
        return new Described(
                meta.getDatabase(),
                meta.getName(),
                Instant.ofEpochMilli(meta.getCreatedAt()),
                Lists.transform(table.visibleColumns(), Column::of),
                meta.getPartitionColumnsList(),
                table.names(ValueRules.defaulted(table, new int[0])),
                table.definition().options(),
                meta.getComment());
    }
}
