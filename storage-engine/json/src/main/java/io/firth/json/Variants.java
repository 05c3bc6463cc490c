package io.firth.json;

import static java.util.Objects.requireNonNull;

import io.firth.table.Row;
import java.time.ZoneOffset;
import org.apache.paimon.data.variant.GenericVariant;

/** Converts between JSON text and a VARIANT's value and metadata. */
final class Variants {
    private Variants() {}

    /** Throws {@link IllegalArgumentException} for what a variant cannot hold. */
    static Row parse(String json) {
        try {
            GenericVariant variant = GenericVariant.fromJson(json);
            return Row.of(variant.value(), variant.metadata());
        } catch (RuntimeException e) {
            throw new IllegalArgumentException(e);
        }
    }

    static String toJson(Row variant) {
        return new GenericVariant((byte[]) requireNonNull(variant.get(0)), (byte[]) requireNonNull(variant.get(1)))
                .toJson(ZoneOffset.UTC);
    }
}
