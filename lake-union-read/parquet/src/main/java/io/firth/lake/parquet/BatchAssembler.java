package io.firth.lake.parquet;

import io.firth.batch.ColumnBuilder;
import io.firth.batch.Limits;
import io.firth.batch.RowBatch;
import io.firth.row.RowView;
import io.firth.table.Field;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.page.PageReadStore;

/**
 * Fills batches from a file's row groups: its flat columns a run at a time, and the others row by row. Not thread-safe.
 */
final class BatchAssembler {
    private final List<Field> wanted;
    private final int[] flatPlaces;
    private final int[] otherPlaces;
    private final List<ColumnDescriptor> stored;
    private final RowAssembler others;
    private final List<FlatColumn> flat = new ArrayList<>();
    private final FlatColumn.Scratch scratch = new FlatColumn.Scratch();
    private final ColumnBuilder[] columns;
    private int rows;
    private long bytes;

    /**
     * {@code flat} has the places of those among the wanted columns, and {@code others} reads the rest in their order.
     */
    BatchAssembler(List<Field> wanted, Map<Integer, ColumnDescriptor> flat, RowAssembler others) {
        this.wanted = wanted;
        this.others = others;
        flatPlaces = flat.keySet().stream().mapToInt(place -> place).toArray();
        otherPlaces = IntStream.range(0, wanted.size())
                .filter(place -> !flat.containsKey(place))
                .toArray();
        stored = List.copyOf(flat.values());
        columns = new ColumnBuilder[wanted.size()];
        Arrays.setAll(columns, place -> new ColumnBuilder(wanted.get(place).type()));
    }

    void open(PageReadStore pages) throws IOException {
        flat.clear();
        for (ColumnDescriptor column : stored) {
            flat.add(new FlatColumn(column, pages.getPageReader(column), scratch));
        }
        others.open(pages);
    }

    /**
     * Each column would keep the room that its largest value took, so those that had a large row are not used again.
     */
    void clear() {
        if (bytes > 2 * Limits.BATCH_BYTES) {
            Arrays.setAll(columns, place -> new ColumnBuilder(wanted.get(place).type()));
        }
        Arrays.stream(columns).forEach(column -> column.truncate(0));
        rows = 0;
        bytes = 0;
    }

    int rows() {
        return rows;
    }

    boolean isFull() {
        return bytes >= Limits.BATCH_BYTES;
    }

    /** Adds one row at least, and returns how many. */
    int add(long most) throws IOException {
        int step = (int) Math.min(most, FlatColumn.Scratch.ROWS);
        for (FlatColumn column : flat) {
            step = Math.min(step, column.rowsWithin(Limits.BATCH_BYTES / flat.size()));
        }
        int added = otherPlaces.length == 0 ? step : 0;
        for (; added < step && (added == 0 || !isFull()); added++) {
            RowView row = others.next();
            for (int i = 0; i < otherPlaces.length; i++) {
                bytes += columns[otherPlaces[i]].append(row, i);
            }
        }
        for (int i = 0; i < flatPlaces.length; i++) {
            bytes += flat.get(i).read(added, columns[flatPlaces[i]]);
        }
        rows += added;
        return added;
    }

    RowBatch view() {
        return new RowBatch(
                rows, Arrays.stream(columns).map(ColumnBuilder::view).toList());
    }
}
