package io.firth.spark.function;

import io.firth.key.BucketHasher;
import io.firth.spark.types.SparkRow;
import io.firth.spark.types.SparkTypes;
import io.firth.spec.TableSpec;
import java.util.Arrays;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.catalog.functions.BoundFunction;
import org.apache.spark.sql.connector.catalog.functions.ScalarFunction;
import org.apache.spark.sql.connector.catalog.functions.UnboundFunction;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * A table's choice of bucket as a Spark function. Its name has the hash function and the bucket count, and its canonical
 * name the key's types too, so Spark takes two tables to be placed alike only when they are.
 */
public final class BucketFunction implements UnboundFunction {
    private static final Pattern NAME = Pattern.compile("firth_bucket_([12])_of_([1-9]\\d{0,8})");

    private final int function;
    private final int buckets;

    private BucketFunction(int function, int buckets) {
        this.function = function;
        this.buckets = buckets;
    }

    /** The function applied to the table's bucket key. */
    public static Transform of(TableSpec table) {
        return Expressions.apply(
                new BucketFunction(BucketHasher.functionOf(table), table.bucketCount()).name(),
                table.names(table.bucketKey()).stream()
                        .map(SparkTypes::reference)
                        .toArray(Expression[]::new));
    }

    public static Optional<UnboundFunction> named(String name) {
        Matcher parts = NAME.matcher(name);
        return parts.matches()
                ? Optional.of(new BucketFunction(Integer.parseInt(parts.group(1)), Integer.parseInt(parts.group(2))))
                : Optional.empty();
    }

    @Override
    public String name() {
        return "firth_bucket_" + function + "_of_" + buckets;
    }

    @Override
    public String description() {
        return "The bucket of a key.";
    }

    @Override
    public BoundFunction bind(StructType key) {
        return new Bound(name(), function, buckets, key);
    }

    private static final class Bound implements ScalarFunction<Integer> {
        private static final long serialVersionUID = 1L;

        private final String name;
        private final int function;
        private final int buckets;
        private final StructType key;
        private transient @Nullable BucketHasher hasher;
        private transient @Nullable SparkRow view;

        Bound(String name, int function, int buckets, StructType key) {
            this.name = name;
            this.function = function;
            this.buckets = buckets;
            this.key = key;
        }

        @Override
        public String name() {
            return name;
        }

        @Override
        public String canonicalName() {
            return name + Arrays.toString(inputTypes());
        }

        @Override
        public org.apache.spark.sql.types.DataType[] inputTypes() {
            return Arrays.stream(key.fields())
                    .map(StructField::dataType)
                    .toArray(org.apache.spark.sql.types.DataType[]::new);
        }

        @Override
        public org.apache.spark.sql.types.DataType resultType() {
            return DataTypes.IntegerType;
        }

        @Override
        public synchronized Integer produceResult(InternalRow input) {
            if (hasher == null || view == null) {
                hasher = new BucketHasher(
                        SparkTypes.fromSpark(name, key).children(),
                        IntStream.range(0, key.size()).toArray());
                view = new SparkRow(key);
            }
            return BucketHasher.bucket(hasher.hash(view.of(input)), function, buckets);
        }
    }
}
