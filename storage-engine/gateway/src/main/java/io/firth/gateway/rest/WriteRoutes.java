package io.firth.gateway.rest;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Lists;
import com.google.common.hash.HashCode;
import com.google.common.hash.Hashing;
import com.google.common.hash.HashingInputStream;
import com.google.common.io.ByteStreams;
import com.google.common.io.CountingInputStream;
import io.firth.client.write.StagedCommit;
import io.firth.gateway.backend.Access;
import io.firth.gateway.csv.CsvFile;
import io.firth.gateway.csv.CsvOptions;
import io.firth.gateway.http.Call;
import io.firth.gateway.http.Reply;
import io.firth.gateway.http.Routes;
import io.firth.gateway.write.IncomingRows;
import io.firth.json.JsonRows;
import io.firth.proto.Grant;
import io.firth.proto.Quota;
import io.firth.server.quota.Budget;
import io.firth.spec.Option;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.Field;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Rows in, and deletes. Each body is one commit. */
final class WriteRoutes {

    /** Few of the HTTP port's connections, so that one held table cannot take them all. */
    private static final int WAITING_WRITES = 256;

    private static final Duration LONGEST_COMMIT = Duration.ofMinutes(3);

    private record Staged(StagedCommit commit, CompletableFuture<Void> written, long rows) {}

    private final WaitingWrites waiting = new WaitingWrites(WAITING_WRITES, LONGEST_COMMIT);

    private WriteRoutes() {}

    static void addTo(Routes routes) {
        WriteRoutes writes = new WriteRoutes();
        Option<?>[] csv = CsvOptions.ALL.toArray(Option<?>[]::new);
        routes.addUpload(
                "/v1/tables/{db}/{table}/rows",
                call -> writes.write(call, ChangeType.INSERT),
                Lists.asList(Parameters.COLUMNS, csv).toArray(Option<?>[]::new));
        routes.addUpload("/v1/tables/{db}/{table}/deletes", call -> writes.write(call, ChangeType.DELETE), csv);
    }

    private CompletableFuture<Reply> write(Call call, ChangeType change) {
        TableSpec table = call.access().table(Grant.Right.WRITE, call.tablePath());
        int[] columns = change == ChangeType.DELETE
                ? table.primaryKey()
                : call.find(Parameters.COLUMNS)
                        .map(names -> table.resolve("The parameter 'columns'", names))
                        .orElse(table.allColumns());
        if (isCsv(call)
                ? call.find(Parameters.COLUMNS).isPresent()
                : CsvOptions.ALL.stream().anyMatch(option -> call.find(option).isPresent())) {
            throw INVALID_ARGUMENT.error(
                    "The parameter 'columns' is for JSON, and the others are for a body with Content-Type: text/csv.");
        }
        call.access().budget(Quota.Traffic.WRITE).check();
        return call.receiveRows()
                .thenCompose(received -> call.scope()
                        .run(call.backend().writes(call.isSmall()), () -> stage(call, table, columns, change)))
                .thenCompose(staged -> {
                    // The body's room is for the next upload, however long this commit waits.
                    call.scope().release();
                    return waiting.outcome(staged.commit(), staged.written(), table, call.scope())
                            .thenApply(published -> Reply.ok(Map.of("rows", staged.rows())));
                });
    }

    private static boolean isCsv(Call call) {
        return Parameters.hasType(call, "text/csv") || Parameters.hasType(call, "text/tab-separated-values");
    }

    private static Staged stage(Call call, TableSpec table, int[] columns, ChangeType change) throws IOException {
        Access access = call.access();
        Budget budget = access.budget(Quota.Traffic.WRITE);
        Call.Content body = call.takeContent();

        // Unpacked, since that is what the cluster gets.
        CountingInputStream counted = new CountingInputStream(body.open());
        try (StagedCommit commit = new StagedCommit(access.cluster())) {
            HashingInputStream hashed = new HashingInputStream(Hashing.sha256(), counted);
            IncomingRows rows;
            if (isCsv(call)) {
                ByteStreams.exhaust(hashed);
                CsvFile file = new CsvFile(
                        body::open,
                        new CsvOptions(call.parameters(), name -> "the parameter '" + name + "'"),
                        Optional.of(table));
                rows = new IncomingRows(
                        commit,
                        table,
                        table.resolve("The header", Lists.transform(file.columns(), Field::name)),
                        change);
                file.forEach(rows::add);
            } else {
                rows = new IncomingRows(commit, table, columns, change);
                new JsonRows(table, columns, rows::add).readAll(hashed);
            }
            HashCode content = Hashing.sha256()
                    .hashString(
                            hashed.hash() + " "
                                    + (isCsv(call)
                                            ? call.parameters()
                                            : call.find(Parameters.COLUMNS).orElse(List.of())),
                            UTF_8);
            String key = call.header("Idempotency-Key").orElse("");
            return new Staged(commit, commit.commitLater(rows.onlyOnce(access, key, content)), rows.count());
        } finally {
            budget.charge(counted.getCount());
        }
    }
}
