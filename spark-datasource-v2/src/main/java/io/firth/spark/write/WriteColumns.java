package io.firth.spark.write;

import static io.firth.ErrorCode.INVALID_OPTION;
import static io.firth.ErrorCode.INVALID_ROW;
import static io.firth.ErrorCode.UNSUPPORTED;

import com.google.common.primitives.Ints;
import io.firth.spark.types.Scala;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.TableSpec;
import io.firth.table.Field;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.CharType;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Which columns of a table a write sets, and where they are in Spark's rows.
 *
 * @param ids the table's columns
 * @param positions for each of them, its field in the input
 * @param plainStrings whether the session takes CHAR and VARCHAR for STRING, and so wants no padding and no limit
 */
record WriteColumns(StructType input, int[] ids, int[] positions, boolean plainStrings) implements Serializable {
    /** Matches by name, because Spark hands a stream's rows over as they are. Columns that the input lacks are not set. */
    static WriteColumns match(TableSpec table, StructType input) {
        int[] ids = table.resolve("The data written to " + table, List.of(input.fieldNames()));
        for (int i = 0; i < ids.length; i++) {
            Field column = table.schema().column(ids[i]);
            if (!SparkTypes.fits(input.apply(i).dataType(), column.type())) {
                throw INVALID_ROW.error(
                        "Column '%s' of %s is %s, but the data has %s. Cast it first.",
                        column.name(),
                        table,
                        column.type(),
                        input.apply(i).dataType().sql());
            }
        }
        boolean plainStrings = SQLConf.get().charVarcharAsString();
        if (plainStrings) {
            checkNoCharInKey(table);
        }
        return new WriteColumns(input, ids, IntStream.range(0, ids.length).toArray(), plainStrings);
    }

    /** What names a row to delete: its key in these rows, or in a log table all of its columns. */
    static WriteColumns ofRowIds(TableSpec table, StructType input) {
        return table.keyed()
                ? match(table, input).only(table, table.primaryKey())
                : match(table, SparkTypes.struct(table.schema().columns()));
    }

    /** A value without its padding would be another key or partition than the one that other sessions write. */
    private static void checkNoCharInKey(TableSpec table) {
        for (StructField column :
                SparkTypes.declared(table.fields(table.placingColumns())).fields()) {
            if (column.dataType() instanceof CharType) {
                throw UNSUPPORTED.error(
                        "Column '%s' of %s is a CHAR in a key or a partition, so its values must be padded. Set spark.sql.legacy.charVarcharAsString to false.",
                        column.name(), table);
            }
        }
    }

    /** Makes a row's strings and maps what the table's types and the session's settings ask for. */
    UnaryOperator<InternalRow> fitting(TableSpec table) {
        UnaryOperator<InternalRow> strings = padding(table);
        UnaryOperator<InternalRow> maps = MapKeys.deduplicating(input);
        return row -> maps.apply(strings.apply(row));
    }

    /** Pads CHAR values and checks lengths, which Spark does by itself only for a batch write. */
    private UnaryOperator<InternalRow> padding(TableSpec table) {
        StructType declared = SparkTypes.declared(table.fields(ids));
        if (plainStrings || !CharVarcharUtils.hasCharVarchar(declared)) {
            return UnaryOperator.identity();
        }
        List<org.apache.spark.sql.catalyst.expressions.Expression> fields = new ArrayList<>();
        for (int i = 0; i < input.size(); i++) {
            BoundReference field = new BoundReference(i, input.apply(i).dataType(), true);
            int column = Ints.indexOf(positions, i);
            fields.add(
                    column < 0 || field.dataType() instanceof NullType
                            ? field
                            : CharVarcharUtils.stringLengthCheck(
                                    field, declared.apply(column).dataType()));
        }
        return UnsafeProjection.create(Scala.seq(fields))::apply;
    }

    /** Keeps only some columns, which the input must have. */
    WriteColumns only(TableSpec table, int[] wanted) {
        for (int id : wanted) {
            if (!Ints.contains(ids, id)) {
                throw INVALID_OPTION.error(
                        "write.columns names '%s', which the data does not have.",
                        table.schema().column(id).name());
            }
        }
        return new WriteColumns(input, wanted, TableSpec.positions(wanted, ids), plainStrings);
    }
}
