package io.firth.gateway.rest;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Lists;
import io.firth.batch.BatchBuilder;
import io.firth.batch.Limits;
import io.firth.client.KeyLookup;
import io.firth.gateway.backend.Access;
import io.firth.gateway.backend.RequestScope;
import io.firth.gateway.http.Call;
import io.firth.gateway.http.Reply;
import io.firth.gateway.http.Routes;
import io.firth.gateway.read.Tail;
import io.firth.gateway.write.IncomingRows;
import io.firth.json.JsonRows;
import io.firth.json.ValueWriter;
import io.firth.proto.Grant;
import io.firth.row.JavaRow;
import io.firth.spec.FeedPath;
import io.firth.spec.Option;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.Row;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;

/** Rows by key, and the tail. */
final class ReadRoutes {
    private static final Option<String> FROM = Option.text("from");
    private static final Option<String> CURSOR = Option.text("cursor");
    private static final Option<Long> SHARD = Option.number("shard", 1, Long.MAX_VALUE);

    private static final int MAX_KEYS = 1000;
    private static final int MAX_LOOKUP_BYTES = 16 << 20;

    /** Each row may have 8 MiB. */
    private static final int KEYS_AT_ONCE = 8;

    private ReadRoutes() {}

    static void addTo(Routes routes) {
        routes.addUpload("/v1/tables/{db}/{table}/lookup", ReadRoutes::lookup);
        routes.addWaiting(
                "GET",
                "/v1/tables/{db}/{table}/tail",
                ReadRoutes::tail,
                FROM,
                CURSOR,
                SHARD,
                Parameters.LIMIT,
                Parameters.WAIT);
    }

    private static CompletableFuture<Reply> lookup(Call call) {
        TableSpec table = call.access().table(Grant.Right.READ, call.tablePath());
        IncomingRows.checkKeyed(table);
        call.admitRead();
        return call.receiveRows()
                .thenCompose(received -> call.scope().runAndHold(call.backend().reads(), () -> lookup(call, table)));
    }

    private static Reply lookup(Call call, TableSpec table) throws IOException {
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
                .readAll(call.takeBody());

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
        return Reply.json(rows.toString().getBytes(UTF_8));
    }

    private static CompletableFuture<Reply> tail(Call call) {
        call.admitRead();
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
        RequestScope scope = call.scope();
        return scope.untilLeft(
                        tail.next(call.get(Parameters.LIMIT).intValue(), call.admitWait(call.get(Parameters.WAIT))))
                .thenCompose(ranges -> scope.runAndHold(call.backend().reads(), () -> {
                    RecordsPage page = new RecordsPage();
                    tail.read(ranges, page);
                    return page.reply(tail.cursor());
                }));
    }
}
