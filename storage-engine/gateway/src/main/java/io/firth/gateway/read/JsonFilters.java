package io.firth.gateway.read;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Ascii;
import io.firth.FirthException;
import io.firth.filter.Filters;
import io.firth.json.ValueReader;
import io.firth.proto.Filter;
import io.firth.table.DataType;
import io.firth.table.Field;
import io.firth.table.Predicate;
import io.firth.table.Schema;
import java.io.IOException;
import java.util.Locale;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Reads {@code [column, operator, value]}, and {@code {"and": [...]}}, {@code {"or": [...]}} and {@code {"not": ...}}
 * of those.
 */
public record JsonFilters(Schema schema) {
    private static final String OPERATORS = "=, !=, <, <=, >, >=, in, not in, starts with, is null, is not null";

    public Filter bind(JsonNode filter) {
        return Filters.bind(read(filter), schema);
    }

    private Predicate read(JsonNode node) {
        if (node.isObject() && node.size() == 1) {
            return combination(node.fieldNames().next(), node.elements().next());
        }
        if (node.isArray() && node.path(0).isArray()) {
            return combination("and", node);
        }
        if (!node.isArray() || !node.path(0).isTextual() || !node.path(1).isTextual()) {
            throw malformed(node);
        }
        Field column = schema.column(schema.indexOf(node.get(0).asText()));
        String operator = node.get(1).asText().strip().toLowerCase(Locale.ROOT);
        if (node.size() != (operator.endsWith(" null") ? 2 : 3)) {
            throw malformed(node);
        }
        return comparison(column, operator, node.path(2));
    }

    private Predicate combination(String operator, JsonNode operands) {
        String word = operator.toLowerCase(Locale.ROOT);
        if (word.equals("not")) {
            return Predicate.not(read(operands));
        }
        if (!operands.isArray() || !(word.equals("and") || word.equals("or"))) {
            throw INVALID_ARGUMENT.error(
                    "A filter's object has one field: 'and' or 'or' with an array of filters, or 'not' with a filter.");
        }
        Predicate[] parts = elements(operands).map(this::read).toArray(Predicate[]::new);
        return word.equals("and") ? Predicate.and(parts) : Predicate.or(parts);
    }

    private static Stream<JsonNode> elements(JsonNode array) {
        return IntStream.range(0, array.size()).mapToObj(array::get);
    }

    private static Predicate comparison(Field column, String operator, JsonNode operand) {
        String name = column.name();
        return switch (operator) {
            case "=", "==" -> Predicate.eq(name, value(column, operand));
            case "!=", "<>" -> Predicate.not(Predicate.eq(name, value(column, operand)));
            case "<" -> Predicate.lt(name, value(column, operand));
            case "<=" -> Predicate.le(name, value(column, operand));
            case ">" -> Predicate.gt(name, value(column, operand));
            case ">=" -> Predicate.ge(name, value(column, operand));
            case "in" -> among(column, operand);
            case "not in" -> Predicate.not(among(column, operand));
            case "starts with" -> Predicate.startsWith(name, (String) value(Field.of(name, DataType.STRING), operand));
            case "is null" -> Predicate.isNull(name);
            case "is not null" -> Predicate.not(Predicate.isNull(name));
            default -> throw INVALID_ARGUMENT.error("There is no operator '%s'. Choose from %s.", operator, OPERATORS);
        };
    }

    private static Predicate among(Field column, JsonNode values) {
        if (!values.isArray()) {
            throw INVALID_ARGUMENT.error("'in' needs an array of values for column '%s'.", column.name());
        }
        return Predicate.in(
                column.name(), elements(values).map(one -> value(column, one)).toList());
    }

    private static Object value(Field column, JsonNode node) {
        try (JsonParser parser = node.traverse()) {
            parser.nextToken();
            Object value = new ValueReader(parser).value(column.type(), column.name());
            if (value == null) {
                throw INVALID_ARGUMENT.error(
                        "Column '%s' is compared with null, which nothing matches. Use 'is null'.", column.name());
            }
            return value;
        } catch (IOException e) {
            throw FirthException.of(e);
        }
    }

    private static FirthException malformed(JsonNode node) {
        return INVALID_ARGUMENT.error(
                "%s is not a filter. Write one as [\"total\", \">\", 100].",
                Ascii.truncate(node.toString(), 200, "..."));
    }
}
