package io.firth.spark.sys;

import static io.firth.ErrorCode.INVALID_ARGUMENT;

import io.firth.spec.Option;
import io.firth.table.Field;
import io.firth.table.Row;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.catalog.procedures.BoundProcedure;
import org.apache.spark.sql.connector.catalog.procedures.ProcedureParameter;
import org.apache.spark.sql.connector.catalog.procedures.UnboundProcedure;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * What {@code CALL catalog.sys.name(...)} runs.
 *
 * @param arguments are all strings. One whose name ends in {@code =} is empty by default
 */
public record Procedure(
        String name,
        String description,
        List<String> arguments,
        List<Field> result,
        Function<List<String>, List<Row>> body)
        implements UnboundProcedure, BoundProcedure {
    public static Procedure withoutResult(
            String name, String description, List<String> arguments, Consumer<List<String>> body) {
        return new Procedure(name, description, arguments, List.of(), given -> {
            body.accept(given);
            return List.of();
        });
    }

    @Override
    public BoundProcedure bind(StructType given) {
        return this;
    }

    @Override
    public ProcedureParameter[] parameters() {
        return arguments.stream()
                .map(argument -> argument.endsWith("=")
                        ? ProcedureParameter.in(argument.replace("=", ""), DataTypes.StringType)
                                .defaultValue("''")
                                .build()
                        : ProcedureParameter.in(argument, DataTypes.StringType).build())
                .toArray(ProcedureParameter[]::new);
    }

    @Override
    public boolean isDeterministic() {
        return false;
    }

    @Override
    public Iterator<Scan> call(InternalRow input) {
        List<String> values = new ArrayList<>();
        for (String argument : arguments) {
            if (input.isNullAt(values.size())) {
                throw INVALID_ARGUMENT.error(
                        "The argument '%s' of sys.%s cannot be null.", argument.replace("=", ""), name);
            }
            values.add(input.getUTF8String(values.size()).toString());
        }
        List<Row> rows = body.apply(values);
        return result.isEmpty()
                ? Collections.emptyIterator()
                : List.of(ListedTable.scanOf(result, rows)).iterator();
    }

    /** Reads an argument that is true or false, and false by default. */
    public static boolean isOn(String argument, String value) {
        return !value.isEmpty() && Option.flag(argument).parse(value);
    }
}
