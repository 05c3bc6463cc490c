package io.firth.gateway.rest;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.firth.filter.Filters;
import io.firth.gateway.http.Call;
import io.firth.gateway.http.Reply;
import io.firth.gateway.http.Routes;
import io.firth.gateway.json.Documents;
import io.firth.gateway.read.JsonFilters;
import io.firth.gateway.read.PagedScans;
import io.firth.lake.plan.ScanRequest;
import io.firth.proto.Grant;
import io.firth.spec.Option;
import io.firth.spec.TableSpec;
import java.util.List;
import java.util.Optional;

/** A table's rows, in pages. */
record ScanRoute(PagedScans scans) {
    private static final Option<String> FILTER = Option.text("filter");

    void addTo(Routes routes) {
        routes.addWaiting(
                "GET",
                "/v1/tables/{db}/{table}/rows",
                call -> {
                    TableSpec table = call.access().table(Grant.Right.READ, call.tablePath());
                    call.admitRead();
                    return call.scope().runAndHold(call.backend().reads(), () -> reply(read(call, table)));
                },
                Parameters.COLUMNS,
                FILTER,
                Parameters.CURSOR,
                Parameters.LIMIT);
    }

    private PagedScans.Rows read(Call call, TableSpec table) {
        int limit = call.get(Parameters.LIMIT).intValue();
        Optional<String> cursor = call.find(Parameters.CURSOR);
        Optional<List<String>> columns = call.find(Parameters.COLUMNS);
        Optional<String> filter = call.find(FILTER);
        if (cursor.isPresent() && (columns.isPresent() || filter.isPresent())) {
            throw INVALID_ARGUMENT.error("A cursor knows what it reads, so leave out 'columns' and 'filter'.");
        }
        if (cursor.isPresent()) {
            return scans.next(call.access().cluster(), call.backend().signatures(), table, cursor.get(), limit);
        }
        ScanRequest all = ScanRequest.everything(table);
        return scans.first(
                call.access().cluster(),
                call.backend().signatures(),
                all.select(columns.map(names -> table.resolve("The parameter 'columns'", names))
                                .orElse(all.columns()))
                        .where(filter.map(text -> new JsonFilters(table.schema())
                                        .bind(Documents.tree("The parameter 'filter'", text)))
                                .orElse(Filters.ALL)),
                limit);
    }

    private static Reply reply(PagedScans.Rows page) {
        return Reply.json(("{\"rows\":[" + String.join(",", page.rows()) + "],\"cursor\":"
                        + page.cursor().map(cursor -> '"' + cursor + '"').orElse("null") + "}")
                .getBytes(UTF_8));
    }
}
