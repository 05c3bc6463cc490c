package io.firth.row;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.firth.spec.TypeNames;
import io.firth.table.Row;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ExactValuesTest {
    private static Object as(String type, Object value) {
        return ExactValues.scalar("c", TypeNames.type(type), value);
    }

    @Test
    void whatFitsIsCast() {
        assertThat(List.of(
                        as("INT", 7L),
                        as("BIGINT", 1e15),
                        as("FLOAT", 0.1),
                        as("FLOAT", Double.NaN),
                        as("DOUBLE", 1L << 53),
                        as("DECIMAL(5,2)", 0.1),
                        as("DATE", LocalDateTime.of(2026, 1, 31, 0, 0))))
                .containsExactly(
                        7,
                        1_000_000_000_000_000L,
                        0.1f,
                        Float.NaN,
                        0x1p53,
                        new BigDecimal("0.1"),
                        LocalDate.of(2026, 1, 31));
        assertThat(ExactValues.cast(
                        "c",
                        TypeNames.type("ARRAY<STRUCT<B: BIGINT>>"),
                        TypeNames.type("ARRAY<STRUCT<a: STRING, b: INT>>"),
                        List.of(Row.of(1L))))
                .isEqualTo(List.of(Row.of(null, 1)));
    }

    @Test
    void whatWouldChangeIsRefused() {
        Map<Object, String> losses = Map.of(
                1L << 31,
                "INT",
                1.5,
                "BIGINT",
                Double.NaN,
                "INT",
                0.123456789012,
                "FLOAT",
                (1L << 53) + 1,
                "DOUBLE",
                "1",
                "INT",
                LocalDateTime.of(2026, 1, 31, 0, 1),
                "DATE",
                LocalDateTime.of(2026, 1, 31, 0, 0),
                "TIMESTAMP",
                Instant.ofEpochSecond(0, 1),
                "TIMESTAMP",
                Instant.EPOCH,
                "TIMESTAMP_NTZ");
        losses.forEach((value, type) ->
                assertThatThrownBy(() -> as(type, value)).hasMessageContaining("'c' is " + type + " and cannot take"));
    }
}
