package io.firth.gateway.rest;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.HashCode;
import com.google.common.hash.Hashing;
import com.google.common.hash.HashingInputStream;
import com.google.common.io.CountingInputStream;
import io.firth.client.write.StagedCommit;
import io.firth.gateway.backend.Access;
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
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Rows in, and deletes. Each body is one commit. */
final class WriteRoutes {
    private static final Option<List<String>> COLUMNS = Option.list("columns");

    /** Few of the HTTP port's connections, so that one held table cannot take them all. */
    private static final int WAITING_WRITES = 256;

    private static final Duration LONGEST_COMMIT = Duration.ofMinutes(3);

    private record Staged(StagedCommit commit, CompletableFuture<Void> written, long rows) {}

    private final WaitingWrites waiting = new WaitingWrites(WAITING_WRITES, LONGEST_COMMIT);

    private WriteRoutes() {}

    static void addTo(Routes routes) {
        WriteRoutes writes = new WriteRoutes();
        routes.addUpload("/v1/tables/{db}/{table}/rows", call -> writes.write(call, ChangeType.INSERT), COLUMNS);
        routes.addUpload("/v1/tables/{db}/{table}/deletes", call -> writes.write(call, ChangeType.DELETE));
    }

    private CompletableFuture<Reply> write(Call call, ChangeType change) {
        TableSpec table = call.access().table(Grant.Right.WRITE, call.tablePath());
        int[] columns = change == ChangeType.DELETE
                ? table.primaryKey()
                : call.find(COLUMNS)
                        .map(names -> table.resolve("The parameter 'columns'", names))
                        .orElse(table.allColumns());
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

    private static Staged stage(Call call, TableSpec table, int[] columns, ChangeType change) throws IOException {
        Access access = call.access();
        Budget budget = access.budget(Quota.Traffic.WRITE);
        // Unpacked, since that is what the cluster gets.
        CountingInputStream counted = new CountingInputStream(call.takeBody());
        try (StagedCommit commit = new StagedCommit(access.cluster())) {
            IncomingRows rows = new IncomingRows(commit, table, columns, change);
            HashingInputStream body = new HashingInputStream(Hashing.sha256(), counted);
            new JsonRows(table, columns, rows::add).readAll(body);
            HashCode content = Hashing.sha256()
                    .hashString(body.hash() + " " + call.find(COLUMNS).orElse(List.of()), UTF_8);
            String key = call.header("Idempotency-Key").orElse("");
            return new Staged(commit, commit.commitLater(rows.onlyOnce(access, key, content)), rows.count());
        } finally {
            budget.charge(counted.getCount());
        }
    }
}
