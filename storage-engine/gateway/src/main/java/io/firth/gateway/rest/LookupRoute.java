package io.firth.gateway.rest;

import static io.firth.ErrorCode.LIMIT_EXCEEDED;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import io.firth.batch.BatchBuilder;
import io.firth.batch.Limits;
import io.firth.client.KeyLookup;
import io.firth.gateway.flight.ArrowStreams;
import io.firth.gateway.http.Call;
import io.firth.gateway.http.Reply;
import io.firth.gateway.http.Routes;
import io.firth.gateway.write.IncomingRows;
import io.firth.json.JsonRows;
import io.firth.json.ValueWriter;
import io.firth.proto.Grant;
import io.firth.row.JavaRow;
import io.firth.row.JavaValues;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Rows by key. */
final class LookupRoute {
    private static final int MAX_KEYS = 1000;
    private static final int MAX_BYTES = 16 << 20;
    /** Each row may have 8 MiB. */
    private static final int KEYS_AT_ONCE = 8;

    private LookupRoute() {}

    static void addTo(Routes routes) {
        routes.addUpload("/v1/tables/{db}/{table}/lookup", call -> {
            TableSpec table = call.access().table(Grant.Right.READ, call.tablePath());
            IncomingRows.checkKeyed(table);
            call.admitRead();
            return call.receiveRows()
                    .thenCompose(received -> call.scope()
                            .runAndHold(call.backend().reads(), () -> answer(call, table, keys(call, table))));
        });
    }

    private static List<Row> keys(Call call, TableSpec table) throws IOException {
        List<Field> fields = table.fields(table.primaryKey());
        List<Row> keys = new ArrayList<>();
        BatchBuilder trial = BatchBuilder.strict(fields);
        JavaRow view = new JavaRow(fields);
        Consumer<Row> taker = key -> {
            trial.appendWrite(view.of(key), ChangeType.INSERT);
            if (keys.size() == MAX_KEYS || trial.bytes() > Limits.MAX_ROW_BYTES) {
                throw LIMIT_EXCEEDED.error("One request may look up %,d keys, of 8 MiB in all.", MAX_KEYS);
            }
            keys.add(key);
        };
        if (Parameters.hasType(call, ArrowStreams.MEDIA_TYPE)) {
            ArrowStreams.read(
                    call.takeBody(),
                    fields,
                    batch -> IntStream.range(0, batch.rows())
                            .forEach(row -> taker.accept(
                                    JavaValues.toRow(fields, batch.cursor().at(row)))));
        } else {
            new JsonRows(table, table.primaryKey(), taker).readAll(call.takeBody());
        }
        return keys;
    }

    private static Reply answer(Call call, TableSpec table, List<Row> keys) {
        KeyLookup lookup = new KeyLookup(call.access().cluster(), table);
        Iterable<Optional<Row>> found =
                Iterables.concat(Iterables.transform(Lists.partition(keys, KEYS_AT_ONCE), lookup::getAll));
        return Parameters.wantsArrow(call) ? arrow(table, found) : json(table, found);
    }

    private static Reply json(TableSpec table, Iterable<Optional<Row>> found) {
        StringJoiner rows = new StringJoiner(",", "{\"rows\":[", "]}");
        for (Optional<Row> row : found) {
            checkSize(rows.length());
            rows.add(row.map(one -> ValueWriter.toText(table, one)).orElse("null"));
        }
        return Reply.json(rows.toString().getBytes(UTF_8));
    }

    private static Reply arrow(TableSpec table, Iterable<Optional<Row>> found) {
        List<Field> visible = table.visibleColumns();
        List<Field> columns = List.of(Field.of("row", DataType.struct(visible.toArray(Field[]::new))));
        BatchBuilder rows = BatchBuilder.lenient(columns);
        for (Optional<Row> row : found) {
            checkSize(rows.bytes());
            rows.append(new JavaRow(columns).of(Row.of(new Object[] {
                row.map(one -> Row.of(IntStream.range(0, visible.size())
                                .mapToObj(one::get)
                                .toArray()))
                        .orElse(null)
            })));
        }
        return new Reply(200, ArrowStreams.MEDIA_TYPE, ArrowStreams.write(columns, rows.view(), Map.of()));
    }

    private static void checkSize(long bytes) {
        if (bytes > MAX_BYTES) {
            throw LIMIT_EXCEEDED.error("The rows pass the limit of 16 MiB. Look up fewer keys at a time.");
        }
    }
}
