package io.firth.server.simulation;

import com.google.protobuf.ByteString;
import io.firth.batch.BatchBuilder;
import io.firth.batch.Payload;
import io.firth.batch.PayloadWriter;
import io.firth.batch.RowBatch;
import io.firth.filter.Filters;
import io.firth.proto.FetchReply;
import io.firth.proto.Filter;
import io.firth.proto.Route;
import io.firth.row.JavaRow;
import io.firth.spec.Partitions;
import io.firth.spec.TableSpec;
import io.firth.table.ChangeType;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Predicate;
import io.firth.table.Row;
import io.firth.table.TableDefinition;
import io.firth.testing.Rows;
import java.util.List;
import java.util.stream.IntStream;

/** A simulated table. A row has a key, the number of the write that made it, and its partition. In a log table no key comes twice. */
record Table(TableSpec spec) {
    static final int BUCKETS = 3;

    /** Of a keyed table: few, so that writers meet. */
    static final int KEYS = 6;

    static final TableDefinition COLUMNS = TableDefinition.of(
                    Field.of("id", DataType.BIGINT), Field.of("writer", DataType.BIGINT), Field.of("p", DataType.INT))
            .withOption("bucket.num", Integer.toString(BUCKETS))
            .withOption("table.log.arrow.compression.type", "none");

    /** A record of a log. */
    record Change(ChangeType type, long key, long write) {
        boolean removes() {
            return type == ChangeType.DELETE || type == ChangeType.UPDATE_BEFORE;
        }
    }

    long id() {
        return spec.id();
    }

    boolean isPartitioned() {
        return spec.partitionColumns().length > 0;
    }

    Route route(int group) {
        return Route.newBuilder().setTableId(id()).setGroup(group).build();
    }

    ByteString partitionKey(int partition) {
        return Partitions.key(spec, new JavaRow(spec.fields(spec.partitionColumns())).of(Row.of(partition)));
    }

    int partitionOf(ByteString key) {
        return isPartitioned() ? (Integer) Partitions.row(spec, key).get(0) : 0;
    }

    Filter filter(String column, List<?> values) {
        return Filters.bind(Predicate.in(column, values), spec.schema());
    }

    ByteString encode(int partition, List<Change> changes) {
        BatchBuilder batch = BatchBuilder.strict(spec.schema().columns());
        JavaRow row = new JavaRow(spec.schema().columns());
        changes.forEach(change -> batch.append(row.of(Row.of(change.key(), change.write(), partition)), change.type()));
        return ByteString.copyFrom(PayloadWriter.forLog(spec, spec.allColumns()).encode(batch.view()));
    }

    List<Change> decode(ByteString payload) {
        if (payload.isEmpty()) {
            return List.of();
        }
        RowBatch batch = new Payload(payload.toByteArray()).decode(spec.schema(), spec.allColumns());
        List<Row> rows = Rows.of(spec.schema().columns(), batch);
        return IntStream.range(0, rows.size())
                .mapToObj(i -> new Change(batch.change(i), (Long) rows.get(i).get(0), (Long)
                        rows.get(i).get(1)))
                .toList();
    }

    /** Of one range. */
    List<Change> decode(FetchReply reply) {
        return reply.getRanges(0).getBatchesList().stream()
                .flatMap(batch -> decode(batch.getPayload()).stream())
                .toList();
    }

    @Override
    public String toString() {
        return spec.meta().getName();
    }
}
