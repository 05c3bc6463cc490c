package io.firth.spark.testing;

import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.SparkSessionExtensions;
import scala.Option;
import scala.collection.immutable.Map$;

/** A session on the shared cluster that lacks Firth's extensions, which Spark's builder would find by itself. */
public final class PlainSession {
    public static final SparkSession SPARK = new org.apache.spark.sql.classic.SparkSession(
            TestSpark.SPARK.sparkContext(),
            Option.apply(TestSpark.SPARK.sharedState()),
            Option.empty(),
            new SparkSessionExtensions(),
            Map$.MODULE$.empty(),
            Map$.MODULE$.empty());

    private PlainSession() {}
}
