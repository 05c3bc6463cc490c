package io.firth.spec;

import static io.firth.ErrorCode.COLUMNS_CHANGED;

import com.google.common.collect.Lists;
import io.firth.batch.ColumnBuilder;
import io.firth.batch.ColumnCursor;
import io.firth.batch.ColumnData;
import io.firth.batch.ColumnStats;
import io.firth.batch.Payload;
import io.firth.batch.RowBatch;
import io.firth.filter.Filters;
import io.firth.filter.RowFilter;
import io.firth.proto.Filter;
import io.firth.row.RowView;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Turns what was written under one version of a table's columns into another version. Going forward always works. Going
 * back loses the columns that were dropped, widened or made nullable in between.
 *
 * @param columns one for each column of {@code to}
 */
public record Conversion(TableSpec from, TableSpec to, List<FieldOrigin> columns) {
    private static final ColumnStats ONLY_NULLS = new ColumnStats(2, null, null);

    public static Conversion between(TableSpec from, TableSpec to) {
        return new Conversion(
                from,
                to,
                FieldOrigin.of(
                        ColumnVersions.numbered(from.meta()).getColumnsList(),
                        from.schema().columns(),
                        ColumnVersions.numbered(to.meta()).getColumnsList(),
                        to.schema().columns()));
    }

    public boolean goesBack() {
        return from.schemaId() > to.schemaId();
    }

    /** Where the source has these columns, with -1 for one that it lacks. */
    public int[] sources(int[] wanted) {
        return Arrays.stream(wanted)
                .map(column -> columns.get(column).position())
                .toArray();
    }

    /** Where the target has these columns of the source, with -1 for one that it lacks. */
    public int[] targets(int[] given) {
        return TableSpec.positions(given, sources(to.allColumns()));
    }

    boolean dropsAny() {
        return FieldOrigin.dropsAny(columns, from.schema().size());
    }

    /** Whether a column of the source, or a field in it, has no place in the target. */
    public boolean drops(int sourceColumn) {
        int target = targets(new int[] {sourceColumn})[0];
        return target < 0 || columns.get(target).dropsAny();
    }

    public boolean loses(int column) {
        return goesBack() && columns.get(column).loss().isPresent();
    }

    public boolean losesAny(int[] wanted) {
        return Arrays.stream(wanted).anyMatch(this::loses);
    }

    public void checkLosesNone(int[] wanted) {
        for (int column : wanted) {
            if (loses(column)) {
                throw COLUMNS_CHANGED.error(
                        "Column '%s' of %s %s, so this read cannot go on. Open the table again. A stream resumes from its checkpoint.",
                        to.schema().column(column).name(),
                        to,
                        columns.get(column).loss().orElseThrow());
            }
        }
    }

    /** For rows with all of the source's columns. One that is lost is null. */
    public ConvertedRow newView() {
        return new ConvertedRow(
                IntStream.range(0, columns.size()).mapToObj(this::usable).toList(), false);
    }

    private FieldOrigin usable(int column) {
        FieldOrigin origin = columns.get(column);
        return loses(column) ? new FieldOrigin(-1, origin.target(), origin.target(), List.of()) : origin;
    }

    /** Some columns of a payload in the source's version. One that is lost is null. */
    public RowBatch decode(Payload payload, int[] wanted, long maxBytes) {
        List<FieldOrigin> origins = Arrays.stream(wanted).mapToObj(this::usable).toList();
        int[] read = origins.stream()
                .filter(FieldOrigin::exists)
                .mapToInt(FieldOrigin::position)
                .toArray();
        RowBatch stored = payload.decode(from.schema(), read, maxBytes);
        Iterator<ColumnData> next = stored.columns().iterator();
        List<ColumnData> converted = new ArrayList<>();
        for (FieldOrigin origin : origins) {
            converted.add(
                    origin.exists()
                            ? convert(origin, next.next())
                            : ColumnData.nulls(origin.target().type(), stored.rows()));
        }
        return new RowBatch(stored.rows(), converted, stored.changes());
    }

    private static ColumnData convert(FieldOrigin origin, ColumnData stored) {
        if (origin.keepsBytes()) {
            return stored;
        }
        ColumnCursor cursor = new ColumnCursor(List.of(stored));
        RowView view = new ConvertedRow(
                        List.of(new FieldOrigin(0, origin.source(), origin.target(), origin.children())), false)
                .of(cursor);
        ColumnBuilder builder = new ColumnBuilder(origin.target().type());
        for (int row = 0; row < stored.length(); row++) {
            cursor.at(row);
            builder.append(view, 0);
        }
        return builder.view();
    }

    /** As {@link RowFilter#mayMatch(Payload)}, for a filter in the target's version. */
    public boolean mayMatch(RowFilter filter, Payload payload) {
        // Only whether none, some or all are null matters, so two rows stand for the batch.
        return filter.mayMatch(2, column -> {
            FieldOrigin origin = columns.get(column);
            if (loses(column)) {
                return new ColumnStats(1, null, null);
            }
            if (!origin.exists()) {
                return ONLY_NULLS;
            }
            ColumnStats stats = payload.stats(origin.position());
            int nulls = stats.nullCount() == payload.rows() ? 2 : Math.min(1, stats.nullCount());
            return origin.isRetyped()
                    ? new ColumnStats(nulls, null, null)
                    : new ColumnStats(nulls, stats.min(), stats.max());
        });
    }

    /** A filter of the source's version in the target's. It keeps every row that the given one keeps, and may keep more. */
    public Filter filter(Filter given) {
        if (Filters.columns(given).length == 0) {
            return given;
        }
        if (given.getChildrenCount() > 0) {
            return given.toBuilder()
                    .clearChildren()
                    .addAllChildren(Lists.transform(given.getChildrenList(), this::filter))
                    .build();
        }
        int target = targets(new int[] {given.getColumn()})[0];
        return target < 0 || columns.get(target).isRetyped()
                ? Filters.ALL
                : given.toBuilder().setColumn(target).build();
    }
}
