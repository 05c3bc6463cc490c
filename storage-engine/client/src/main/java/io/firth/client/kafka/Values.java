package io.firth.client.kafka;

import static java.util.Objects.requireNonNull;

import io.firth.table.Row;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads a row's values in their order. */
public final class Values {
    private final Row row;
    private int position;

    public Values(Row row) {
        this.row = row;
    }

    public <T> T next(Class<T> type) {
        return requireNonNull(nextOrNull(type));
    }

    public <T> @Nullable T nextOrNull(Class<T> type) {
        return type.cast(row.get(position++));
    }

    public <T> List<T> nextList(Function<Row, T> element) {
        List<?> elements = next(List.class);
        return elements.stream().map(Row.class::cast).map(element).toList();
    }
}
