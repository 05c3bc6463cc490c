package io.firth.lake.paimon;

import io.firth.lake.format.Bounds;
import io.firth.proto.ColumnBounds;
import io.firth.proto.LakeFile;
import io.firth.proto.Literal;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.apache.paimon.format.SimpleColStats;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.stats.SimpleStats;
import org.apache.paimon.stats.SimpleStatsConverter;
import org.apache.paimon.types.RowType;

/** A file's bounds as Paimon's statistics, and back. */
final class PaimonStatistics {
    private PaimonStatistics() {}

    /** Of some of the table's columns, which Paimon knows by a type. */
    static SimpleStats of(TableSpec table, LakeFile file, int[] columns, RowType type) {
        SimpleColStats[] all = new SimpleColStats[columns.length];
        Arrays.setAll(all, i -> {
            Field column = table.schema().column(columns[i]);
            ColumnBounds bounds = Bounds.withBothZeros(
                    column.type(), file.getBoundsOrDefault(columns[i], ColumnBounds.getDefaultInstance()));
            return new SimpleColStats(
                    bounds.hasMin() ? value(column, bounds.getMin()) : null,
                    bounds.hasMax() ? value(column, bounds.getMax()) : null,
                    bounds.hasNulls() ? bounds.getNulls() : null);
        });
        return new SimpleStatsConverter(type).toBinaryAllMode(all);
    }

    private static Object value(Field column, Literal bound) {
        return PaimonValues.copyOf(List.of(column), Bounds.row(column.type(), bound))
                .getField(0);
    }

    /** {@code written} is the file's schema, in which the column has the name {@code stored}. Paimon's bounds of floats may leave NaN out. */
    static ColumnBounds bounds(DataFileMeta file, TableSchema written, String stored, Field column) {
        ColumnBounds.Builder bounds = ColumnBounds.newBuilder();
        int position = Objects.requireNonNullElseGet(file.valueStatsCols(), written::fieldNames)
                .indexOf(stored);
        SimpleStats all = file.valueStats();
        if (position < 0 || position >= all.nullCounts().size()) {
            return bounds.build();
        }
        if (!all.nullCounts().isNullAt(position)) {
            bounds.setNulls(all.nullCounts().getLong(position));
        }
        boolean sameType = written.logicalRowType()
                .getField(stored)
                .type()
                .copy(column.nullable())
                .equals(PaimonTypes.of(column));
        if (sameType
                && !Bounds.isFloating(column.type())
                && !all.minValues().isNullAt(position)
                && !all.maxValues().isNullAt(position)) {
            PaimonView values = new PaimonView(Collections.nCopies(position + 1, column));
            bounds.setMin(Bounds.literal(column.type(), values.of(all.minValues()), position))
                    .setMax(Bounds.literal(column.type(), values.of(all.maxValues()), position));
        }
        return bounds.build();
    }
}
