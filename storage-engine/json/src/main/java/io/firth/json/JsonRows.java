package io.firth.json;

import static io.firth.ErrorCode.INVALID_ARGUMENT;
import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.LIMIT_EXCEEDED;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.google.common.primitives.Ints;
import io.firth.FirthException;
import io.firth.disk.TextInput;
import io.firth.proto.ValueRule;
import io.firth.row.JavaValues;
import io.firth.spec.JsonText;
import io.firth.spec.Schemaless;
import io.firth.spec.TableSpec;
import io.firth.spec.ValueRules;
import io.firth.table.Field;
import io.firth.table.Row;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.CharacterCodingException;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Reads rows that have some of a table's columns. What the taker refuses is reported with the row's number too. */
public final class JsonRows {
    private final List<Field> fields;
    private final IntFunction<@Nullable Object> absent;
    private final int jsonField;
    private final Consumer<Row> taker;
    private long rows;

    public JsonRows(TableSpec table, int[] columns, Consumer<Row> taker) {
        fields = table.fields(columns);
        // A key alone names a row that exists.
        boolean isKey = Arrays.equals(columns, table.primaryKey())
                && columns.length < table.schema().size();
        absent = isKey
                        || Arrays.stream(columns)
                                .noneMatch(
                                        column -> ValueRules.of(table, column).hasDefaultSql())
                ? position -> null
                : defaults(table, columns);
        jsonField = Ints.indexOf(columns, Schemaless.jsonColumn(table));
        this.taker = taker;
    }

    private static IntFunction<@Nullable Object> defaults(TableSpec table, int[] columns) {
        Row constants = JavaValues.toRow(table.schema().columns(), ValueRules.defaults(table));
        return position -> {
            ValueRule rule = ValueRules.of(table, columns[position]);
            if (rule.hasDefaultSql() && rule.getConstant().isEmpty()) {
                throw INVALID_ROW.error(
                        "It must have '%s', since only Spark can work out that column's default, %s.",
                        table.schema().column(columns[position]).name(), rule.getDefaultSql());
            }
            return constants.get(columns[position]);
        };
    }

    /** One array of objects, or objects one after another as in JSON Lines, in any encoding of {@link TextInput}. */
    public void readAll(InputStream input) throws IOException {
        try (JsonParser parser = JsonText.FACTORY.createParser(TextInput.open(input))) {
            naming(parser, true, () -> readAll(parser));
        } catch (CharacterCodingException e) {
            throw TextInput.wrongEncoding("The input");
        }
    }

    private void readAll(JsonParser parser) throws IOException {
        ValueReader values = new ValueReader(parser);
        JsonToken token = parser.nextToken();
        if (token == null) {
            throw INVALID_ARGUMENT.error("The input is empty. Give a JSON array of objects, or JSON Lines.");
        }
        boolean array = token == JsonToken.START_ARRAY;
        for (token = array ? parser.nextToken() : token;
                token != null && token != JsonToken.END_ARRAY;
                token = parser.nextToken()) {
            take(values.row(fields, jsonField, absent));
        }
        if (array && parser.nextToken() != null) {
            throw INVALID_ROW.error("More follows the array. Give one array, or one object on each line.");
        }
    }

    /** Exactly one object. */
    public void readOne(String text) throws IOException {
        try (JsonParser parser = JsonText.FACTORY.createParser(text)) {
            naming(parser, false, () -> {
                if (parser.nextToken() == null) {
                    throw INVALID_ROW.error("It is empty.");
                }
                Row row = new ValueReader(parser).row(fields, jsonField, absent);
                if (parser.nextToken() != null) {
                    throw INVALID_ROW.error("More follows its object.");
                }
                take(row);
            });
        }
    }

    /** For a row that needs no parsing, so that it is counted and named like the others. {@code place} follows its number. */
    public void accept(Row row, String place) {
        try {
            take(row);
        } catch (FirthException e) {
            throw named(e, place);
        }
    }

    private void take(Row row) {
        taker.accept(row);
        rows++;
    }

    private interface Reading {
        void run() throws IOException;
    }

    private void naming(JsonParser parser, boolean withLine, Reading reading) throws IOException {
        FirthException refusal;
        try {
            reading.run();
            return;
        } catch (StreamConstraintsException e) {
            refusal = INVALID_ROW.causedBy(e, "It passes a limit. %s", JsonText.describe(e));
        } catch (JsonProcessingException e) {
            refusal = INVALID_ROW.causedBy(e, "It is not JSON. %s", JsonText.describe(e));
        } catch (FirthException e) {
            refusal = e;
        }
        throw named(refusal, withLine ? ", line " + parser.currentLocation().getLineNr() : "");
    }

    private FirthException named(FirthException refusal, String line) {
        return refusal.code() == INVALID_ROW || refusal.code() == LIMIT_EXCEEDED
                ? refusal.code().causedBy(refusal, "Row %d%s: %s", rows + 1, line, refusal.getMessage())
                : refusal;
    }
}
