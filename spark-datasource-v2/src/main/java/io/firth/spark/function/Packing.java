package io.firth.spark.function;

import com.google.common.base.Ascii;
import com.google.common.hash.Hashing;
import io.firth.FirthException;
import io.firth.row.PackedRow;
import io.firth.row.RowPacker;
import io.firth.spark.types.ArrowLayoutVector;
import io.firth.spark.types.Scala;
import io.firth.spark.types.SparkRow;
import io.firth.spark.types.SparkTypes;
import io.firth.table.Field;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.ApplyFunctionExpression;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.connector.catalog.functions.ScalarFunction;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Functions between values and Firth's packed rows, whose bytes are the same in every release of Spark. One instance serves one task. */
public final class Packing implements ScalarFunction<Object> {
    private static final long serialVersionUID = 1L;
    private static final int DIGEST_BYTES = 16;

    private enum Kind {
        PACK,
        DIGEST,
        UNPACK
    }

    private final Kind kind;
    private final StructType packed;
    private transient @Nullable Function<InternalRow, Object> work;

    private Packing(Kind kind, List<Expression> values) {
        this.kind = kind;
        packed = new StructType(IntStream.range(0, values.size())
                .mapToObj(
                        i -> DataTypes.createStructField("p" + i, values.get(i).dataType(), true))
                .toArray(StructField[]::new));
    }

    public static Expression pack(List<Expression> values) {
        return new ApplyFunctionExpression(new Packing(Kind.PACK, values), Scala.seq(values));
    }

    public static Expression digest(List<Expression> values) {
        return new ApplyFunctionExpression(new Packing(Kind.DIGEST, values), Scala.seq(values));
    }

    /** A struct with the fields p0, p1 and so on, which have the types of the examples. */
    public static Expression unpack(Expression bytes, List<Expression> examples) {
        return new ApplyFunctionExpression(new Packing(Kind.UNPACK, examples), Scala.seq(List.of(bytes)));
    }

    public static boolean takes(DataType type) {
        try {
            io.firth.table.DataType unused = SparkTypes.fromSpark("", type);
            return true;
        } catch (FirthException notStored) {
            return false;
        }
    }

    @Override
    public String name() {
        return "firth_" + Ascii.toLowerCase(kind.name());
    }

    @Override
    public String canonicalName() {
        return name() + packed.catalogString();
    }

    @Override
    public DataType[] inputTypes() {
        return kind == Kind.UNPACK
                ? new DataType[] {DataTypes.BinaryType}
                : Arrays.stream(packed.fields()).map(StructField::dataType).toArray(DataType[]::new);
    }

    @Override
    public DataType resultType() {
        return kind == Kind.UNPACK ? packed.asNullable() : DataTypes.BinaryType;
    }

    @Override
    public Object produceResult(InternalRow input) {
        work = work == null ? prepare() : work;
        return work.apply(input);
    }

    private Function<InternalRow, Object> prepare() {
        List<Field> fields = SparkTypes.fromSpark("", packed).children();
        if (kind == Kind.UNPACK) {
            PackedRow row = new PackedRow(fields);
            return input -> ArrowLayoutVector.row(fields, row.pointTo(input.getBinary(0)));
        }
        SparkRow view = new SparkRow(packed);
        RowPacker packer = new RowPacker(fields);
        return input -> {
            byte[] bytes = packer.pack(view.of(input));
            return kind == Kind.PACK
                    ? bytes
                    : Arrays.copyOf(Hashing.sha256().hashBytes(bytes).asBytes(), DIGEST_BYTES);
        };
    }
}
