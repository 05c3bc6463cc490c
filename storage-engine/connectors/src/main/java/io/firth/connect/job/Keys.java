package io.firth.connect.job;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import io.firth.json.ValueWriter;
import io.firth.table.Field;
import io.firth.table.Row;
import java.util.List;
import java.util.stream.IntStream;

/** Names a row in a message. */
public final class Keys {
    private static final int MAX_SHOWN_CHARS = 200;

    private Keys() {}

    /** As {@code id=7, name="a"}. */
    public static String describe(List<Field> columns, Row key) {
        return IntStream.range(0, columns.size())
                .mapToObj(i -> {
                    Object value = key.get(i);
                    return columns.get(i).name() + "="
                            + (value == null
                                    ? "null"
                                    : shortened(
                                            ValueWriter.toText(columns.get(i).type(), value)));
                })
                .collect(joining(", "));
    }

    public static String shortened(String value) {
        return Ascii.truncate(value, MAX_SHOWN_CHARS, "...");
    }
}
