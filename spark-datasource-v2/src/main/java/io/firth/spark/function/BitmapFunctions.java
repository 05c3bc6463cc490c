package io.firth.spark.function;

import static java.util.stream.Collectors.joining;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.firth.aggregate.Bitmap;
import io.firth.aggregate.BitmapFormat;
import io.firth.spark.types.SparkTypes;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.connector.catalog.functions.AggregateFunction;
import org.apache.spark.sql.connector.catalog.functions.BoundFunction;
import org.apache.spark.sql.connector.catalog.functions.ScalarFunction;
import org.apache.spark.sql.connector.catalog.functions.UnboundFunction;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** The functions that build and read the bitmaps of {@code rbm32} and {@code rbm64}. A null argument gives null. */
public final class BitmapFunctions {
    private enum Operation {
        BUILD("The bitmap of an array's integers that are not null."),
        CARDINALITY("How many integers a bitmap has."),
        OR("The union of two bitmaps."),
        AND("The intersection of two bitmaps."),
        ANDNOT("The integers of the first bitmap that are not in the second."),
        OR_AGG("The union of a group's bitmaps that are not null.");

        final String doc;

        Operation(String doc) {
            this.doc = doc;
        }
    }

    private BitmapFunctions() {}

    public static List<UnboundFunction> all() {
        return Arrays.stream(BitmapFormat.values())
                .<UnboundFunction>flatMap(
                        format -> Arrays.stream(Operation.values()).map(operation -> new Unbound(format, operation)))
                .toList();
    }

    private static Bitmap read(BitmapFormat format, byte[] bytes) {
        return format.read(bytes, 0, bytes.length, "An argument");
    }

    private record Unbound(BitmapFormat format, Operation operation) implements UnboundFunction {
        @Override
        public String name() {
            return (format + "_" + operation).toLowerCase(Locale.ROOT);
        }

        @Override
        public String description() {
            return operation.doc;
        }

        @Override
        public BoundFunction bind(StructType arguments) {
            DataType[] wanted = switch (operation) {
                case BUILD -> new DataType[] {new ArrayType(DataTypes.LongType, true)};
                case CARDINALITY, OR_AGG -> new DataType[] {DataTypes.BinaryType};
                case OR, AND, ANDNOT -> new DataType[] {DataTypes.BinaryType, DataTypes.BinaryType};
            };
            // Spark would cast fractions and strings without a word.
            if (arguments.size() != wanted.length
                    || !IntStream.range(0, wanted.length)
                            .allMatch(i -> SparkTypes.fits(
                                    arguments.apply(i).dataType(), SparkTypes.fromSpark(name(), wanted[i])))) {
                throw new UnsupportedOperationException(name() + " takes "
                        + Arrays.stream(wanted).map(DataType::sql).collect(joining(" and ")) + ".");
            }
            return operation == Operation.OR_AGG
                    ? new Union(name(), format)
                    : new Scalar(name(), format, operation, wanted);
        }
    }

    private record Scalar(String name, BitmapFormat format, Operation operation, DataType[] inputTypes)
            implements ScalarFunction<Object> {
        @Override
        public String canonicalName() {
            return "firth." + name;
        }

        @Override
        public DataType resultType() {
            return operation == Operation.CARDINALITY ? DataTypes.LongType : DataTypes.BinaryType;
        }

        @Override
        public @Nullable Object produceResult(InternalRow input) {
            if (input.anyNull()) {
                return null;
            }
            Bitmap result = operation == Operation.BUILD ? build(input.getArray(0)) : read(format, input.getBinary(0));
            switch (operation) {
                case OR -> result.or(read(format, input.getBinary(1)));
                case AND -> result.and(read(format, input.getBinary(1)));
                case ANDNOT -> result.andNot(read(format, input.getBinary(1)));
                case BUILD, CARDINALITY, OR_AGG -> {}
            }
            return operation == Operation.CARDINALITY ? (Object) result.cardinality() : result.toBytes();
        }

        private Bitmap build(ArrayData values) {
            Bitmap bitmap = format.empty();
            for (int i = 0; i < values.numElements(); i++) {
                if (!values.isNullAt(i)) {
                    bitmap.add(values.getLong(i));
                }
            }
            return bitmap;
        }

        /** Spark matches a grouping expression with its other uses by this. */
        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Scalar that && name.equals(that.name);
        }

        @Override
        public int hashCode() {
            return name.hashCode();
        }
    }

    private record Union(String name, BitmapFormat format) implements AggregateFunction<Serializable, byte[]> {
        @Override
        public String canonicalName() {
            return "firth." + name;
        }

        @Override
        public DataType[] inputTypes() {
            return new DataType[] {DataTypes.BinaryType};
        }

        @Override
        public DataType resultType() {
            return DataTypes.BinaryType;
        }

        @Override
        public Serializable newAggregationState() {
            return new UnionSoFar(format);
        }

        @Override
        public Serializable update(Serializable state, InternalRow input) {
            return input.isNullAt(0) ? state : open(state).add(read(format, input.getBinary(0)));
        }

        @Override
        public Serializable merge(Serializable left, Serializable right) {
            return open(left).add(open(right).bitmap);
        }

        @Override
        public byte @Nullable [] produceResult(Serializable state) {
            Bitmap union = open(state).bitmap;
            return union == null ? null : union.toBytes();
        }

        private UnionSoFar open(Serializable state) {
            return state instanceof byte[] bytes
                    ? new UnionSoFar(format).add(bytes.length == 0 ? null : read(format, bytes))
                    : (UnionSoFar) state;
        }
    }

    /** It is serialized as a plain byte array: Spark keeps it in checkpoints, and reads it back without Firth's classes at hand. */
    private static final class UnionSoFar implements Serializable {
        private static final long serialVersionUID = 1L;

        private final BitmapFormat format;
        private transient @Nullable Bitmap bitmap;

        UnionSoFar(BitmapFormat format) {
            this.format = format;
        }

        @CanIgnoreReturnValue
        UnionSoFar add(@Nullable Bitmap other) {
            if (other != null) {
                bitmap = bitmap == null ? format.empty() : bitmap;
                bitmap.or(other);
            }
            return this;
        }

        private Object writeReplace() {
            return bitmap == null ? new byte[0] : bitmap.toBytes();
        }
    }
}
