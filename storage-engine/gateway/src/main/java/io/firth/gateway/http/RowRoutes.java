package io.firth.gateway.http;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Lists;
import com.google.common.hash.HashCode;
import com.google.common.hash.Hashing;
import com.google.common.hash.HashingInputStream;
import io.firth.batch.BatchBuilder;
import io.firth.batch.Limits;
import io.firth.client.KeyLookup;
import io.firth.client.write.StagedCommit;
import io.firth.gateway.work.Access;
import io.firth.gateway.work.IncomingRows;
import io.firth.gateway.work.Tail;
import io.firth.gateway.work.Turns;
import io.firth.json.JsonRows;
import io.firth.json.ValueWriter;
import io.firth.proto.Grant;
import io.firth.proto.RecordRange;
import io.firth.row.JavaRow;
import io.firth.spec.FeedPath;
import io.firth.spec.Option;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.Row;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;

/** Rows in, rows by key, and the tail. */
final class RowRoutes {
    private static final Option<List<String>> COLUMNS = Option.list("columns");
    private static final Option<String> FROM = Option.text("from");
    private static final Option<String> CURSOR = Option.text("cursor");
    private static final Option<Long> SHARD = Option.number("shard", 1, Long.MAX_VALUE);

    /** The HTTP server closes a call that has no answer after five minutes. */
    private static final Duration LONGEST_COMMIT = Duration.ofMinutes(3);

    private static final int MAX_KEYS = 1000;
    private static final int MAX_LOOKUP_BYTES = 16 << 20;

    /** Each row may have 8 MiB. */
    private static final int KEYS_AT_ONCE = 8;

    private RowRoutes() {}

    static void addTo(Routes routes) {
        routes.add("POST", "/v1/tables/{db}/{table}/rows", call -> write(call, ChangeType.INSERT), COLUMNS);
        routes.add("POST", "/v1/tables/{db}/{table}/deletes", call -> write(call, ChangeType.DELETE));
        routes.add("POST", "/v1/tables/{db}/{table}/lookup", RowRoutes::lookup);
        routes.add(
                "GET", "/v1/tables/{db}/{table}/tail", RowRoutes::tail, FROM, CURSOR, SHARD, Routes.LIMIT, Routes.WAIT);
    }

    private static Reply write(Call call, ChangeType change) throws IOException {
        Access access = call.access();
        TableSpec table = access.table(Grant.Right.WRITE, call.tablePath());
        Optional<List<String>> named = call.find(COLUMNS);
        int[] columns = change == ChangeType.DELETE
                ? table.primaryKey()
                : named.map(names -> table.resolve("The parameter 'columns'", names))
                        .orElse(table.allColumns());
        StagedCommit commit = new StagedCommit(access.cluster());
        IncomingRows rows;
        CompletableFuture<Void> written;
        try (Turns.Turn turn = call.backend().writes(call.isSmall()).take();
                commit) {
            rows = new IncomingRows(commit, table, columns, change);
            HashingInputStream body = new HashingInputStream(Hashing.sha256(), call.body());
            new JsonRows(table, columns, rows::add).readAll(body);
            HashCode content = Hashing.sha256().hashString(body.hash() + " " + named.orElse(List.of()), UTF_8);
            written = commit.commitLater(rows.onlyOnce(
                    access.caller().name(), call.header("Idempotency-Key").orElse(""), content));
        }
        new WaitingWrites(call.backend().waitingWrites(), LONGEST_COMMIT).await(commit, written, table);
        return Reply.ok(Map.of("rows", rows.count()));
    }

    private static Reply lookup(Call call) throws IOException {
        TableSpec table = call.access().table(Grant.Right.READ, call.tablePath());
        IncomingRows.checkKeyed(table);
        call.hold(call.backend().reads().take());
        List<Row> keys = new ArrayList<>();
        BatchBuilder trial = BatchBuilder.strict(table.fields(table.primaryKey()));
        JavaRow view = new JavaRow(table.fields(table.primaryKey()));
        new JsonRows(table, table.primaryKey(), key -> {
                    trial.appendWrite(view.of(key), ChangeType.INSERT);
                    if (keys.size() == MAX_KEYS || trial.bytes() > Limits.MAX_ROW_BYTES) {
                        throw LIMIT_EXCEEDED.error("One request may look up %,d keys, of 8 MiB in all.", MAX_KEYS);
                    }
                    keys.add(key);
                })
                .readAll(call.body());

        KeyLookup lookup = new KeyLookup(call.access().cluster(), table);
        StringJoiner rows = new StringJoiner(",", "{\"rows\":[", "]}");
        for (List<Row> some : Lists.partition(keys, KEYS_AT_ONCE)) {
            for (Optional<Row> row : lookup.getAll(some)) {
                if (rows.length() > MAX_LOOKUP_BYTES) {
                    throw LIMIT_EXCEEDED.error("The rows pass the limit of 16 MiB. Look up fewer keys at a time.");
                }
                rows.add(row.map(found -> ValueWriter.toText(table, found)).orElse("null"));
            }
        }
        return new Reply(200, Reply.JSON, rows.toString().getBytes(UTF_8));
    }

    private static Reply tail(Call call) {
        FeedPath source = FeedPath.of(call.tablePath());
        Access access = call.access();
        Tail tail = new Tail(
                access.cluster(),
                call.backend().fetcher(),
                access.table(Grant.Right.READ, source.table()),
                source.feed());
        Optional<String> cursor = call.find(CURSOR);
        if (cursor.isEmpty()) {
            tail.start(
                    call.find(FROM).orElse("earliest"),
                    call.find(SHARD).map(OptionalLong::of).orElse(OptionalLong.empty()));
        } else if (call.find(FROM).isPresent() || call.find(SHARD).isPresent()) {
            throw INVALID_ARGUMENT.error("A cursor knows where it is, so leave out 'from' and 'shard'.");
        } else {
            tail.resume(cursor.get());
        }
        List<RecordRange> ranges = tail.await(call.get(Routes.LIMIT).intValue(), call.get(Routes.WAIT));
        RecordsPage page = new RecordsPage();
        call.hold(call.backend().reads().take());
        tail.read(ranges, page);
        return page.reply(tail.cursor());
    }
}
