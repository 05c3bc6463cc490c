package io.firth.server.group;

import static io.firth.ErrorCode.COLUMNS_CHANGED;
import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.INVALID_SCHEMA;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.primitives.Bytes;
import com.google.common.primitives.Ints;
import io.firth.FirthException;
import io.firth.aggregate.Aggregate;
import io.firth.batch.ColumnData;
import io.firth.batch.Limits;
import io.firth.batch.Payload;
import io.firth.batch.RowBatch;
import io.firth.proto.WriteRequest;
import io.firth.server.kv.KvWriter;
import io.firth.spec.Conversion;
import io.firth.spec.MergeSpec;
import io.firth.spec.RecordRules;
import io.firth.spec.TableSpec;
import io.firth.spec.ValueRules;
import io.firth.spec.Vectors;
import io.firth.spec.ViewColumns;
import io.firth.spec.WrittenBatch;
import io.firth.table.ChangeType;
import java.io.IOException;
import java.util.Arrays;
import java.util.Optional;
import java.util.stream.IntStream;

/** What a leader checks before it proposes a batch, so that applying it cannot fail. */
final class WriteRules {
    private static final long MAX_DECODED_WRITE_BYTES = 64 << 20;

    private WriteRules() {}

    /** Returns its number of rows. */
    static int check(TableSpec table, WriteRequest request, io.firth.proto.WriteBatch batch, KvWriter stored) {
        boolean direct = request.getCommitId() == 0;
        if (batch.getSequence() < 0 || (direct && batch.getWriter() == 0)) {
            throw INVALID_ARGUMENT.error("A batch for %s needs a writer id other than 0 and a sequence from 0.", table);
        }
        if (batch.hasRestored()) {

            // A rescale fills its new buckets with rows.
            if (!direct
                    && !batch.getRestored().hasRows()
                    && !batch.getRestored().hasPart()) {
                throw INVALID_ARGUMENT.error("A batch from a backup cannot be part of a commit to %s.", table);
            }
            // Its payload may come in parts, so it is checked when it is applied.
            return 0;
        }
        if (direct && table.isView()) {
            throw ViewColumns.notWritable(table);
        }
        if (batch.hasProduced() && batch.getPayload().isEmpty()) {
            return 0;
        }
        Payload payload = Payload.of(batch.getPayload());
        payload.verify();
        int[] given = payload.columnIds();
        if (payload.rows() == 0 || payload.rows() > Limits.MAX_REQUEST_BYTES || given.length == 0) {
            throw INVALID_ARGUMENT.error("A batch for %s has no rows, too many, or no columns.", table);
        }
        if (payload.schemaId() > table.schemaId()
                || Ints.max(given) >= table.at(payload.schemaId()).schema().size()
                || payload.hasFormerRows()) {
            throw INVALID_SCHEMA.error("A batch has columns that %s does not have.", table);
        }
        checkNoneDropped(table, payload);
        int[] columns = WrittenBatch.columnsOf(table, payload);
        if (!table.keyed()) {
            checkAppliedRules(table, request, columns);
            checkLog(table, payload, columns, direct);
            return payload.rows();
        }
        RowBatch rows = WrittenBatch.decode(table, payload, columns, MAX_DECODED_WRITE_BYTES);
        if (IntStream.range(0, rows.rows()).anyMatch(row -> rows.change(row).isAfterImage())) {
            checkAppliedRules(table, request, columns);
        }
        checkKeyed(table, rows, columns);
        new Vectors(table, columns).check(rows);
        checkMerging(table, rows, columns);
        checkIds(table, rows, columns, stored);
        new RecordRules(table, columns).check(rows);
        return payload.rows();
    }

    /** A writer goes on with its former columns for as long as none of its values would be lost. */
    private static void checkNoneDropped(TableSpec table, Payload payload) {
        for (int column : table.hasVersion(payload.schemaId()) ? new int[0] : payload.columnIds()) {
            Conversion conversion = table.conversionFrom(payload.schemaId());
            if (payload.stats(column).nullCount() < payload.rows() && conversion.drops(column)) {
                throw COLUMNS_CHANGED.error(
                        "Column '%s' of %s, or a field of it, was dropped, and this write has values for it. Open the table again. A stream resumes from its checkpoint.",
                        conversion.from().schema().column(column).name(), table);
            }
        }
    }

    private static void checkAppliedRules(TableSpec table, WriteRequest request, int[] columns) {
        if (request.getAppliedRules() >= Math.max(1, table.meta().getRulesRevision())) {
            return;
        }
        Optional<String> rule = ValueRules.needingSpark(table, columns);
        if (rule.isPresent() && request.getAppliedRules() == 0) {
            throw UNSUPPORTED.error(
                    "This write to %s must go through Spark, since only Spark can work out %s.", table, rule.get());
        }
        if (rule.isPresent() || (!table.keyed() && ValueRules.defaulted(table, columns).length > 0)) {
            throw COLUMNS_CHANGED.error(
                    "The constraints or defaults of %s have changed since this write began. Run it again. A stream resumes from its checkpoint.",
                    table);
        }
    }

    private static void checkLog(TableSpec table, Payload payload, int[] columns, boolean direct) {
        if (payload.hasChangeTypes()) {
            if (direct) {
                throw UNSUPPORTED.error("%s has no primary.key, so only a statement can delete its rows.", table);
            }
            // A row is known by all of its values.
            if (columns.length < table.schema().size()) {
                throw COLUMNS_CHANGED.error(
                        "%s has got a column since this statement was planned, so it changed nothing. Run it again.",
                        table);
            }
        }
        int[] sources = table.hasVersion(payload.schemaId())
                ? table.allColumns()
                : table.conversionFrom(payload.schemaId()).sources(table.allColumns());
        for (int id : table.allColumns()) {
            if (!table.schema().column(id).nullable()
                    && payload.stats(sources[id]).nullCount() > 0) {
                throw nullIn(table, id);
            }
        }
        int[] vectors =
                Arrays.stream(columns).filter(id -> table.vectorSize(id) > 0).toArray();
        if (vectors.length > 0) {
            new Vectors(table, vectors).check(WrittenBatch.decode(table, payload, vectors, MAX_DECODED_WRITE_BYTES));
        }
        RecordRules rules = new RecordRules(table, columns);
        if (rules.hasAny()) {
            rules.check(WrittenBatch.decode(table, payload, columns, MAX_DECODED_WRITE_BYTES));
        }
    }

    private static void checkMerging(TableSpec table, RowBatch batch, int[] columns) {
        MergeSpec merging = table.merging();
        if (Bytes.contains(batch.changes(), ChangeType.DELETE.code())) {
            merging.checkDeletes(table);
        }
        if (merging.versionColumn() >= 0
                && columns.length > table.primaryKey().length
                && !Ints.contains(columns, merging.versionColumn())) {
            throw INVALID_ARGUMENT.error(
                    "A write to %s must set its version column '%s'.",
                    table, table.schema().column(merging.versionColumn()).name());
        }
        for (int i = 0; i < columns.length; i++) {
            ColumnData column = batch.columns().get(i);
            String source =
                    "A value of column '" + table.schema().column(columns[i]).name() + "'";
            merging.aggregate(columns[i])
                    .flatMap(Aggregate::bitmaps)
                    .ifPresent(format -> IntStream.range(0, batch.rows())
                            .filter(row -> !column.isNull(row))
                            .forEach(row -> format.check(
                                    column.values(),
                                    column.offset(row),
                                    column.offset(row + 1) - column.offset(row),
                                    source)));
        }
    }

    /** An update carries its row's id along, which is only a given value if it is not the stored one. */
    private static void checkIds(TableSpec table, RowBatch batch, int[] columns, KvWriter storedRows) {
        int id = table.merging().autoIncrement();
        ColumnData given = Ints.contains(columns, id) ? batch.columns().get(Ints.indexOf(columns, id)) : null;
        if (given == null || given.nullCount() == batch.rows()) {
            return;
        }
        try {
            storedRows.compare(batch, columns, (row, key, stored) -> {
                boolean differs = stored != null && !stored.isNull(id) && stored.getLong(id) != given.getLong(row);
                if (!given.isNull(row)
                        && (batch.change(row) == ChangeType.INSERT
                                || (batch.change(row) == ChangeType.UPDATE_AFTER && differs))) {
                    throw table.merging().givenId(table);
                }
            });
        } catch (IOException e) {
            throw FirthException.of(e);
        }
    }

    private static void checkKeyed(TableSpec table, RowBatch batch, int[] columns) {
        if (Bytes.contains(batch.changes(), ChangeType.UPDATE_BEFORE.code())) {
            throw INVALID_ARGUMENT.error("A before-image cannot be written to %s.", table);
        }
        int[] positions = TableSpec.positions(table.allColumns(), columns);
        for (int id : table.allColumns()) {
            int position = positions[id];
            ColumnData column = position < 0 ? null : batch.columns().get(position);
            if (table.schema().column(id).nullable() || (column != null && column.nullCount() == 0)) {
                continue;
            }
            boolean key = Ints.contains(table.primaryKey(), id);
            for (int row = 0; row < batch.rows(); row++) {
                if ((column == null || column.isNull(row)) && (key || batch.change(row) != ChangeType.DELETE)) {
                    throw nullIn(table, id);
                }
            }
        }
    }

    private static FirthException nullIn(TableSpec table, int column) {
        return INVALID_ROW.error(
                "Column '%s' of %s cannot be null.",
                table.schema().column(column).name(), table);
    }
}
