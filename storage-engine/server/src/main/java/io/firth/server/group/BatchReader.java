package io.firth.server.group;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Sets;
import com.google.common.primitives.Ints;
import io.firth.batch.BatchBuilder;
import io.firth.batch.ColumnCursor;
import io.firth.batch.ColumnData;
import io.firth.batch.Limits;
import io.firth.batch.Payload;
import io.firth.batch.PayloadWriter;
import io.firth.batch.RowBatch;
import io.firth.filter.RowFilter;
import io.firth.row.Projection;
import io.firth.row.Slice;
import io.firth.server.kv.StoredRows;
import io.firth.server.log.Envelope;
import io.firth.server.log.SegmentReader;
import io.firth.spec.Conversion;
import io.firth.spec.TableSpec;
import java.io.IOException;
import java.util.Arrays;
import java.util.Set;

/** Reads stored batches in the version of the columns that a reader has, so that no client needs any other. Not thread-safe. */
final class BatchReader {
    private final TableSpec table;
    private final int[] columns;
    private final Set<Integer> wanted;
    private final boolean rewinds;

    /** {@code rewinds} is as in {@link FetchRequest}. */
    BatchReader(TableSpec table, int[] columns, boolean rewinds) {
        this.table = table;
        this.columns = columns;
        this.rewinds = rewinds;
        wanted = Set.copyOf(Ints.asList(columns));
    }

    boolean mayMatch(RowFilter filter, Payload header) {
        return table.hasVersion(header.schemaId())
                ? filter.mayMatch(header)
                : table.conversionFrom(header.schemaId()).mayMatch(filter, header);
    }

    /** A payload with the columns. */
    byte[] read(SegmentReader reader, Envelope batch, Payload header) throws IOException {
        if (table.hasVersion(header.schemaId())) {
            return reader.project(batch, header, wanted);
        }
        Conversion conversion = table.conversionFrom(header.schemaId());
        Set<Integer> sources = Arrays.stream(conversion.sources(columns))
                .filter(source -> source >= 0)
                .boxed()
                .collect(toSet());
        if (rewinds && conversion.losesAny(columns)) {
            return encode(rewound(
                    conversion,
                    new Payload(reader.project(batch, header, Sets.union(sources, Set.of(Payload.FORMER))))));
        }
        conversion.checkLosesNone(columns);
        Payload stored = new Payload(reader.project(batch, header, sources));
        if (!header.isCompacted()
                && Arrays.stream(columns)
                        .mapToObj(conversion.columns()::get)
                        .allMatch(origin -> !origin.exists() || origin.keepsBytes())) {
            int[] targets = conversion.targets(conversion.from().allColumns());
            return stored.moved(table.schemaId(), source -> targets[source]);
        }
        return encode(conversion.decode(stored, columns, Limits.MAX_DECODED_BYTES));
    }

    RowBatch decode(byte[] payload) {
        return new Payload(payload).decode(table.schema(), columns);
    }

    byte[] encode(RowBatch rows) {
        return PayloadWriter.forTransfer(table, columns).encode(rows);
    }

    /** The first change to a key since the reader's cut has its row as it was stored then. The others matter only by their keys. */
    private RowBatch rewound(Conversion conversion, Payload stored) {
        RowBatch records = conversion.decode(stored, columns, Limits.MAX_DECODED_BYTES);
        ColumnData former = stored.formerRows().orElse(null);
        if (former == null) {
            return records;
        }
        StoredRows values = new StoredRows(table);
        Projection projected = new Projection(columns);
        BatchBuilder rows = BatchBuilder.lenient(table.fields(columns));
        ColumnCursor cursor = records.cursor();
        Slice bytes = new Slice();
        for (int row = 0; row < records.rows(); row++) {
            rows.append(
                    former.isNull(row)
                            ? cursor.at(row)
                            : projected.of(
                                    values.point(former.getBytes(row, bytes).copy())),
                    records.change(row));
        }
        return rows.view();
    }
}
