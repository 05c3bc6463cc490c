package io.firth.lake.format;

import io.firth.batch.ColumnCursor;
import io.firth.batch.RowBatch;
import io.firth.row.RowView;
import io.firth.table.ChangeType;
import java.io.Closeable;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** A stream of batches. Each is valid until the next is asked for. Not thread-safe. */
public interface Batches extends Closeable {
    /** Null at the end. A batch may be empty. */
    @Nullable
    RowBatch next() throws IOException;

    @Override
    default void close() throws IOException {}

    /** Opens a stream when its turn comes. */
    interface Source {
        Batches open() throws IOException;
    }

    /** Takes rows one by one. */
    interface Visitor {
        void visit(RowView row, ChangeType change) throws IOException;
    }

    default void forEachRow(Visitor visitor) throws IOException {
        for (RowBatch batch = next(); batch != null; batch = next()) {
            ColumnCursor cursor = batch.cursor();
            for (int row = 0; row < batch.rows(); row++) {
                visitor.visit(cursor.at(row), batch.change(row));
            }
        }
    }

    default Batches map(UnaryOperator<RowBatch> change) {
        Batches source = this;
        return new Batches() {
            @Override
            public @Nullable RowBatch next() throws IOException {
                RowBatch batch = source.next();
                return batch == null ? null : change.apply(batch);
            }

            @Override
            public void close() throws IOException {
                source.close();
            }
        };
    }

    /** Less the rows at these positions from its start. */
    default Batches without(RoaringBitmap positions) {
        AtomicInteger next = new AtomicInteger();
        return positions.isEmpty()
                ? this
                : map(batch -> {
                    int first = next.getAndAdd(batch.rows());
                    return batch.filter(row -> !positions.contains(first + row));
                });
    }

    static Batches concat(List<Source> sources) {
        Iterator<Source> remaining = sources.iterator();
        return new Batches() {
            private Batches current = () -> null;

            @Override
            public @Nullable RowBatch next() throws IOException {
                RowBatch batch = current.next();
                while (batch == null && remaining.hasNext()) {
                    close();
                    current = remaining.next().open();
                    batch = current.next();
                }
                return batch;
            }

            @Override
            public void close() throws IOException {
                Batches closing = current;
                current = () -> null;
                closing.close();
            }
        };
    }
}
