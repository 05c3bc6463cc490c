package io.firth.gateway.rest;

import com.google.common.base.Ascii;
import io.firth.batch.BatchBuilder;
import io.firth.client.Delivery;
import io.firth.gateway.flight.ArrowStreams;
import io.firth.gateway.http.Reply;
import io.firth.row.JavaRow;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Row;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** It has the fields of {@link JsonRecords} as columns. Without records, it does not know those of the rows. */
final class ArrowRecords implements RecordsPage {
    private static final List<Field> OWN = List.of(
            Field.required("id", DataType.STRING),
            Field.required("change", DataType.STRING),
            Field.required("commit_time", DataType.TIMESTAMP),
            Field.required("attempt", DataType.INT));
    private List<Field> columns = OWN;
    private BatchBuilder records = BatchBuilder.lenient(OWN);

    @Override
    public boolean add(Delivery record) {
        if (records.rows() == 0) {
            DataType row = DataType.struct(record.table().visibleColumns().toArray(Field[]::new));
            columns = Stream.concat(OWN.stream(), Stream.of(Field.required("row", row), Field.of("before", row)))
                    .toList();
            records = BatchBuilder.lenient(columns);
        }
        if (records.bytes() >= BYTES) {
            return false;
        }
        records.append(new JavaRow(columns)
                .of(Row.of(
                        record.id().toString(),
                        Ascii.toLowerCase(record.changeType().name()),
                        record.commitTime(),
                        record.attempt(),
                        record.row(),
                        record.before().orElse(null))));
        return true;
    }

    @Override
    public Reply reply(Map<String, String> fields) {
        return new Reply(200, ArrowStreams.MEDIA_TYPE, ArrowStreams.write(columns, records.view(), fields));
    }
}
