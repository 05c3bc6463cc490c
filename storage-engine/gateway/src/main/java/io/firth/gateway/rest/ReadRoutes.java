package io.firth.gateway.rest;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import io.firth.gateway.backend.Access;
import io.firth.gateway.backend.RequestScope;
import io.firth.gateway.http.Call;
import io.firth.gateway.http.Reply;
import io.firth.gateway.http.Routes;
import io.firth.gateway.json.Documents;
import io.firth.gateway.read.NewestRecords;
import io.firth.gateway.read.Tail;
import io.firth.proto.Grant;
import io.firth.spec.FeedPath;
import io.firth.spec.Option;
import io.firth.spec.TableSpec;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A table's log, forwards and backwards. */
final class ReadRoutes {
    private static final Option<String> FROM = Option.text("from");

    private static final Option<Long> SHARD = Option.number("shard", 1, Long.MAX_VALUE);

    private ReadRoutes() {}

    private static final Option<Long> NEWEST = Option.number("limit", 1, 1000).byDefault("50");
    /** For a cursor that a proxy would find too long for a URL. */
    record Place(@Nullable String cursor) {}

    static void addTo(Routes routes) {
        routes.addWaiting(
                "GET",
                "/v1/tables/{db}/{table}/tail",
                call -> tail(call, call.find(Parameters.CURSOR)),
                FROM,
                Parameters.CURSOR,
                SHARD,
                Parameters.LIMIT,
                Parameters.WAIT);
        routes.addWaiting(
                "POST",
                "/v1/tables/{db}/{table}/tail",
                call -> tail(
                        call,
                        Optional.of(
                                Documents.required(call.document(Place.class).cursor(), "cursor"))),
                Parameters.LIMIT,
                Parameters.WAIT);
        routes.addWaiting("GET", "/v1/tables/{db}/{table}/newest", ReadRoutes::newest, NEWEST);
    }

    private static CompletableFuture<Reply> newest(Call call) {
        TableSpec table = call.access().table(Grant.Right.READ, call.tablePath());
        call.admitRead();
        return call.scope().runAndHold(call.backend().reads(), () -> {
            RecordsPage page = RecordsPage.of(call);
            new NewestRecords(call.access().cluster(), call.backend().fetcher(), table)
                    .fill(page, call.get(NEWEST).intValue());
            return page.reply(Map.of());
        });
    }

    private static CompletableFuture<Reply> tail(Call call, Optional<String> cursor) {
        call.admitRead();
        FeedPath source = FeedPath.of(call.tablePath());
        Access access = call.access();
        Tail tail = new Tail(
                access.cluster(),
                call.backend().fetcher(),
                access.table(Grant.Right.READ, source.table()),
                source.feed());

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
                    RecordsPage page = RecordsPage.of(call);
                    tail.read(ranges, page);
                    return page.reply(Map.of("cursor", tail.cursor()));
                }));
    }
}
